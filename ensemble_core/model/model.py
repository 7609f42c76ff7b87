"""A trained model, which reads rows, predicts and evaluates itself on new data."""

import json
import os
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ensemble_core import threads
from ensemble_core.arrays import Floats, Mask
from ensemble_core.checks import Widths, require, shaped
from ensemble_core.drift.distributions import Distributions
from ensemble_core.errors import InputError, InputWarning, Notice
from ensemble_core.features.matrix import EncodedRows
from ensemble_core.features.schema import Schema
from ensemble_core.features.target import Target
from ensemble_core.model import file
from ensemble_core.model.answer import Answer, Options, as_explanations, as_reasons
from ensemble_core.model.cases import Conformal, ServedEnsemble
from ensemble_core.model.conformal import Intervals, Sets
from ensemble_core.model.effects import Effect, effect_of
from ensemble_core.model.evaluation import Evaluator
from ensemble_core.model.explain import Explainer
from ensemble_core.model.ranges import Ranges
from ensemble_core.model.scale import ScaledEnsemble, ScaledIntervals
from ensemble_core.report import Report
from ensemble_core.scoring.results import SegmentedEvaluation
from ensemble_core.scoring.scorer import Decision, Scorer
from ensemble_core.stored import Stored, from_stored, to_stored, verify
from ensemble_core.tables import read_cells
from ensemble_core.tables.known import Known

PLAIN = Options()
BLOCK_ROWS = 8192
WORTH_THREADS = 3e-4  # This is in seconds of work.
MOST_MEMBER_ANSWERS = 10_000_000


@dataclass(frozen=True, repr=False)
class Model(Stored):
    kind: ClassVar[str] = "model"

    schema: Schema
    target: Target
    ensemble: ServedEnsemble | ScaledEnsemble
    scorer: Scorer
    decision: Decision
    conformal: Conformal | ScaledIntervals
    typical: Floats  # Explanations start from these rows.
    trained_on: NDArray[np.uint64]  # These are fingerprints of the training rows.
    row_seconds: float  # A row took this long in a batch, on the machine that trained it.
    spec_json: str
    report_json: str
    distributions: Distributions | None = None  # A monitor compares served rows with these.
    ranges: Ranges | None = None
    sample: Floats | None = None  # Effects and explanations take their means over these rows.

    def check(self, widths: Widths) -> None:
        shaped(self.typical, None, widths.features)
        shaped(self._sample, None, widths.features)
        require(len(self._sample))
        shaped(self.trained_on, None)
        if self.distributions:
            shaped(self.distributions.features, len(self.schema.inputs))
        require(len(self.typical), widths.features, isinstance(json.loads(self.spec_json), dict))
        require(len(self.report.classes or ()) == len(self.target.classes or ()))

    @property
    def widths(self) -> Widths:
        classes = self.target.classes
        return Widths(len(self.schema.features), 1 if classes is None else len(classes))

    @cached_property
    def report(self) -> Report:
        return Report.model_validate_json(self.report_json)

    @property
    def exposure(self) -> int | None:
        """Return the position of the feature to which predictions are proportional, if any."""
        return self.ensemble.scale.exposure if isinstance(self.ensemble, ScaledEnsemble) else None

    def __repr__(self) -> str:
        report = self.report
        return f"<Model of {report.target!r}: {report.method}, {report.metric} {report.score}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        # What is saved must open again.
        verify(from_stored(to_stored(self), allow_code=True), self.widths)
        file.write(self, path)

    def predict(self, data: Any) -> np.ndarray:
        """Predict for a frame, an array, a list of dicts, or a file's path or bytes."""
        return self._decided(self.outputs(self.features_of(data)), self.decision)

    def predict_proba(self, data: Any) -> Floats:
        """Predict probabilities, with a column for each of `report.classes`."""
        if self.target.classes is None:
            raise InputError("A regression has no probabilities; use predict.")
        return self.outputs(self.features_of(data))

    def features_of(self, data: Any) -> Floats:
        encoded = self.schema.encode(data)
        for notice in self._inspect(encoded)[1]:
            warnings.warn(notice.message, InputWarning, stacklevel=3)
        return encoded.x

    def _inspect(self, encoded: EncodedRows) -> tuple[Mask | None, list[Notice]]:
        """Return the rows that are unlike any in training, if there are some, and all warnings."""
        rows, notices = self.ranges.unusual(self.schema, encoded) if self.ranges else (None, [])
        return rows, encoded.warnings + notices

    def outputs(self, x: Floats, n_threads: int | None = None) -> Floats:
        """Return the value, or each class's probability, for rows of features."""
        if len(x) < 4 or len(x) * self.row_seconds < WORTH_THREADS:
            return self.ensemble.outputs(x)
        n_threads = n_threads or threads.available()
        parts = threads.blocks(len(x), min(BLOCK_ROWS, -(-len(x) // n_threads)))
        return np.concatenate(
            threads.parallel_map(lambda p: self.ensemble.outputs(x[p]), parts, n_threads)
        )

    @cached_property
    def _labels(self) -> np.ndarray:
        classes = self.target.classes or ()
        mixed = len(set(map(type, classes))) > 1 or isinstance(classes[0], str)
        return np.array(classes, dtype=object if mixed else None)

    def _decided(self, outputs: Floats, decision: Decision) -> np.ndarray:
        if self.target.classes is None:
            return outputs[:, 0]
        labels: np.ndarray = self._labels[decision.labels(outputs)]
        return labels

    def answer(
        self, encoded: EncodedRows, options: Options = PLAIN, n_threads: int | None = None
    ) -> Answer:
        x, classes, decision = encoded.x, self.target.classes, self.decision
        if options.threshold is not None:
            if self.scorer.n_classes != 2:
                raise InputError("'threshold' applies only to a model of two classes.")
            decision = Decision(decision.positive, options.threshold)
        outputs = self.outputs(x, n_threads)
        unusual, notices = self._inspect(encoded)
        answer = Answer(self._decided(outputs, decision).tolist(), warnings=notices)
        if classes is not None:
            answer.classes, answer.probabilities = classes, outputs
        if options.coverage is not None:
            self._add_coverage(answer, x, outputs, decision, options.coverage, unusual)
        if options.members:
            answer.members = self._by_member(x, decision)
        if options.explain or options.reasons:
            self._add_explanations(answer, x, outputs, options, n_threads or threads.available())
        return answer

    @property
    def _sample(self) -> Floats:
        return self.typical if self.sample is None else self.sample

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.ensemble, self.schema.features, self.typical, self._sample)

    def _add_explanations(
        self, answer: Answer, x: Floats, outputs: Floats, options: Options, n_threads: int
    ) -> None:
        """Explain the value, the positive class of two, or else the predicted class."""
        explainer, is_multiclass = self._explainer, outputs.shape[1] > 2
        decision = self.decision
        shown = decision.labels(outputs) if is_multiclass else np.full(len(x), decision.positive)
        shares = explainer.contributions(x, outputs, shown, n_threads)
        labels = self._labels[shown].tolist() if self.target.classes else None
        answer.explained_classes = labels
        if options.explain:
            bases = explainer.base[shown]
            answer.explanations = as_explanations(explainer.columns, shares, bases, labels)
        if options.reasons:
            answer.reasons = as_reasons(explainer.columns, shares, options.reasons)

    def _add_coverage(
        self,
        answer: Answer,
        x: Floats,
        outputs: Floats,
        decision: Decision,
        coverage: float,
        unusual: Mask | None,
    ) -> None:
        """Held-out errors say nothing of an unusual row, so it gets any value or every class."""
        classes = self.target.classes
        if classes is None:
            assert not isinstance(self.conformal, Sets)
            answer.intervals = self.conformal.around(x, outputs, coverage)
            if self.ranges and unusual is not None:
                answer.intervals[unusual] = self.ranges.widened(answer.intervals[unusual])
            return
        assert not isinstance(self.conformal, Intervals | ScaledIntervals)
        held, notices = self.conformal.holding(x, outputs, coverage, classes)
        held[np.arange(len(x)), decision.labels(outputs)] = True
        if unusual is not None:
            held[unusual] = True
        # Few distinct sets occur, so each is spelled out once.
        packed = np.packbits(held, axis=1)
        keys = packed.view(f"S{packed.shape[1]}")[:, 0].tolist()
        rows = dict(zip(keys, range(len(keys)), strict=True))
        sets = {key: tuple(compress(classes, held[row].tolist())) for key, row in rows.items()}
        answer.sets = list(map(sets.__getitem__, keys))
        answer.warnings += notices

    def _by_member(self, x: Floats, decision: Decision) -> dict[str, list[Any]]:
        names = self.ensemble.names
        if len(x) > (limit := MOST_MEMBER_ANSWERS // len(names)):
            raise InputError(f"This model lists its members for at most {limit:,} rows a request.")
        each = (self._decided(outputs, decision).tolist() for outputs in self.ensemble.each(x))
        return dict(zip(names, each, strict=True))

    def effects(self, column: str) -> Effect:
        """Return the mean prediction on training rows as one column takes each value in turn."""
        classes, positive = self.target.classes, self.decision.positive
        return effect_of(column, self.schema, self._sample, self.outputs, classes, positive)

    def evaluate(self, data: Any, by: str | None = None) -> SegmentedEvaluation:
        """Score the model on labelled rows, and on those of each value of the column `by`."""
        return self.evaluator.evaluate(read_cells(data, known=self.known), by)

    @cached_property
    def known(self) -> Known:
        """Return what the reader should expect in a file of labelled rows."""
        return self.target.beside(self.schema.known)

    @property
    def evaluator(self) -> Evaluator:
        return Evaluator(
            schema=self.schema,
            target=self.target,
            scorer=self.scorer,
            decision=self.decision,
            outputs=self.outputs,
            warnings_of=lambda encoded: self._inspect(encoded)[1],
            trained_on=self.trained_on,
            spec_json=self.spec_json,
            structure=self.report.structure,
            exposure=self.exposure,
        )


def load(path: str | os.PathLike[str], *, allow_code: bool = False) -> Model:
    """Open a model file. This runs no code from the file, and checks all that predicting uses.

    A model with your own estimators needs `allow_code`, which lets its file run any code.
    """
    with file.refusing_damage():
        model = file.read(path, allow_code)
        if not isinstance(model, Model):
            raise TypeError("the file holds no model")
        verify(model.schema, Widths(0, 0))  # The widths come from the schema.
        verify(model, model.widths)
    return model
