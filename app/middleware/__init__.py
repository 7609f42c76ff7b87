"""What every request passes through, in plain ASGI because one-row predictions do too.

Observer → CORS → Gate (origins, keys, body limits) → Shortcut → FastAPI
"""

from starlette.types import ASGIApp

from app.middleware.gate import Gate
from app.middleware.observer import Observer
from app.middleware.origins import with_cors
from app.middleware.shortcut import Shortcut
from app.settings import Settings


def surround(app: ASGIApp, settings: Settings) -> ASGIApp:
    return Observer(with_cors(Gate(Shortcut(app), settings), settings))
