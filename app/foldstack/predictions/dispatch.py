"""Choosing where a prediction runs, so that large requests do not delay small ones.

The quickest stay on the event loop. Short ones take a thread, since compiled loops release the GIL.
The rest go to an offload process, since parsing and writing JSON hold it.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import Request, Response

from ensemble_core.model.answer import Answer
from foldstack import metrics
from foldstack.http.bodies import BodyLimit, decompress, json_limit, read_start, save_body
from foldstack.http.downloads import file_response
from foldstack.models.cache import LoadedModel, load_offloaded
from foldstack.models.leases import Leases
from foldstack.monitor.recorder import OffloadRecorder, Recorder, sent_in
from foldstack.monitor.spool import Spool
from foldstack.offload.pool import OffloadPool
from foldstack.predictions.batch import Written, write_table
from foldstack.predictions.budget import Budget, trials_a_row
from foldstack.predictions.request import JSON, ParsedRequest
from foldstack.services import Services

Parser = Callable[[bytes], ParsedRequest]

SMALL_BYTES = 64 * 1024
LOOP_SECONDS = 0.001
THREAD_SECONDS = 0.1
VALUE_SECONDS = 1e-6  # This is the time to read or write one value.
MEMBER_SECONDS = 10e-6  # This is the time to call one member by itself.


class Dispatcher:
    def __init__(
        self, services: Services, leases: Leases, offload: OffloadPool, recorder: Recorder
    ) -> None:
        self._leases, self._offload, self._recorder = leases, offload, recorder
        self._storage, self._max_rows = services.storage, services.settings.max_request_rows
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="predict")

    async def respond(self, request: Request, parse: Parser, media_type: str = JSON) -> Response:
        """Predict the rows that `parse` finds in the request's body."""
        body, has_more = await read_start(request, SMALL_BYTES)
        encoding = dict(request.scope["headers"]).get(b"content-encoding")
        is_compressed = encoding not in (None, b"", b"identity")
        if len(body) <= SMALL_BYTES and media_type == JSON and not is_compressed:
            parsed = parse(body)
            loaded = await self._leases.get(parsed.reference)
            seconds = _estimate(parsed, loaded)
            if seconds < LOOP_SECONDS:
                return self._predict_here(parsed, loaded)
            if seconds < THREAD_SECONDS:
                future = self._threads.submit(self._predict_here, parsed, loaded)
                return await asyncio.wrap_future(future)
        limit = json_limit(request.scope) if is_compressed else None
        with self._storage.scratch() as source:
            await save_body(request, source, body, has_more)
            return await self.offload(request, _predict_offloaded, source, parse, limit, media_type)

    def _predict_here(self, parsed: ParsedRequest, loaded: LoadedModel) -> Response:
        answer = parsed.predict(loaded, self._max_rows, threads=1)
        response = parsed.render(loaded, answer)
        metrics.predicted_rows(loaded.name, loaded.version).inc(len(answer.predictions))
        self._recorder.add((loaded, parsed.x, answer, parsed.identified))
        return response

    async def offload(
        self, request: Request, task: Callable[..., Written], *arguments: Any
    ) -> Response:
        """Respond with the file that `task(services, target, *arguments)` writes.

        The file is complete before its first byte is sent, so no error can follow a 200.
        """
        with self._storage.scratch() as target:
            written = await self._offload.run(request, task, target, *arguments, predicts=True)
            metrics.predicted_rows(written.name, written.version).inc(written.rows)
            if written.tally:
                self._recorder.add_tally(written.tally)
            return file_response(target, written.media_type, written.headers)


def _estimate(parsed: ParsedRequest, loaded: LoadedModel) -> float:
    """Estimate how many seconds the prediction will take."""
    model, options = loaded.model, parsed.options
    calls, row = loaded.call_seconds, model.row_seconds + loaded.values_per_row * VALUE_SECONDS
    if options.members:
        calls += len(model.ensemble.names) * MEMBER_SECONDS
        row += model.row_seconds + len(model.ensemble.names) * VALUE_SECONDS
    if options.explain or options.reasons:
        row += loaded.call_seconds + trials_a_row(model) * (model.row_seconds + VALUE_SECONDS)
    return calls + parsed.size * row


def _predict_offloaded(
    services: Services,
    target: Path,
    source: Path,
    parse: Parser,
    limit: BodyLimit | None,
    media_type: str,
) -> Written:
    """Predict a saved body. A compressed one comes with the limit on its decompressed size."""
    body = source.read_bytes()
    parsed = parse(decompress(body, limit) if limit else body)
    loaded = load_offloaded(services, parsed.reference)
    budget = Budget(services.settings, loaded.model, parsed.options)
    answer = parsed.predict(loaded, services.settings.max_request_rows, None, budget)
    with OffloadRecorder(Spool(services.settings), loaded) as recorder:
        recorder.count(parsed.x, answer)
        if parsed.identified:
            ids, rows, coverage = parsed.identified
            recorder.keep(ids, parsed.x, sent_in(rows, loaded), coverage, answer)
        written = _write(services, target, parsed, loaded, answer, media_type)
    return replace(written, tally=recorder.tally)


def _write(
    services: Services,
    target: Path,
    parsed: ParsedRequest,
    loaded: LoadedModel,
    answer: Answer,
    media_type: str,
) -> Written:
    if media_type != JSON:
        rows = parsed.rows(loaded.model.schema)
        return write_table(services.storage, target, loaded, rows, answer, media_type)
    response = parsed.render(loaded, answer)
    target.write_bytes(response.body)
    return Written(loaded.name, loaded.version, len(answer.predictions), dict(response.headers))
