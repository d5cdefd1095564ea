"""Utilities together with their magnitudes, which bound their rounding error."""

import math
from collections.abc import Sequence

import numpy as np

from .evaluation import discounted_rewards, endless_utilities
from .machines import Machine
from .model import POMG
from .validation import Floats


def measure(model: POMG, machines: Sequence[Machine], horizon: float) -> Floats:
    """``[0, reward]`` is a joint policy's utility, and ``[1, reward]`` its magnitude."""
    if horizon == math.inf:
        return endless_utilities(model._measured, machines).reshape(2, -1)
    steps = list(discounted_rewards(model._measured, machines, int(horizon)))
    return np.sum(steps, axis=0).reshape(2, -1)
