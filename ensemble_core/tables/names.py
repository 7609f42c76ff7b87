"""Make column names unique, and match requested names to them."""

from collections.abc import Collection, Sequence

from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import nearest, quote, quote_some
from ensemble_core.tables.values.text import clean


def numbered(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]


def unique_names(given: Sequence[str]) -> tuple[list[str], list[Notice]]:
    """Rename blank and repeated names, never to a name that another column has."""
    reserved, used = set(given), set()
    last_copy: dict[str, int] = {}
    names, renamed = [], []
    for original, fallback in zip(given, numbered(len(given)), strict=True):
        name = stem = original or fallback
        while name in used or (name != original and name in reserved):
            last_copy[stem] = last_copy.get(stem, 1) + 1
            name = f"{stem}_{last_copy[stem]}"
        if name != original:
            renamed.append(name)
        used.add(name)
        names.append(name)
    if not renamed:
        return names, []
    message = f"Blank or repeated column names were renamed to {quote_some(renamed)}."
    return names, [Notice("renamed_columns", message, renamed[0])]


def find_names(wanted: Collection[str], names: Collection[str]) -> dict[str, str]:
    """Find those of `wanted` that `names` has. Case and spacing may differ if one name fits."""
    present, asked = set(names), set(wanted)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(asked):
        alike: dict[str, list[str]] = {}
        for name in present - asked:
            alike.setdefault(folded(name), []).append(name)
        for name in wanted:
            if name not in found and len(others := alike.pop(folded(name), [])) == 1:
                found[name] = others[0]
    return found


def match_names(wanted: Collection[str], names: Collection[str]) -> dict[str, str]:
    """Find every wanted name, as `find_names` does, or refuse."""
    found = find_names(wanted, names)
    if absent := [name for name in wanted if name not in found]:
        raise no_such_column(absent, names, set(found.values()))
    return found


def no_such_column(
    absent: Sequence[str], names: Collection[str], taken: Collection[str] = ()
) -> InputError:
    near = nearest(absent[0], [name for name in names if name not in taken])
    hint = f"did you mean {quote(near)}?" if near else f"it has {quote_some(names)}."
    what = f"column {quote(absent[0])}" if len(absent) == 1 else f"columns {quote_some(absent)}"
    return InputError(f"The table has no {what}; {hint}")


def folded(name: str) -> str:
    return " ".join(clean(name).casefold().split())
