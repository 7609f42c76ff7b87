"""Find the totals and the notes below a table."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import islice, takewhile

import numpy as np
import polars as pl

from ensemble_core.arrays import Floats
from ensemble_core.errors import Notice
from ensemble_core.tables.phrases import counted, quote_some
from ensemble_core.tables.values.kinds import kind_of
from ensemble_core.tables.values.numbers import parse_number, read_numbers
from ensemble_core.tables.values.text import Spelling, to_text

# The footer is sought in the last rows, and compared with those above it.
FOOTER_ROWS = 60
SUMMED_COLUMNS = 8

# Given a column's position, this returns its values in the batches that were already passed on.
Earlier = Callable[[int], pl.Series]

_TOTAL = re.compile(
    r"(?i)\W*(?:(?:grand|sub|overall|column)[- ]?)?"
    r"(?:totals?|totale?|totaal|totalt|sum|summe|summa|suma|somme|gesamt(?:summe|ergebnis)?"
    r"|insgesamt|razem|celkem|итого|всего|合计|总计|合計|総計|합계|average|avg|mean|mittelwert)"
    r"(?: (?:général|general|geral|\(.*\)))?\W*"
)
_TOTAL_WITHIN = re.compile(r"(?i)\b(?:totals?|sum|all|overall|gesamt)\b")
_NOTE = re.compile(
    r"(?i)[*©†]|# |```|\x1a|-{3}|={3}|\(?\d+ (?:rows?|records?)\b|end of\b|page \d"
    r"|(?:sources?|notes?|quelle|generated|exported|printed|created|report|copyright)(?::| \w)"
)


def cut_footer(
    frame: pl.DataFrame, spelling: Spelling, earlier: Earlier | None
) -> tuple[pl.DataFrame, list[Notice]]:
    """Remove totals and notes. Pass the frame with its blank rows, which set notes apart."""
    tail = frame.tail(FOOTER_ROWS if frame.width < 500 else 12)
    rows = [list(map(to_text, row)) for row in tail.rows()]
    hidden, end = frame.height - len(rows), len(rows)
    totals: list[str] = []
    notes: list[str] = []
    while end > 1:
        row, above = rows[end - 1], rows[: end - 1]
        text = " ".join(filter(None, row))
        if not text:
            if frame.width == 1:
                break
        elif _is_total(row, above, frame.head(hidden + end - 1), spelling, earlier):
            totals.insert(0, text)
        elif _is_note(row, above):
            notes.insert(0, text)
        else:
            break
        end -= 1
    notices = [
        Notice(code, f"Left out {counted(len(texts), noun)} below the data: {quote_some(texts)}.")
        for code, noun, texts in (("totals_row", "totals row", totals), ("footer", "note", notes))
        if texts
    ]
    return frame.head(hidden + end), notices


def _usual_kind(above: list[list[str]], position: int) -> str:
    kinds = Counter(kind_of(row[position]) for row in above[-15:] if row[position])
    return max(kinds, key=kinds.__getitem__, default="missing")


def _is_note(row: list[str], above: list[list[str]]) -> bool:
    filled = [position for position, cell in enumerate(row) if cell]
    first = row[filled[0]]
    if len(row) == 1 and _usual_kind(above, 0) == "word":
        return first.startswith("```")
    if len(filled) > 1 and 2 * len(filled) > len(row) + 1 and any(above[-1]):
        return False
    column = [other[filled[0]] for other in above if any(other[filled[0] + 1 :]) or len(row) == 1]
    if first in column or kind_of(first) != "word":
        return False
    if _NOTE.match(first) or first.endswith(":"):
        return not any(
            _NOTE.match(cell) or cell.endswith(":") for cell in column[:-3] or column[:1]
        )
    if len(filled) > 1 or len(row) == 1 or filled[0]:
        return False
    is_wordy = len(first.split()) > 2 + max((len(cell.split()) for cell in column), default=0)
    follows_gap = any(not any(other) for other in above[-4:]) and not any(above[-1][1:])
    is_sentence = " " in first and _usual_kind(above, 0) in ("number", "datetime")
    return is_wordy or follows_gap or is_sentence


def _is_total(
    row: list[str],
    above: list[list[str]],
    data: pl.DataFrame,
    spelling: Spelling,
    earlier: Earlier | None,
) -> bool:
    # An average below a total is of the data, not of the data and the total.
    summaries = list(
        takewhile(lambda other: not any(other) or any(map(_TOTAL.fullmatch, other)), above[:-4:-1])
    )
    data = data.head(data.height - len(summaries))
    above = [other for other in above[: len(above) - len(summaries)] if any(other)]
    amounts = {
        position: number
        for position, cell in enumerate(row)
        if (number := parse_number(cell, spelling.thousands)) is not None
    }
    if not above or not (amounts or any(map(_TOTAL.fullmatch, row))):
        return False
    words = {i: cell for i, cell in enumerate(row) if cell and i not in amounts}
    new_words = {i: cell for i, cell in words.items() if all(cell != other[i] for other in above)}
    only_label = sum(kind_of(cell) != "missing" for cell in words.values()) <= 1
    gaps = any(not cell and all(other[i] for other in above[:-2]) for i, cell in enumerate(row))
    labels = [i for i, cell in new_words.items() if _TOTAL.fullmatch(cell)]
    if (
        labels
        and only_label
        and (
            gaps
            or _usual_kind(above, labels[0]) != "word"
            or _far_exceeds(amounts, above, spelling)
        )
    ):
        return True
    is_labelled = bool(labels) or any(map(_TOTAL_WITHIN.search, new_words.values()))
    if not is_labelled and (len(new_words) < len(words) or not only_label):
        return False
    sums = _count_sums(amounts, above, data, spelling, earlier, labelled=bool(labels))
    if is_labelled:
        return sums > 0
    # An unlabelled total must be more than a coincidence: 1, 2, 3 ends in its own sum.
    enough_rows = data.height >= (3 if gaps else 5)
    return enough_rows and 2 * sums >= len(amounts) and sums >= (1 if gaps or new_words else 2)


def _column_above(above: list[list[str]], position: int, spelling: Spelling) -> list[float]:
    return [parse_number(other[position], spelling.thousands) or 0.0 for other in above]


def _far_exceeds(amounts: dict[int, float], above: list[list[str]], spelling: Spelling) -> bool:
    return any(
        amount > 2 * max(map(abs, _column_above(above, position, spelling)))
        for position, amount in amounts.items()
    )


def _known(series: pl.Series, spelling: Spelling) -> Floats:
    values = read_numbers(series, spelling).values
    return values[~np.isnan(values)]


def _count_sums(
    amounts: dict[int, float],
    above: list[list[str]],
    data: pl.DataFrame,
    spelling: Spelling,
    earlier: Earlier | None,
    labelled: bool,
) -> int:
    """Count the amounts that sum their column. A wide table is judged by its first columns."""
    count = 0
    for position, amount in islice(amounts.items(), SUMMED_COLUMNS):
        recent = _column_above(above, position, spelling)
        if not labelled and min(recent) >= 0 and amount < 0.99 * sum(recent):
            continue
        values = _known(data.to_series(position), spelling)
        # Reading the file again is slow, and of no use unless this could be a total.
        if earlier and (labelled or abs(amount) > np.abs(values).max(initial=0)):
            values = np.append(_known(earlier(position), spelling), values)
        if np.count_nonzero(values) < 2 or not amount:
            continue
        if not labelled and abs(amount) <= np.abs(values).max():
            continue  # Values of both signs can sum to one of their own size by accident.
        # A spreadsheet sums values that it shows rounded.
        places = len(to_text(amount).partition(".")[2])
        slack = 10.0**-places * (min(len(values), 8) / 2 if places else 0.5)
        with np.errstate(all="ignore"):
            results = [values.sum(), values.mean()] if labelled else [values.sum()]
            count += any(abs(result - amount) <= slack + 1e-9 * abs(amount) for result in results)
    return count * len(amounts) // min(len(amounts), SUMMED_COLUMNS) if amounts else 0
