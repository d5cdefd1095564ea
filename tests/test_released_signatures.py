"""Calls that follow the released reference keep working.

`released_signatures.txt` lists its names and parameters. Add to it at a release; never edit a line.
"""

import ast
import inspect
from operator import attrgetter
from pathlib import Path

import pytest

import adm_lib.exercises
import adm_lib.formats

RELEASED = Path(__file__).with_name("released_signatures.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line.partition("(")[0])
def test_a_released_call_still_fits(line):
    name, _, parameters = line.partition("(")
    found = attrgetter(name)(adm_lib)
    if not parameters:
        return
    old = ast.parse(f"def _({parameters}: ...").body[0].args
    positional, named = ([a.arg for a in group] for group in (old.args, old.kwonlyargs))
    required = positional[: len(positional) - len(old.defaults)]
    required += [a for a, default in zip(named, old.kw_defaults) if default is None]
    kept = [p for p in inspect.signature(found).parameters.values() if p.name != "self"]
    new = inspect.Signature(kept)

    assert list(new.bind_partial(*positional).arguments) == positional
    new.bind(**dict.fromkeys(required))
    assert set(new.bind(**dict.fromkeys(positional + named)).arguments) == {*positional, *named}
    if old.vararg:
        new.bind(*positional, "one more", "and another")
    if old.kwarg:
        new.bind_partial(any_other_name=None)
