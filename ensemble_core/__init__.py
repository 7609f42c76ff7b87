"""Ensembles on tabular data: the library beneath the Foldstack service."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensemble_core.errors import InputError, ModelFileError
    from ensemble_core.estimators import EnsembleClassifier, EnsembleRegressor
    from ensemble_core.model.answer import Options
    from ensemble_core.model.model import Model, load
    from ensemble_core.spec import Spec
    from ensemble_core.tables import ReadOptions, read_cells, read_table
    from ensemble_core.training import train

# These are imported on first use, so that a program that only predicts never loads scikit-learn.
_HOMES = {
    "EnsembleClassifier": "estimators",
    "EnsembleRegressor": "estimators",
    "InputError": "errors",
    "Model": "model.model",
    "ModelFileError": "errors",
    "Options": "model.answer",
    "ReadOptions": "tables",
    "Spec": "spec",
    "load": "model.model",
    "read_cells": "tables",
    "read_table": "tables",
    "train": "training",
}
__all__ = [
    "EnsembleClassifier",
    "EnsembleRegressor",
    "InputError",
    "Model",
    "ModelFileError",
    "Options",
    "ReadOptions",
    "Spec",
    "load",
    "read_cells",
    "read_table",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
