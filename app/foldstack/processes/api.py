"""The entry point of an API process, which serves on the socket that the supervisor opened."""

import signal
import socket
from types import FrameType

from foldstack.spawn import follow_parent, gc_paused


def main() -> None:
    listener, wake_pipe = follow_parent()

    with gc_paused():
        import uvicorn

        from foldstack.factory import create_app
        from foldstack.services import start_services

    services = start_services(wake_pipe)
    app = create_app(services)
    services.keep_sweeping()

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.draining = True
            # Ctrl-C comes twice, once as the supervisor's SIGTERM, and uvicorn would take a late
            # SIGINT as an order to cut the requests in progress.
            super().handle_exit(signal.SIGTERM, frame)

    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # Clients and proxies close an idle connection sooner than this.
        timeout_graceful_shutdown=services.settings.drain_seconds,
    )
    Server(config).run([socket.socket(fileno=listener)])


if __name__ == "__main__":
    main()
