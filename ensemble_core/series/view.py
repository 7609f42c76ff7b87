"""The features that members see on a table with a time column or with groups."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.series.clock import YEAR, Clock
from ensemble_core.series.history import History
from ensemble_core.stored import Stored

SEASON_FEATURES = ("day of year", "sine of year", "cosine of year")


@dataclass(frozen=True)
class View(Stored):
    """It keeps the schema's features in their places, and adds the season and then the history."""

    kind: ClassVar[str] = "view"

    hidden: Indices  # These features are set to 0, so that no member can rely on them.
    season: Clock | None
    history: History | None

    def check(self, widths: Widths) -> None:
        shaped(self.hidden, None)
        within(self.hidden, widths.features + self.added)
        require(self.season is None or self.season.feature is not None)

    @property
    def added(self) -> int:
        """Count the features that the view adds."""
        history = 0 if self.history is None else len(self.history.forecasts) + 1
        return len(SEASON_FEATURES) * (self.season is not None) + history

    def apply(self, x: Floats, origins: Indices | None = None) -> Floats:
        parts = [x]
        if self.season is not None:
            # The sine and cosine let a linear member follow the seasons with no jump on 1 January.
            day = self.season.times_of(x)[:, None] % YEAR
            angle = day * (2 * np.pi / YEAR)
            parts += [day, np.sin(angle), np.cos(angle)]
        if self.history is not None:
            parts.append(self.history.features(x, origins))
        viewed = np.concatenate(parts, axis=1)
        viewed[:, self.hidden] = 0
        return viewed
