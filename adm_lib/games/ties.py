"""Which entries of a table of utilities tie, given how far rounding can have moved each."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.controller_values import controller_values
from ..core.policies import Controller, Layer
from ..core.rounding import Rounding
from ..core.validation import Floats, Ints
from .game import PlanGame
from .small_game import payoff_table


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
    error = table.rounding.error(np.abs(table.sizes @ probe))[order]
    twin = np.arange(len(U))
    apart = np.diff(summary[order]) > error[1:] + error[:-1]
    for group in np.split(order, np.flatnonzero(apart) + 1):
        group = np.sort(group)
        while len(group) > 1:
            gaps = np.abs(U[group] - U[group[0]])
            same = ~gaps.any(axis=1)
            if not same.all():
                ties = table.ties(group)
                same = (gaps <= np.maximum(ties + ties[0], 0)).all(axis=1)
            twin[group[same]], group = group[0], group[~same]
    return twin


def payoff_tables(game: PlanGame, merges: int = 0) -> list[Table]:
    """Each agent's payoffs, with their magnitudes."""
    model = game.model
    sizes = _magnitudes(game) if model._mixed_signs else game.payoffs
    return [
        Table(U, sizes[model.channel(i)], Rounding.of(model, game.horizon, i, merges))
        for i, U in enumerate(game.payoffs)
    ]


def payoff_errors(game: PlanGame) -> list[Floats]:
    """How far each agent's payoffs may be off."""
    return [table.errors(...) for table in payoff_tables(game)]


def _magnitudes(game: PlanGame) -> Floats:
    model, shape = game.model._with_rewards(np.abs(game.model.rewards)), game.payoffs.shape[1:]
    if game.horizon < math.inf:
        return payoff_table(model, game.plans)
    nodes = max(len(controller.psi) for own in game.plans for controller in own)
    tables = [Layer(*map(np.array, zip(*(_graph(c, nodes) for c in own)))) for own in game.plans]
    picks = np.indices(shape).reshape(len(shape), -1)
    return controller_values(model, tables, picks).reshape(-1, *shape)


def _graph(controller: Controller, nodes: int) -> Layer:
    """A deterministic controller's actions and successors, padded to this many nodes."""
    node = np.minimum(np.arange(nodes), len(controller.psi) - 1)
    action = controller.psi[node].argmax(axis=1)
    return Layer(action, controller.eta[node, action].argmax(axis=2))
