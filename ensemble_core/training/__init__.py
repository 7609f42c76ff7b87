"""From a table and a spec to a model."""

from ensemble_core.training.pipeline import Trained, check, train
from ensemble_core.training.reporting.preview import Preview, preview
from ensemble_core.training.retraining import next_spec, next_table
from ensemble_core.training.warm_up import warm

__all__ = ["Preview", "Trained", "check", "next_spec", "next_table", "preview", "train", "warm"]
