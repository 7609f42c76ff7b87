"""Training and recent distributions side by side, as the API shows them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from ensemble_core.arrays import Floats, Label
from ensemble_core.drift.distributions import MOST_LEVELS, Distributions
from ensemble_core.drift.shift import find_drift
from ensemble_core.features.encoders import Encoder
from ensemble_core.scoring.results import Part
from ensemble_core.tables.values.text import to_text


class Drift(Part):
    drifted: bool
    tested: bool = Field(description="False where no flag can be right, as for a group's column.")
    shift: float = Field(description="The population stability index, less what chance gives.")
    bins: list[str]
    training: list[float] = Field(description="The share of the rows in each bin.")
    recent: list[float]


class ColumnDrift(Drift):
    column: str


class PredictionDrift(Drift):
    training_mean: float | None = Field(description="Null for more than two classes.")
    recent_mean: float | None


def describe(
    distributions: Distributions,
    counts: Floats,
    inputs: Sequence[Encoder],
    classes: Sequence[Label] | None,
) -> tuple[list[ColumnDrift], PredictionDrift]:
    shift, drifted = find_drift(distributions, counts)
    recent = distributions.bins_of(counts)
    edges = [row[np.isfinite(row)] for row in distributions.edges]

    def fields(at: int, bins: list[str], last: str | None) -> dict[str, Any]:
        places = [*range(len(bins)), *([-1] if last else [])]
        return {
            "drifted": drifted[at],
            "tested": distributions.tested[at],
            "shift": shift[at],
            "bins": [*bins, last] if last else bins,
            "training": _shares(distributions.training[at, places]),
            "recent": _shares(recent[at, places]),
        }

    columns = [
        ColumnDrift(column=each.name, **fields(at, *_bins(each, edges[at])))
        for at, each in enumerate(inputs)
    ]
    has_mean = len(distributions.moments) > 0
    bins = _levels(classes, MOST_LEVELS) if classes and len(classes) > 2 else _ranges(edges[-1])
    return columns, PredictionDrift(
        training_mean=distributions.centre if has_mean else None,
        recent_mean=mean_prediction(distributions, counts),
        **fields(-1, bins, None),
    )


def mean_prediction(distributions: Distributions, counts: Floats) -> float | None:
    if not len(distributions.moments) or not (rows := distributions.rows_of(counts)):
        return None
    return distributions.centre + distributions.scale * float(counts[-2]) / rows


def _shares(counts: Floats) -> list[float]:
    shares: list[float] = (counts / (counts.sum() or 1)).tolist()
    return shares


def _bins(encoder: Encoder, edges: Floats) -> tuple[list[str], str]:
    """Name the bins of a column's values, and the bin of its missing ones."""
    if levels := getattr(encoder, "levels", ()):
        return _levels(levels, len(edges)), "missing or new"
    if encoder.type == "boolean" and len(edges):
        return ["false", "true"], "missing"
    if encoder.type == "datetime" and len(edges):
        day = np.datetime64(int(np.floor(np.nextafter(edges[0], np.inf))), "D")
        return [f"before {day}", f"from {day}"], "missing"
    return _ranges(edges, " words" if encoder.type == "text" else ""), "missing"


def _levels(levels: Sequence[Label], shown: int) -> list[str]:
    rest = ["any other" if shown else "any"] if len(levels) > shown else []
    return [*map(to_text, levels[:shown]), *rest]


def _ranges(edges: Floats, unit: str = "") -> list[str]:
    if not len(edges):
        return ["any"]
    least, *ends = (f"{edge:.7g}{unit}" for edge in (np.nextafter(edges[0], np.inf), *edges[1:]))
    last = f"above {ends[-1]}" if ends else f"from {least}"
    return [f"below {least}", *(f"up to {end}" for end in ends), last]
