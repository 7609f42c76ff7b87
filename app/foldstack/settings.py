"""Every option and limit. Each is read from the variable FOLDSTACK_<NAME>."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MB = 1024 * 1024


def _split_origins(value: object) -> object:
    if isinstance(value, str):
        return [origin.rstrip("/") for origin in value.replace(",", " ").split()]
    return value


def _stripped_key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()  # A key read from a file often ends in a newline.
    if not text:
        raise ValueError("it is blank")
    return SecretStr(text)


def _unless_service_link(port: object) -> object:
    """Kubernetes sets FOLDSTACK_PORT to the address of any Service that is named `foldstack`."""
    if isinstance(port, str) and port.startswith(("tcp://", "udp://", "sctp://")):
        raise PydanticUseDefault
    return port


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


def _postgresql(url: SecretStr) -> SecretStr:
    if not re.match(r"postgres(ql)?(\+psycopg2?)?://", url.get_secret_value()):
        raise ValueError("it must begin with postgresql://, or be unset for SQLite")
    if not re.fullmatch(r"[^@]*(@[^@/]*(/[^@?]*)?(\?.*)?)?", url.get_secret_value()):
        raise ValueError("write an @ in the password as %40, or put the password in PGPASSWORD")
    return url


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOLDSTACK_", env_ignore_empty=True, frozen=True)

    # Processes
    host: str = "127.0.0.1"
    port: Annotated[int, BeforeValidator(_unless_service_link)] = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=1, description="API processes.")
    scorers: int = Field(2, ge=1, description="Processes for large requests, per API process.")
    job_workers: int = Field(1, ge=0, description="Training workers that `serve` starts.")
    idle_seconds: float = Field(600, gt=0)
    drain_seconds: int = Field(10, ge=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    # Records and files
    data_dir: Annotated[Path, AfterValidator(_absolute)] = Path("foldstack-data")
    database_url: Annotated[SecretStr, AfterValidator(_postgresql)] | None = None
    storage_url: str | None = None
    sweep_seconds: float = Field(3600, gt=0)
    keep_rows_days: float = Field(90, gt=0, le=36_500)

    # Access
    api_key: Annotated[SecretStr, AfterValidator(_stripped_key)] | None = None
    predict_key: Annotated[SecretStr, AfterValidator(_stripped_key)] | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_origins)] = ()

    # Limits
    max_upload_mb: float = Field(1024, gt=0)
    max_json_mb: float = Field(256, gt=0)
    max_request_rows: int = Field(100_000, ge=1)
    max_response_mb: float = Field(256, gt=0)
    max_predict_seconds: float = Field(300, gt=0)
    max_queued_jobs: int = Field(1000, ge=1)
    model_cache_mb: float = Field(2048, gt=0)

    # Training
    job_threads: int | None = Field(None, ge=1)
    job_memory_mb: float | None = Field(None, gt=0)
    job_niceness: int = Field(19, ge=0, le=19)
    takeover_seconds: float = Field(15, ge=2)
    dask_address: str | None = None

    @field_validator("predict_key")
    @classmethod
    def _differs_from_api_key(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if key and key == info.data.get("api_key"):
            raise ValueError("it is the same as FOLDSTACK_API_KEY, so it could do everything")
        return key

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir / "foldstack.sqlite"

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    @property
    def on_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"
