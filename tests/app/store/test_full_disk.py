import contextlib
import subprocess

import pytest

from tests.app.harness import QUICK, Service, eventually, line, ok, refused


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root, on Linux")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(path):
    with contextlib.suppress(OSError), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_a_full_disk_is_a_clear_error_and_damages_nothing(small_disk):
    with Service(small_disk, job_niceness=0) as service:
        dataset = service.upload(line(5000))
        model = service.train(dataset, **QUICK)
        expected = service.predict(model, {"x": 50})
        [child] = service.processes("child")
        child.suspend()
        job = service.running(ok(service.submit(dataset, **QUICK)))

        fill(small_disk / "filler")
        refused(service.send(line()), 507, "disk is full")
        assert service.predict(model, {"x": 50}) == expected
        child.resume()
        eventually(lambda: f"Job {job['id']} failed: The server's disk is full" in service.log())

        (small_disk / "filler").unlink()
        # If there was no room even to record the failure, the job has run again.
        job = service.finish(job)
        assert job["status"] == "succeeded" or "disk is full" in job["error"]
        assert not list(small_disk.glob("files/scratch/*"))
        assert service.get("/datasets")["items"] == [dataset]
        assert service.train(line(), **QUICK)
