"""Find the totals and the notes below a table."""

import re
from collections import Counter
from itertools import takewhile

import numpy as np
import polars as pl

from ensemble_core.errors import Notice
from ensemble_core.phrases import counted, quote_some
from ensemble_core.tables.formats.totals import SUMMED_COLUMNS, TOTAL_WORDS, amounts_of, summarizes
from ensemble_core.tables.known import Known
from ensemble_core.tables.values.kinds import kind_of
from ensemble_core.tables.values.numbers import parse_number
from ensemble_core.tables.values.text import Spelling, to_text

# The footer is sought in the last rows, and compared with those above it.
FOOTER_ROWS = 60

_TOTAL = re.compile(
    rf"(?i)\W*(?:(?:grand|sub|overall|column)[- ]?)?(?:{TOTAL_WORDS}|average|avg|mean|mittelwert)"
    r"(?: (?:général|general|geral|\(.*\)))?\W*"
)
_TOTAL_WITHIN = re.compile(r"(?i)\b(?:totals?|sum|all|overall|gesamt)\b")
_NOTE = re.compile(
    r"(?i)[*©†]|# |```|\x1a|-{3}|={3}|\(?\d+ (?:rows?|records?)\b|end of\b|page \d"
    r"|(?:sources?|notes?|quelle|generated|exported|printed|created|report|copyright)(?::| \w)"
)


def cut_footer(
    frame: pl.DataFrame, spelling: Spelling, known: Known | None
) -> tuple[pl.DataFrame, list[Notice]]:
    """Remove totals and notes. Pass the frame with its blank rows, which set notes apart."""
    tail = frame.tail(FOOTER_ROWS if frame.width < 500 else 12)
    rows = [list(map(to_text, row)) for row in tail.rows()]
    hidden, end = frame.height - len(rows), len(rows)
    keeps_all, data = (known.every_record, known.values) if known else (False, frozenset())
    totals: list[str] = []
    notes: list[str] = []
    while end > 1:
        row, above = rows[end - 1], rows[: end - 1]
        filled = list(filter(None, row))
        if not filled:
            if frame.width == 1:
                break
        elif not keeps_all and _is_total(row, above, frame.head(hidden + end - 1), spelling, data):
            totals.insert(0, " ".join(filled))
        elif filled[0] not in data and (_is_no_record if keeps_all else _is_note)(row, above):
            notes.insert(0, " ".join(filled))
        else:
            break
        end -= 1
    notices = [
        Notice(code, f"Left out {counted(len(texts), noun)} below the data: {quote_some(texts)}.")
        for code, noun, texts in (("totals_row", "totals row", totals), ("footer", "note", notes))
        if texts
    ]
    return frame.head(hidden + end) if notices else frame, notices


def _is_no_record(row: list[str], above: list[list[str]]) -> bool:
    """Where every record is scored, a note must stand alone and be more than long or set apart."""
    is_plain = _NOTE.match(row[0]) or _usual_kind(above, 0) in ("number", "datetime")
    is_sentence = is_plain and " " in row[0]
    return bool((is_sentence or row[0] == "```") and not any(row[1:]) and _is_note(row, above))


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
    frame: pl.DataFrame,
    spelling: Spelling,
    data: frozenset[object],
) -> bool:
    # An average below a total is of the data, not of the data and the total.
    summaries = list(
        takewhile(lambda other: not any(other) or any(map(_TOTAL.fullmatch, other)), above[:-4:-1])
    )
    frame = frame.head(frame.height - len(summaries))
    above = [other for other in above[: len(above) - len(summaries)] if any(other)]
    amounts = {
        position: number
        for position, cell in enumerate(row)
        if (number := parse_number(cell, spelling.thousands)) is not None
    }
    if not above or not (amounts or any(map(_TOTAL.fullmatch, row))):
        return False
    words = {i: cell for i, cell in enumerate(row) if cell and i not in amounts}
    new_words = {
        i: cell
        for i, cell in words.items()
        if cell not in data and all(cell != other[i] for other in above)
    }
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
    if len(above) < 2 or not (labels or any(map(_TOTAL_WITHIN.search, new_words.values()))):
        return False
    positions = list(amounts)[:SUMMED_COLUMNS]
    given = np.array([amounts[position] for position in positions])
    return summarizes(given, amounts_of(frame, positions, spelling), may_be_means=bool(labels))


def _column_above(above: list[list[str]], position: int, spelling: Spelling) -> list[float]:
    return [parse_number(other[position], spelling.thousands) or 0.0 for other in above]


def _far_exceeds(amounts: dict[int, float], above: list[list[str]], spelling: Spelling) -> bool:
    return any(
        amount > 2 * max(map(abs, _column_above(above, position, spelling)))
        for position, amount in amounts.items()
    )
