"""Whatever is done to a file, it gives a sound result or a one-line FileFormatError.

FUZZ_ROUNDS=100000 makes this a long run.
"""

import gzip
import json
import os
import random
import re

import numpy as np
import pytest
from formats.model_samples import GATE, read
from formats.test_sdms_dialect import DUEL

import adm_lib as adm
from adm_lib.formats import FileFormatError

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "600"))
HUGE = ["65536", "1000001", str(2**31), str(2**63), "9" * 99, "9" * 5000, "1e100", "1e308", "1e999"]
WORDS = [
    *("*", "**", ":", "#", '"', '""', '"*"', '"1"', ",", "\n", "\x00", "\ufeff", "²", "٣", "\x85"),
    *("-1", "0", "1", "2", "00", "0.5", "1e-320", "-1e308", "nan", "1_0", "", " ", *HUGE),
    *("T:", "O:", "R:", "start", "start:", "include", "uniform", "identity", "open", "Values:"),
    '# label: ["state", null, "shut", "open"]',
    '# label: ["state", null, "shut", "\\ud800"]',
]
VALUES = [None, True, -1, 0, 1, 2, 0.5, 10**400, float("nan"), "", "listen", [], [[]], {}, {"0": 1}]
MODELS = {
    "gate.dpomdp": GATE,
    "gate.posg": re.sub(r"(?m)^(R.*)$", r"\1 2", GATE),
    "duel.posg": DUEL + 'R: "*" : "far" : 1 -2\nR: 0 0 : 1 : "cat" : 3\nR: 1 : 0 : 0 :\n1 2 3 4',
    "duel.zsposg": DUEL + 'R: "*" :\n1 2\nR: 0 0 : 1 : 3\nR: 1 : 0 :\n1 2\n3 4',
    "counts.dpomdp": "agents: 1\ndiscount: 1\nstates: 2\nactions: 2\nobservations: 1\n"
    "T: * : * : 0 : 1\nT: 1 : identity\nO: * : * : 0 : 1\nR: 0 : 1 : 0 : 5\nstart exclude: 0",
}


def mangle_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 2)):
        here = rng.randrange(len(data))
        data[here : here + rng.choice([0, 1, 1, 8])] = rng.randbytes(rng.randint(0, 2))
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.1 else data)


def mangle_number(text, rng):
    found = rng.choice(list(re.finditer(r"[0-9][0-9.]*", text)))
    return text[: found.start()] + rng.choice(["", "-"]) + rng.choice(HUGE) + text[found.end() :]


def mangled(name, text, rng, *more):
    """The name and contents of a damaged file."""
    mangle = rng.choice([gzip, mangle_bytes, mangle_number, mangle_text, mangle_text, *more])
    if mangle is gzip:
        return name + ".gz", mangle_bytes(gzip.compress(text.encode(), mtime=0), rng)
    if mangle is mangle_bytes:
        return name, mangle_bytes(text.encode(), rng)
    return name, mangle(text, rng).encode()


def mangle_text(text, rng):
    for _ in range(rng.randint(1, 3)):
        parts = rng.choice([list, str.splitlines, re.compile(r"(\s+)").split])
        pieces = (text.splitlines(True) if parts is str.splitlines else parts(text)) or [""]
        here, there = rng.randrange(len(pieces)), rng.randrange(len(pieces))
        match rng.randrange(9):
            case 0:
                del pieces[here:]
            case 1 | 2:
                del pieces[here]
            case 3:
                pieces[here], pieces[there] = pieces[there], pieces[here]
            case 4:
                pieces.insert(here, pieces[there])
            case _:
                pieces[here] = rng.choice(WORDS)
        text = "".join(pieces)
    return text


def mangle_json(text, rng):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    document = json.loads(text)
    container, key = rng.choice(list(places(document)))
    if rng.random() < 0.2:
        del container[key]
    elif rng.random() < 0.4:
        donor, part = rng.choice(list(places(json.loads(text))))
        container[key] = donor[part]
    else:
        container[key] = rng.choice(VALUES)
    return json.dumps(document)


def check_message(error, name):
    assert name in str(error)
    assert len(str(error).splitlines()) == 1
    assert len(str(error)) < 1000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MODELS)
def test_mangled_models(tmp_path, name):
    rng, loaded = random.Random(name), 0
    read(tmp_path, MODELS[name], name)
    for _ in range(ROUNDS):
        new_name, data = mangled(name, MODELS[name], rng)
        try:
            model = read(tmp_path, data, new_name)
        except FileFormatError as error:
            check_message(error, name)
            continue
        loaded += 1
        assert np.allclose(model.transitions.sum(axis=1), 1)
        assert np.allclose(model.sensor.sum(axis=-1), 1)
        assert np.isfinite(model.R).all()
    assert 0 < loaded < ROUNDS / 2


@pytest.mark.filterwarnings("ignore:.*saved for a model with different")
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_mangled_policies(tmp_path):
    hiker, path = adm.problems.lost_hiker(), tmp_path / "policy.json"
    plans = [
        adm.parse_plan(hiker, 0, text) for text in ("L[A[L | L] | L[A | B]]", "A[B[A|A]|B[A|A]]")
    ]
    controller = adm.Controller.deterministic([0, 1], [[1, 0], [0, 0]], n_actions=3)
    adm.save_policy(hiker, [dict.fromkeys(plans, 0.5), controller], path)
    rng, text, loaded = random.Random(0), path.read_text(), 0
    for _ in range(2 * ROUNDS):
        name, data = mangled("policy.json", text, rng, *[mangle_json] * 4)
        (path := tmp_path / name).write_bytes(data)
        try:
            policies = adm.load_policy(hiker, path)
        except FileFormatError as error:
            check_message(error, "policy.json")
            continue
        loaded += 1
        assert -22 <= adm.evaluate(hiker, policies, horizon=1) <= 20
    assert 0 < loaded < ROUNDS


@pytest.mark.parametrize(("gap", "unit"), [(" ", "words"), ("\n", "lines")])
def test_a_row_that_never_ends(tmp_path, monkeypatch, gap, unit):
    monkeypatch.setattr("adm_lib.core.limits.FILE_LABELS", 100)
    with pytest.raises(FileFormatError, match=f"limit of 100 {unit}"):
        read(tmp_path, GATE + "T: * :\n" + f"0{gap}" * 101)


def test_deep_nesting(tmp_path):
    (path := tmp_path / "policy.json").write_text("[" * 100_000)
    with pytest.raises(FileFormatError, match=r"policy\.json"):
        adm.load_policy(adm.problems.lost_hiker(), path)
