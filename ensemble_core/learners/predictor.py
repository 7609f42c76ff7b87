"""The base class of every fitted model. Serving needs it, so it imports no training code."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

from ensemble_core.arrays import Floats, Indices
from ensemble_core.stored import Stored


class Predictor(Stored, ABC):
    """The arrays of one or more fitted copies of a learner, such as one for each fold or bag.

    A prediction has a row for each row of `x`, and one column for regression or a probability for
    each class. It runs on the calling thread without the GIL, and a row's result is the same to the
    last bit in any batch.
    """

    @property
    @abstractmethod
    def copies(self) -> int: ...

    @abstractmethod
    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        """Return the mean prediction of these copies, or of all of them."""

    @classmethod
    @abstractmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Combine, in order, predictors that one learner fitted on one training set."""

    @classmethod
    @abstractmethod
    def warm(cls) -> None:
        """Run the compiled loops once, so that no request waits for the compiler."""

    def prepared(self, x: Floats) -> Callable[[range, Indices], Floats]:
        """Return a function that predicts chosen rows of `x` with chosen copies."""
        return lambda copies, rows: self.predict(x[rows], copies)
