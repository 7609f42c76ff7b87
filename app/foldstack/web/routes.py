"""Serving the page's files, under a policy that lets them load and run nothing else."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).with_name("static")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # or an upgrade could mix old modules with new ones
}

# Windows may call it text/plain, which a browser will not run.
mimetypes.add_type("text/javascript", ".js")

router = APIRouter(include_in_schema=False)


def shell(status: int) -> Response:
    return FileResponse(STATIC / "index.html", status, HEADERS)


@router.get("/")
@router.get("/docs")
async def page() -> Response:
    return shell(200)


class Assets(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=STATIC)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response
