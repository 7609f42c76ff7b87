import csv
import io

import openpyxl
import pytest

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.tables import ReadOptions, read_table


def read(content, **options):
    source = content.encode() if isinstance(content, str) else content
    return read_table(source, ReadOptions(**options))


def rows(table):
    return [tuple(record.values()) for record in table.records()]


def codes(result):
    return [notice.code for notice in result.warnings]


def refused(content, *words, **options):
    with pytest.raises(InputError) as error:
        read(content, **options)
    assert all(word in str(error.value) for word in words), error.value


def as_csv(lines, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(lines)
    return text.getvalue()


def csv_of(**columns):
    return as_csv([list(columns), *zip(*columns.values(), strict=True)])


def column_of(values, separator=",", **options):
    """The table of a file whose column `v` holds `values`."""
    lines = [("v", "kind"), *((value, "ab"[i % 2]) for i, value in enumerate(values))]
    return read(as_csv(lines, delimiter=separator), **options)


def values_of(table):
    return [record["v"] for record in table.records()]


def workbook(edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    if edit:
        edit(book)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def fit(content, categorical=(), **options):
    table = read(content, **options)
    return Schema.fit(table, table.names, categorical)
