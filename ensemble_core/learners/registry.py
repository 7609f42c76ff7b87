"""The learners. To add one, write its module and name its class in `Single`."""

from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import BaseModel, BeforeValidator, Field

from ensemble_core.learners.bagged import MAX_MEMBERS, Bagged, SampleSize
from ensemble_core.learners.base import Learner
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.column.learner import ColumnLearner
from ensemble_core.learners.kernel.learner import Kernel
from ensemble_core.learners.knn.learner import Knn
from ensemble_core.learners.linear.learner import Linear, Polynomial, Ridge
from ensemble_core.learners.linear.pocket import Pocket
from ensemble_core.learners.mlp.learner import Mlp
from ensemble_core.learners.trees.learner import ExtraTrees, Forest, Tree
from ensemble_core.report import Task

__all__ = ["MAX_MEMBERS", "AnyLearner", "LearnerInfo", "SampleSize", "Tree", "describe"]

Single: TypeAlias = (
    Linear
    | Ridge
    | Polynomial
    | Pocket
    | Tree
    | Forest
    | ExtraTrees
    | Boosting
    | Mlp
    | Knn
    | Kernel
    | ColumnLearner
)
LEARNERS: dict[str, type[Learner]] = {
    each.model_fields["learner"].default: each for each in (*get_args(Single), Bagged)
}


def _spelled_out(value: Any) -> Any:
    """A learner's bare name stands for that learner with its defaults."""
    return {"learner": value} if isinstance(value, str) else value


_BY_NAME = Field(discriminator="learner")
_NAMES: Any = Literal[tuple(name for name in LEARNERS if name != "column")]

SingleLearner: TypeAlias = Annotated[
    Single, _BY_NAME, BeforeValidator(_spelled_out, json_schema_input_type=_NAMES | Single)
]
Bagged.model_rebuild()
AnyLearner: TypeAlias = Annotated[
    Single | Bagged,
    _BY_NAME,
    BeforeValidator(_spelled_out, json_schema_input_type=_NAMES | Single | Bagged),
]


class LearnerInfo(BaseModel):
    name: str
    description: str
    tasks: list[Task]
    parameters: dict[str, Any] = Field(description="The JSON schema of each parameter.")


def describe() -> list[LearnerInfo]:
    return [_describe(name, learner) for name, learner in LEARNERS.items()]


def _describe(name: str, learner: type[Learner]) -> LearnerInfo:
    schema = learner.model_json_schema()
    parameters = {key: value for key, value in schema["properties"].items() if key != "learner"}
    if learner is Bagged:
        parameters["base"] = {"description": "The learner to bag.", "default": "tree"}
    return LearnerInfo(
        name=name,
        description=" ".join(schema["description"].split()),
        tasks=list(learner.tasks()),
        parameters=parameters,
    )
