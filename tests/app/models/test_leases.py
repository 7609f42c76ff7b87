"""A second `Services` on a running service's records stands for another machine."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
import sqlalchemy as sa

from foldstack.models import invalidation, registry
from foldstack.models.cache import ModelCache
from foldstack.models.leases import Leases
from foldstack.services import open_services
from foldstack.settings import MB, Settings
from foldstack.store.records import RecallRecord, now
from tests.app.harness import QUICK, eventually, ok, refused
from tests.app.samples import API_KEY, bearer, shifted


@pytest.fixture
def elsewhere(api):
    services = open_services(Settings(data_dir=api.data_dir))
    yield services
    services.database.engine.dispose()


def test_every_process_switches_before_the_reply_and_no_request_fails(guarded):
    ids = [guarded.train(shifted(s), name="switch", **QUICK)["id"] for s in (0, 100)]
    body, done = {"model": "switch", "rows": [{"x": 1}]}, threading.Event()
    # A new connection each time, so that both processes get requests.
    client = httpx.Client(
        base_url=guarded.url,
        headers=bearer(API_KEY) | {"Connection": "close"},
        timeout=60,
        trust_env=False,
    )

    def answered_by():
        return ok(client.post("/predict", json=body))["model"]

    def load():
        seen = set()
        while not done.wait(0.002):
            seen.add(answered_by())
        return seen

    with client, ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(load) for _ in range(3)]
        try:
            for version in (2, 1, 2, 1):
                ok(guarded.http.post(f"/models/switch@{version}/promote"))
                assert {answered_by() for _ in range(20)} == {ids[version - 1]}
            job = ok(
                guarded.submit(guarded.upload(shifted(5)), name="switch", promote=True, **QUICK)
            )
            newest = guarded.finish(job)["model_id"]
            assert {answered_by() for _ in range(20)} == {newest}
        finally:
            done.set()
        assert set().union(*(each.result() for each in loads)) >= set(ids)


def test_a_process_that_slept_through_a_change_does_not_revive_its_lease(api, elsewhere):
    old, new = (api.train(shifted(s), name="asleep", **QUICK) for s in (0, 100))
    leases = Leases(elsewhere)
    assert asyncio.run(leases.get("asleep")).id == old["id"]
    ok(api.http.post("/models/asleep@2/promote"))
    leases.renew()
    assert asyncio.run(leases.get("asleep")).id == new["id"]


def test_a_leased_model_needs_no_database(elsewhere, regressor, monkeypatch):
    monkeypatch.setattr(invalidation, "LEASE_SECONDS", 3600)
    leases, statements = Leases(elsewhere), []
    asyncio.run(leases.get("regressor"))
    sa.event.listen(
        elsewhere.database.engine, "before_cursor_execute", lambda *a: statements.append(a)
    )
    assert asyncio.run(leases.get("regressor")).id == regressor["id"]
    assert not statements


def test_the_invalidation_of_a_killed_writer_stops_nothing_and_is_cleared(
    api, elsewhere, regressor
):
    with elsewhere.database.write() as session:
        session.add(RecallRecord(id="lost", subject="regressor", since=now() - timedelta(hours=1)))
    assert len(api.predict("regressor", {"a": 0, "b": 0})) == 1
    invalidation.clear_abandoned(elsewhere.database)
    assert not invalidation.invalidated(elsewhere.database)


def test_the_cache_drops_the_model_used_longest_ago(api, elsewhere):
    models = [api.train(shifted(0), name="cached", **QUICK) for _ in range(3)]
    first, second, third = (registry.get(elsewhere, model["id"]) for model in models)
    cache = ModelCache(elsewhere, 2.5 * ModelCache(elsewhere, 0).fetch(first).size_bytes / MB)
    for record in (first, second, first, third):
        cache.fetch(record)
    assert set(cache.open) == {first.id, third.id}


def test_a_deleted_model_gives_back_its_disk(api):
    model = api.train(shifted(0), **QUICK)

    def mapped_by():
        return sum(any(model["id"] in m.path for m in p.memory_maps()) for p in api.processes())

    ok(api.http.post("/predict", params={"model": model["id"]}, content=b"x\n1\n"))
    assert mapped_by() == 2  # the API process and an offload process
    ok(api.http.delete(f"/models/{model['id']}"))
    refused(api.ask(model, {"x": 1}), 404)
    eventually(lambda: not mapped_by(), 30)
