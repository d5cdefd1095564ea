"""Memory-bounded dynamic programming (Seuken and Zilberstein 2007)."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import product

import numpy as np

from ..core import limits
from ..core.backup import backup, final_values
from ..core.beliefs import guide_values, sample_beliefs
from ..core.model import POMG, require_team
from ..core.policies import Layer, from_layers
from ..core.progress import progress
from ..core.results import Solution
from ..core.validation import Floats, Ints, Seed, check_count, check_horizon, check_rng, check_size
from .bounds import revealed_value

SPARE_BELIEFS = 6  # how many more beliefs than places `keep_useful` looks at
TIE = 1e-12  # the share of the best value by which an earlier candidate may fall short, and win

Node = tuple[int, ...]  # an action, then the index of a shorter plan for each observation
Kept = list[list[Node]]  # each agent's plans of one length


def mbdp(
    model: POMG, horizon: int, max_plans: int = 3, rng: Seed = None, *, beliefs: str = "random"
) -> Solution:
    """Build plans from the last step back, keeping only those that suit a few sampled beliefs.

    It plans twice and returns the better result. First, as in the textbook, each belief picks the
    best plan that is not kept yet. That can fill the places with near-copies of one plan, so the
    second time a place goes to whichever plan adds most over a wider set of beliefs.

    Time and memory are linear in the horizon. Nothing is proved about the result.

    Parameters
    ----------
    max_plans : int
        The most plans of each length that an agent keeps.
    beliefs : "random" or "guided"
        Sample beliefs by acting at random, as the textbook does, or by mostly acting as a team
        would that expects to see the state.

    Examples
    --------
    >>> import adm_lib as adm
    >>> round(mbdp(adm.problems.lost_hiker(), 20, rng=0).value, 6)
    34.027346
    """
    model, horizon = require_team(model, "mbdp"), check_horizon(horizon)
    max_plans, generator = check_count(max_plans, "max_plans"), check_rng(rng)
    if beliefs not in ("random", "guided"):
        raise ValueError(f'beliefs must be "random" or "guided"; got {beliefs!r}')
    per_joint_plan = model.n_states + model.n_joint_actions * model.n_joint_observations
    per_run = horizon * model.n_states + 3 * model.sensor.size
    size = 4 * max_plans**model.n_agents * per_joint_plan + max_plans * per_run
    check_size(size, "MBDP", "Keep fewer plans, or use solve.")

    guide = guide_values(model, horizon) if beliefs == "guided" else None
    runs = np.array([sample_beliefs(model, horizon, generator, guide) for _ in range(max_plans)])
    rules = partial(keep_in_turn, model, runs), partial(keep_useful, model, runs, generator)
    value, plans = max((_build(model, horizon, keep) for keep in rules), key=lambda pair: pair[0])
    bound = max(value, revealed_value(model, horizon))
    return Solution(plans, value, bound, False, "MBDP", horizon, model)


def _build(model: POMG, horizon: int, keep: Callable[[int, Floats], Kept]) -> tuple[float, tuple]:
    """The best value and joint plan, if ``keep(t, U[plan1, ..., plank, s])`` picks step t's."""
    U, steps = final_values(model), []
    for t in progress(range(horizon - 1, -1, -1), "MBDP"):
        steps.append([Layer(nodes[:, 0], nodes[:, 1:]) for nodes in map(np.array, keep(t, U[0]))])
        U = backup(model, steps[-1], U)
    values = U[0] @ model.start
    best = np.unravel_index(values.argmax(), values.shape)
    plans = tuple(from_layers(own[::-1])[root] for own, root in zip(zip(*steps), best))
    return float(values.max()), plans


def keep_in_turn(model: POMG, runs: Floats, t: int, U: Floats) -> Kept:
    """Each belief of ``runs[run, t, s]`` picks the best joint plan that is not kept yet."""
    kept: Kept = [[] for _ in range(model.n_agents)]
    for payoffs in _payoffs(model, runs[:, t], U):
        kept = _with(kept, _best(payoffs, kept))
    return kept


def keep_useful(model: POMG, runs: Floats, rng: np.random.Generator, t: int, U: Floats) -> Kept:
    """Among the best joint plans at several beliefs, keep those that add most to the rest.

    A near-copy of a kept plan adds next to nothing, however good it is.
    """
    beliefs, weights = _likely_beliefs(model, runs, t, rng)
    kept: Kept = [[] for _ in range(model.n_agents)]
    offers = list(dict.fromkeys(_best(payoffs, kept) for payoffs in _payoffs(model, beliefs, U)))
    values = np.array([beliefs @ _alpha_vector(model, nodes, U) for nodes in offers])
    # How far each offer falls short at each belief, and the same for the best of those kept.
    shortfalls, so_far = values.max(axis=0) - values, np.full(len(beliefs), np.inf)
    while so_far.any():
        choice = (np.minimum(shortfalls, so_far) @ weights).argmin()
        more = _with(kept, offers[choice])
        if (shortfalls[choice] >= so_far).all() or max(map(len, more)) > len(runs):
            break
        kept, so_far = more, np.minimum(shortfalls[choice], so_far)
    return kept


def _with(kept: Kept, nodes: Sequence[Node]) -> Kept:
    return [own if node in own else [*own, node] for own, node in zip(kept, nodes)]


def _likely_beliefs(
    model: POMG, runs: Floats, t: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Distinct beliefs for step t, and their weights: the runs' own, and others that they missed.

    A few runs seldom hold a rare belief, so every outcome of their last step is in the draw.
    The step before counts a little too, in case all the runs have just strayed the same way.
    """
    beliefs = runs[:, t]
    if t > 0:
        earlier = np.concatenate([runs[:, t - 1], runs[:, max(t - 2, 0)] / 10])
        outcomes = np.reshape([*_outcomes(model, earlier)], (-1, model.n_states))
        beliefs = np.concatenate([beliefs, outcomes[outcomes.any(axis=1)] / model.n_joint_actions])
    chances = beliefs.sum(axis=1)
    keys = (beliefs @ rng.random(model.n_states) / chances).round(9)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(group, chances).astype(float)
    drawn = np.argsort(-np.log(weights) - rng.gumbel(size=len(first)))[: len(runs) + SPARE_BELIEFS]
    return beliefs[first[drawn]] / chances[first[drawn], None], weights[drawn]


def _outcomes(model: POMG, beliefs: Floats) -> Iterator[Floats]:
    """For each belief, the chance of each joint observation and next state: ``[a, o, s']``."""
    for reached in np.array([beliefs @ T for T in model.transition_by_action]).swapaxes(0, 1):
        yield reached[:, None] * model.sensor.swapaxes(1, 2)


def _alpha_vector(model: POMG, nodes: Sequence[Node], U: Floats) -> Floats:
    """One joint candidate's value from each state."""
    a = 0
    for i, (action, *subplans) in enumerate(nodes):
        a, U = a * model.action_counts[i] + action, U.take(subplans, axis=i)
    later = (model.sensor[a] * U.reshape(-1, model.n_states).T).sum(axis=1)
    return model.rewards[0, :, a] + model.discount * (model.transition_by_action[a] @ later)


def _payoffs(model: POMG, beliefs: Floats, U: Floats) -> Iterator[Floats]:
    """For each belief, what each joint observation adds: ``[a1, o1, plan1, ..., plank]``."""
    n, later = model.n_agents, model.discount * U.reshape(-1, model.n_states).T
    shape = (*model.action_counts, *model.observation_counts, *U.shape[:-1])
    axes = [axis for i in range(n) for axis in (i, n + i, 2 * n + i)]
    for outcomes, R in zip(_outcomes(model, beliefs), beliefs @ model.rewards[0]):
        payoffs = outcomes @ later
        payoffs[:, 0] += R[:, None]
        yield payoffs.reshape(shape).transpose(axes)


def _best(payoffs: Floats, kept: Kept) -> tuple[Node, ...]:
    """The best joint candidate that is not kept yet. An agent that has kept all may repeat one."""
    shapes = [payoffs.shape[3 * i : 3 * i + 3] for i in range(len(kept))]
    candidates = [actions * plans**observations for actions, observations, plans in shapes]
    taken = [own if len(own) < count else [] for own, count in zip(kept, candidates)]
    if math.prod(candidates) > limits.LISTED_CANDIDATES:
        return tuple(_best_by_turns(payoffs, taken))
    values = payoffs.reshape([math.prod(shape) for shape in shapes])
    for i, shape in enumerate(shapes):
        _, places, entries = _listing(*shape)
        values = values.take(entries, axis=i).sum(axis=i)
        for node in taken[i]:
            values[(slice(None),) * i + (places[node],)] = -np.inf
    top = values.max()
    best = np.unravel_index((values >= top - TIE * abs(top)).argmax(), values.shape)
    return tuple(_listing(*shape)[0][k] for shape, k in zip(shapes, best))


@lru_cache(maxsize=64)
def _listing(actions: int, observations: int, plans: int) -> tuple[list[Node], dict, Ints]:
    """The candidates, their places, and the flat (action, observation, plan) entries they add."""
    nodes = list(product(range(actions), *[range(plans)] * observations))
    table = np.array(nodes)
    entries = (table[:, :1] * observations + np.arange(observations)) * plans + table[:, 1:]
    return nodes, {node: k for k, node in enumerate(nodes)}, entries.T.copy()


def _best_by_turns(payoffs: Floats, taken: Sequence[list[Node]]) -> list[Node]:
    """Search the joint actions, the most promising first, without listing any candidates."""
    n = len(taken)
    by_action = payoffs.transpose([3 * i + axis for axis in range(3) for i in range(n)])
    # What a joint action would earn if the agents could choose their subplans together.
    ceilings = by_action.reshape(*by_action.shape[:n], math.prod(by_action.shape[n : 2 * n]), -1)
    ceilings = ceilings.max(axis=-1).sum(axis=-1)
    best: list[Node] = []
    top = -np.inf
    for flat in np.argsort(-ceilings, axis=None, kind="stable"):
        actions = tuple(map(int, np.unravel_index(flat, ceilings.shape)))
        if best and ceilings[actions] <= top + TIE * abs(top):
            break
        value, nodes = _take_turns(by_action[actions], actions, taken)
        if value > top:
            top, best = value, nodes
    return best


def _take_turns(
    payoffs: Floats, actions: Node, taken: Sequence[list[Node]]
) -> tuple[float, list[Node]]:
    """Alternate best responses in ``payoffs[o1, ..., ok, plan1, ..., plank]``, from many starts."""
    n = len(actions)
    O, plans = payoffs.shape[:n], payoffs.shape[n:]
    seen = np.indices(O).reshape(n, -1)
    # Start s has every agent follow its part of the s-th most promising joint plan, come what may.
    promise = payoffs.reshape(seen.shape[1], -1)
    first = np.unravel_index(np.argsort(-promise.sum(axis=0), kind="stable")[:32], plans)
    rules = [np.repeat(plan[:, None], count, axis=1) for plan, count in zip(first, O)]

    def options(i: int) -> Floats:
        """``[start, observation, plan]`` for agent i, against the others' rules."""
        chosen = [rule[:, own, None] for rule, own in zip(rules, seen)]
        chosen[i] = np.arange(plans[i])[None, None]
        table = payoffs[(*seen[:, None, :, None], *chosen)]
        return np.eye(O[i])[:, seen[i]] @ table

    for i in list(range(n)) * 3:
        rules[i] = (scores := options(i)).argmax(axis=2)
    winner = scores.max(axis=2).sum(axis=1).argmax()
    rules = [rule[[winner]] for rule in rules]
    for i in range(n):
        value, rules[i][0] = _best_free_rule(
            options(i)[0], {node[1:] for node in taken[i] if node[0] == actions[i]}
        )
        if value == -np.inf:
            break
    return value, [(action, *rule[0].tolist()) for action, rule in zip(actions, rules)]


def _best_free_rule(scores: Floats, taken: set[Node]) -> tuple[float, Node]:
    """The best plan for each observation or, if that rule is taken, the best that is not."""
    rules = [tuple(scores.argmax(axis=1).tolist())]
    if rules[0] in taken:  # the runner-up differs from some taken rule in one place
        rules = [
            (*rule[:o], plan, *rule[o + 1 :])
            for rule in sorted(taken)
            for o, plan in np.ndindex(scores.shape)
        ]
    values = scores[np.arange(len(scores)), rules].sum(axis=1)
    values[[rule in taken for rule in rules]] = -np.inf
    return float(values.max()), rules[values.argmax()]
