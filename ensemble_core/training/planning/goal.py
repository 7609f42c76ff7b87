"""The job's goal: the target as the user scores it, and as the members learn it.

An exposure, logs and relative errors each become a change of the target and of the row weights.
Members and combiners then need only the three losses of `scoring.losses`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from ensemble_core.features.training_set import Feature, Outline, TrainingSet, columns_of
from ensemble_core.model.scale import TargetScale
from ensemble_core.scoring.losses import Deviance, Loss
from ensemble_core.scoring.metrics import Outcomes
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.spec import Spec
from ensemble_core.training.default_members import column_learners

# A deviance is infinite at 0, so no mean is put below this share of the overall mean, or below
# ten times this share of the least positive target if that is lower.
LEAST_MEAN = 0.01
DIRECTIONS = {"increasing": 1, "decreasing": -1}


@dataclass(frozen=True)
class Goal:
    scorer: Scorer
    y: Floats
    weight: Floats
    exposure: Floats | None
    scale: TargetScale
    features: tuple[Feature, ...]  # These are the schema's, with their monotone directions.

    @cached_property
    def outline(self) -> Outline:
        loss: Loss = self.scorer.definition.loss
        if isinstance(loss, Deviance):
            loss = replace(loss, least=self.scale.least)
        return Outline(len(self.y), self.features, self.scorer.n_classes, loss)

    @property
    def members_scorer(self) -> Scorer:
        """It ranks predictions of the training set's targets as the job's metric would."""
        metric = self.scorer.definition.trained_as or self.scorer.metric
        return replace(self.scorer, metric=metric, least=self.scale.least, most=self.scale.most)

    def training_set(self, x: Floats, units: Indices) -> TrainingSet:
        y, weight = self.scorer.definition.for_training(self.y, self.weight, self.exposure)
        x, loss = self.scale.features(x), self.outline.loss
        return TrainingSet(x, y, weight, units, self.features, self.scorer.n_classes, loss)

    def in_units(self, rows: Indices, predictions: Floats) -> Floats:
        """Turn members' predictions for these rows into what the model would serve."""
        return self.scale.to_target(predictions, self._exposure_of(rows))

    def outcomes(self, rows: Indices, predictions: Floats, labels: Indices | None) -> Outcomes:
        served, exposure = self.in_units(rows, predictions), self._exposure_of(rows)
        return Outcomes(self.y[rows], served, labels, self.scorer.positive, exposure)

    def _exposure_of(self, rows: Indices) -> Floats | None:
        return None if self.exposure is None else self.exposure[rows]


def make_goal(
    spec: Spec, schema: Schema, scorer: Scorer, y: Floats, weight: Floats, exposure: Floats | None
) -> Goal:
    # Of two classes, a direction is given for the positive one, and learners take it for the last.
    turn = -1 if scorer.n_classes and not scorer.positive else 1
    signs = {name: turn * DIRECTIONS[way] for name, way in (spec.monotone or {}).items()}
    features = tuple(replace(each, monotone=signs.get(each.column, 0)) for each in schema.features)
    scale = TargetScale() if scorer.n_classes else _scale(spec, schema, scorer, y, weight, exposure)
    return Goal(scorer, y, weight, exposure, scale, features)


def _scale(
    spec: Spec, schema: Schema, scorer: Scorer, y: Floats, weight: Floats, exposure: Floats | None
) -> TargetScale:
    metric, columns = scorer.definition, columns_of(schema.features)
    scale = TargetScale(least=0.0) if y.min() >= 0 else TargetScale()
    if y.max() <= 0:
        scale = TargetScale(most=0.0)
    if metric.loss.is_multiplicative:
        rates, weight = metric.for_training(y, weight, exposure)
        mean = metric.loss.best_constant(rates, weight)
        scale = TargetScale(least=LEAST_MEAN * min(mean, 10 * float(rates[rates > 0].min())))
    passed = {name for each in column_learners(spec, len(y)) for name in each.columns}
    if metric.takes_logs:
        numbers = (j for j, f in enumerate(schema.features) if f.column in passed and not f.levels)
        return replace(scale, takes_logs=True, passed=tuple(numbers))
    if spec.exposure is None:
        return scale
    if passed:
        raise InputError(
            "Learner 'column' passes its predictions through, so they cannot be made proportional"
            " to 'exposure'; leave out one of the two."
        )
    return replace(scale, exposure=int(columns[spec.exposure][0]), exposure_column=spec.exposure)
