"""Serves the web UI and Swagger UI, under a policy that lets them load nothing from elsewhere."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from foldstack.errors import Unauthorized
from foldstack.http.access import Role, require
from foldstack.http.proxies import path_prefix
from foldstack.http.routing import Policy, PolicyRoute

STATIC = Path(__file__).with_name("static")
_INDEX = (STATIC / "index.html").read_text("utf-8")
_SOURCES = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; img-src 'self'"
)
_NO_MARKUP = "require-trusted-types-for 'script'; trusted-types 'none'"
HEADERS = {
    "Content-Security-Policy": f"{_SOURCES}; {_NO_MARKUP}",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # Otherwise an upgrade could mix old and new modules.
}
# Swagger UI renders Markdown as HTML, and its style sheet holds images as data URLs.
SWAGGER_HEADERS = HEADERS | {"Content-Security-Policy": f"{_SOURCES} data:"}

# Windows may call it text/plain, which a browser will not run.
mimetypes.add_type("text/javascript", ".js")

router = APIRouter(include_in_schema=False, route_class=PolicyRoute)


@router.get("/")
@Policy(Role.PUBLIC)
async def web_ui(request: Request) -> Response:
    # A relative address would lose a proxy's prefix if the visitor left out its last slash.
    prefix = path_prefix(request.scope)
    page = _INDEX.replace('"static/', f'"{prefix}/static/') if prefix else _INDEX
    return HTMLResponse(page, headers=HEADERS)


@router.get("/docs")
@Policy(Role.PUBLIC)
async def swagger_ui(request: Request) -> Response:
    """A browser cannot send a key here, so the 401 holds Swagger UI, whose script then signs in."""
    status = 200
    try:
        require(request.scope, Role.READ)
    except Unauthorized:
        if "text/html" not in request.headers.get("accept", ""):
            raise
        status = 401
    return FileResponse(STATIC / "docs.html", status, SWAGGER_HEADERS)


@router.get("/openapi.json")
@Policy(Role.READ)
async def openapi_document(request: Request) -> Response:
    prefix = path_prefix(request.scope)
    return JSONResponse(request.app.openapi() | ({"servers": [{"url": prefix}]} if prefix else {}))


class Assets(StaticFiles):
    """The files of the web UI and Swagger UI. They hold no data, so they need no key."""

    def __init__(self) -> None:
        super().__init__(directory=STATIC, packages=[("fastapi_swagger", "resources")])

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response
