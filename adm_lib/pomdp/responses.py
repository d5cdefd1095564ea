"""Best responses: with the others' policies fixed, an agent faces a POMDP of its own."""

import math
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core import limits
from ..core.evaluation import measure
from ..core.machines import machines_for
from ..core.model import POMG, require_model
from ..core.policies import Controller, Layer, Policy, from_layers
from ..core.progress import progress
from ..core.results import Response
from ..core.rounding import Rounding, belief_keys
from ..core.scales import ordinary_range, softened_then_true
from ..core.validation import Floats, Ints, check_numbers, check_size, read_only
from .infinite_horizon import infinite_horizon_steps
from .problem import PomdpStep, own_pomdp, stationary_pomdp

ENDLESS_PRECISION = 1e-7
PIVOTING = 1000  # mixed strategies come from linear algebra, which may lose three more digits


class Certificate(NamedTuple):
    """What each agent earns under a joint policy, and what it could gain alone."""

    payoffs: Floats
    responses: list[Response]
    regret: Floats
    tempted: list[int]  # the agents who gain more than rounding error
    approximate: bool


def best_response(
    model: POMG,
    policies: Sequence[Policy | None],
    agent: int,
    horizon: float | None = None,
    *,
    tolerance: float | None = None,
) -> Response:
    """The best of all an agent's policies while the others keep theirs, without listing plans.

    With a horizon the answer is an exact plan, and the work grows with the number of distinct
    beliefs that the agent can reach. Of equally good actions, the first is chosen. The agent's own
    entry in ``policies`` may be None.

    Against controllers with no horizon the answer is a controller within ``tolerance`` of the
    best: by default, 1e-7 of the range of the agent's rewards, or less where that range comes from
    rewards that are seldom or never met. If that cannot be proved with 2,000 beliefs, a warning
    says so, and ``upper_bound`` shows what was proved.

    Examples
    --------
    >>> import adm_lib as adm
    >>> hiker = adm.problems.lost_hiker()
    >>> response = best_response(hiker, [None, adm.parse_plan(hiker, 1, "L[A | B]")], agent=0)
    >>> adm.format_plan(hiker, 0, response.policy), round(response.value, 6)
    ('L[A | B]', 7.36)
    """
    require_model(model)
    model.channel(agent)
    machines, horizon = machines_for(model, policies, horizon, vacant=agent)
    if horizon == math.inf:
        return controller_response(model, policies, agent, tolerance)[0]
    return solve_pomdp(*own_pomdp(model, machines, agent, int(horizon)), model, agent, horizon)


def regret(
    model: POMG,
    policies: Sequence[Policy],
    horizon: float | None = None,
    *,
    tolerance: float | None = None,
) -> Floats:
    """What each agent would gain by switching to its best response: all zero at an equilibrium.

    It is exact with a horizon, and without one is right to the ``tolerance`` of `best_response`.
    Where that falls short, or rounding leaves too few digits, it is the highest that it could be.

    Examples
    --------
    >>> import adm_lib as adm
    >>> caregivers = adm.problems.caregivers()
    >>> ignore = adm.parse_plan(caregivers, 0, "I[I | I]")
    >>> regret(caregivers, [ignore, ignore])
    array([4.25, 1.75])
    """
    return certify(model, policies, horizon, tolerance).regret.copy()


def certify(
    model: POMG,
    policies: Sequence[Policy],
    horizon: float | None = None,
    tolerance: float | None = None,
    respond: Callable | None = None,
) -> Certificate:
    """The one test of whether policies are an equilibrium of the full game.

    ``respond`` may stand in for `controller_response`, to remember its answers.
    """
    machines, horizon = machines_for(model, policies, horizon)
    payoffs, magnitudes = measure(model, machines, horizon) * np.ones(model.n_agents)
    responses, regrets, tempted, approximate = [], [], [], False
    for i, (earned, magnitude) in enumerate(zip(payoffs.tolist(), magnitudes.tolist())):
        rounding = Rounding.of(model, horizon, i, merges=1)
        error = rounding.error(magnitude)
        if horizon == math.inf:
            others = (*policies[:i], None, *policies[i + 1 :])
            response, precision = (respond or controller_response)(model, others, i, tolerance)
            allowed, limit = 2 * precision + error, 2 * precision + rounding.negligible(earned)
        else:
            response = solve_pomdp(*own_pomdp(model, machines, i, int(horizon)), model, i, horizon)
            pivoted = Rounding.of(model, horizon, i, merges=PIVOTING)
            allowed = response.error + pivoted.error(max(magnitude, abs(response.value)))
            limit, precision = rounding.negligible(earned), 0.0
        gain, most = response.value - earned, response.upper_bound - earned + error
        sure = response.upper_bound - response.value <= 1.01 * precision and most - gain <= limit
        responses.append(response)
        regrets.append(max(gain if sure else most, 0.0))
        if gain > error + response.error:
            tempted.append(i)
        approximate |= not (sure and gain <= min(allowed, limit))
    regret = read_only(np.array(regrets))
    return Certificate(read_only(payoffs), responses, regret, tempted, bool(approximate))


def solve_pomdp(
    start: Floats, stages: Iterator[PomdpStep], model: POMG, agent: int, horizon: float
) -> Response:
    """List the reachable beliefs going forward, then choose the best actions going back.

    Three sums go back together: the value, its magnitude, and an upper bound from raised rewards.
    """
    A, O = model.action_counts[agent], model.observation_counts[agent]
    # Each row of `reached` is a belief times the chance of the observation that led to it.
    reached, tree, kept = start[None], [], 0
    for rewards, move, observe in stages:
        if move is not None:
            beliefs, belief = merge_beliefs(reached)
            tree.append((reached.sum(axis=1), belief, rewards.mT @ beliefs.T))
            kept += 2 * len(reached) + A * len(beliefs)
            width = max(observe.shape) + 8 * A * O  # sorting needs room too
            check_room(agent, len(tree) + 1, len(beliefs) * width, kept)
            reached = (beliefs @ move @ observe).reshape(len(beliefs) * A * O, -1)

    rounding, chance = Rounding.of(model, horizon, agent, merges=1), reached.sum(axis=1)
    share, Q = rounding.arithmetic + rounding.merging, rewards.mT @ reached.T
    sums, node = first_best(Q, share * Q[1], rounding)
    layers = [Layer(np.arange(A), np.zeros((A, O), dtype=np.int64))]
    for arrival, belief, earned in reversed(tree):
        later = (sums.reshape(3, -1, A, O) @ np.full(O, model.discount)).mT
        slack = later[2] - later[0] + share * earned[1]
        sums, best = first_best(earned + later[:2], slack, rounding)
        taken = np.arange(len(best)) * A + best
        layers.append(
            Layer(best, subplans(node.reshape(-1, O)[taken], chance.reshape(-1, O)[taken]))
        )
        sums, node, chance = arrival * sums[:, belief], belief, arrival
    layers[-1] = Layer(layers[-1].action[node], layers[-1].child[node])
    value, magnitude, bound = sums[:, 0].tolist()
    bound -= rounding.merging * abs(rounding.offset) * rounding.steps
    bound = value if bound - value <= rounding.negligible(value) / 2 else bound
    plan, error = from_layers(layers[::-1])[0], float(rounding.error(magnitude))
    return Response(plan, value, bound, agent, horizon, model, error)


def check_room(agent: int, step: int, new: int, kept: int) -> None:
    """Refuse a step whose beliefs, or the numbers kept from all the steps so far, would not fit."""
    what = f"Step {step} of agent {agent}'s best response"
    check_size(new, what, "Use a shorter horizon.", limits.BELIEF_NUMBERS)
    check_size(kept, what, "Use a shorter horizon.", 2 * limits.BELIEF_NUMBERS)


def first_best(Q: Floats, slack: Floats | float, rounding: Rounding) -> tuple[Floats, Ints]:
    """The first action that ties for best in ``Q[0, action, belief]``, and the three sums.

    ``Q[1]`` holds the magnitudes, and ``Q[0] + slack`` the upper bounds.
    """
    values, error = Q[0], rounding.arithmetic * Q[1]
    best = (values + error >= (values - error).max(axis=0)).argmax(axis=0)
    sums = np.empty((3, len(best)))
    sums[:2], sums[2] = Q[:, best, np.arange(len(best))], (values + slack).max(axis=0)
    return sums, best


def subplans(child: Ints, chance: Floats) -> Ints:
    """Give each impossible observation the subplan of the likeliest one, to keep plans small."""
    if chance.all():
        return child
    return np.where(chance > 0, child, child[np.arange(len(child)), chance.argmax(axis=1), None])


def merge_beliefs(reached: Floats) -> tuple[Floats, Ints]:
    """Normalise rows and merge the equal ones. Returns the beliefs, and each row's belief."""
    chance = reached.sum(axis=1)
    possible = chance.nonzero()[0]
    keys = np.ascontiguousarray(reached[possible])  # changed in place, as it can be large
    keys /= chance[possible, None]
    bits = belief_keys(keys)
    order = bits.view(f"V{bits.shape[1] * 8}").ravel().argsort(kind="stable")
    new = np.ones(len(order), dtype=bool)
    for first in range(1, len(order), 1024):
        rows = bits[order[first - 1 : first + 1024]]
        new[first : first + 1024] = (rows[1:] != rows[:-1]).any(axis=1)
    del keys, bits
    belief = np.zeros(len(chance), dtype=np.int64)
    belief[possible[order]] = new.cumsum() - 1
    examples = possible[order[new]]
    return reached[examples] / chance[examples, None], belief


def controller_response(
    model: POMG, policies: Sequence[Policy | None], agent: int, tolerance: float | None = None
) -> tuple[Response, float]:
    """The best response to controllers, and the tolerance that applied. Warns if that is missed."""
    check_tolerance(tolerance)
    machines, _ = machines_for(model, policies, math.inf, vacant=agent)
    pomdp, value, bound = stationary_pomdp(model, machines, agent), -math.inf, math.inf
    rounding = Rounding.of(model, math.inf, agent)
    attempts = softened_then_true(pomdp.rewards)
    goal = tolerance or ENDLESS_PRECISION * ordinary_range(model.rewards[model.channel(agent)])
    while attempts:
        rewards = np.maximum(attempts.pop(0), pomdp.rewards)  # no lower, so the bound still holds
        # Each discounted step rounds values as large as the whole range's.
        slack = Rounding.of(model, 1).arithmetic * np.ptp(rewards) * rounding.steps**2
        steps = infinite_horizon_steps(replace(pomdp, rewards=rewards), aim := max(goal, slack))
        (action, child), _, upper = deque(progress(steps, "Best response"), maxlen=1)[0]
        found = Controller.deterministic(action, child, model.action_counts[agent])
        joint: list = [*policies[:agent], found, *policies[agent + 1 :]]
        sums = measure(model, *machines_for(model, joint, None))[:, model.channel(agent)].tolist()
        if sums[0] > value:
            controller, (value, magnitude) = found, sums
        bound, error = min(bound, upper + slack), float(rounding.error(magnitude))
        # By default, rewards count for no more than the policy makes of them.
        goal = tolerance or min(goal, 10 * ENDLESS_PRECISION * max(magnitude, 1))
        if bound - value <= 1.01 * max(goal, error):
            break
        if not attempts and max(goal, slack) < aim / 2:
            attempts.append(rewards)
    else:
        warnings.warn(
            f"agent {agent}'s best response is proved only to within {bound - value:.2g}, not "
            f"{goal:.2g}. Pass a larger tolerance, or a horizon.",
            RuntimeWarning,
            stacklevel=3,
        )
    response = Response(controller, value, max(bound, value), agent, math.inf, model, error)
    return response, max(goal, error)


def check_tolerance(tolerance: float | None) -> None:
    """Refuse anything but None or a positive number."""
    if tolerance is not None and check_numbers([tolerance], "the tolerance", 1)[0] <= 0:
        raise ValueError(f"the tolerance must be above 0; got {tolerance!r}")
