"""Multiagent A* (Szer, Charpillet and Zilberstein 2005), over occupancy states."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count, product

from ..core.model import POMG
from ..core.policies import Plan
from .bounds import forward_search
from .model import check_team, joint, step


def advance(model: POMG, sigma: dict, rules: Sequence[dict]) -> tuple[float, dict]:
    """One step's expected reward, and the next occupancy state.

    sigma[histories][s] is the chance of state s with one history of observations per agent.
    Agent i takes the action rules[i][its history].
    """
    reward, after = 0.0, {}
    for histories, weights in sigma.items():
        T, O, R = step(model, [rule[own] for rule, own in zip(rules, histories)])
        reward += R[0] @ weights
        for o in joint(model.observation_counts):
            if (reached := (weights @ T) * O[:, *o]).any():
                after[tuple((*own, new) for own, new in zip(histories, o))] = reached
    return reward, after


def extend_rules(model: POMG, sigma: dict, rules: Sequence[dict]) -> Iterator[tuple[dict, ...]]:
    """Every way for the agents to add an action for each of their histories in sigma."""
    options = []
    for i, rule in enumerate(rules):
        own = sorted({histories[i] for histories in sigma})
        choices = product(range(model.action_counts[i]), repeat=len(own))
        options.append([rule | dict(zip(own, actions)) for actions in choices])
    return product(*options)


def multiagent_a_star(model: POMG, h: int) -> tuple[float, tuple[Plan, ...]]:
    """The best value and joint plan: extend the most promising partial policy until it is whole."""
    check_team(model)
    k, gamma, order = model.n_agents, model.discount, count()
    queue: list[tuple] = [(0.0, next(order), 0, 0.0, {((),) * k: model.start}, [{}] * k)]
    while True:
        _, _, t, earned, sigma, rules = heapq.heappop(queue)
        if t == h:
            return earned, tuple(as_plan(model, i, rules[i], h) for i in range(k))
        for longer in extend_rules(model, sigma, rules):
            reward, after = advance(model, sigma, longer)
            total = earned + gamma**t * reward
            # The rest is worth at most what it would be with pooled observations.
            rest = sum(forward_search(model, weights, h - t - 1) for weights in after.values())
            bound = total + gamma ** (t + 1) * rest
            heapq.heappush(queue, (-bound, next(order), t + 1, total, after, longer))


def as_plan(model: POMG, i: int, rule: dict, h: int, history: tuple = ()) -> Plan:
    """Agent i's rule as a tree of h steps. After an impossible history it takes action 0."""
    branches = range(model.observation_counts[i] if h > 1 else 0)
    subplans = [as_plan(model, i, rule, h - 1, (*history, o)) for o in branches]
    return Plan(rule.get(history, 0), subplans)
