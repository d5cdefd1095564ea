"""Time exact_search, beside a peer if one is given. See docs/benchmarks/exact_search.md.

python benchmarks/exact.py published random --models DIR --peer COMMAND [--peer COMMAND] --plot PNG
python benchmarks/exact.py random5 frontier book --models DIR
"""

import argparse
import math
import resource
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from exact_peer import run_peer

import adm_lib as adm
from adm_lib import problems
from adm_lib.teams.exact import compile_all

SHAPES = [  # states, actions, observations, agents
    *[(2, 3, 3, 2), (5, 4, 2, 2), (10, 3, 3, 2), (30, 2, 3, 2), (30, 4, 2, 2), (20, 4, 3, 2)],
    *[(4, 2, 2, 3), (15, 3, 2, 3), (8, 2, 3, 3)],
]
HORIZONS: dict[str, dict] = {
    "published": {  # where the peer is reported to need a second or more
        "dectiger": [7, 8, 9],
        "GridSmall": [4, 5],
        "boxPushingUAI07": [4],
        "Mars": [5, 6, 7, 8],
        "fireFighting_2_3_3": [4, 5],
        "Grid3x3corners": [5, 6],
        "recycling": [100, 500],
        "broadcastChannel": [50, 100],
        "prisoners": [500],
    },
    "random": {shape: [4] for shape in SHAPES},
    "random5": {shape: [5] for shape in SHAPES},
    "frontier": {
        "GridSmall": [6],
        "boxPushingUAI07": [5],
        "Mars": [9],
        "fireFighting_2_3_3": [6],
        "Grid3x3corners": [7],
        "recycling": [1500],
        "broadcastChannel": [900],
        "dectiger": [10, 12],
    },
    "book": {"lost hiker": [10], "predator-prey, ring": [4, 5], "predator-prey": [3, 4]},
}
PROBLEMS = {
    "lost hiker": problems.lost_hiker,
    "predator-prey, ring": lambda: problems.predator_prey("ring"),
    "predator-prey": problems.predator_prey,
}


class Row(NamedTuple):
    name: str
    ours: float
    peer: float
    peer_finished: bool


def load(name: str | tuple, folder: Path) -> tuple[str, adm.POMG]:
    if isinstance(name, tuple):
        S, A, O, agents = name
        model = problems.random_model(S, [A] * agents, [O] * agents, discount=1, rng=[2027, *name])
        return f"random S{S} A{A} O{O} x{agents}", model
    if name in PROBLEMS:
        return name, PROBLEMS[name]()
    return name, adm.read_model(next(folder.glob(f"{name}.dpomdp*"))).replace(discount=1)


def solve(model: adm.POMG, horizon: int, limit: float) -> tuple[float, float, bool, float, float]:
    """Value, bound, proof, CPU seconds and peak megabytes. Meant for a process of its own."""
    compile_all()
    # The limit is on CPU time, so that other work on the machine does not change the outcome.
    signal.signal(signal.SIGPROF, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.setitimer(signal.ITIMER_PROF, limit)
    began = time.process_time()
    found = adm.exact_search(model, horizon, time_limit=math.inf)
    seconds = time.process_time() - began
    signal.setitimer(signal.ITIMER_PROF, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return found.value, found.upper_bound, found.optimal, seconds, peak


def measure(label: str, model: adm.POMG, horizon: int, peers: list[str], limit: float) -> Row:
    with ProcessPoolExecutor(1) as process:
        value, bound, proved, ours, peak = process.submit(solve, model, horizon, limit).result()
    finished = False
    for command in peers:  # each setting need only run for as long as the best so far
        if answer := run_peer(command, model, horizon, limit):
            if not value - 1e-6 <= answer["value"] <= bound + 1e-6:
                raise AssertionError(f"{label}: the peer finds {answer['value']}, we find {value}")
            if answer["seconds"] <= limit:
                limit, finished = answer["seconds"], True
    over = "" if finished else "over "
    result = f"{value:.6f}" if proved else f"unproved: {value:.4f} to {bound:.4f}"
    ratio = f"{over}{limit / ours:,.0f}" if proved else ""
    beside = f"{over}{limit:.1f} | {ratio}" if peers else f"{peak:,.0f}"
    print(f"| {label} | {horizon} | {result} | {ours:.3f} | {beside} |", flush=True)
    return Row(f"{label}, {horizon}", ours if proved else math.inf, limit, finished)


def plot(rows: list[Row], path: Path) -> None:
    import matplotlib.pyplot as plt

    from adm_lib import views

    views.use_style()
    figure, ax = plt.subplots(figsize=(6, 1.2 + 0.22 * len(rows)))
    for y, row in enumerate(rows):
        ax.plot([row.ours, row.peer], [y, y], color=views.GREY, linewidth=1)
    ax.plot([row.ours for row in rows], range(len(rows)), "o", label="exact_search")
    for finished, marker, label in [(True, "s", "peer"), (False, ">", "peer, stopped")]:
        points = [(row.peer, y) for y, row in enumerate(rows) if row.peer_finished == finished]
        if points:
            ax.plot(*zip(*points), marker, color=views.ORANGE, label=label)
    ax.set_yticks(range(len(rows)), [row.name for row in rows], fontsize="small")
    ax.set(xscale="log", xlabel="CPU seconds", ylabel="Model, horizon", ylim=(len(rows), -1))
    figure.legend(loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=130, facecolor="white")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=HORIZONS)
    parser.add_argument("--models", type=Path, default=Path("../shared/benchmarks/models"))
    parser.add_argument("--peer", action="append", default=[], help="see exact_peer.py")
    parser.add_argument("--limit", type=float, default=60, help="CPU seconds for each run")
    parser.add_argument("--plot", type=Path)
    options, rows = parser.parse_args(), []
    compile_all()
    for suite in options.suites:
        beside = "Peer (s) | Ratio" if options.peer else "Peak memory (MB)"
        print(f"\n| Model | Horizon | Optimum | `exact_search` (s) | {beside} |")
        print("|---|--:|--:|--:|--:|" + "--:|" * bool(options.peer))
        first = len(rows)
        for name, horizons in HORIZONS[suite].items():
            label, model = load(name, options.models)
            rows += [measure(label, model, h, options.peer, options.limit) for h in horizons]
        if options.peer:
            ratios = [row.peer / row.ours for row in rows[first:] if row.ours < math.inf]
            print(f"\nGeometric mean {geometric_mean(ratios):.0f}, lowest {min(ratios):.1f}")
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
