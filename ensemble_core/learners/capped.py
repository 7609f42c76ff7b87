"""Training any learner on amounts whose largest are capped, as actuaries do with large claims.

A few huge amounts are mostly noise, and hide what the many small ones show. The blend weighs this
learner against the others on the true amounts, so it counts only where the cap helps.
"""

from dataclasses import replace

import numpy as np

from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.any_loss import fit_for_loss
from ensemble_core.learners.base import Fit, Sample
from ensemble_core.learners.wrapper import Wrapper


class Capped(Wrapper):
    """`auto` builds these for a target that is never negative, so users cannot name one."""

    quantile: float  # The cap is this quantile of the targets above 0.

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        """Fit to capped targets, and spread the excess across all rows to keep the mean."""
        weight = data.weight * sample.counts
        if len(amounts := data.y[(weight > 0) & (data.y > 0)]):
            capped = np.minimum(data.y, np.quantile(amounts, self.quantile))
            data = replace(data, y=capped * ((weight @ data.y) / (weight @ capped)))
        return fit_for_loss(self.base, data, sample)
