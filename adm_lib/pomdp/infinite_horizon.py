"""Solve a POMDP with no horizon, by closing the gap between a lower and an upper bound."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core import limits
from ..core.policies import Layer
from .lower import LowerBound
from .problem import Pomdp
from .upper import UpperBound


class Bounds(NamedTuple):
    """A controller, as a graph, that earns at least ``lower``. No policy earns over ``upper``."""

    graph: Layer
    lower: float
    upper: float


def infinite_horizon_steps(pomdp: Pomdp, tolerance: float) -> Iterator[Bounds]:
    """Yield ever closer bounds, until they are within ``tolerance`` or the limits are reached."""
    least, spread = pomdp.rewards.min(), np.ptp(pomdp.rewards) or 1.0
    offset = least / (1 - pomdp.discount)
    scaled, tolerance = replace(pomdp, rewards=(pomdp.rewards - least) / spread), tolerance / spread
    lower, upper = LowerBound(scaled, tolerance / 10), UpperBound(scaled)
    room = min(limits.POMDP_BELIEFS, limits.POMDP_SUCCESSOR_NUMBERS // math.prod(pomdp.shape))
    bound = upper.at_start()
    for _ in range(limits.POMDP_ROUNDS):
        upper.tighten(max(bound - lower.value, tolerance) / 100)
        lower.improve(upper.beliefs)
        bound = max(lower.value, min(bound, upper.at_start()))
        values = (offset + spread * np.array([lower.value, bound])).tolist()
        yield Bounds(lower.controller(), *values)
        if bound - lower.value <= tolerance or len(upper.beliefs) >= room:
            return
        _refine(lower, upper)


def _refine(lower: LowerBound, upper: UpperBound) -> None:
    """Tighten the upper bound where the optimistic policy most often meets a gap."""
    rows, visits = upper.likely_successors()
    gap = visits * (upper.successor_values(rows) - upper.lower_values(rows, lower.vectors))
    worst = np.argsort(-np.where(upper.is_exact(rows), 0, gap))[: 8 + len(upper.beliefs) // 4]
    worst = worst[gap[worst] > max(gap[worst[0]], 0) / 30]
    if not len(worst):
        return
    rows, successors = rows[worst], upper.successor_beliefs(rows[worst])
    upper.remix(rows, successors)
    left = visits[worst] * (upper.successor_values(rows) - lower.values(successors))
    stubborn = left > gap[worst] / 2  # a better mixture of known beliefs was not enough
    if stubborn.any():
        upper.add(successors[stubborn])
        upper.remix(rows[stubborn], successors[stubborn])
