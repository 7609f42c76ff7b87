"""The base class of features that were learned from the target."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from ensemble_core.arrays import Floats
from ensemble_core.stored import Stored


class TargetEncoding(Stored, ABC):
    """Like a predictor, it holds one or more fitted copies, such as one for each fold."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """Return the numbers of copies and of features."""

    @abstractmethod
    def encode(self, x: Floats) -> Floats:
        """Return the features, with the shape (copies, rows, features)."""

    @classmethod
    @abstractmethod
    def join(cls, parts: Sequence[Self]) -> Self: ...
