"""The learners other than bagging, which can wrap any of them. Add a new one to `Single`."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import Field, SerializeAsAny, WrapValidator

from ensemble_core.learners.additive.learner import Additive
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.column.learner import ColumnLearner
from ensemble_core.learners.encoded.learner import Text
from ensemble_core.learners.external.learner import as_external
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
    | Additive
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


def name_or_object(union: Any) -> WrapValidator:
    """Return a validator that also reads a learner's bare name, and the user's own estimator."""
    names = [each.model_fields["learner"].default for each in get_args(union)]
    # The learner `column` needs its `columns`, so it has no bare name.
    bare: Any = Literal[tuple(name for name in names if name != "column")]

    def read(value: Any, validate: Callable[[Any], Any]) -> Any:
        return as_external(value) or validate(
            {"learner": value} if isinstance(value, str) else value
        )

    return WrapValidator(read, json_schema_input_type=bare | union)


SingleLearner: TypeAlias = Annotated[
    Single, Field(discriminator="learner"), name_or_object(Single), SerializeAsAny()
]
