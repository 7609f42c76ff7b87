import bz2
import gzip
import io
import lzma
import zipfile

import polars as pl
import pytest

from ensemble_core.tables import read_batches, read_cells, read_table
from ensemble_core.tables.formats.csv import reader
from tests.ensemble_core.tables.helpers import as_csv, codes, read, refused, rows

CLEAN = "town,price\nZürich,1.5\nMálaga,20.25\nOrléans,3.75\n"
ROWS = [("Zürich", 1.5), ("Málaga", 20.25), ("Orléans", 3.75)]


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled-cr": CLEAN.replace("\n", "\r\r\n"),
    "no-last-line-end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "spaces": CLEAN.replace(",", " , "),
    "decimal-comma": CLEAN.replace(",", ";").replace(".", ","),
    "sep-line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing-separator": CLEAN.replace("\n", ",\n"),
    "trailing-separator-in-rows": "town,price\n" + CLEAN[11:].replace("\n", ",\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "blank-rows": "\n" + CLEAN.replace("Má", "  \n,\n\nMá") + ",\n\n",
    "apostrophes": as_csv([("town", "price"), *ROWS], quotechar="'", quoting=1),
    "separate-accents": CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    **{packer.__name__: packer.compress(CLEAN.encode()) for packer in (gzip, bz2, lzma)},
    "zip": zipped(**{"a/b.txt": CLEAN, "__MACOSX/a/._b.txt": "x"}),
}
NOTED = {
    "cp1252": (CLEAN.encode("cp1252"), "encoding"),
    "title": ("Price list\n" + CLEAN, "skipped_rows"),
    "padded-title": ("Price list,\n,\n" + CLEAN, "skipped_rows"),
    "title-with-comma": ("Prices, 2024\n\n" + CLEAN, "skipped_rows"),
    "details": ("Exported,2024-01-01\nRows,3\n\n" + CLEAN, "skipped_rows"),
    "comment-above": ("# by town, in euros\n" + CLEAN, "skipped_rows"),
    "comment-within": (CLEAN.replace("Má", "# one, two, three\nMá"), "skipped_rows"),
    "group-names": ("Shop,Shop\n" + CLEAN, "skipped_rows"),
    "units": (CLEAN.replace("Zü", ",(EUR)\nZü"), "skipped_rows"),
    "repeated-header": (CLEAN.replace("Má", "town,price\nMá"), "skipped_rows"),
    "source": (CLEAN + "Source: a survey\n", "footer"),
    "note-after-gap": (CLEAN + "\nWithout tax\n", "footer"),
    **{
        f"total-{label}": (f"{CLEAN}{label},25.5\n", "totals_row")
        for label in ("Total", "GRAND TOTAL:", "Summe", "合计", "All towns")
    },
    "total-of-more-rows": (CLEAN + "Total,99\n", "totals_row"),
    "total-and-average": (CLEAN + "\nTotal,25.5\nAverage,8.5\n", "totals_row"),
}


@pytest.mark.parametrize("name", SAME)
def test_saved_forms_read_like_the_clean_file(name):
    table = read(SAME[name])
    assert (table.names, rows(table), table.warnings) == (("town", "price"), ROWS, [])


@pytest.mark.parametrize("name", NOTED)
def test_what_surrounds_the_table_is_left_out_with_a_warning(name):
    content, code = NOTED[name]
    table = read(content)
    assert (table.names, rows(table), codes(table)) == (("town", "price"), ROWS, [code])


def test_a_row_without_a_label_is_never_taken_for_a_total():
    lines = [*((f"shop {i}", i, i * i + 0.5) for i in range(1, 9)), ("shop 9", 36, 208)]
    assert rows(read(as_csv([("shop", "a", "b"), *lines]))) == lines
    assert read("a,b\n1,0\n0,1\n2,0\n0,1\n1,0\n4,2\n").rows == 6


@pytest.mark.parametrize(
    "content",
    [
        "x\n1\n2\n3\n",
        "x,y\n1,1\n2,2\n3,3\n",
        "firm,land,share\nShell,UK,5\nEni,IT,4\nTotal,FR,3\n",
        "town,price\nRome,1\nOslo,2\nBern,\n",
        "colour,y\n#ff0,\n#00f,1\n#0f0,\n",
        "remark\nfine\nlate\nNote: call back\n",
    ],
)
def test_rows_that_only_resemble_a_foot_are_kept(content):
    assert read(content).rows == 3


def test_a_last_value_that_sums_the_rest_by_chance_is_kept():
    assert read("id,change\na,3\nb,-2\nc,1\nd,-3\ne,2\nf,1\n").rows == 6


@pytest.mark.parametrize("label", ["Subtotal", "Total", "{} total", "Total {}", "Summe {}"])
@pytest.mark.parametrize("above", [False, True])
def test_labelled_subtotals_are_left_out_wherever_they_stand(label, above):
    groups = {"north": [(1, 2.5), (4, 1.25)], "south": [(7, 3.5)], "west": [(2, 1.5), (3, 8.5)]}
    lines, data = [("region", "units", "sales")], []
    for name, amounts in groups.items():
        own = [(name, *pair) for pair in amounts]
        total = (label.format(name), *map(sum, zip(*amounts, strict=True)))
        lines += [total, *own] if above else [*own, total]
        data += own
    for content in (as_csv(lines), as_csv([*lines, ("Grand Total", 17, 17.25)])):
        table = read(content)
        assert rows(table) == data and set(codes(table)) == {"totals_row"}


def test_a_category_named_total_is_data():
    lines = [(("Shell", "Total", "Eni")[i % 3], i % 4) for i in range(61)]
    table = read(as_csv([("firm", "pumps"), *lines]))
    assert rows(table) == lines and codes(table) == ["totals_kept"]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("1,2,3\n4,5,6\n7,8,9\n", 3),
        ("39, State-gov, 2020-01-05\n50, Private, 2021-03-04\n", 2),
        ("1.5\n2.5\n", 2),
        ("1,2\n", 1),
        ("a,x\nb,y\na,y\nb,x\n" * 5, 20),
        ("1,,,\n2,3,4,5\n3,4,5,7\n", 3),
    ],
)
def test_a_file_without_a_header_loses_no_row(content, count):
    table = read(content)
    assert (table.rows, table.names[0], codes(table)) == (count, "column_1", ["no_header"])
    assert rows(read(content, header=False)) == rows(table)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("land,2019,2020\nA,1.5,2\nB,3,4\n", ("land", "2019", "2020")),
        ("0,1,2\n.5,.2,.1\n.3,.4,1.5\n", ("0", "1", "2")),
        ("name,city\nAl,Rome\nBo,Oslo\n", ("name", "city")),
        ("Name:,Age:\nA,1\nB,2\n", ("Name:", "Age:")),
        ("#,name\n1,a\n2,b\n", ("#", "name")),
        ("# a,b\n1,2\n3,4\n", ("a", "b")),
        (",x\n0,a\n1,b\n", ("column_1", "x")),
        ("a,,,y\n1,2,3,4\n6,7,8,9\n", ("a", "column_2", "column_3", "y")),
        ("v,v_2,v,,y\n1,2,3,4,5\n6,7,8,9,0\n", ("v", "v_2", "v_3", "column_4", "y")),
        ("^a.*$,*\n$1,x\n2,y\n", ("^a.*$", "*")),
        ("[id],[n]\n1,2\n3,4\n", ("[id]", "[n]")),
    ],
)
def test_headers(content, names):
    table = read(content)
    assert (table.names, table.rows) == (names, 2)


def test_the_header_option_overrules_the_guess():
    assert read("5,9\n1,2\n", header=True).records() == [{"5": 1, "9": 2}]
    assert rows(read("a,b\nc,d\n", header=False)) == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ('x\n""\n1\n\n""\n3\n', [None, 1, None, 3]),
        ("x\nwell, yes\nno\nnot at all\n", ["well, yes", "no", "not at all"]),
        ("sold on\n31 Jan 2024\n2 Feb 2024\n", ["2024-01-31", "2024-02-02"]),
    ],
)
def test_one_column(content, expected):
    assert rows(read(content)) == [(value,) for value in expected]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"a, ""b""\r\nc"', 'a, "b"\nc'),
        ('5" nail', '5" nail'),
        (' "a, b"', "a, b"),
        ('"a \\"b\\" c"', 'a "b" c'),
    ],
)
def test_quoting(written, meant):
    assert rows(read(f"n,v\n1,{written}\n2,x\n3,{written}\n")) == [(1, meant), (2, "x"), (3, meant)]


def test_short_rows_are_filled_and_named():
    table = read("a,b,c\n1,2,3\n4,5\n7,8,\n")
    assert rows(table) == [(1, 2, 3), (4, 5, None), (7, 8, None)]
    assert "1 line had" in table.warnings[0].message and "line 3" in table.warnings[0].message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('Title\n\na,b\n1,"x\ny"\n' + "2,z\n" * 300 + "3,4,5\n", ["Line 306", "'5'"]),
        ("a,b,\n1,2,\n3,4,\n5,6,7,\n", ["Line 4"]),
        ("a,b\n1,5,2,5\n3,5,4,5\n", ["Line 2"]),
        ('a,b\n1,"x\n2,y\n3,"z"\n', ["Line 2", "quotation"]),
        ("", ["empty"]),
        ("a,b\n", ["no rows"]),
        (b"\x89PNG\r\n\x1a\n", ["image"]),
        ("<html><table>", ["web page"]),
        (gzip.compress(CLEAN.encode())[:-9], ["damaged"]),
        (zipped(a=CLEAN, b=CLEAN), ["2 files"]),
    ],
)
def test_refusals_name_their_cause(content, words):
    refused(content, *words)


def test_a_stated_encoding():
    content = as_csv([("город", "цена"), ("Пермь", 1)]).encode("cp1251")
    assert read(content, encoding="cp1251").records() == [{"город": "Пермь", "цена": 1}]
    refused(content, "not valid utf-8", encoding="utf-8")
    refused(content, "klingon", encoding="klingon")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["£x", "°C", "Ñ", "Café", "Größe"])
def test_one_special_letter_is_enough_to_find_the_encoding(encoding, word):
    assert rows(read(f"n,name\n1,{word}".encode(encoding))) == [(1, word)]


def test_chinese_text_is_detected():
    table = read("城市,数量\n北京,1\n上海,2\n".encode("gb18030"))
    assert table.records(0, 1) == [{"城市": "北京", "数量": 1}]


def test_a_late_change_of_encoding_is_refused():
    content = ("town,n\n" + "Zürich,1\n" * 20_000).encode() + "Málaga,2\n".encode("cp1252")
    refused(content, "not valid utf-8")


def test_a_late_legacy_letter_decides_the_encoding():
    content = "town,n\n" + "Rome,1\n" * 200_000 + "Zürich,2\n"
    assert read(content.encode("cp1252")).records(200_000) == [{"town": "Zürich", "n": 2}]


def test_a_path_is_never_a_pattern(tmp_path):
    (tmp_path / "a1.csv").write_text("x\n1\n")
    (tmp_path / "a[1].csv").write_text("x\n2\n")
    assert rows(read_table(str(tmp_path / "a[1].csv"))) == [(2,)]
    refused(tmp_path / "*.csv", "cannot be opened")


def test_blocks_and_batches_change_nothing(monkeypatch):
    lines = [(i, i / 4, 'two\nlines, "quoted"' if i % 7 else "one") for i in range(400)]
    content = as_csv([("n", "x", "note"), *lines]).replace("\n350,", "\n\n350,")
    content = (content + "Total,19950,\n").encode()
    whole = read_cells(content)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 500)
    batches = list(read_batches(content, rows=16))
    assert rows(read(content)) == lines
    assert max(batch.rows for batch in batches) <= 16
    assert pl.concat(batch.frame for batch in batches)[:-1].equals(whole.frame)


def test_dashes_under_the_header_are_units_unless_they_mark_gaps():
    content = "town,age,score\n,-,-\n" + "Oslo,30,1.5\nLima,41,2.5\n" * 4
    assert (read(content).rows, codes(read(content))) == (8, ["skipped_rows"])
    assert read(content + "Bern,-,3.5\n").rows == 10
