"""What every trained member turns into."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

from ensemble_core.arrays import Floats, Indices
from ensemble_core.stored import Stored


class Predictor(Stored, ABC):
    """Plain arrays for one or more copies of a learner, such as its folds or its bags.

    A prediction has a row for each row of `x`, and one column for regression or a probability
    for each class. It runs on the calling thread without the GIL, and a row's result is the
    same to the last bit in any batch.
    """

    @property
    @abstractmethod
    def copies(self) -> int: ...

    @abstractmethod
    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        """The mean prediction of these copies, or of all."""

    @classmethod
    @abstractmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """All the copies of `parts`, which one learner fitted on one training set, in order."""

    @classmethod
    @abstractmethod
    def warm(cls) -> None:
        """Run the kernels once, so that no request waits for the compiler."""

    def prepared(self, x: Floats) -> Callable[[range, Indices], Floats]:
        """For asking many copies about their own rows of one `x`."""
        return lambda copies, rows: self.predict(x[rows], copies)
