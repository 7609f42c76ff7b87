"""Validating input with pydantic."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ensemble_core.errors import InputError
from ensemble_core.refusals import describe_errors

Validated = TypeVar("Validated", bound=BaseModel)


def validated(schema: type[Validated], value: object) -> Validated:
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        raise InputError(describe_errors(error.errors())) from None
