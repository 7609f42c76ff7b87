"""What the methods of all features share."""

import warnings
from collections.abc import Callable, Sequence
from typing import Self

from ensemble_core.errors import InputWarning
from foldstack.client.bodies import NoticeBody
from foldstack.client.connection import Connection
from foldstack.client.progress import Display


def _warn(notices: Sequence[NoticeBody]) -> None:
    for notice in notices:
        warnings.warn(notice["message"], InputWarning, stacklevel=3)


class BaseClient:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        progress: bool = True,
        on_warnings: Callable[[Sequence[NoticeBody]], None] = _warn,
    ) -> None:
        self.http = Connection(url, api_key)
        self._display = Display(progress)
        self._warn = on_warnings

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self.http.url}>"
