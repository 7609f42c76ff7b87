import ast
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from ensemble_core.jit import cache

PACKAGE = Path(cache.__file__).parents[1]
LOOPS = sorted(str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*_jit.py"))
PART = "from loops.jit.cache import compiled\n\n@compiled\ndef part():\n    return {}\n"
WHOLE = """from loops.jit.cache import compiled
from loops.part import part

@compiled
def whole():
    return part()
"""
TAKES_TUPLE = """from collections import namedtuple
from loops.jit.cache import compiled

{0} = namedtuple("{0}", "value")

@compiled
def first(fields):
    return fields.value

print(first({0}(7)))
"""
ASK = "from loops.whole import whole; print(whole(), whole.stats.cache_hits.total())"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "loops/jit").mkdir(parents=True)
    shutil.copy(cache.__file__, tmp_path / "loops/jit")
    return tmp_path / "loops"


def test_an_edit_to_an_inlined_file_is_noticed_and_otherwise_the_cache_serves(package, tmp_path):
    (package / "whole.py").write_text(WHOLE)

    def answer_and_hits(value):
        (package / "part.py").write_text(PART.format(value))
        return subprocess.check_output([sys.executable, "-B", "-c", ASK], cwd=tmp_path).split()

    assert [answer_and_hits(value) for value in (1, 1, 2)] == [
        [b"1", b"0"],
        [b"1", b"1"],
        [b"2", b"0"],
    ]


def test_a_loop_still_runs_after_its_argument_class_is_renamed(package, tmp_path):
    for name in ("Old", "New"):
        (package / "first.py").write_text(TAKES_TUPLE.format(name))
        command = [sys.executable, "-B", "-c", "import loops.first"]
        assert subprocess.check_output(command, cwd=tmp_path).split() == [b"7"]


def imported_names(path):
    """Yield the dotted name of everything that a file imports, in any form."""
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def sources_of(path):
    stems = (PACKAGE.parent / name.replace(".", "/") for name in imported_names(path))
    files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
    return {path}.union(*(sources_of(file) for file in files if file.exists()))


@pytest.mark.parametrize("name", LOOPS)
def test_an_edit_to_any_source_of_a_loop_changes_its_hash(name, monkeypatch):
    path, read_text = PACKAGE / name, Path.read_text
    sources = sources_of(path)
    monkeypatch.setattr(cache, "_source_hash", cache._source_hash.__wrapped__)

    def hash_after_editing(edited):
        monkeypatch.setattr(
            Path, "read_text", lambda file, *args: read_text(file, *args) + "#" * (file == edited)
        )
        return cache._source_hash(path)

    unedited = hash_after_editing(None)
    assert [file for file in sources if hash_after_editing(file) == unedited] == []


def test_only_jit_files_compile_and_all_through_the_cache():
    imports = {path: set(imported_names(path)) for path in PACKAGE.rglob("*.py")}

    def importers(*names):
        return {str(path.relative_to(PACKAGE)) for path in imports if imports[path] & set(names)}

    assert importers("numba.njit", "numba.jit") == {"jit/cache.py"}
    assert importers("ensemble_core.jit.cache.compiled") <= set(LOOPS)
