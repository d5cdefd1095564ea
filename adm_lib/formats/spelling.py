"""Names that MADP's grammar accepts, and comments that remember the labels behind them.

A label such as ``search left`` is written as ``search_left``, under a comment like
``# label: ["action", 0, "search_left", "search left"]``, which other programs skip.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..core.model import POMG
from .header import ENTRIES, Axis, Spaces

_PREFIX = "# label: "
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_RESERVED = {*ENTRIES, "T", "O", "R", "uniform", "identity", "include", "exclude", "reset"}


def spell(noun: str, labels: Sequence[str], agent: int | None = None) -> Axis:
    """Distinct legal names for `labels`. Labels that are legal stay as they are."""
    if all(label == str(index) for index, label in enumerate(labels)):
        return Axis(noun, len(labels), None, agent)
    legal = {label for label in labels if _NAME.fullmatch(label)} - _RESERVED
    taken, names = legal | _RESERVED, []
    for index, label in enumerate(labels):
        name = label
        if label not in legal:
            plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
            name = re.sub(r"[^A-Za-z0-9_-]+", "_", plain).strip("_-")[:60]
            if not name[:1].isalpha():
                name = noun[0] + name
            while name in taken:
                name += f"_{index}"
            taken.add(name)
        names.append(name)
    return Axis(noun, len(labels), names, agent)


def label_notes(
    model: POMG, states: Axis, actions: list[Axis], observations: list[Axis]
) -> Iterator[str]:
    """A comment for each label that had to change, and for each action's symbol."""
    axes = [states, *actions, *observations]
    for axis, labels in zip(axes, [model.states, *model.actions, *model.observations]):
        for index, label in enumerate(labels):
            if label != axis.name(index):
                yield f"{_PREFIX}{json.dumps([axis.noun, axis.agent, axis.name(index), label])}\n"
    for axis, labels, symbols in zip(actions, model.actions, model.symbols):
        for index, (label, symbol) in enumerate(zip(labels, symbols)):
            if symbol != label:
                yield f"{_PREFIX}{json.dumps(['symbol', axis.agent, axis.name(index), symbol])}\n"


class LabelNotes:
    """The label comments met while a file is read."""

    def __init__(self) -> None:
        self._originals: dict[tuple[str, int | None, str], str] = {}

    def collect(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            if _PREFIX in line:
                self._note(line.partition(_PREFIX)[2])
            yield line

    def labels(self, spaces: Spaces) -> dict[str, Any]:
        """The label arguments of a model's constructor."""
        return {
            "states": self._restore(spaces.states),
            "actions": [self._restore(axis) for axis in spaces.actions],
            "observations": [self._restore(axis) for axis in spaces.observations],
            "symbols": [self._symbols(axis) for axis in spaces.actions],
        }

    def _note(self, text: str) -> None:
        try:
            note, _ = json.JSONDecoder().raw_decode(text.strip())
        except (ValueError, RecursionError):
            return  # somebody's own comment
        match note:
            case [str(kind), (int() | None) as agent, str(name), str(label)]:
                self._originals[kind, agent, name] = label

    def _restore(self, axis: Axis) -> list[str]:
        names = map(axis.name, range(axis.size))
        return [self._originals.get((axis.noun, axis.agent, name), name) for name in names]

    def _symbols(self, axis: Axis) -> list[str]:
        return [
            self._originals.get(("symbol", axis.agent, axis.name(index)), label)
            for index, label in enumerate(self._restore(axis))
        ]
