"""Where a request is answered, so that no large one holds up the small ones.

The quickest stay on the event loop. Short ones take a thread, since kernels release the GIL.
The rest go to a scorer process, since parsing and writing JSON do not.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fastapi import Request, Response

from ensemble_core.model.explain import TRIALS_A_ROW
from foldstack import metrics
from foldstack.http.bodies import SMALL_BYTES, Start, read_start, save, unpacked
from foldstack.http.downloads import file_response
from foldstack.models.cache import Served
from foldstack.models.leases import Leases
from foldstack.offload.context import Desk, Written
from foldstack.offload.pool import Scorers
from foldstack.predictions.request import Question, Reply
from foldstack.services import Services

Reader = Callable[[bytes], Question]

LOOP_SECONDS = 0.001
THREAD_SECONDS = 0.1
VALUE_SECONDS = 1e-6  # to read one value, or to write one
MEMBER_SECONDS = 10e-6  # to call one member by itself


class Lanes:
    def __init__(self, services: Services) -> None:
        self.leases = Leases(services)
        self.scorers = Scorers(services.settings.scorers)
        self._storage, self._most_rows = services.storage, services.settings.max_request_rows
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="predict")

    async def respond(self, request: Request, read: Reader) -> Response:
        """Answer the question that `read` finds in the request's body."""
        start = await read_start(request)
        encoding = dict(request.scope["headers"]).get(b"content-encoding")
        if encoding or len(start.content) > SMALL_BYTES:
            return await self.score_body(request, start, _answer_body, read, encoding)
        question = read(start.content)
        served = await self.leases.get(question.reference)
        seconds = _estimate(question, served)
        if seconds < LOOP_SECONDS:
            reply, rows = self._answer(question, served)
        elif seconds < THREAD_SECONDS:
            work = self._threads.submit(self._answer, question, served)
            reply, rows = await asyncio.wrap_future(work)
        else:
            return await self.score_body(request, start, _answer_body, read, None)
        metrics.predicted_rows(served.name, served.version).inc(rows)
        return Response(reply.content, 200, reply.headers, reply.media_type)

    def _answer(self, question: Question, served: Served) -> tuple[Reply, int]:
        answer = question.answer(served, self._most_rows, threads=1)
        return question.word(served, answer), len(answer.predictions)

    async def score_body(
        self, request: Request, start: Start, work: Callable[..., Written], *arguments: Any
    ) -> Response:
        """`score`, with the body in a file as the first argument."""
        with self._storage.scratch() as path:
            await save(request, start, path)
            return await self.score(request, work, path, *arguments)

    async def score(
        self, request: Request, work: Callable[..., Written], *arguments: Any
    ) -> Response:
        """Reply with what `work(desk, target, *arguments)` writes in a scorer.

        The reply is whole before its first byte is sent, so no error can follow a 200.
        """
        with self._storage.scratch() as target:
            written = await self.scorers.run(request, work, target, *arguments)
            if written.rows:
                metrics.predicted_rows(written.name, written.version).inc(written.rows)
            return file_response(target, written.media_type, written.headers)


def _estimate(question: Question, served: Served) -> float:
    """Roughly how many seconds the answer will take."""
    model, options = served.model, question.options
    calls, row = served.call_seconds, model.row_seconds + served.values_a_row * VALUE_SECONDS
    if options.members:
        calls += len(model.ensemble.names) * MEMBER_SECONDS
        row += model.row_seconds + len(model.ensemble.names) * VALUE_SECONDS
    if options.explain:
        trials = max(TRIALS_A_ROW, 4 * len(model.schema.inputs))
        row += served.call_seconds + trials * (model.row_seconds + VALUE_SECONDS)
    return calls + question.size * row


def _answer_body(
    desk: Desk, target: Path, source: Path, read: Reader, encoding: bytes | None
) -> Written:
    body = source.read_bytes()
    question = read(unpacked(body, encoding, desk.services.settings) if encoding else body)
    served = desk.models.fetch(question.reference)
    answer = question.answer(served, desk.services.settings.max_request_rows, threads=None)
    reply = question.word(served, answer)
    target.write_bytes(reply.content)
    rows = len(answer.predictions)
    return Written(served.name, served.version, rows, reply.media_type, reply.headers)
