"""The table and the spec for a model's next version, which keep what its clients rely on."""

from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import ValidationError

from ensemble_core.errors import InputError
from ensemble_core.features.schema import CONSTANT, EMPTY
from ensemble_core.features.target import Target
from ensemble_core.model.model import Model
from ensemble_core.spec import Spec
from ensemble_core.tables import Cells, Column, Table, read_table
from ensemble_core.tables.formats.records import series_of
from ensemble_core.tables.settling import settled
from ensemble_core.tables.values.numbers import parse_number
from ensemble_core.tables.values.text import Spelling, to_text


def next_table(model: Model, cells: Cells) -> Table:
    """Type the cells under the model's names, types, spellings and labels."""
    known, target = model.known, model.target
    cells = known.renamed(settled(cells, known))
    types = {name: column.type for name, column in known.columns.items()}
    if target.classes:
        types[target.name] = "category"
    table = read_table(replace(cells, types=cells.types | types))
    columns = {column.name: column for column in table.columns}
    for name, before in known.columns.items():
        if target.classes and name == target.name:
            columns[name] = _labels(target, cells, columns[name])
        else:
            columns[name] = _as_before(columns[name], before.spelling)
    return Table(table.rows, columns.values(), table.warnings)


def _as_before(column: Column, before: Spelling) -> Column:
    """However this file is spelled, clients still send what they sent to the last version."""
    found = column.spelling
    spelling = replace(
        before if before.is_worded else replace(found, thousands=before.thousands),
        settled=before.settled,
        dayfirst=found.dayfirst if before.dayfirst is None else before.dayfirst,
        rescales=before.rescales or found.rescales,
        serial=before.serial or found.serial,
        missing=found.missing,
        truths=False,
        first_year=Spelling.first_year,
    )
    return replace(column, spelling=spelling, is_kept=column.is_constant)


def _labels(target: Target, cells: Cells, column: Column) -> Column:
    """Spell each label as the model does. A new one stays as it is."""
    positions, classes = target.encode_cells(cells), target.classes or ()
    is_new = positions < 0
    texts = [to_text(value) for value in column.values.filter(is_new)]
    type_, strings, labels, new = target.known.type, classes, target.values, list[object](texts)
    if type_ == "number" and None not in (numbers := list(map(parse_number, texts))):
        new = [
            int(number) if number % 1 == 0 else number for number in numbers if number is not None
        ]
    elif texts:
        type_, labels = "category", tuple(map(to_text, classes))
    codes = np.where(is_new, len(labels) + np.cumsum(is_new) - 1, positions)
    values = series_of([*labels, *new]).gather(pl.Series(codes, nan_to_null=True).cast(pl.Int64))
    are_strings = type_ != "category" and isinstance(strings[0], str)
    written = (*map(str, strings), *dict.fromkeys(texts)) if are_strings else ()
    spelling = replace(target.spelling, missing=column.spelling.missing)
    return Column(column.name, type_, lambda: values, spelling, written)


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
    needed = {spec.target, spec.weight, spec.truth, spec.validation.fold, *inputs}
    # A column that was constant or empty so far may vary now.
    needed |= {each.column for each in model.schema.dropped if each.reason in (CONSTANT, EMPTY)}
    unused = [name for name in table.names if name not in needed]
    changes = {
        "task": model.report.task,
        "metric": model.report.metric,
        "positive": model.report.positive,
        "ignore": tuple(name for name in unused if name in spec.ignore),
        "unused_before": tuple(name for name in unused if name not in spec.ignore),
        "categorical": tuple(name for name, kind in inputs.items() if kind == "category"),
        "n_members": len(spec.samples) if spec.samples else spec.n_members,
        "samples": None,
    }
    return spec.model_copy(update=changes)
