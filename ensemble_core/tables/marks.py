"""Settle whether 1.234 and 1,234 are fractions or thousands. One odd cell shows nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import quote
from ensemble_core.tables.raw import Cells, usual_mark
from ensemble_core.tables.values import numbers
from ensemble_core.tables.values.distinct import sample
from ensemble_core.tables.values.kinds import kind_of
from ensemble_core.tables.values.text import Spelling, clean, to_text

_SAMPLE = 200
_OTHER = {".": ",", ",": "."}
# This is the decimal mark that usually goes with a separator.
_BESIDE: dict[str | None, str] = {",": ".", ";": ","}


@dataclass
class MarkEvidence:
    """What some numbers show of their decimal mark."""

    marked: int = 0
    # This is about how many values need each decimal mark.
    proofs: dict[str, float] = field(default_factory=dict)
    # This has an example of a value that could be either, for each mark that occurs in one.
    ambiguous: dict[str, str] = field(default_factory=dict)

    def add(self, series: pl.Series) -> "MarkEvidence":
        marked = series.filter(series.str.contains_any([".", ","]))
        self.marked += len(marked)
        is_ambiguous = marked.str.contains(numbers.AMBIGUOUS)
        has_comma = marked.str.contains(",", literal=True)
        # Each kind is sampled apart, so that a rare one is seen.
        for kind in (is_ambiguous, ~is_ambiguous):
            for some in (marked.filter(kind & has_comma), marked.filter(kind & ~has_comma)):
                texts = [numbers.without_unit(clean(text)) for text in sample(some, _SAMPLE)]
                for mark, count in numbers.proven_marks(texts).items():
                    self.proofs[mark] = self.proofs.get(mark, 0) + count * len(some) / len(texts)
                if text := next(filter(numbers.is_ambiguous, texts), None):
                    self.ambiguous.setdefault("," if "," in text else ".", text)
        return self

    @property
    def shown(self) -> set[str]:
        return {mark for mark, count in self.proofs.items() if count >= max(2, self.marked / 50)}


def _unclear(example: str, name: str) -> InputError:
    return InputError(
        f"{quote(example)} in column {quote(name)} could have a decimal mark or a thousands "
        "separator; set `decimal` to '.' or ',' to say which is the decimal mark.",
        [{"decimal": "."}, {"decimal": ","}],
    )


def shown_decimal(columns: Iterable[Sequence[str]]) -> str | None:
    """Return the decimal mark that a file's columns of numbers agree on, from its first rows."""
    found: Counter[str] = Counter()
    marked = (cells for cells in columns if any("." in cell or "," in cell for cell in cells))
    for cells in islice(marked, _SAMPLE):
        if any(count > 1 and _OTHER[mark] not in "".join(cells) for mark, count in found.items()):
            continue  # This column can only agree.
        texts = [numbers.without_unit(clean(cell)) for cell in cells if cell]
        kinds = Counter(map(kind_of, texts))
        if 10 * kinds["word"] <= kinds["number"]:
            proofs = numbers.proven_marks(texts)
            found.update({m: count for m, count in proofs.items() if 10 * count >= len(texts)})
    shown = [mark for mark, count in found.items() if count > 1]
    return shown[0] if len(shown) == 1 else None


def column_marks(name: str, series: pl.Series, cells: Cells) -> tuple[Spelling, list[Notice]]:
    """Decide a new column's marks from all its values, and failing that from the file's."""
    given = cells.decimal or cells.shown_decimal
    expects_points = usual_mark(given, cells.separator) == "."
    if expects_points and not series.str.contains(r"[,€]|\..*\.").any():
        return Spelling(settled=bool(cells.decimal)), []

    seen = MarkEvidence().add(series)
    notices: list[Notice] = []
    if not seen.ambiguous:
        decimal = max(seen.proofs, key=seen.proofs.__getitem__, default=given)
    elif len(seen.shown) == 1:
        [decimal] = seen.shown
    elif cells.decimal:
        decimal = cells.decimal
    else:
        decimal, notices = _unproven_mark(name, series, seen, cells)
    thousands = _OTHER[decimal or "."]
    is_grouped = bool(series.str.contains(rf"\d[{thousands}]\d{{3}}(\D|$)").any())
    if decimal == "," and not is_grouped:
        thousands = ""
    return Spelling(thousands, settled=is_grouped or bool(cells.decimal)), notices


def _unproven_mark(
    name: str, series: pl.Series, seen: MarkEvidence, cells: Cells
) -> tuple[str, list[Notice]]:
    mark, example = min(seen.ambiguous.items())
    beside, shown = _BESIDE.get(cells.separator), cells.shown_decimal
    if len(seen.proofs) == 1:
        [proven] = seen.proofs
        # A value such as 1.234,5 is not a typing error.
        is_grouped = series.str.contains(r"\d[.,]\d{3}[.,]\d").any()
        is_pair = seen.marked == 2 and proven == mark
        if is_grouped or is_pair or proven == (shown or beside):
            return proven, []
    # Beside commas, "3,5" in another column may as well be a list.
    contradicts = shown and beside and shown != beside and mark in (",", _OTHER[shown])
    is_european = mark == "." and (beside == "," or "€" in example)
    if seen.proofs or len(seen.ambiguous) > 1 or contradicts or (is_european and not shown):
        raise _unclear(example, name)
    decimal = shown or beside or "."
    is_plain = decimal == "." and (mark == "." or beside or shown or "$" in example)
    if is_plain or (shown and shown == beside):
        return decimal, []
    message = (
        f"{quote(example)} in column {quote(name)} was read as "
        f"{to_text(numbers.parse_number(example, _OTHER[decimal]))}; "
        "if that is wrong, set `decimal` to the file's decimal mark."
    )
    return decimal, [Notice("decimal_mark", message, name, [{"decimal": _OTHER[decimal]}])]


def with_decimal(saved: Spelling, decimal: str) -> Spelling:
    return replace(saved, thousands=_OTHER[decimal])


def known_marks(
    name: str, saved: Spelling, seen: dict[str, MarkEvidence], separator: str | None
) -> Spelling:
    """Decide a model's column's marks. `seen` is keyed by the thousands mark at training."""
    own, trained = seen[saved.thousands], _decimal_of(saved.thousands)
    if not own.ambiguous:
        return saved
    # Columns that are spelled as at training say nothing about those that were spelled otherwise.
    shown = own.shown.union(*(each.shown - {_decimal_of(key)} for key, each in seen.items()))
    beside = _BESIDE.get(separator)
    if len(shown) == 1:
        [decimal] = shown
        may_be_lists = (decimal, beside, trained) == (",", ".", ".") and "." in own.ambiguous
        if not may_be_lists:
            return with_decimal(saved, decimal)
    elif not shown and not _is_doubtful(saved, own, beside):
        return saved
    raise _unclear(min(own.ambiguous.values()), name)


def _is_doubtful(saved: Spelling, own: MarkEvidence, beside: str | None) -> bool:
    """Check for signs of another convention that are too weak to go by, and too strong to skip."""
    trained = _decimal_of(saved.thousands)
    if beside != trained and own.proofs.keys() == {_OTHER[trained]}:
        return True
    if not saved.thousands:
        return beside == "," and "." in own.ambiguous
    return beside == saved.thousands and beside in own.ambiguous and not saved.settled


def _decimal_of(thousands: str) -> str:
    return "." if thousands == "," else ","
