"""Turn the rows under a header into Cells, leaving out those that are not data."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import polars as pl

from ensemble_core.errors import Notice
from ensemble_core.tables.formats.footer import Earlier, cut_footer
from ensemble_core.tables.formats.header import Header, Row, find_header, head_size
from ensemble_core.tables.formats.records import series_of
from ensemble_core.tables.limits import check_shape
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.phrases import counted, quote_some
from ensemble_core.tables.raw import Cells, no_rows
from ensemble_core.tables.values.numbers import forms, is_ambiguous, proven_marks
from ensemble_core.tables.values.text import Spelling, clean, to_text


class Body:
    """This turns frames whose columns are named by position into Cells, a batch at a time."""

    def __init__(self, header: Header, texts: Iterable[str], separator: str | None = None):
        """`texts` are the cells of the first rows, which may show the file's decimal mark."""
        self.header = header
        self.separator = separator
        self.notices = list(header.notices)
        self._rows = 0
        marked = [text for text in texts if "." in text or "," in text]
        proofs = proven_marks(map(clean, forms(marked)))
        self.decimal = next(iter(proofs)) if len(proofs) == 1 else None
        unsettled = map(clean, marked) if separator == ";" and not proofs else ()
        if ambiguous := sorted(text for text in unsettled if "," in text and is_ambiguous(text)):
            self.decimal = ","
            message = (
                f"The comma in {quote_some(ambiguous[:1])} was read as a decimal mark, as is usual "
                "beside semicolons; if it marks thousands, set `decimal` to '.'."
            )
            self.notices.append(Notice("decimal_mark", message))

    def batch(self, frame: pl.DataFrame) -> Cells:
        frame = self._only_data(frame)
        frame.columns = self.header.names
        self._rows += frame.height
        notices, self.notices = tuple(self.notices), []
        return Cells(
            frame,
            notices,
            named=self.header.written is not None,
            separator=self.separator,
            decimal=self.decimal,
        )

    def last(self, frame: pl.DataFrame, earlier: Earlier | None = None) -> Cells:
        frame, notices = cut_footer(frame, Spelling("." if self.decimal == "," else ","), earlier)
        self.notices += notices
        cells = self.batch(frame)
        if not self._rows:
            raise no_rows()
        return cells

    def _only_data(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Remove blank rows, comment lines and repeats of the header."""
        if frame.width == 1:
            # Here a quoted blank is the only group to write a row whose value is missing.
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
        is_comment = first.str.starts_with("# ") & (texts[-1] == "")
        is_repeat = pl.lit(False)
        if written:
            is_repeat = pl.all_horizontal(a == b for a, b in zip(texts, written, strict=True))
        noted = suspects.filter(is_comment | is_repeat)
        if noted.height:
            message = (
                f"Left out {counted(noted.height, 'line')} of comments or repeated column names, "
                f"starting with {quote_some(noted['0'].unique(maintain_order=True).to_list())}."
            )
            self.notices.append(Notice("skipped_rows", message))
        rows = pl.concat([noted["row"], suspects.filter((first == "") & rest_blank)["row"]])
        if rows.is_empty():
            return frame
        return frame.filter(~pl.int_range(pl.len()).is_in(rows.cast(pl.Int64).implode()))


def _text_of(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.String).str.strip_chars().fill_null("")


def read_grid(rows: Sequence[Sequence[Any]], options: ReadOptions, first_row: int) -> Cells:
    """Read rows laid out as on a sheet, which may have titles above and totals below."""
    width = max(map(len, rows), default=0)
    check_shape(len(rows), width)
    spelled = (Row(n, [to_text(value) for value in row]) for n, row in enumerate(rows, first_row))
    head = list(islice((row for row in spelled if row.filled), head_size(width)))
    header = find_header(head, options.header, "Row")

    numbered = enumerate(rows[header.first_line - first_row :], header.first_line)
    fitted = [header.fit(row, number) for number, row in numbered]
    columns = enumerate(zip(*fitted, strict=True))
    frame = pl.DataFrame([series_of(values).alias(str(i)) for i, values in columns])
    texts = (value for row in fitted[: len(head)] for value in row if isinstance(value, str))
    return Body(header, texts).last(frame)
