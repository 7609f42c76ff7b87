"""Turn the rows under a header into Cells, leaving out those that are not data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from ensemble_core.errors import Notice
from ensemble_core.phrases import counted, quote_some
from ensemble_core.tables.formats.footer import cut_footer
from ensemble_core.tables.formats.head import Row, head_size
from ensemble_core.tables.formats.header import Header, find_header
from ensemble_core.tables.formats.records import series_of
from ensemble_core.tables.formats.totals import subtotal_rows
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import check_shape
from ensemble_core.tables.marks import shown_decimal
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.raw import Cells, no_rows
from ensemble_core.tables.values.kinds import kind_of
from ensemble_core.tables.values.text import Spelling, to_text


class Body:
    """This turns frames whose columns are named by position into Cells, a batch at a time."""

    def __init__(
        self,
        header: Header,
        head: Iterable[Sequence[str]],
        known: Known | None,
        separator: str | None = None,
    ) -> None:
        """`head` has each column's first cells, which may show the file's decimal mark."""
        self.header, self.known, self.separator = header, known, separator
        self.keeps_all = bool(known and known.every_record)
        self.decimal = None if self.keeps_all else shown_decimal(head)
        self.notices = list(header.notices)
        self._rows = 0

    def batch(self, frame: pl.DataFrame) -> Cells:
        frame = self._only_data(frame)
        frame.columns = self.header.names
        self._rows += frame.height
        notices, self.notices = tuple(self.notices), []
        return Cells(
            frame,
            notices,
            named=self.header.written is not None,
            is_grid=True,
            separator=self.separator,
            shown_decimal=self.decimal,
        )

    def last(self, frame: pl.DataFrame) -> Cells:
        """Unless every record is kept, this must be the only batch."""
        spelling = Spelling("." if self.decimal == "," else ",")
        frame, notices = cut_footer(frame, spelling, self.known)
        self.notices += notices
        if not self.keeps_all:
            frame = self._without_subtotals(frame, spelling)
        cells = self.batch(frame)
        if not self._rows:
            raise no_rows()
        return cells

    def _without_subtotals(self, frame: pl.DataFrame, spelling: Spelling) -> pl.DataFrame:
        rows = subtotal_rows(frame, spelling, self.known.values if self.known else frozenset())
        if not len(rows):
            return frame
        texts = [" ".join(filter(None, map(to_text, row))) for row in frame[rows].rows()]
        message = (
            f"Left out {counted(len(rows), 'totals row')} among the data: {quote_some(texts)}."
        )
        self.notices.append(Notice("totals_row", message))
        return _without(frame, pl.Series(rows))

    def _only_data(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Remove comment lines, repeats of the header and, unless they are scored, blank rows."""
        if frame.width == 1:
            if self.keeps_all:
                return frame
            # Here a quoted blank is the only way to write a row whose value is missing.
            series = frame.to_series()
            if series.dtype != pl.String:
                return frame.drop_nulls()
            return frame.filter((series.str.strip_chars() != "") | (series == ""))
        if any(series.dtype != pl.String and not series.has_nulls() for series in frame):
            return frame
        written, first = self.header.written, _text_of("0")
        suspect = (first == "") | first.str.starts_with("#") | (first == (written or [""])[0])
        if not frame.to_series().to_frame().select(suspect.any()).item():
            return frame
        suspects = frame.with_row_index("row").filter(suspect)
        texts = list(map(_text_of, frame.columns))
        rest_blank = pl.all_horizontal(text == "" for text in texts[1:])
        is_comment = first.str.starts_with("# ") & (
            rest_blank if self.keeps_all else texts[-1] == ""
        )
        is_repeat = pl.lit(False)
        if written and self._cannot_be_data(written):
            is_repeat = pl.all_horizontal(a == b for a, b in zip(texts, written, strict=True))
        noted = suspects.filter(is_comment | is_repeat)
        if noted.height:
            message = (
                f"Left out {counted(noted.height, 'line')} of comments or repeated column names, "
                f"starting with {quote_some(noted['0'].unique(maintain_order=True).to_list())}."
            )
            self.notices.append(Notice("skipped_rows", message))
        blank = suspects.filter((first == "") & rest_blank & (not self.keeps_all))
        return _without(frame, pl.concat([noted["row"], blank["row"]]))

    def _cannot_be_data(self, names: list[str]) -> bool:
        data = self.known.values if self.known else frozenset()
        return any(kind_of(name) == "word" and name not in data for name in names)


def _without(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    if rows.is_empty():
        return frame
    return frame.filter(~pl.int_range(pl.len()).is_in(rows.cast(pl.Int64).implode()))


def _text_of(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.String).str.strip_chars().fill_null("")


def read_grid(
    rows: Sequence[Sequence[Any]], options: ReadOptions, known: Known | None, first_row: int
) -> Cells:
    """Read rows laid out as on a sheet, which may have titles above and totals below."""
    width = max(map(len, rows), default=0)
    check_shape(len(rows), width)
    spelled = (Row(n, [to_text(value) for value in row]) for n, row in enumerate(rows, first_row))
    head, filled = [], 0
    for row in spelled:
        head.append(row)
        if (filled := filled + bool(row.filled)) == head_size(width):
            break
    header = find_header(head, options.header, "Row", known)

    numbered = enumerate(rows[header.first_line - first_row :], header.first_line)
    fitted = [header.fit(row, number) for number, row in numbered]
    columns = enumerate(zip(*fitted, strict=True))
    frame = pl.DataFrame([series_of(values).alias(str(i)) for i, values in columns])
    firsts = zip(*fitted[: len(head)], strict=True)
    texts = ([value for value in values if isinstance(value, str)] for values in firsts)
    starts = zip(header.names, zip(*fitted[: len(head)], strict=True), strict=False)
    durations = frozenset(name for name, values in starts if timedelta in map(type, values))
    return replace(Body(header, texts, known).last(frame), durations=durations)
