"""Requests to the service. Every failure becomes a ClientError."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx

from foldstack.client.errors import ClientError, Refused, Unreachable

DEFAULT_URL = "http://127.0.0.1:8000"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
# Reading a large upload may take minutes, so only connecting has a limit.
TIMEOUT = httpx.Timeout(None, connect=10)
# The service pings an event stream more often than this.
EVENT_TIMEOUT_SECONDS = 60


def route(collection: str, reference: str, action: str = "") -> str:
    if not reference.strip("."):  # As a path, it would name another endpoint.
        raise Refused(404, f"There is no {collection.removesuffix('s')} '{reference}'.")
    segment = quote(reference, safe="@", errors="replace")
    return f"/{collection}/{segment}/{action}".removesuffix("/")


class Connection:
    def __init__(self, address: str | None, api_key: str | None) -> None:
        url = _url(address)
        self.url = str(url.copy_with(userinfo=b"")).rstrip("/")
        self._http = httpx.Client(
            base_url=url,
            headers=_authorization(api_key),
            timeout=TIMEOUT,
            verify=url.scheme == "https",  # Loading certificates is slower than most requests.
            trust_env=url.host not in LOOPBACK,  # Local requests must not go through a proxy.
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return self.request("GET", path, query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        # httpx's own encoder raises on NaN, whereas the service says which field holds it.
        content = None if body is None else json.dumps(body, default=_plain)
        return self.request("POST", path, query, content=content)

    def delete(self, path: str) -> None:
        with self.stream("DELETE", path, {}):
            pass

    def request(self, method: str, path: str, query: Mapping[str, Any], **options: Any) -> Any:
        with self.stream(method, path, query, **options) as response:
            if "json" not in response.headers.get("content-type", ""):
                raise self._not_foldstack(response)
            response.read()
            return response.json()

    def events(self, path: str, after: str) -> Iterator[dict[str, str]]:
        """Yield the fields of each server-sent event."""
        options = {"headers": {"Last-Event-ID": after}, "timeout": EVENT_TIMEOUT_SECONDS}
        with self.stream("GET", path, {}, **options) as response:
            rest = ""
            for text in response.iter_text():  # `iter_lines` would also split at U+2028.
                *blocks, rest = (rest + text).split("\n\n")
                for block in blocks:
                    fields = dict(line.partition(": ")[::2] for line in block.split("\n"))
                    if "data" in fields:
                        yield fields

    @contextmanager
    def stream(
        self, method: str, path: str, query: Mapping[str, Any], **options: Any
    ) -> Iterator[httpx.Response]:
        """Yield a successful response, not yet read. Query values of None are left out."""
        params = {
            name: json.dumps(value) if isinstance(value, dict) else value
            for name, value in query.items()
            if value is not None
        }
        try:
            with self._http.stream(method, path, params=params, **options) as response:
                if not response.is_success:
                    raise self._problem(response)
                yield response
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
            message = f"'{error.object}' is not text in this terminal's encoding."
            raise ClientError(message) from error

    def _problem(self, response: httpx.Response) -> ClientError:
        if response.headers.get("content-type") != "application/problem+json":
            return self._not_foldstack(response)
        if response.status_code == 401:
            return Refused(401, f"Set FOLDSTACK_API_KEY to the key of the service at {self.url}.")
        response.read()
        problem = response.json()
        return Refused(response.status_code, problem["detail"], problem.get("fixes", ()))

    def _not_foldstack(self, response: httpx.Response) -> Unreachable:
        return Unreachable(
            f"What answers at {self.url} is not Foldstack (status {response.status_code}); check "
            "FOLDSTACK_URL, and that the service is running."
        )


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy and pandas values have this method.
        return value.tolist()
    raise ClientError(f"A request cannot hold a {type(value).__name__}, which is not JSON.")


def _url(address: str | None) -> httpx.URL:
    source = "The URL" if address else "FOLDSTACK_URL"
    wrong = ClientError(f"{source} is not an address; write it like {DEFAULT_URL}.")
    try:
        url = httpx.URL(address or os.environ.get("FOLDSTACK_URL") or DEFAULT_URL)
    except httpx.InvalidURL as error:
        raise wrong from error
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise wrong
    return url


def _authorization(api_key: str | None) -> dict[str, str]:
    source = "The key" if api_key else "FOLDSTACK_API_KEY"
    key = (api_key or os.environ.get("FOLDSTACK_API_KEY", "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise ClientError(f"{source} has a character that no key has; copy it again.")
    return {"Authorization": f"Bearer {key}"} if key else {}
