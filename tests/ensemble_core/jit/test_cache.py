import shutil
import subprocess
import sys

from ensemble_core.jit import cache

PART = "from loops.jit.cache import compiled\n\n@compiled\ndef part():\n    return {}\n"
WHOLE = """from loops.jit.cache import compiled
from loops.part import part

@compiled
def whole():
    return part()
"""
ASK = "from loops.whole import whole; print(whole(), whole.stats.cache_hits.total())"


def test_an_edit_to_an_inlined_file_is_noticed_and_otherwise_the_cache_serves(tmp_path):
    package = tmp_path / "loops"
    (package / "jit").mkdir(parents=True)
    shutil.copy(cache.__file__, package / "jit")
    (package / "whole.py").write_text(WHOLE)

    def answer_and_hits(value):
        (package / "part.py").write_text(PART.format(value))
        return subprocess.check_output([sys.executable, "-B", "-c", ASK], cwd=tmp_path).split()

    assert [answer_and_hits(value) for value in (1, 1, 2)] == [
        [b"1", b"0"],
        [b"1", b"1"],
        [b"2", b"0"],
    ]
