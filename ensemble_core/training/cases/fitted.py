"""A trained case, and how one or two of them become what the model serves."""

from dataclasses import dataclass

from ensemble_core.combiners.ensemble import Ensemble
from ensemble_core.model.cases import (
    Conformal,
    ConformalByCase,
    EnsembleByCase,
    ServedEnsemble,
    Viewed,
)
from ensemble_core.model.conformal import Intervals, Sets
from ensemble_core.model.scale import ScaledEnsemble, ScaledIntervals, TargetScale
from ensemble_core.training.cases.division import Case
from ensemble_core.training.run import MethodResult, Run
from ensemble_core.validation.duplicates import Keys


@dataclass(frozen=True)
class FittedCase:
    case: Case
    run: Run
    result: MethodResult
    conformal: Intervals | Sets

    @property
    def ensemble(self) -> Ensemble | Viewed:
        view, ensemble = self.case.viewed.view, self.result.ensemble
        return ensemble if view is None else Viewed(view, ensemble)


def served(
    main: FittedCase, second: FittedCase | None, keys: Keys | None
) -> tuple[ServedEnsemble | ScaledEnsemble, Conformal | ScaledIntervals]:
    (ensemble, conformal), scale = _joined(main, second, keys), main.run.goal.scale
    if scale == TargetScale():
        return ensemble, conformal
    return ScaledEnsemble(scale, ensemble), ScaledIntervals(scale, conformal)


def _joined(
    main: FittedCase, second: FittedCase | None, keys: Keys | None
) -> tuple[ServedEnsemble, Conformal]:
    if second is None or keys is None:
        return main.ensemble, main.conformal
    known, new = (main, second) if main.case.name == "known" else (second, main)
    # The main case's members keep the names that the report gives them.
    names = tuple(
        name if each is main else f"{name} ({each.case.name})"
        for each in (known, new)
        for name in each.ensemble.names
    )
    return (
        EnsembleByCase(keys, known.ensemble, new.ensemble, names),
        ConformalByCase(keys, known.conformal, new.conformal),
    )
