"""Requests that stall or are abandoned, and files that vanish, leave the service as it was."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from foldstack.errors import RequestTimeout
from foldstack.http import bodies, downloads
from foldstack.monitor.spool import Spool, SpoolSegment
from foldstack.settings import Settings
from foldstack.store.storage import Storage
from tests.app.harness import eventually


def test_a_body_that_stalls_times_out_but_the_wait_after_it_does_not(monkeypatch):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.01)

    async def second_message(more_body):
        messages = asyncio.Queue()
        messages.put_nowait({"type": "http.request", "body": b"x", "more_body": more_body})
        scope = {"headers": [(b"transfer-encoding", b"chunked")]}
        receive = bodies.BodyLimit(1, "MAX_UPLOAD_MB").enforce(scope, messages.get)
        await receive()
        asyncio.get_running_loop().call_later(0.2, messages.put_nowait, {"type": "http.disconnect"})
        return await receive()

    assert asyncio.run(second_message(False)) == {"type": "http.disconnect"}
    with pytest.raises(RequestTimeout):
        asyncio.run(second_message(True))


def test_a_download_that_stalls_closes_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "STALL_SECONDS", 0.01)
    (tmp_path / "scored").write_text("prediction")
    response = downloads.file_response(tmp_path / "scored", downloads.CSV, {})
    asyncio.run(response.stream_response(lambda _: asyncio.sleep(3600)))
    assert response._file.closed


def test_the_scratch_files_of_a_killed_process_are_removed_and_no_others(tmp_path):
    script = f"""
import os, pathlib
from foldstack.store.storage import Storage
with Storage(pathlib.Path({str(tmp_path)!r})).scratch() as path:
    path.touch()
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    storage = Storage(tmp_path)
    with storage.scratch() as ours:
        ours.touch()
        assert len(list(storage.scratch_folder.iterdir())) == 2
        storage.remove_orphans()
        assert list(storage.scratch_folder.iterdir()) == [ours]


def test_the_monitors_drafts_of_a_killed_process_are_removed_and_no_others(tmp_path):
    script = f"""
from foldstack.monitor.spool import SpoolSegment, Spool
from foldstack.settings import Settings
Spool(Settings(data_dir={str(tmp_path)!r})).draft(SpoolSegment())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    spool = Spool(Settings(data_dir=tmp_path))
    ours = spool.draft(SpoolSegment())
    assert len(list(ours.parent.iterdir())) == 2
    spool.sweep(3600)
    assert list(ours.parent.iterdir()) == [ours]


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="the folder is elsewhere")
def test_losing_the_metrics_folder_at_any_moment_fails_no_request_and_loses_no_count(
    api, regressor
):
    folder = Path("/dev/shm", f"foldstack-metrics-{os.getuid()}-{api.process.pid}")
    deadline = time.monotonic() + 4

    def keep_removing():
        while time.monotonic() < deadline:
            shutil.rmtree(folder, ignore_errors=True)
            time.sleep(0.001)

    def counted():
        return api.metric("foldstack_predicted_rows_total", model="regressor")

    expected = counted()
    with ThreadPoolExecutor(1) as cleaner:
        removing = cleaner.submit(keep_removing)
        while not removing.done():
            expected += len(api.predict(regressor, {"a": 0, "b": 0}))
            assert api.http.get("/metrics").is_success
        removing.result()
    eventually(lambda: counted() == expected, 30)
