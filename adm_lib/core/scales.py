"""Rewards with the huge ones set aside. They steer the solvers, and no claim rests on them."""

import numpy as np

from .validation import Floats

GAP = 1000  # rewards are huge if they are over this, and this many times all the smaller ones


def softened_then_true(rewards: Floats) -> list[Floats]:
    """The rewards to try in a solver with few digits: first with the huge ones cut down to size.

    Answers must be judged by the true rewards.
    """
    sizes = np.unique(np.abs(rewards[rewards != 0]))
    limits = sizes[:-1][sizes[1:] > GAP * np.maximum(sizes[:-1], 1)]
    # A lone tiny reward makes a gap too, so a later gap is the likelier one.
    limits = limits[limits >= min(1 / GAP, limits.max(initial=0))]
    return [*(np.clip(rewards, -10 * limit, 10 * limit) for limit in limits), rewards]


def ordinary(rewards: Floats) -> Floats:
    """The rewards that are not huge."""
    return rewards[softened_then_true(rewards)[0] == rewards]


def ordinary_range(rewards: Floats) -> float:
    """How far apart those are; or 1, if they are all the same."""
    return float(np.ptp(ordinary(rewards))) or 1.0
