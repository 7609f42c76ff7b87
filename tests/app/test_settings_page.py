import re
from pathlib import Path

from foldstack.settings import Settings

PAGE = Path(__file__).parents[2] / "docs/settings.md"


def test_every_setting_is_documented_with_its_default():
    rows = dict(re.findall(r"^\| `FOLDSTACK_(\w+)` \| (.*?) \|", PAGE.read_text(), re.MULTILINE))
    for name, field in Settings.model_fields.items():
        assert name.upper() in rows
        if field.default not in (None, ()):
            assert rows[name.upper()] == f"`{field.default}`", name
