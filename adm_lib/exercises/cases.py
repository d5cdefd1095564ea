"""Small random models and policies, with round numbers that can be checked by hand."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ..core.model import POMG, DecPOMDP
from ..core.policies import Controller
from ..core.validation import Floats


class Size(NamedTuple):
    """The dimensions of a two-agent case. `length` is a horizon or a number of nodes."""

    states: int
    actions: tuple[int, ...]
    observations: tuple[int, ...]
    length: int

    def bulk(self) -> int:
        return self.states * math.prod(self.actions) * math.prod(self.observations) * self.length


_ACTIONS = [(1, 1), (2, 1), (1, 2), (2, 2), (2, 3), (3, 2)]
_OBSERVATIONS = [(1, 1), (2, 1), (1, 2), (2, 2), (2, 3)]
SIZES = sorted(
    (Size(*sizes) for sizes in product((1, 2, 3), _ACTIONS, _OBSERVATIONS, (1, 2, 3))),
    key=Size.bulk,
)


def round_model(size: Size, rng: np.random.Generator, team: bool = False) -> POMG:
    S, A, Z = size.states, size.actions, size.observations
    T, O = _tenths(rng, S, *A, S), _tenths(rng, *A, S, math.prod(Z)).reshape(*A, S, *Z)
    R = rng.integers(-5, 6, (S, *A) if team else (len(A), S, *A))
    return (DecPOMDP if team else POMG)(T, O, R, 0.5, _tenths(rng, S))


def random_controller(
    actions: int, observations: int, nodes: int, rng: np.random.Generator
) -> Controller:
    psi = _tenths(rng, nodes, actions)
    return Controller(psi, _tenths(rng, nodes, actions, observations, nodes))


def _tenths(rng: np.random.Generator, *shape: int) -> Floats:
    """Distributions along the last axis. Many hold a zero, as real models' do."""
    return rng.multinomial(10, rng.dirichlet(np.ones(shape[-1]), shape[:-1])) / 10
