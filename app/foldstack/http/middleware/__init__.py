"""What every request passes through, in plain ASGI because one-row predictions do too.

Observer → CORS → Gate (origins, keys, body limits) → Shortcut → FastAPI
"""

from starlette.types import ASGIApp

from foldstack.http.middleware.guard import Gate
from foldstack.http.middleware.observer import Observer
from foldstack.http.middleware.origins import with_cors
from foldstack.http.middleware.shortcut import Shortcut
from foldstack.settings import Settings


def surround(app: ASGIApp, settings: Settings) -> ASGIApp:
    return Observer(with_cors(Gate(Shortcut(app), settings), settings))
