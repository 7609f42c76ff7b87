"""The options of a prediction, and its result."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.arrays import Floats
from ensemble_core.errors import Notice


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    threshold: float | None = Field(
        None, ge=0, le=1, description="Replaces the decision threshold for the positive class."
    )
    coverage: float | None = Field(
        None, gt=0, lt=1, description="Adds `intervals` or `sets` that hold the truth this often."
    )
    members: bool = Field(False, description="Adds each member's predictions.")
    explain: bool = Field(False, description="Adds each column's contribution, row by row.")


@dataclass(frozen=True)
class Explanation:
    base: float
    contributions: dict[str, float]


@dataclass
class Answer:
    """Predictions for some rows. What does not apply, or was not asked for, is None."""

    predictions: list[Any]
    classes: tuple[Any, ...] | None = None
    probabilities: Floats | None = None
    intervals: Floats | None = None
    sets: list[tuple[Any, ...]] | None = None
    members: dict[str, list[Any]] | None = None
    explanations: list[Explanation] | None = None
    warnings: list[Notice] = field(default_factory=list)
