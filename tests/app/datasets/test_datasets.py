import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.app.harness import ENDLESS, QUICK, csv_bytes, line, ok, refused

TOWNS = csv_bytes(zip=[8001, 3011, 8001], rooms=[2, 3, 4], price=[1.5, 2.5, None])
ROWS = [
    {"zip": 8001, "rooms": 2, "price": 1.5},
    {"zip": 3011, "rooms": 3, "price": 2.5},
    {"zip": 8001, "rooms": 4, "price": None},
]


def rows_of(api, dataset, **query):
    return api.get(f"/datasets/{dataset['id']}/rows", **query)


def types_of(dataset):
    return [column["type"] for column in dataset["columns"]]


@pytest.mark.parametrize(
    "sent",
    [
        {"files": {"file": ("towns.csv", TOWNS)}},
        {"content": TOWNS},
        {"content": TOWNS, "headers": {"content-type": "application/x-www-form-urlencoded"}},
        {"content": TOWNS, "headers": {"content-type": "application/json"}},
        {"content": iter([TOWNS[:7], TOWNS[7:]])},
        {"json": {"rows": ROWS}},
        {"content": json.dumps({"rows": ROWS})},
    ],
    ids=["form", "raw", "curl", "mislabelled", "chunked", "json", "unlabelled json"],
)
def test_every_way_of_sending_gives_the_same_rows(api, sent):
    reply = api.http.post("/datasets", **sent)
    assert reply.status_code == 201
    assert api.get(reply.headers["location"]) == ok(reply)
    assert rows_of(api, ok(reply)) == {"items": ROWS, "total": 3}


def test_a_form_larger_than_a_block_is_kept_byte_for_byte(api):
    content = line(200_000)
    dataset = api.upload(content)
    assert (api.data_dir / f"files/datasets/{dataset['id']}.upload").read_bytes() == content
    assert rows_of(api, dataset, offset=199_999)["items"] == [{"x": 199_999, "y": 399_998.5}]


def test_names_stay_names(api):
    assert api.upload(TOWNS, "Zürich.csv")["name"] == "Zürich.csv"
    assert api.upload(TOWNS, name="../../towns")["name"] == "../../towns"
    assert not list(api.data_dir.parent.rglob("towns*"))


@pytest.mark.parametrize(
    "types",
    [
        "zip:category,rooms:category",
        "zip=category, rooms=category",
        ["zip:category", "rooms:category"],
        '{"zip": "category", "rooms": "category"}',
    ],
)
def test_types_in_any_likely_spelling(api, types):
    assert types_of(api.upload(TOWNS, types=types)) == ["category", "category", "number"]


def test_types_of_a_column_whose_name_holds_the_separators(api):
    content = csv_bytes(**{"a:b, c": [1, 2, 3], "y": [4, 5, 6]})
    assert types_of(api.upload(content, types="a:b, c:category")) == ["category", "number"]


@pytest.mark.parametrize(
    ("query", "word"),
    [
        ({"types": "zip"}, "zip:category"),
        ({"types": "zip:colour"}, "colour"),
        ({"types": "zap:category"}, "zap"),
        ({"types": '{"zip": '}, "JSON"),
        ({"dayfrist": "true"}, "dayfrist"),
        ({"header": "perhaps"}, "header"),
    ],
)
def test_a_bad_option_is_named(api, query, word):
    refused(api.send(TOWNS, **query), 422, word)


def test_a_refused_upload_leaves_nothing(api):
    before = set(api.data_dir.glob("files/*/*")), api.get("/datasets")["total"]
    form = {"content-type": "multipart/form-data; boundary=b"}
    opening = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
    refused(api.http.post("/datasets", content=opening + TOWNS, headers=form), 422, "ends early")
    refused(api.http.post("/datasets", files={"table": TOWNS}), 422, "'table'", "'file'")
    refused(api.http.post("/datasets", files=[("file", TOWNS)] * 2), 422, "more than one")
    refused(api.http.post("/datasets", content=TOWNS, headers=form), 422, "multipart")
    refused(api.send(b""), 422, "empty")
    assert (set(api.data_dir.glob("files/*/*")), api.get("/datasets")["total"]) == before


def test_rereading_corrects_types_and_keeps_the_other_options(api):
    first = api.upload(TOWNS.partition(b"\n")[2], header="false", types="column_1:category")
    path = f"/datasets/{first['id']}"
    second = ok(api.http.post(f"{path}/reread", json={"types": {"column_2": "category"}}))
    assert (second["rows"], types_of(second)) == (3, ["category", "category", "number"])
    assert api.get(path) == first
    ok(api.http.delete(path))
    renamed = ok(api.http.post(f"/datasets/{second['id']}/reread", json={"header": True}))
    assert (renamed["rows"], renamed["options"]["types"]) == (2, {})


@pytest.mark.parametrize("repeats", [1, 50_000], ids=["small", "offloaded"])
def test_a_refusal_lists_the_fixes_that_settle_it(api, repeats):
    table = b"day,y\n" + b"01/02/2024,1\n03/04/2024,2\n" * repeats
    fixes = api.send(table).json()["fixes"]
    days = [rows_of(api, api.upload(table, **fix), limit=1)["items"][0]["day"] for fix in fixes]
    assert [day[:10] for day in days] == ["2024-02-01", "2024-01-02"]


def test_lists_are_paged_newest_first(api):
    ids = [api.upload(TOWNS)["id"] for _ in range(3)]
    page = api.get("/datasets", limit=2, offset=1)
    assert [dataset["id"] for dataset in page["items"]] == [ids[1], ids[0]]
    assert page["total"] >= 3
    refused(api.http.get("/datasets", params={"limit": -1}), 422, "limit")


def test_a_dataset_can_be_deleted_once_no_job_needs_it(api):
    dataset = api.upload(line())
    model = api.train(dataset, **QUICK)
    job = ok(api.submit(dataset, **ENDLESS))
    path = f"/datasets/{dataset['id']}"
    refused(api.http.delete(path), 409, job["id"])
    ok(api.http.post(f"/jobs/{job['id']}/cancel"))

    assert api.http.delete(path).status_code == 204
    refused(api.http.get(path), 404, dataset["id"])
    assert not list(api.data_dir.rglob(f"{dataset['id']}*"))
    assert api.predict(model, {"x": 50}) == pytest.approx([100.5], abs=5)


def test_a_large_file_is_read_outside_the_api_process(api):
    content = line(200_000)
    dataset = api.upload(content)
    refused(api.send(content + b"1,2,3\n"), 422, "Line 200002")
    children = api.processes("offload.process")
    for child in children:
        child.suspend()
    with ThreadPoolExecutor(1) as pool:
        try:
            path = f"/datasets/{dataset['id']}/reread"
            waiting = pool.submit(api.http.post, path, json={"types": {"x": "category"}})
            assert api.upload(TOWNS)["rows"] == 3
            assert not wait([waiting], timeout=1).done
        finally:
            for child in children:
                child.resume()
    assert types_of(ok(waiting.result())) == ["category", "number"]


def test_a_wide_table_whose_description_outgrows_a_pipe(api):
    content = csv_bytes(**{f"{'reading ' * 40}{j}": range(j, j + 200) for j in range(2000)})
    for _ in range(3):
        assert len(api.upload(content)["columns"]) == 2000
