"""What a training would decide from the table, found without any fit."""

from ensemble_core.arrays import Label, Task
from ensemble_core.errors import Notice
from ensemble_core.report import DroppedColumn, TableStructure
from ensemble_core.scoring.metrics import MetricName
from ensemble_core.scoring.results import Part
from ensemble_core.spec import Spec
from ensemble_core.tables import Table
from ensemble_core.training.planning.plan import make_plan
from ensemble_core.training.reporting.structure import describe_structure


class Preview(Part):
    """These fields are as the model's report would have them."""

    task: Task
    metric: MetricName
    positive: Label | None
    rows: int
    structure: TableStructure
    dropped: list[DroppedColumn]
    warnings: list[Notice]


def preview(table: Table, spec: Spec) -> Preview:
    plan = make_plan(table, spec)
    classes = plan.target.classes or ()
    return Preview(
        task="classification" if classes else "regression",
        metric=plan.scorer.metric,
        positive=classes[plan.scorer.positive] if len(classes) == 2 else None,
        rows=plan.table.rows,
        structure=describe_structure(plan),
        dropped=plan.dropped,
        warnings=plan.notices,
    )
