"""The options of a prediction, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.arrays import Floats, Label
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
    reasons: int | None = Field(
        None, ge=1, description="Adds this many of each row's strongest contributions."
    )


@dataclass(frozen=True)
class Explanation:
    base: float
    contributions: dict[str, float]
    label: Label | None = None  # They add up to this class's probability.


@dataclass(frozen=True)
class Reason:
    column: str
    contribution: float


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
    reasons: list[list[Reason]] | None = None
    explained_classes: list[Any] | None = None
    ids: list[Any] | None = None  # A caller that names its rows may put the names here.
    warnings: list[Notice] = field(default_factory=list)


def as_explanations(
    columns: Sequence[str], contributions: Floats, bases: Floats, labels: Sequence[Label] | None
) -> list[Explanation]:
    rows = zip(bases.tolist(), contributions.tolist(), labels or repeat(None), strict=False)
    return [
        Explanation(base, dict(zip(columns, shares, strict=True)), label)
        for base, shares, label in rows
    ]


def as_reasons(columns: Sequence[str], contributions: Floats, most: int) -> list[list[Reason]]:
    """List each row's contributions from the largest in size, whatever their sign."""
    strongest = np.argsort(-np.abs(contributions), axis=1, kind="stable")[:, :most]
    names, shares = (
        np.array(columns, object)[strongest],
        np.take_along_axis(contributions, strongest, 1),
    )
    return [list(map(Reason, *row)) for row in zip(names.tolist(), shares.tolist(), strict=True)]
