"""Lets a request in or refuses it, and turns whatever then goes wrong into a problem reply."""

import logging

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldstack.errors import Unauthorized, explain, problem_response
from foldstack.http.body_limits import BodyLimits
from foldstack.http.middleware.keys import Keys
from foldstack.http.middleware.origins import LocalOnly
from foldstack.settings import Settings
from foldstack.web.routes import shell

log = logging.getLogger(__name__)


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._limits = BodyLimits(settings)
        key = settings.api_key
        self._guard = Keys(key, settings.predict_key) if key else LocalOnly(settings.cors_origins)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers, replied = dict(scope["headers"]), False

        async def send_and_note(message: Message) -> None:
            nonlocal replied
            replied = True
            await send(message)

        try:
            self._guard.check(scope, headers)
            await self._app(scope, self._limits.applied(scope, headers, receive), send_and_note)
        except Exception as error:
            if explain(error) is None:
                log.exception("The request failed")
            if not replied:
                await _refusal(error, scope, headers)(scope, receive, send)
        return None


def _refusal(error: Exception, scope: Scope, headers: dict[bytes, bytes]) -> Response:
    is_browser = scope["path"] == "/docs" and b"text/html" in headers.get(b"accept", b"")
    if is_browser and isinstance(error, Unauthorized):
        return shell(401)  # the sign-in page
    return problem_response(error, scope["path"])
