import datetime
import decimal
import gzip
import io
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from foldstack.predictions.batch import BATCH_ROWS
from foldstack.predictions.writers import PARQUET
from tests.app.harness import QUICK, csv_bytes, eventually, ok, refused
from tests.app.samples import ROWS, csv_rows, score

FRAME = pl.DataFrame(ROWS).with_columns(id=pl.Series(["a", "b", "c"]))


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def header_warnings(reply):
    return json.loads(reply.headers["Foldstack-Warnings"])


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(saved(FRAME.write_csv), id="csv"),
        pytest.param(gzip.compress(saved(FRAME.write_csv)), id="gzip"),
        pytest.param(FRAME.write_csv(separator=";", decimal_comma=True).encode("utf-16"), id="eu"),
        pytest.param(saved(FRAME.write_parquet), id="parquet"),
        pytest.param(saved(FRAME.write_ndjson), id="json-lines"),
        pytest.param(json.dumps({"rows": ROWS}).encode(), id="json"),
        pytest.param(saved(lambda to: FRAME.to_pandas().to_excel(to, index=False)), id="excel"),
    ],
)
def test_a_file_gives_the_reply_of_its_rows(api, classifier, content):
    options = {"coverage": 0.8, "members": True, "explain": True, "threshold": 0.4}
    expected = ok(api.ask(classifier, *ROWS, **options))
    assert ok(score(api, classifier, content, **options)) == expected
    query = {"model": "classifier", **options}
    assert ok(api.http.post("/predict", params=query, files={"file": content})) == expected


def test_the_options_become_columns(api, classifier, regressor):
    options = {"coverage": 0.8, "members": True, "explain": True}
    answer = ok(api.ask(classifier, *ROWS, **options))
    first = csv_rows(score(api, classifier, saved(FRAME.write_csv), "text/csv", **options))[0]
    assert list(first)[:6] == [*FRAME.columns, "prediction", "probability_no", "probability_yes"]
    assert float(first["probability_yes"]) == answer["probabilities"][0][1]
    assert json.loads(first["set"]) == answer["sets"][0]
    assert all(first[f"member_{name}"] == each[0] for name, each in answer["members"].items())
    assert float(first["contribution_plan"]) == answer["explanations"][0]["contributions"]["plan"]

    [row] = csv_rows(score(api, regressor, b"a,b\n1,2\n", "text/csv", coverage=0.8))
    [interval] = ok(api.ask(regressor, {"a": 1, "b": 2}, coverage=0.8))["intervals"]
    assert [float(row["interval_low"]), float(row["interval_high"])] == interval


def test_reasons_are_the_same_in_every_form_for_a_long_file(api, classifier):
    content = saved(pl.concat([FRAME] * 4000).write_csv)
    expected = ok(api.ask(classifier, *ROWS, reasons=1))
    answer = ok(score(api, classifier, content, reasons=1))
    assert answer["reasons"] == expected["reasons"] * 4000
    assert answer["explained_classes"] == ["yes"] * 12_000
    table = pl.read_parquet(score(api, classifier, content, PARQUET, reasons=5).content)
    assert table["reason_1_contribution"][-3:].to_list() == [
        first["contribution"] for [first] in expected["reasons"]
    ]
    assert table.columns[-2:] == ["reason_2_contribution", "explained_class"]
    refused(api.ask(classifier, *ROWS, reasons=0), 422, "reasons")


def test_a_far_value_has_a_warning_and_a_wide_interval_in_every_form(api, regressor):
    content, rows = b"a,b\n1,2\n-999,2\n", [{"a": 1, "b": 2}, {"a": -999, "b": 2}]
    body = {"dataframe_records": rows, "params": {"coverage": 0.9}}
    for response in (
        api.ask(regressor, *rows, coverage=0.9),
        score(api, regressor, content, coverage=0.9),
        api.http.post("/models/regressor/invocations", json=body),
    ):
        answer = ok(response)
        usual, far = np.diff(answer["intervals"]).ravel()
        assert far > 10 * usual
        assert [each["column"] for each in answer["warnings"]] == ["a"]
    for accept, read in (("text/csv", pl.read_csv), (PARQUET, pl.read_parquet)):
        response = score(api, regressor, content, accept, coverage=0.9)
        ends = read(response.content).select("interval_low", "interval_high").to_numpy()
        assert ends == pytest.approx(np.array(answer["intervals"]))
        assert "far_outside_training" in response.headers["Foldstack-Warnings"]


def test_many_batches_keep_their_order_in_every_form(api, regressor):
    rows = 2 * BATCH_ROWS + 7
    a, b = np.random.default_rng(2).normal(size=(2, rows)).round(3).astype(str)
    a[[5, rows - 99]] = "oops"
    frame = pl.DataFrame({"id": [f"{n:07}" for n in range(rows)], "a": a, "b": b})
    content = saved(frame.write_csv)
    as_json = ok(score(api, regressor, content, members=True))
    assert as_json["predictions"][-3:] == api.predict(regressor, *frame.tail(3).to_dicts())
    assert {len(each) for each in as_json["members"].values()} == {rows}
    warning, missing = as_json["warnings"]  # The second says that `a` always had a value.
    assert "oops" in warning["message"] and "Later rows" in warning["message"]

    expected = frame.with_columns(prediction=pl.Series(as_json["predictions"]))
    as_csv = score(api, regressor, content, "text/csv")
    assert_frame_equal(pl.read_csv(as_csv.content, schema=expected.schema), expected)
    assert header_warnings(as_csv) == [warning, missing]
    for source in (content, saved(frame.write_parquet)):
        assert_frame_equal(
            pl.read_parquet(score(api, regressor, source, PARQUET).content), expected
        )


def test_a_fault_in_the_last_line_is_an_error_and_leaves_nothing(api, regressor):
    content = b"a,b\n" + b"0.123456,0.123456\n" * 600_000 + b"1,2,3\n1,2\n"
    refused(score(api, regressor, content, "text/csv"), 422, "600002")
    eventually(lambda: not list(api.data_dir.rglob("scratch/*")), 30)


def test_parquet_columns_keep_their_types(api, regressor):
    frame = pl.DataFrame(
        {
            "a": pl.Series([0.5, None], dtype=pl.Float32),
            "b": pl.Series([1, 2], dtype=pl.Int8),
            "price": [decimal.Decimal("1.10"), None],
            "tags": [["x"], []],
            "place": [{"town": "Graz"}, None],
            "day": [datetime.date(2024, 1, 31), None],
            "note": ["=1+1", " padded "],
        }
    )
    scored = pl.read_parquet(score(api, regressor, saved(frame.write_parquet), PARQUET).content)
    assert_frame_equal(scored.drop("prediction"), frame)


def test_formulas_stay_text_and_numbers_stay_numbers(api, regressor):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(1)", "\t=1", "\n=1", " =1", "-1+1", "-2+cmd|'x'!A0"]
    plain = ["-0.5", "+3", "-1e-5", "-1,234.50", "-5%", "-$5", "-", "a=b", "007", 'a "b",\nc', ""]
    notes = formulas + plain
    frame = pl.DataFrame({"a": [-1.5] * len(notes), "b": [-2] * len(notes), "=note": notes})
    for content in (saved(frame.write_csv), saved(frame.write_parquet)):
        rows = csv_rows(score(api, regressor, content, "text/csv"))
        assert [row["'=note"] for row in rows] == [f"'{text}" for text in formulas] + plain
        assert (rows[0]["a"], rows[0]["b"]) == ("-1.5", "-2")


def test_labels_are_neutralised_too(api):
    model = api.train(csv_bytes(x=range(60), y=["=low"] * 30 + ["high"] * 30), **QUICK)
    [row] = csv_rows(score(api, model, b"x\n1\n", "text/csv"))
    assert row["prediction"] == "'=low"
    assert csv_rows(api.http.get(f"/models/{model['id']}/held-out"))[0]["actual"] == "'=low"


def test_only_a_file_that_needs_one_gets_a_byte_order_mark(api, regressor):
    assert score(api, regressor, b"a,b\n1,2\n", "text/csv").content.startswith(b"a,b,")
    content = "a,b,town\n1,2,Zürich\n".encode()
    assert score(api, regressor, content, "text/csv").content.startswith(b"\xef\xbb\xbfa,b,")


def test_any_column_name_comes_back(api, regressor):
    frame = pl.DataFrame({name: ["1"] for name in ("a", "b", "^x$", "*", "p,q", "0", "年龄")})
    content = csv_bytes(**{name: ["1"] for name in frame.columns})
    assert list(csv_rows(score(api, regressor, content, "text/csv"))[0])[:-1] == frame.columns
    for source in (content, saved(frame.write_parquet)):
        scored = pl.read_parquet(score(api, regressor, source, PARQUET).content)
        assert scored.columns[:-1] == frame.columns


def test_any_column_name_comes_back_when_its_type_drifts(api, regressor):
    lines = [{"a": 1, "b": 2, "*": 1, "^a$": 1}] * 10_000 + [{"a": 1, "b": 2, "*": 0.5, "^a$": "x"}]
    content = "\n".join(map(json.dumps, lines)).encode()
    scored = pl.read_parquet(score(api, regressor, content, PARQUET).content)
    assert scored.columns == ["a", "b", "*", "^a$", "prediction"]
    assert (scored.row(0)[2:4], scored.row(-1)[2:4]) == ((1.0, "1"), (0.5, "x"))


def test_a_nested_parquet_column_keeps_its_name(api, regressor):
    frame = pl.DataFrame({"a": [1], "b": [2], "prediction": [{"mine": 3}]})
    scored = pl.read_parquet(score(api, regressor, saved(frame.write_parquet), PARQUET).content)
    assert scored.columns == ["a", "b", "prediction", "prediction_2"]


def test_a_files_own_columns_keep_their_names(api, classifier):
    content = csv_bytes(tenure=[3], plan=["basic"], prediction=["mine"], prediction_2=["too"])
    reply = score(api, classifier, content, "text/csv")
    [row] = csv_rows(reply)
    assert [row[f"prediction{end}"] for end in ("", "_2", "_3")] == ["mine", "too", "yes"]
    assert "probability_yes_3" in row
    assert [warning["code"] for warning in header_warnings(reply)] == ["renamed_outputs"]


@pytest.mark.parametrize(
    ("accept", "form"),
    [
        ("*/*", "application/json"),
        ("Text/CSV; charset=utf-8", "text/csv"),
        ("application/json;q=0.5, text/csv", "text/csv"),
        ("text/csv;q=0, text/html", "application/json"),
        ("application/x-parquet", PARQUET),
    ],
)
def test_accept_chooses_the_form(api, regressor, accept, form):
    assert score(api, regressor, b"a,b\n1,2\n", accept).headers["content-type"].startswith(form)


def test_mistakes_are_named(api, regressor):
    refused(score(api, regressor, b""), 422, "empty")
    refused(score(api, regressor, b"a,c\n1,2\n"), 422, "'b'")
    refused(score(api, regressor, b"a,b\n1,2\n", covrage=0.9), 422, "covrage")
    refused(score(api, {"id": "nothing"}, b"a,b\n1,2\n"), 404, "nothing")
