"""A prediction from the table's own features together with target encodings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.encoded import cells  # noqa: F401  (It registers its kind.)
from ensemble_core.learners.encoded.encoding import TargetEncoding
from ensemble_core.learners.encoded.text import TextScores
from ensemble_core.learners.predictor import Predictor


@dataclass(frozen=True)
class EncodedPredictor(Predictor):
    kind: ClassVar[str] = "encoded"

    kept: Indices  # The bases read these features, and then each encoding's.
    encodings: tuple[TargetEncoding, ...]
    bases: tuple[Predictor, ...]  # Each copy has its own, since its features are its own.

    def check(self, widths: Widths) -> None:
        shaped(self.kept, None)
        within(self.kept, widths.features)
        require(self.copies, *(each.shape[0] == self.copies for each in self.encodings))

    def widths_of(self, field: str, widths: Widths) -> Widths:
        if field != "bases":
            return widths
        added = sum(each.shape[1] for each in self.encodings)
        return Widths(len(self.kept) + added, widths.outputs)

    @property
    def copies(self) -> int:
        return len(self.bases)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        kept, encoded = x.take(self.kept, axis=1), [each.encode(x) for each in self.encodings]
        first, *others = (
            self.bases[copy].predict(np.concatenate([kept, *(e[copy] for e in encoded)], axis=1))
            for copy in copies or range(self.copies)
        )
        return sum(others, first) / (1 + len(others))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        alike = zip(*(part.encodings for part in parts), strict=True)
        return replace(
            parts[0],
            encodings=tuple(each[0].join(each) for each in alike),
            bases=tuple(base for part in parts for base in part.bases),
        )

    @classmethod
    def warm(cls) -> None:
        TextScores.warm()
