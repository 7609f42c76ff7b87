"""Every learner by name, with the descriptions that the API serves."""

from typing import Annotated, Any, TypeAlias, get_args

from pydantic import BaseModel, Field, SerializeAsAny

from ensemble_core.arrays import Task
from ensemble_core.learners.bagged import MAX_MEMBERS, Bagged, SampleSize
from ensemble_core.learners.base import Learner
from ensemble_core.learners.single import Single, name_or_object
from ensemble_core.learners.trees.learner import Tree

__all__ = ["MAX_MEMBERS", "AnyLearner", "LearnerInfo", "SampleSize", "Tree", "describe"]

LEARNERS: dict[str, type[Learner]] = {
    each.model_fields["learner"].default: each for each in (*get_args(Single), Bagged)
}
AnyLearner: TypeAlias = Annotated[
    Single | Bagged,
    Field(discriminator="learner"),
    name_or_object(Single | Bagged),
    SerializeAsAny(),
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
