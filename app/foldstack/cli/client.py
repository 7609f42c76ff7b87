"""Calls to the service at FOLDSTACK_URL. Whatever goes wrong comes out as one sentence."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx

from foldstack.cli.errors import Failure, Refused, Unreachable

DEFAULT_URL = "http://127.0.0.1:8000"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
# Reading a large upload may take minutes, so only connecting has a limit.
PATIENT = httpx.Timeout(None, connect=10)
# A stream of events is never this quiet, as the service pings it.
SILENT_SECONDS = 60

# The fixes that the service's messages offer, as a command spells them.
_AS_COMMANDS = {
    r"(?<= )`(sheet|encoding|header|dayfirst|decimal|types)`": r"--\1",
    r"\bforce=true\b": "--force",
    r"\bGET /(models|jobs|datasets) lists": r"`foldstack \1` lists",
}


def in_command_terms(message: str) -> str:
    for pattern, replacement in _AS_COMMANDS.items():
        message = re.sub(pattern, replacement, message)
    return message


def route(collection: str, reference: str, action: str = "") -> str:
    if not reference.strip("."):  # as a path, it would mean some other call
        raise Refused(404, f"There is no {collection.removesuffix('s')} '{reference}'.")
    segment = quote(reference, safe="@", errors="replace")
    return f"/{collection}/{segment}/{action}".removesuffix("/")


class Client:
    def __init__(self) -> None:
        url = _url()
        self.url = str(url.copy_with(userinfo=b"")).rstrip("/")
        self._http = httpx.Client(
            base_url=url,
            headers=_authorization(),
            timeout=PATIENT,
            verify=url.scheme == "https",  # loading certificates takes longer than most calls
            trust_env=url.host not in LOOPBACK,  # a proxy has no business with local data
        )

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", path, query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        # Not httpx's own JSON, which raises on NaN: the service says which field holds it.
        content = None if body is None else json.dumps(body)
        return self.call("POST", path, query, content=content)

    def delete(self, path: str) -> None:
        with self.stream("DELETE", path, {}):
            pass

    def call(self, method: str, path: str, query: Mapping[str, Any], **request: Any) -> Any:
        with self.stream(method, path, query, **request) as reply:
            if "json" not in reply.headers.get("content-type", ""):
                raise self._stranger(reply)
            reply.read()
            return reply.json()

    def events(self, path: str, after: str) -> Iterator[dict[str, str]]:
        """The fields of each server-sent event."""
        headers = {"Last-Event-ID": after}
        with self.stream("GET", path, {}, headers=headers, timeout=SILENT_SECONDS) as reply:
            rest = ""
            for text in reply.iter_text():  # not iter_lines, which also splits at U+2028
                *blocks, rest = (rest + text).split("\n\n")
                for block in blocks:
                    fields = dict(line.partition(": ")[::2] for line in block.split("\n"))
                    if "data" in fields:
                        yield fields

    @contextmanager
    def stream(
        self, method: str, path: str, query: Mapping[str, Any], **request: Any
    ) -> Iterator[httpx.Response]:
        """A successful reply, not yet read. What is None in the query is left out."""
        params = {name: value for name, value in query.items() if value is not None}
        try:
            with self._http.stream(method, path, params=params, **request) as reply:
                if not reply.is_success:
                    raise self._problem(reply)
                yield reply
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unreachable(
                f"No service answers at {self.url} ({error}); start one with `foldstack serve`, "
                "or set FOLDSTACK_URL."
            ) from error
        except httpx.RequestError as error:
            raise Unreachable(
                f"The connection to {self.url} broke off; check the service, then try again."
            ) from error
        except UnicodeEncodeError as error:
            raise Failure(f"'{error.object}' is not text in this terminal's encoding.") from error

    def _problem(self, reply: httpx.Response) -> Failure:
        if reply.headers.get("content-type") != "application/problem+json":
            return self._stranger(reply)
        if reply.status_code == 401:
            return Refused(401, f"Set FOLDSTACK_API_KEY to the key of the service at {self.url}.")
        reply.read()
        return Refused(reply.status_code, in_command_terms(reply.json()["detail"]))

    def _stranger(self, reply: httpx.Response) -> Unreachable:
        return Unreachable(
            f"What answers at {self.url} is not Foldstack (status {reply.status_code}); check "
            "FOLDSTACK_URL, and that the service is running."
        )


def _url() -> httpx.URL:
    wrong = Failure(f"FOLDSTACK_URL is not an address; write it like {DEFAULT_URL}.")
    try:
        url = httpx.URL(os.environ.get("FOLDSTACK_URL") or DEFAULT_URL)
    except httpx.InvalidURL as error:
        raise wrong from error
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise wrong
    return url


def _authorization() -> dict[str, str]:
    key = os.environ.get("FOLDSTACK_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise Failure("FOLDSTACK_API_KEY has a character that no key has; copy it again.")
    return {"Authorization": f"Bearer {key}"} if key else {}
