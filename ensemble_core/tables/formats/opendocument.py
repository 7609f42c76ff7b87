"""The merged cells of an OpenDocument sheet, which the workbook parser does not report."""

import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO, cast
from xml.etree import ElementTree

# These are the row and the column, from 0, of the first cell and of the last.
Range = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def merged_ranges(stream: IO[bytes], sheet: str) -> Iterator[Range]:
    if not zipfile.is_zipfile(stream):
        return
    archive = zipfile.ZipFile(stream)
    if "content.xml" not in archive.namelist():
        return
    with archive.open("content.xml") as content:
        # Searching the bytes is far quicker than parsing them, and most sheets merge nothing.
        blocks = iter(partial(content.read, 2**22), b"")
        peek = cast(zipfile.ZipExtFile, content).peek
        if not any(b"rows-spanned" in block + peek(16)[:16] for block in blocks):
            return
    with archive.open("content.xml") as content:
        name, row = None, 0
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                name, row = element.get(f"{_TABLE}name"), 0
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                if name == sheet:
                    yield from _ranges_from(element, row)
                row += _count(element, "rows-repeated")
                element.clear()


def _ranges_from(cells: ElementTree.Element, row: int) -> Iterator[Range]:
    column = 0
    for cell in cells:
        if (height := _count(cell, "rows-spanned")) > 1:
            yield (row, column), (row + height - 1, column + _count(cell, "columns-spanned") - 1)
        column += _count(cell, "columns-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
