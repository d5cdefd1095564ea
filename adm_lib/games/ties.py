"""Which entries of a table of utilities tie, given how far rounding can have moved each."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.controller_values import controller_values
from ..core.policies import Controller, Layer
from ..core.rounding import Rounding
from ..core.validation import Floats, Ints
from .game import PlanGame
from .small_game import utility_table


class Table(NamedTuple):
    """Utilities, with numbers as large as their magnitudes."""

    U: Floats
    sizes: Floats
    rounding: Rounding

    def errors(self, rows: Any) -> Floats:
        """How far these rows' utilities may be off."""
        return self.rounding.error(np.abs(self.sizes[rows]))

    def ties(self, rows: Any) -> Floats:
        """The same, but shrinking to below 0 where so wide an error could hide a real lead."""
        errors = self.errors(rows)
        return np.minimum(errors, self.rounding.negligible(self.U[rows]) - errors)

    def cut(self, take: Callable[[Floats], Floats]) -> "Table":
        """The table with its rows or columns rearranged."""
        U = take(self.U)
        return Table(U, U if self.sizes is self.U else take(self.sizes), self.rounding)


def first_twins(table: Table) -> Ints:
    """For each row, the first row that ties with it in every column."""
    U, probe = table.U, np.random.default_rng(0).dirichlet(np.ones(len(table.U.T)))
    summary = U @ probe  # twins have close summaries, so only neighbours need comparing
    order = summary.argsort()
    size = summary if table.sizes is U else table.sizes @ probe
    error = table.rounding.error(np.abs(size[order]))
    twin, ends = np.arange(len(U)), np.flatnonzero(np.diff(summary[order]) > error[1:] + error[:-1])
    for start, stop in pairwise([0, *(ends + 1).tolist(), len(U)]):
        group = np.sort(order[start:stop]) if stop - start > 1 else order[:0]
        while len(group) > 1:
            first, group = group[0], group[1:]
            excess = np.abs(U[group] - U[first]) - table.ties(first)
            same = excess.max(axis=1) <= 0
            # Where gains and losses cancel, even equal numbers may hide a difference.
            if table.sizes is not U or not same.all():
                same = (excess <= table.ties(group)).all(axis=1)
            twin[group[same]], group = first, group[~same]
    return twin


def payoff_table(game: PlanGame, agent: int, merges: int = 0) -> Table:
    """An agent's payoffs, with their magnitudes."""
    U, rounding = game.payoffs[agent], Rounding.of(game.model, game.horizon, agent, merges)
    return Table(U, _magnitudes(game, agent) if game.model._mixed_signs else U, rounding)


def payoff_errors(game: PlanGame) -> list[Floats]:
    """How far each agent's payoffs may be off."""
    return [payoff_table(game, agent).errors(...) for agent in range(len(game.plans))]


def best_replies(game: PlanGame, agent: int) -> tuple[NDArray[np.bool_], Floats | None]:
    """The cells where an agent cannot be shown to gain by switching.

    Also the most that it could gain in each cell, or None if that is surely negligible in those.
    """
    U, rounding = game.payoffs[agent], Rounding.of(game.model, game.horizon, agent)
    best = U.max(axis=agent, keepdims=True)
    ties = np.greater_equal(U, best - 2 * rounding.error(np.abs(best)))
    if not game.model._mixed_signs:
        return ties, None
    # Magnitudes take time, so first see whether the least and the most that they could be agree.
    widest = game.model.tolerance(game.horizon, agent)
    if widest < rounding.negligible(0) and np.array_equal(ties, best - widest <= U):
        return ties, None
    errors = payoff_table(game, agent).errors(...)
    low, high = U - errors, U + errors
    return high >= low.max(agent, keepdims=True), high.max(agent, keepdims=True) - low


def _magnitudes(game: PlanGame, agent: int) -> Floats:
    model, shape = game.model, game.payoffs.shape[1:]
    model = model._with_rewards(np.abs(model.rewards[[model.channel(agent)]]))
    if game.horizon < math.inf:
        return utility_table(model, game.plans)[0]
    nodes = max(len(controller.psi) for own in game.plans for controller in own)
    tables = [Layer(*map(np.array, zip(*(_graph(c, nodes) for c in own)))) for own in game.plans]
    picks = np.indices(shape).reshape(len(shape), -1)
    return controller_values(model, tables, picks).reshape(shape)


def _graph(controller: Controller, nodes: int) -> Layer:
    """A deterministic controller's actions and successors, padded to this many nodes."""
    node = np.minimum(np.arange(nodes), len(controller.psi) - 1)
    action = controller.psi[node].argmax(axis=1)
    return Layer(action, controller.eta[node, action].argmax(axis=2))
