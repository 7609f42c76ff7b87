"""The entry point of an offload process, which runs one task at a time for an API process."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from foldstack.spawn import follow_parent


def main() -> None:
    [descriptor] = follow_parent()

    from foldstack import logs
    from foldstack.errors import TooLarge, explain_or_log
    from foldstack.offload import channel
    from foldstack.services import join_services
    from foldstack.settings import Settings

    def run(request_id: str, task: Callable[..., Any], arguments: tuple) -> Any:
        """Return the task's result, or the error for the API process to raise."""
        logs.request_id.set(request_id)
        try:
            return task(services, *arguments)
        except MemoryError:
            return TooLarge("The server ran out of memory; send less at a time.")
        except Exception as error:
            return explain_or_log(error)

    with Connection(descriptor) as pipe, suppress(EOFError, ConnectionError):
        channel.pipe.set(pipe)
        import_module(pipe.recv())
        services = join_services(Settings())
        logs.configure_logging(services.settings)
        while True:
            pipe.send(run(*pipe.recv()))


if __name__ == "__main__":
    main()
