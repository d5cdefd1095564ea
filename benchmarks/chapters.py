"""Time the algorithms of chapters 26 and 27, beside the literal recursion where it applies.

Run from the repository's root: ``python benchmarks/chapters.py``. It prints a Markdown table.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import adm_lib as adm
from adm_lib import textbook

CAREGIVERS, HIKER = adm.problems.caregivers(), adm.problems.lost_hiker()
RANDOM = adm.problems.random_model


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = job()
    return time.process_time() - start, result


def literal_cells(game: adm.PlanGame, cells: np.ndarray) -> list:
    joint_plans = ([own[k] for own, k in zip(game.plans, cell)] for cell in cells)
    return [textbook.plan_utility(game.model, joint) for joint in joint_plans]


def compare_games() -> None:
    print("| Full game at horizon 3 | Plans | `plan_game` (s) | A cell (ns) | Recursion (ns) |")
    print("|---|---|--:|--:|--:|")
    for name, model in {
        "caregivers": CAREGIVERS,
        "random, 3 states": RANDOM(3, (3, 2), (2, 2), team=False, rng=0),
        "random, 10 states": RANDOM(10, (2, 2), (2, 2), team=False, rng=1),
        "random, 3 agents": RANDOM(2, (2, 2, 2), (2, 2, 1), team=False, rng=2),
    }.items():
        ours, game = timed(partial(adm.plan_game, model, 3))
        rng = np.random.default_rng(0)
        cells = rng.integers(game.payoffs.shape[1:], size=(500, model.n_agents))
        literal, payoffs = timed(partial(literal_cells, game, cells))
        np.testing.assert_allclose(game.payoffs[:, *cells.T].T, payoffs, atol=1e-9)
        plans = " × ".join(f"{len(own):,}" for own in game.plans)
        each = f"{1e9 * ours / game.payoffs[0].size:,.0f} | {1e9 * literal / len(cells):,.0f}"
        print(f"| {name} | {plans} | {ours:.4f} | {each} |")


def time_methods() -> None:
    rivals, team = RANDOM(3, (3, 2), (2, 2), team=False, rng=1), RANDOM(4, (3, 3), (2, 2), rng=0)
    jobs = [
        *[(CAREGIVERS, "dynamic_programming", (5, ties)) for ties in ("keep", "drop")],
        (rivals, "dynamic_programming", (3, "keep")),
        *[(model, "mbdp", (h, 3, 0)) for model in (HIKER, team) for h in (20, 200, 2000)],
        (HIKER, "centralized_value", (50,)),
        (team, "centralized_value", (5,)),
        *[(model, "jesp", (h, 1, 0)) for model, h in ((HIKER, 10), (team, 7))],
        *[(model, "optimize_controllers", (3, 200, 0)) for model in (HIKER, team)],
        (HIKER, "best_controllers", (3,)),
    ]
    names = {CAREGIVERS: "caregivers", HIKER: "hiker", rivals: "rivals", team: "team"}
    print("\n| Call | Time (s) |\n|---|--:|")
    for model, method, arguments in jobs:
        seconds, _ = timed(partial(getattr(adm, method), model, *arguments))
        print(f"| `{method}({names[model]}, {', '.join(map(repr, arguments))})` | {seconds:.2f} |")


if __name__ == "__main__":
    time_methods()
    print()
    compare_games()
