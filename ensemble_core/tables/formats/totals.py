"""Find the rows that are labelled as totals, and that sum other rows."""

from itertools import islice

import numpy as np
import polars as pl

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.tables.values.numbers import read_numbers
from ensemble_core.tables.values.text import Spelling

# A wide table is judged by this many of its first columns.
SUMMED_COLUMNS = 30
LABEL_COLUMNS = 8

TOTAL_WORDS = (
    "totals?|totale|totaal|totalt|sum|summe|summa|suma|somme|gesamt(?:summe|ergebnis)?|insgesamt"
    "|zwischensumme|razem|celkem|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
_LABEL = rf"(?i)(?:^|\W)(?:sub|grand)?(?:{TOTAL_WORDS})(?:\W|$)"
_SURE_LABEL = r"(?i)^\W*(?:sub|grand)[- ]?totals?\b"


def amounts_of(frame: pl.DataFrame, positions: list[int], spelling: Spelling) -> Floats:
    """Read these columns as numbers, with NaN for all else."""
    columns = [read_numbers(frame.to_series(position), spelling).values for position in positions]
    return np.array(columns).reshape(len(positions), frame.height).T


def summarizes(row: Floats, block: Floats, may_be_means: bool = False) -> bool:
    """Check that most of the row's amounts are sums or means of the block, and some are sums."""
    given = np.nan_to_num(row) != 0
    row, block = row[given], block[:, given]
    counts = np.count_nonzero(~np.isnan(block), axis=0)
    # A spreadsheet sums values that it shows rounded.
    places = np.array([len(f"{amount:.9f}".rstrip("0").partition(".")[2]) for amount in row])
    slack = 10.0**-places * np.where(places, np.minimum(counts, 8) / 2, 0.5) + 1e-9 * abs(row)
    with np.errstate(all="ignore"):
        sums = np.nansum(block, axis=0)
        are_sums, are_means = abs(sums - row) <= slack, abs(sums / counts - row) <= slack
    agree = np.count_nonzero(are_sums | are_means)
    return bool(agree and 2 * agree >= len(row) and (may_be_means or are_sums.any()))


def subtotal_rows(frame: pl.DataFrame, spelling: Spelling, data: frozenset[object]) -> Indices:
    """Return the positions of the totals among the rows. The labels in `data` never mark one."""
    found = np.zeros(frame.height, bool)
    for series in islice(frame, LABEL_COLUMNS):
        if series.dtype == pl.String:
            labels = series.filter(series.str.contains(_LABEL)).unique().to_list()
            if labels := [text for text in labels if text.strip() not in data]:
                marked = series.is_in(labels).fill_null(False).to_numpy()
                sure = series.str.contains(_SURE_LABEL).fill_null(False).to_numpy()
                found |= _verified(frame, marked, marked & sure, spelling)
    return np.flatnonzero(found)


def _verified(frame: pl.DataFrame, marked: Mask, sure: Mask, spelling: Spelling) -> Mask:
    """Mark the labelled rows that really are totals.

    A label that seldom stands beside a sum is a name, such as that of a firm.
    """
    rows, verified = np.flatnonzero(marked), np.zeros_like(marked)
    if 2 * len(rows) > frame.height:
        return verified
    some = frame[rows[:20], :SUMMED_COLUMNS]
    shown = ~np.isnan(amounts_of(some, list(range(some.width)), spelling)).all(axis=0)
    amounts = amounts_of(frame, np.flatnonzero(shown).tolist(), spelling)
    plain = np.where(marked[:, None], np.nan, amounts)
    edges = [-1, *rows.tolist(), frame.height]
    # A total of several groups sums the rows since the last such total, or all rows.
    since, everything, longest = 0, np.nansum(plain, axis=0, keepdims=True), 0
    for number, (before, row, after) in enumerate(zip(edges, edges[1:], edges[2:], strict=False)):
        if number == 20 and not verified.any():
            break
        for block in (plain[before + 1 : row], plain[row + 1 : after]):
            if not verified[row] and summarizes(amounts[row], block):
                verified[row], longest = True, max(longest, len(block))
        if not verified[row] and before == row - 1:
            verified[row], since = summarizes(amounts[row], plain[since:row]), row
        verified[row] |= summarizes(amounts[row], everything)
    has_gaps = frame[rows].select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
    # A row that merely repeats the one beside it proves nothing.
    is_proven = 2 * verified.sum() > len(rows) and (longest != 1 or sure.any())
    verified &= is_proven
    verified[rows] |= sure[rows] & (has_gaps | is_proven)
    return verified
