"""Each `foldstack` command here has a data folder of its own, as it would on its own machine."""

import signal

import numpy as np
import pytest

from tests.app.harness import (
    ENDLESS,
    QUICK,
    Command,
    Service,
    csv_bytes,
    eventually,
    is_alive,
    line,
    ok,
    refused,
)


def test_what_one_api_accepts_another_serves_through_s3(tmp_path, database_url, bucket):
    shared = {"database_url": database_url, "storage_url": "s3://tests/foldstack"}
    shared |= {"job_niceness": 0}
    with (
        Command("worker", tmp_path / "worker", **shared),
        Service(tmp_path / "first", job_workers=0, **shared) as first,
        Service(tmp_path / "second", job_workers=0, **shared) as second,
    ):
        dataset = first.upload(line())
        model = second.train(dataset, name="line", **QUICK)
        assert first.predict("line", {"x": 50}) == pytest.approx([100.5], abs=5)
        assert first.get("/ready")["workers"] == 1
        assert second.get(f"/datasets/{dataset['id']}") == dataset
        assert len(bucket.glob("tests/foldstack/*/*.*")) == 4
        refused(first.http.get("/jobs/%00"), 422, "NUL")

        ok(second.http.delete(f"/datasets/{dataset['id']}"))
        ok(second.http.delete(f"/models/{model['id']}"))
        refused(first.http.get(f"/datasets/{dataset['id']}/rows"), 404)
        assert bucket.glob("tests/foldstack/*/*.*") == []


def test_jobs_outlast_a_silent_worker_and_a_database_crash(tmp_path, postgres, database_url):
    shared = {"database_url": database_url, "storage_url": tmp_path / "volume"}
    shared |= {"takeover_seconds": 4, "job_niceness": 0}
    with (
        Command("worker", tmp_path / "first", **shared) as first,
        Service(tmp_path / "api", job_workers=0, **shared) as api,
    ):
        dataset = api.upload(line())
        path = f"/jobs/{api.running(ok(api.submit(dataset, **ENDLESS)))['id']}"
        started, [child] = api.get(path)["started_at"], first.processes("child")
        with Command("worker", tmp_path / "second", **shared):
            first.signal_all(signal.SIGSTOP)  # as when a machine drops off the network
            eventually(lambda: api.get(path)["started_at"] != started)
            first.signal_all(signal.SIGCONT)
            eventually(lambda: not is_alive(child))
            assert api.get(path)["status"] == "running"
            ok(api.http.post(f"{path}/cancel"))

            jobs = [ok(api.submit(dataset, name="line", **QUICK)) for _ in range(6)]
            postgres.stop()
            try:
                refused(api.http.get("/ready"), 503, "database")
                assert api.get("/health")
            finally:
                postgres.start()
            assert [api.finish(job)["status"] for job in jobs] == ["succeeded"] * 6
            versions = sorted(model["version"] for model in api.get("/models")["items"])
            assert versions == [1, 2, 3, 4, 5, 6]


def test_a_dask_cluster_gives_the_same_model(tmp_path, api, dask_cluster):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 300))
    content = csv_bytes(a=a, b=b, y=a * b + a + noise / 4)
    rows = [{"a": value, "b": -value} for value in (-1.5, 0.1, 0.7)]

    def fits_by_worker():
        return np.array(
            [*dask_cluster.run(lambda dask_worker: dask_worker.state.executed_count).values()]
        )

    address = dask_cluster.scheduler.address
    with Service(tmp_path / "data", dask_address=address, job_niceness=0) as spread:
        for request in ({"method": "blend"}, {"method": "bagging", "learner": "ridge"}):
            before = fits_by_worker()
            there, here = spread.train(content, **request), api.train(content, **request)
            assert (fits_by_worker() > before).all()
            assert there["members"] == here["members"]
            assert spread.predict(there, *rows) == api.predict(here, *rows)

        job = spread.running(ok(spread.submit(spread.upload(content), **ENDLESS)))
        before = fits_by_worker()
        eventually(lambda: (fits_by_worker() > before).all())
        dask_cluster.cluster.close()
        assert "Dask" in spread.finish(job)["error"]


def test_a_bucket_that_does_not_exist_is_named(tmp_path, bucket):
    with Service(tmp_path / "data", storage_url="s3://absent/foldstack") as service:
        refused(service.http.get("/ready"), 503, "bucket")
