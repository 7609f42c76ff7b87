"""The screen names its own controls, and writes numbers as people do."""

import ast
import re
from pathlib import Path

import pytest

from tests.app.web.steps import module

ROOT = Path(__file__).parents[3]
# These write the messages that the web UI's own requests can meet.
SOURCES = [
    *ROOT.glob("ensemble_core/tables/**/*.py"),
    *ROOT.glob("ensemble_core/features/*.py"),
    *ROOT.glob("ensemble_core/training/**/*.py"),
    *(ROOT / "app/foldstack/models").glob("*.py"),
    *(ROOT / "app/foldstack/jobs").glob("*.py"),
    *(ROOT / "app/foldstack/worker").glob("*.py"),
    ROOT / "ensemble_core/learners/base.py",
    ROOT / "app/foldstack/store/database.py",
]
API_WORDS = re.compile(
    r"`(?!read_table|columns)\w+`|'(ignore|validation|horizon|threshold|positive|monotone)'"
    r"|validation\.\w|force=|(GET|POST) /|set task| time_limit"
)


def sentences(node):
    """The strings in some source code, other than its docstrings and its fields' descriptions."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Call(func=ast.Name(id="Field" | "Path")):
            pass
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values=parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else "x" for part in parts)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from sentences(child)


def test_no_message_names_a_field_of_the_api(page, api):
    found = [text for path in SOURCES for text in sentences(ast.parse(path.read_text()))]
    worded_for_programs = list(filter(API_WORDS.search, found))
    assert len(worded_for_programs) > 20
    shown = module(page, api, "wording.js", f"m => {worded_for_programs}.map(m.inScreenWords)")
    assert list(filter(API_WORDS.search, shown)) == []


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("'horizon' alone gives it away.", "'horizon' alone gives it away."),
        ("It scores 0.5 on roc_auc, and", "It scores 0.5 on ROC AUC, and"),
        (
            "So combine the new rows with the earlier ones (POST /datasets/combine) unless",
            "So tick “Add to the earlier rows” unless",
        ),
        ("If so, set `header` to false.", "If so, set “First row” to “Data”."),
    ],
)
def test_rewording_leaves_columns_alone(page, api, message, shown):
    assert module(page, api, "wording.js", f"m => m.inScreenWords({message!r})") == shown


def test_numbers_have_no_exponent_letter(page, api):
    call = "m => [-2.5e-9, 3e18, m.withoutNoise(2.22e-16, 0.7)].map(value => m.number(value))"
    shown = [text.replace("\u202f", " ") for text in module(page, api, "format.js", call)]
    assert shown == ["−2.5 × 10⁻⁹", "3 × 10¹⁸", "0"]  # noqa: RUF001
