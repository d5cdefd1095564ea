"""Time the equilibrium solvers, and check them against independent answers.

Run from the repository's root: ``python benchmarks/equilibria.py``. It prints Markdown tables. The
last one needs ``lrsnash``, from lrslib, on the path. Times are CPU seconds.
"""

import math
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

import adm_lib as adm

CAREGIVERS, RANDOM = adm.problems.caregivers(), adm.problems.random_model


def timed(job: Callable, *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    return job(*arguments, **options), time.process_time() - start


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def long_horizons() -> None:
    row("Game", "Horizon", "Seconds, median and worst of 5", "Largest regret", "Largest mixture")
    games = [("Caregivers", h, [CAREGIVERS] * 5) for h in (10, 100, 1000)]
    games += [("Patrol", h, [adm.problems.patrol()] * 5) for h in (4, 5)]
    games += [
        ("Random", h, [RANDOM(4, team=False, rng=s) for s in range(10, 15)]) for h in (4, 6, 8)
    ]
    for name, horizon, models in games:
        runs = [timed(adm.find_equilibrium, m, horizon, rng=s) for s, m in enumerate(models)]
        found, seconds = zip(*runs)
        regret = max(each.regret.max() for each in found)
        support = max(len(mix) for each in found for mix in each.strategies)
        row(
            name, horizon, f"{np.median(seconds):.2f}, {max(seconds):.2f}", f"{regret:.0e}", support
        )


def random_games(count: int = 600) -> None:
    """Measure each answer's regret in the full table of plans, which uses no best response."""
    shapes = [((2, 2), (2, 2), 3), ((3, 2), (2, 3), 2), ((3, 3), (1, 1), 5), ((4, 4), (3, 3), 2)]
    worst, without_pure, total = 0.0, 0, 0.0
    for seed in range(1000, 1000 + count):
        *shape, horizon = shapes[seed % 4]
        model = RANDOM(4, *shape, team=False, ties=seed % 3 == 0, sparsity=seed % 5 / 8, rng=seed)
        found, seconds = timed(adm.find_equilibrium, model, horizon, rng=seed)
        game = adm.plan_game(model, horizon)
        x, y = (
            np.array([mix.get(plan, 0) for plan in plans])
            for mix, plans in zip(found.strategies, game.plans)
        )
        A, B = game.payoffs
        worst = max(worst, max(A @ y) - x @ A @ y, max(x @ B) - x @ B @ y)
        without_pure += not adm.pure_equilibria(game)
        total += seconds
    row("Games", "With no pure equilibrium", "Largest regret", "Seconds in all")
    row(count, without_pure, f"{worst:.0e}", f"{total:.1f}")


def no_horizon() -> None:
    row("Pooled model", "States", "Value", "Gap to the bound", "Nodes", "Seconds")
    problems = adm.problems
    for name, model in {
        "Lost hiker": problems.lost_hiker(),
        "Dec-Tiger": problems.dec_tiger(),
        "Broadcast channel": problems.broadcast_channel(),
        "Random": RANDOM(4, rng=0),
        "Random, larger": RANDOM(30, sparsity=0.7, rng=0),
        "Predator-prey, ring": problems.predator_prey("ring"),
    }.items():
        pooled = model.replace(discount=0.9).pooled()
        with warnings.catch_warnings(action="ignore"):  # the gap is in the table
            best, seconds = timed(adm.best_response, pooled, [None], 0, math.inf)
        gap, nodes = best.upper_bound - best.value, len(best.policy.psi)
        row(name, model.n_states, f"{best.value:.6f}", f"{gap:.0e}", nodes, f"{seconds:.2f}")


def lrsnash(payoffs: np.ndarray) -> tuple[np.ndarray, float]:
    """Every extreme equilibrium, one to a row, in exact arithmetic."""
    lines = [" ".join(str(Fraction(f"{v:.9f}")) for v in line) for U in payoffs for line in U]
    with tempfile.NamedTemporaryFile("w") as file:
        print(*payoffs.shape[1:], *lines, sep="\n", file=file, flush=True)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output = subprocess.check_output(
            ["lrsnash", file.name], text=True, stderr=subprocess.DEVNULL
        )
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    found, partners = [], []
    for agent, *numbers in (
        line.split() for line in output.splitlines() if line[:2] in ("1 ", "2 ")
    ):
        mixture = [float(Fraction(number)) for number in numbers[:-1]]
        if agent == "2":
            partners.append(mixture)
        else:
            found, partners = found + [mixture + y for y in partners], []
    return np.array(found), seconds


def one_shot(payoffs: Any) -> adm.PlanGame:
    shape = np.shape(payoffs)[1:]
    model = adm.POMG(
        np.ones((1, *shape, 1)), np.ones((*shape, 1, 1, 1)), np.array(payoffs)[:, None], 1
    )
    return adm.plan_game(model, 1)


def extreme() -> None:
    row("Games", "Extreme equilibria", "Seconds", "lrsnash", "Ratio")
    rng = np.random.default_rng(0)
    A = -np.array([[0, 0, 6, 0, 0], [0, 0, 3, 2, 1], [4, 3, 0, 0, 1]])
    B = -np.array([[3, 0, 2, 1, 0], [0, 2, 0, 0, 4], [4, 0, 2, 4, 4]])
    sets = {
        "Nashpy's issue 82": [one_shot([A, B])],
        "Nashpy's issue 222": [one_shot([[[-3, 3], [-3, 5]], [[2, 7], [4, 2]]])],
        "Caregivers, horizon 3": [adm.dynamic_programming(CAREGIVERS, 3)],
        "Caregivers, horizon 4, ties dropped": [
            adm.dynamic_programming(CAREGIVERS, 4, ties="drop")
        ],
    }
    for (size, count), levels in product([(6, 100), (10, 10), (14, 2)], (3, 100)):
        games = [one_shot(rng.integers(levels, size=(2, size, size))) for _ in range(count)]
        sets[f"{count} random, {size} x {size}, payoffs 0 to {levels - 1}"] = games
    for name, games in sets.items():
        count, ours, theirs = np.sum([compare_extreme(game) for game in games], axis=0)
        row(name, f"{count:,.0f}", f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}")


def compare_extreme(game: adm.PlanGame) -> tuple[int, float, float]:
    found, ours = timed(adm.extreme_equilibria, game)
    expected, theirs = lrsnash(game.payoffs)
    assert len(found) == len(expected)
    for each in found:
        mixtures = [mix.get(p, 0) for mix, plans in zip(each.strategies, game.plans) for p in plans]
        (match,) = np.flatnonzero(np.abs(expected - mixtures).max(axis=1) < 1e-9)
        expected[match] = math.inf
    return len(found), ours, theirs


if __name__ == "__main__":
    for table in (long_horizons, random_games, no_horizon, extreme):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
            print()
