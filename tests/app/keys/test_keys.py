import httpx
import pytest

from tests.app.cli.shell import Shell
from tests.app.harness import QUICK, line, ok, refused
from tests.app.samples import API_KEY, bearer


def new_key(service, role, name="analyst"):
    return ok(service.http.post("/keys", json={"name": name, "role": role}))


def statuses(service, key, count=12):
    """Each request has a connection of its own, so that they reach both API processes."""
    with httpx.Client(trust_env=False, headers=bearer(key) | {"Connection": "close"}) as http:
        return {http.get(f"{service.url}/models").status_code for _ in range(count)}


def test_a_key_works_everywhere_at_once_and_until_it_is_revoked(guarded):
    made = new_key(guarded, "read")
    assert statuses(guarded, made["key"]) == {200} and made["warnings"] == []
    listed = guarded.http.get("/keys")
    assert made["id"] in listed.text and made["key"] not in listed.text + guarded.log()
    stored = b"".join(path.read_bytes() for path in guarded.data_dir.glob("foldstack.sqlite*"))
    assert made["id"].encode() in stored and made["key"].encode() not in stored
    ok(guarded.http.delete(f"/keys/{made['id']}"))
    assert statuses(guarded, made["key"]) == {401}
    refused(guarded.http.delete(f"/keys/{made['id']}"), 404, "no key")


@pytest.mark.parametrize("rank", range(4))
def test_each_role_includes_those_before_it(guarded, rank):
    headers = bearer(new_key(guarded, ["predict", "read", "train", "admin"][rank])["key"])
    needs = [
        (0, "POST", "/predict"),
        (1, "GET", "/jobs"),
        (2, "POST", "/datasets"),
        (2, "POST", "/models"),
        (2, "DELETE", "/jobs/none"),
        (3, "POST", "/models/none/promote"),
        (3, "DELETE", "/models/none"),
        (3, "GET", "/keys"),
        (3, "POST", "/keys"),
    ]
    for needed, method, path in needs:
        status = guarded.http.request(method, path, headers=headers).status_code
        assert (status == 403) == (rank < needed), (method, path)


def test_only_an_admin_replaces_the_live_version_and_models_say_who(guarded):
    trainer, dataset = new_key(guarded, "train", "trainer"), guarded.upload(line())
    theirs = {"headers": bearer(trainer["key"])}
    job = {"dataset_id": dataset["id"], "target": "y", "name": "by-a-team", **QUICK}
    again = {"dataset_id": dataset["id"]}
    guarded.finish(ok(guarded.http.post("/jobs", json=job, **theirs)))
    for option in ("promote", "force"):
        for path, body in (("/jobs", job), ("/models/by-a-team/retrain", again)):
            refused(guarded.http.post(path, json=body | {option: True}, **theirs), 403, "admin")
        refused(guarded.http.post(f"/models?name=by-a-team&{option}=true", **theirs), 403, "admin")
    guarded.finish(ok(guarded.http.post("/models/by-a-team/retrain", json=again, **theirs)))
    assert guarded.get("/models/by-a-team@2")["promoted_by"] is None
    ok(guarded.http.delete(f"/keys/{trainer['id']}"))
    live = ok(guarded.http.post("/models/by-a-team@2/promote"))
    assert live["trained_by"] == {"id": trainer["id"], "name": "trainer"}
    assert live["promoted_by"] == {"id": None, "name": "FOLDSTACK_API_KEY"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [({"role": "king"}, "role"), ({"name": " "}, "name"), ({"name": "a\0b"}, "name")],
)
def test_a_bad_request_makes_no_key(guarded, body, cause):
    before = guarded.get("/keys")["total"]
    refused(guarded.http.post("/keys", json={"name": "x", "role": "read"} | body), 422, cause)
    assert guarded.get("/keys")["total"] == before


def test_a_service_that_needs_no_key_says_so_and_still_limits_one(api):
    made = new_key(api, "predict")
    assert [each["code"] for each in made["warnings"]] == ["no_key_needed"]
    refused(api.http.get("/models", headers=bearer(made["key"])), 403, "'read'")


def test_the_command_line_makes_lists_and_revokes_keys(guarded, tmp_path):
    shell = Shell(guarded.url, tmp_path, api_key=API_KEY)
    key = shell.run("create-key", "by-command", "--role", "read")[0].strip()
    assert statuses(guarded, key, 1) == {200}
    [row] = [row for row in shell.run("keys")[0].splitlines() if "by-command" in row]
    shell.run("delete", row.split()[0])
    assert statuses(guarded, key, 1) == {401}
