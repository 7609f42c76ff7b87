"""The spec for a model's next version."""

from pydantic import ValidationError

from ensemble_core.errors import InputError
from ensemble_core.model.model import Model
from ensemble_core.spec import Spec
from ensemble_core.tables import Table


def next_spec(model: Model, table: Table) -> Spec:
    """Return a spec for the same task on the same columns."""
    try:
        spec = Spec.model_validate_json(model.spec_json)
    except ValidationError as error:
        raise InputError(
            "The model's settings cannot be used again, as they name your own estimators or "
            "learners that this release lacks; train it as a new job."
        ) from error
    inputs = {each.name: each.type for each in model.schema.inputs}
    for name in inputs:
        table.profile(name)
    validation = spec.validation
    needed = {spec.target, spec.weight, spec.truth, validation.fold, *validation.groups, *inputs}
    changes = {
        "task": model.report.task,
        "metric": model.report.metric,
        "positive": model.report.positive,
        "ignore": tuple(name for name in table.names if name not in needed),
        "categorical": tuple(name for name, kind in inputs.items() if kind == "category"),
        "n_members": len(spec.samples) if spec.samples else spec.n_members,
        "samples": None,
    }
    return spec.model_copy(update=changes)
