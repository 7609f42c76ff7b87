"""The request and response schemas of keys."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from ensemble_core.errors import Notice
from foldstack.http.routing import Strict
from foldstack.store.records import RoleName

_PRINTABLE = r"^[^\x00-\x1f]+$"

KeyName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=_PRINTABLE),
]


class KeyRequest(Strict):
    name: KeyName = Field(description="Who or what will use the key.", examples=["analyst"])
    role: RoleName = Field(description="Each role includes those before it.")


class Key(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str = Field(examples=["analyst"])
    role: RoleName
    created_at: datetime


class NewKey(Key):
    key: str = Field(description="The secret, which no later response holds.")
    warnings: list[Notice]
