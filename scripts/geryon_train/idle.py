# SPDX-License-Identifier: GPL-2.0-or-later
"""What the machine draws when idle. Every task's share is measured from there."""
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LinearRegression  # type: ignore[import]

from .model import Array
from .names import FREQUENCY
from .samples import Samples

QUIET, NEARLY_QUIET = 0.02, 0.1  # of each input's highest
MIN_QUIET_ROWS = 5


@dataclass(frozen=True)
class Idle:
    power_w: float
    method: str  # "given", "seen" or "extrapolated"


def is_activity(samples: Samples) -> Array:
    return np.array([name != FREQUENCY for name in samples.names], dtype=float)


def idle_rows(samples: Samples, count: int) -> Array:
    """No activity, at a spread of the frequencies that were seen."""
    rows = samples.training.inputs * (1 - is_activity(samples))
    return np.array(np.quantile(rows, (np.arange(count) + 0.5) / count, axis=0))


def estimate_idle(samples: Samples) -> Idle:
    """Extends a line through the quietest rows alone, as power is steepest near idle."""
    rows = samples.training
    activity = rows.inputs / rows.inputs.max(axis=0) * is_activity(samples)
    busiest = activity.max(axis=1)
    for level in (QUIET, NEARLY_QUIET, 1):
        quiet = busiest <= level
        if quiet.sum() >= MIN_QUIET_ROWS:
            break
    # One slope: a few quiet rows cannot settle one for each input.
    line = LinearRegression(positive=True).fit(activity[quiet].mean(axis=1, keepdims=True),
                                               rows.power_w[quiet])
    if level == 1:
        line.fit(activity, rows.power_w)
        return Idle(max(0.0, float(line.intercept_)), "extrapolated")
    # Rows that are all equally quiet give a slope that is only noise.
    return Idle(max(float(line.intercept_), float(rows.power_w[quiet].min()) * (1 - level)), "seen")
