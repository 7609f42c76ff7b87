"""The Foldstack service, and its client."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldstack.client.client import Client
    from foldstack.client.errors import ClientError, JobFailed, Refused, Unreachable

__all__ = ["Client", "ClientError", "JobFailed", "Refused", "Unreachable"]


def __getattr__(name: str) -> Any:
    """Import the client on first use, so that the service's processes never load it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "client" if name == "Client" else "errors"
    return getattr(import_module(f"{__name__}.client.{module}"), name)
