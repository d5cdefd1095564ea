"""One agent's policy as plain data, in which actions and observations go by their labels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core import limits
from ..core.policies import Controller, Plan, levels
from ..core.validation import Floats, as_distributions, check_size
from .files import quote, suggest


class Labels(NamedTuple):
    actions: Sequence[str]
    observations: Sequence[str]


def encode(policy: Plan | Controller | Mapping[Any, float], labels: Labels) -> dict[str, Any]:
    members = list(policy) if isinstance(policy, Mapping) else [policy]
    plans = [member for member in members if isinstance(member, Plan)]
    index = {plan: n for n, plan in enumerate(p for level in levels(plans) for p in level)}
    nodes: list[dict[str, Any]] = [{"action": labels.actions[plan.action]} for plan in index]
    for node, plan in zip(nodes, index):
        if plan.subplans:
            node["next"] = {o: index[sub] for o, sub in zip(labels.observations, plan.subplans)}
    entries = [
        {"plan": index[one]} if isinstance(one, Plan) else {"controller": _nodes(one, labels)}
        for one in members
    ]
    entry: dict[str, Any] = entries[0]
    if isinstance(policy, Mapping):
        pairs = zip(policy.values(), entries)
        entry = {"mixture": [{"probability": float(p)} | member for p, member in pairs]}
    return {"policy": entry} | ({"plan_nodes": nodes} if nodes else {})


def _nodes(controller: Controller, labels: Labels) -> list[dict[str, Any]]:
    names = [str(node) for node in range(len(controller.psi))]

    def distribution(chances: Floats, outcomes: Sequence[str]) -> dict[str, float]:
        return {outcomes[k]: float(chances[k]) for k in chances.nonzero()[0].tolist()}

    return [
        {
            "action": distribution(psi, labels.actions),
            "next": {
                action: {o: distribution(row, names) for o, row in zip(labels.observations, rows)}
                for action, rows in zip(labels.actions, eta)
            },
        }
        for psi, eta in zip(controller.psi, controller.eta)
    ]


def decode(data: dict[str, Any], labels: Labels) -> Plan | Controller | dict[Any, float]:
    plans = _plans(data.get("plan_nodes", []), labels)
    match data.get("policy"):
        case {"mixture": list(entries)} if entries:
            members = [_member(entry, plans, labels) for entry in entries]
            chances = [as_fraction(entry.get("probability"), "the mixture") for entry in entries]
            as_distributions(np.array(chances), lambda _: "the mixture's probabilities")
            mixture = dict.fromkeys(members, 0.0)
            for member, chance in zip(members, chances):
                mixture[member] += chance
            return mixture
    return _member(data.get("policy"), plans, labels)


def _member(entry: Any, plans: dict[int, Plan], labels: Labels) -> Plan | Controller:
    match entry:
        case {"plan": node} if type(node) is int and node in plans:
            return plans[node]
        case {"controller": list(nodes)} if nodes:
            return _controller(nodes, labels)
    raise ValueError(
        'a policy must be {"plan": an index into "plan_nodes"}, {"controller": a list of nodes} '
        f'or {{"mixture": a list of these}}; found {quote(str(entry))}'
    )


def _plans(nodes: Any, labels: Labels) -> dict[int, Plan]:
    if not isinstance(nodes, list):
        raise ValueError('"plan_nodes" must be a list')
    actions, plans = _positions(labels.actions), dict[int, Plan]()
    # Nodes point only at later ones, so there are no cycles and nothing recurses.
    for n, node in reversed(list(enumerate(nodes))):
        place = f"plan node {n}"
        action = _position(_field(node, "action", place), actions, "action", place)
        children = _each(node["next"], labels.observations, place) if "next" in node else []
        if not all(type(child) is int and child in plans for child in children):
            found = quote(str(children))
            raise ValueError(f"{place} must lead to later nodes, by whole numbers, but has {found}")
        if len({plans[child].horizon for child in children}) > 1:
            raise ValueError(f"{place} is ragged: its subplans differ in length")
        plans[n] = Plan(action, [plans[child] for child in children])
    return plans


def _controller(nodes: list[Any], labels: Labels) -> Controller:
    shape = (len(nodes), len(labels.actions), len(labels.observations), len(nodes))
    check_size(np.prod(shape, dtype=float), "This controller", "", limits.FILE_CONTROLLER_NUMBERS)
    psi, eta = np.zeros(shape[:2]), np.zeros(shape)
    actions, successors = _positions(labels.actions), _positions(list(map(str, range(len(nodes)))))
    for n, node in enumerate(nodes):
        place = f"controller node {n}"
        _fill(psi[n], _field(node, "action", place), actions, "action", place)
        for a, after in enumerate(_each(_field(node, "next", place), labels.actions, place)):
            for o, chances in enumerate(_each(after, labels.observations, place)):
                _fill(eta[n, a, o], chances, successors, "node", place)
    return Controller(psi, eta)


def _fill(row: Floats, chances: Any, outcomes: dict[str, int], noun: str, place: str) -> None:
    if not isinstance(chances, dict):
        raise ValueError(f"{place} needs {{{noun}: probability}}, but has {quote(str(chances))}")
    for outcome, chance in chances.items():
        row[_position(outcome, outcomes, noun, place)] = as_fraction(chance, place)


def as_fraction(value: Any, place: str) -> float:
    if type(value) not in (int, float) or not 0 <= value <= 1 + 1e-9:
        raise ValueError(f"{place} needs a number from 0 to 1, but has {quote(str(value))}")
    return float(value)


def _field(data: Any, key: str, place: str) -> Any:
    if not isinstance(data, dict) or key not in data:
        raise ValueError(f"{place} has no entry for {quote(key)}")
    return data[key]


def _each(data: Any, keys: Sequence[str], place: str) -> list[Any]:
    values = [_field(data, key, place) for key in keys]
    if len(data) > len(keys):
        raise ValueError(f"{place} has the unknown entry {quote(min(data.keys() - set(keys)))}")
    return values


def _positions(names: Sequence[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def _position(name: Any, positions: dict[str, int], noun: str, place: str) -> int:
    if not isinstance(name, str) or name not in positions:
        advice = suggest(str(name), list(positions))
        raise ValueError(f"{place} has the unknown {noun} {quote(str(name))}; {advice}")
    return positions[name]
