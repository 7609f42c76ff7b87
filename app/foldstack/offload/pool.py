"""The pool of child processes that run an API process's long tasks.

They keep the normal priority, since a client is waiting. At a lower one, any busy program on the
machine would starve them.
"""

import asyncio
import subprocess
from collections.abc import Awaitable, Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from foldstack.errors import Unavailable, explain_or_log
from foldstack.logs import request_id
from foldstack.offload.channel import Question
from foldstack.services import Services
from foldstack.spawn import spawn
from foldstack.store.storage import Storage

Result = TypeVar("Result")


class _OffloadProcess:
    def __init__(self, preload: str, storage: Storage) -> None:
        self._preload, self._storage = preload, storage
        self._idle_timer: asyncio.TimerHandle | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._pipe: Connection

    def start(self) -> None:
        """Start the process unless it is running, and keep it running."""
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._process is None or self._process.poll() is not None:
            self._pipe, theirs = Pipe()
            with theirs:
                self._process = spawn("foldstack.offload.process", [theirs.fileno()])
                self._pipe.send(self._preload)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._storage.remove_orphans()

    def stop_after(self, seconds: float) -> None:
        """Give the process's memory back, unless `start` is called before then."""
        self._idle_timer = asyncio.get_running_loop().call_later(seconds, self.stop)

    async def call(self, message: object) -> Any:
        self._pipe.send(message)
        # A long result arrives in parts, so a thread reads it. Stopping the process ends the wait.
        return await asyncio.to_thread(self._pipe.recv)


class OffloadPool:
    """Each process imports the module `preload` at its start, so that no task waits for it.

    `answer` runs in this process, whenever a task calls `channel.ask`.
    """

    def __init__(
        self, services: Services, preload: str, answer: Callable[[str], Awaitable[object]]
    ) -> None:
        settings = services.settings
        self._answer, self._idle_seconds = answer, settings.idle_seconds
        # Other tasks may all be waiting for the database, so one more process is for predictions.
        self._predictions = asyncio.Semaphore(settings.scorers)
        self._others = asyncio.Semaphore(settings.scorers)
        count = settings.scorers + 1
        self._all = [_OffloadProcess(preload, services.storage) for _ in range(count)]
        # The last used goes first, so the others start only when requests overlap.
        self._idle: asyncio.LifoQueue[_OffloadProcess] = asyncio.LifoQueue()
        for process in self._all:
            self._idle.put_nowait(process)

    def start(self) -> None:
        self._all[-1].start()
        self._all[-1].stop_after(self._idle_seconds)

    def stop(self) -> None:
        for process in self._all:
            process.stop()

    async def run(
        self, request: Request, task: Callable[..., Result], *arguments: Any, predicts: bool = False
    ) -> Result:
        """Run `task(services, *arguments)` in a process, and stop it if the client disconnects.

        Pass files by their paths. The request's body must have been read.
        """
        turns = self._predictions if predicts else self._others

        async def run_in_turn() -> Result:
            async with turns:
                return await self._run(task, arguments)

        working = asyncio.create_task(run_in_turn())
        watching = asyncio.create_task(_disconnection(request))
        try:
            await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise ClientDisconnect
            return working.result()
        finally:
            working.cancel()
            watching.cancel()
            await asyncio.wait([working])  # Nothing may still write to the caller's files.

    async def _run(self, task: Callable[..., Result], arguments: tuple) -> Result:
        process = await self._idle.get()
        try:
            process.start()
            outcome = await process.call((request_id.get(), task, arguments))
            while isinstance(outcome, Question):
                outcome = await process.call(await self._answer_or_error(outcome))
        except (EOFError, ConnectionError) as error:
            process.stop()
            raise Unavailable(
                "The process that was handling this request ended, perhaps for lack of memory; "
                "try again, or send less at a time."
            ) from error
        except asyncio.CancelledError:
            process.stop()  # Otherwise the next request would get this one's result.
            process.start()
            raise
        finally:
            process.stop_after(self._idle_seconds)
            self._idle.put_nowait(process)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _answer_or_error(self, question: Question) -> object:
        try:
            return await self._answer(question.subject)
        except Exception as error:
            return explain_or_log(error)


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
