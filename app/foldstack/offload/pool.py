"""An API process's scorers: low-priority children that do its long work."""

import asyncio
import subprocess
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from foldstack.errors import Unavailable
from foldstack.logs import request_id
from foldstack.spawn import spawn

Result = TypeVar("Result")


class _Scorer:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._pipe: Connection

    def start(self) -> None:
        """Unless it is running."""
        if self._process is None or self._process.poll() is not None:
            self._pipe, theirs = Pipe()
            with theirs:
                self._process = spawn("foldstack.offload.process", [theirs.fileno()])

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    async def ask(self, order: object) -> Any:
        self.start()
        self._pipe.send(order)
        # On a thread, since a long reply comes in parts. Stopping the scorer ends the wait.
        return await asyncio.to_thread(self._pipe.recv)


class Scorers:
    def __init__(self, count: int) -> None:
        self._all = [_Scorer() for _ in range(count)]
        # The last used goes first, so the others start only when requests overlap.
        self._idle: asyncio.LifoQueue[_Scorer] = asyncio.LifoQueue()
        for scorer in self._all:
            self._idle.put_nowait(scorer)

    def start(self) -> None:
        self._all[-1].start()

    def stop(self) -> None:
        for scorer in self._all:
            scorer.stop()

    async def run(self, request: Request, work: Callable[..., Result], *arguments: Any) -> Result:
        """`work(desk, *arguments)` in a scorer, unless the request's client hangs up first.

        Files travel by their paths. The request's body must have been read.
        """
        working = asyncio.create_task(self._run(work, arguments))
        watching = asyncio.create_task(_hang_up(request))
        try:
            await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise ClientDisconnect
            return working.result()
        finally:
            working.cancel()
            watching.cancel()
            await asyncio.wait([working])  # so that nothing still writes to the caller's files

    async def _run(self, work: Callable[..., Result], arguments: tuple) -> Result:
        scorer = await self._idle.get()
        try:
            outcome = await scorer.ask((request_id.get(), work, arguments))
        except (EOFError, ConnectionError) as error:
            scorer.stop()
            raise Unavailable(
                "The process that was scoring this request ended, perhaps for lack of memory; "
                "try again, or send less at a time."
            ) from error
        except asyncio.CancelledError:
            scorer.stop()  # or the next request would get this one's answer
            scorer.start()
            raise
        finally:
            self._idle.put_nowait(scorer)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
