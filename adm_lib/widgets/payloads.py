"""Models, plans and numbers as the plain data that the explorers draw."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core import limits
from ..core.model import POMG, require_model
from ..core.notation import format_plan
from ..core.policies import Plan
from ..core.validation import TooLargeError
from ..games.dynamic_programming import dynamic_programming
from ..games.game import PlanGame


def require_pair(model: Any, explorer: str) -> None:
    """Refuse a model that does not have two agents, one for each side of a table."""
    require_model(model)
    if model.n_agents != 2:
        raise ValueError(f"{explorer} shows two agents, but this model has {model.n_agents}")


def drawable_games(
    model: POMG, ties: Literal["keep", "drop"], longest: int, max_pairs: int
) -> list[PlanGame]:
    """The pruned games at horizons 1, 2, ..., for as long as their candidates are few enough."""
    games: list[PlanGame] = []
    survivors = [1, 1]
    for horizon in range(1, longest + 1):
        sizes = zip(model.action_counts, model.observation_counts, survivors)
        rows, columns = (A * n**O for A, O, n in sizes)
        leaves = max(model.observation_counts) ** (horizon - 1)
        slow = horizon > 1 and rows * columns * model.n_states > limits.PRUNED_VALUES
        if rows * columns > max_pairs or leaves > limits.DRAWN_LEAVES or slow:
            break
        games.append(dynamic_programming(model, horizon, ties=ties))
        survivors = [len(plans) for plans in games[-1].plans]
    if not games:
        raise TooLargeError(
            f"{rows:,} x {columns:,} actions are too many to draw; the limit is {max_pairs:,} "
            "pairs. Use dynamic_programming directly."
        )
    return games


def rounded(values: ArrayLike, digits: int = 7) -> Any:
    """Nested lists of short numbers, with ``digits`` significant digits in the largest."""
    array = np.asarray(values, dtype=float)
    largest = np.abs(array).max(initial=0)
    decimals = digits - 1 - int(np.floor(np.log10(largest))) if largest else 0
    return (np.round(array, decimals) + 0.0).tolist()  # adding zero turns -0.0 into 0.0


def describe_agents(model: POMG, noun: str) -> list[dict[str, Any]]:
    """Each agent's name and labels. As in the book's prose, agents are numbered from 1."""
    if not isinstance(noun, str):
        raise ValueError(f"noun must be a word such as 'Caregiver'; got {noun!r}")
    return [
        {"name": f"{noun} {i + 1}", "actions": list(actions), "observations": list(observations)}
        for i, (actions, observations) in enumerate(zip(model.actions, model.observations))
    ]


def tree_nodes(plan: Plan) -> list[Plan]:
    """Every node of a plan's tree, level by level, so that node n has children n * O + 1 + o."""
    nodes = [plan]
    for node in nodes:
        nodes.extend(node.subplans)
    return nodes


def describe_plans(model: POMG, agent: int, plans: list[Plan]) -> list[dict[str, Any]]:
    """Each plan's bracket notation, and the actions of its tree."""
    return [
        {"text": format_plan(model, agent, plan), "actions": [n.action for n in tree_nodes(plan)]}
        for plan in plans
    ]


def text_pairs(plans: list[list[dict[str, Any]]]) -> list[tuple[str, str]]:
    """Every way to pick one described plan for each of two agents."""
    return [(first["text"], second["text"]) for first in plans[0] for second in plans[1]]


class Catalogue(dict[Any, int]):
    """Numbers things as they are first seen, so that a payload holds each of them once."""

    def __missing__(self, item: Any) -> int:
        self[item] = len(self)
        return self[item]
