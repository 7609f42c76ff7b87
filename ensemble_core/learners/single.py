"""The learners other than bagging, which can wrap any of them. Add a new one to `Single`."""

from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import BeforeValidator, Field

from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.column.learner import ColumnLearner
from ensemble_core.learners.encoded.learner import Text
from ensemble_core.learners.kernel.learner import Kernel
from ensemble_core.learners.knn.learner import Knn
from ensemble_core.learners.linear.learner import Linear, Pocket, Polynomial, Ridge
from ensemble_core.learners.mlp.learner import Mlp
from ensemble_core.learners.trees.learner import ExtraTrees, Forest, Tree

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
    | Text
    | ColumnLearner
)


def name_or_object(union: Any) -> BeforeValidator:
    """Return a validator that reads a learner's bare name as that learner with its defaults."""
    names = [each.model_fields["learner"].default for each in get_args(union)]
    bare: Any = Literal[tuple(name for name in names if name != "column")]  # it needs `columns`
    return BeforeValidator(
        lambda value: {"learner": value} if isinstance(value, str) else value,
        json_schema_input_type=bare | union,
    )


SingleLearner: TypeAlias = Annotated[Single, Field(discriminator="learner"), name_or_object(Single)]
