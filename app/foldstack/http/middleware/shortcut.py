"""Takes POST /predict straight to its handler: FastAPI's own layers cost more than a model."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from foldstack.predictions.routes import predict, router


class Shortcut:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._route = next(r for r in router.routes if getattr(r, "endpoint", None) is predict)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") == "/predict" and scope["method"] == "POST":
            scope["route"] = self._route
            response = await predict(Request(scope, receive))
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)
