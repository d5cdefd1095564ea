import functools
import itertools
import random
import threading
import tracemalloc
from unittest import mock

import numpy as np
import pytest

import adm_lib as adm
from adm_lib.core import chain, limits

TIGER = adm.problems.dec_tiger().replace(discount=1)
LISTEN = next(a for a, name in enumerate(TIGER.actions[0]) if "listen" in name)
OPEN = [a for a in range(3) if a != LISTEN]
if TIGER.R[0, OPEN[0], OPEN[0]] < 0:  # so that OPEN[o] is the safe door after hearing o
    OPEN.reverse()
OPTIMUM = 5.1908125  # at horizon 3


def choice(lead, enough=2):
    return np.eye(3)[LISTEN if abs(lead) < enough else OPEN[lead < 0]]


def pure(history):
    return choice(sum(1 - 2 * o for _, o in history))


class Counter:
    def __init__(self, resets, enough=2):
        self.lead, self.resets, self.enough = 0, resets, enough

    def __call__(self, history):
        if history:
            self.lead += 1 - 2 * history[-1][1]
        elif self.resets:
            self.lead = 0
        return choice(self.lead, self.enough)


def closure(resets):
    lead = 0

    def policy(history):
        nonlocal lead
        lead = lead + 1 - 2 * history[-1][1] if history else lead * (not resets)
        return choice(lead)

    return policy


def first_impression(resets):
    def policy(history, heard=[]):  # noqa: B006
        if resets and not history:
            heard.clear()
        heard += [o for _, o in history[-1:]]
        return np.eye(3)[OPEN[heard[0]] if history else LISTEN]

    return policy


class Recurrent:
    def __init__(self, resets, width=4):
        rng, self.resets, self.hidden = np.random.default_rng(0), resets, np.zeros(width)
        self.inputs, self.outputs = rng.normal(size=(2, width)), rng.normal(size=(3, width))

    def __call__(self, history):
        if history:
            self.hidden[:] = np.tanh(self.hidden + self.inputs[history[-1][1]])
        elif self.resets:
            self.hidden[:] = 0
        weights = np.exp(self.outputs @ self.hidden / len(self.hidden))
        return weights / weights.sum()


def in_a_global(resets):
    scope = {"counter": Counter(resets)}
    return eval("lambda history: counter(history)", scope)


def out_of_sight(resets):
    return lambda history, table=[Counter(resets)] * 1000: table[0](history)  # noqa: B008


USES = {
    "evaluate": lambda policies: adm.evaluate(TIGER, policies, 3),
    "best_response": lambda policies: adm.best_response(TIGER, policies, 0, 3).value,
    "regret": lambda policies: OPTIMUM + adm.regret(TIGER, policies, 3).max(),
    "simulate": lambda policies: adm.simulate(TIGER, policies, 3, rng=0).mean,
}
WIDE = functools.partial(Recurrent, width=10_000)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("resets", [False, True])
@pytest.mark.parametrize(
    "make", [Counter, closure, first_impression, Recurrent, WIDE, in_a_global, out_of_sight]
)
def test_a_memory_of_the_run_is_refused(make, resets, use):
    with pytest.raises(ValueError, match=r"keeps state between calls.*from the whole history"):
        use([make(resets), make(resets)])


def test_a_memory_that_matters_on_two_histories_of_a_thousand_is_refused():
    with pytest.raises(ValueError, match="keeps state"):
        adm.evaluate(TIGER, [Counter(True, enough=10), lambda _: choice(0)], 11)


def test_a_memory_is_welcome_where_it_changes_no_answer():
    runs = [adm.simulate(TIGER, [p, pure], 3, 1, rng=0) for p in (Counter(False), pure)]
    assert np.array_equal(runs[0].actions, runs[1].actions)


def test_an_error_in_a_function_with_state_comes_with_advice():
    script = [choice(0)] * 3
    with pytest.raises(IndexError, match="history alone"):
        adm.evaluate(TIGER, [lambda _: script.pop(), pure], 3)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("share", [0.5, 0.02])
@pytest.mark.parametrize("source", [np.random.default_rng, np.random.RandomState, random.Random])
def test_drawing_an_action_is_refused(source, share, use):
    dice = source(0)

    def explore(history):
        return np.eye(3)[OPEN[0]] if dice.random() < share else pure(history)

    with pytest.raises(ValueError, match="return the probabilities"):
        use([explore, explore])


class Memoising:
    def __init__(self, room):
        self.index, self.rows, self.lock = {}, np.zeros((room, 3)), threading.Lock()

    def __call__(self, history):
        with self.lock:
            if history not in self.index:
                self.rows[len(self.index)] = pure(history)
                self.index[history] = len(self.index)
            return self.rows[self.index[history]]


def counting():
    def policy(history):
        policy.calls += 1
        return pure(history)

    policy.calls = 0
    return policy


def through_a_view():
    table = np.zeros((2, 3))

    def policy(history, row=table[0]):
        row[:] = pure(history)
        return table[0]

    return policy


def noisy():
    rng = np.random.default_rng(0)
    return lambda history: pure(history) * (1 + 1e-15 * rng.random(3))


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize(
    "make",
    [
        counting,
        noisy,
        through_a_view,
        lambda: mock.create_autospec(pure, side_effect=pure),
        lambda: functools.cache(pure),
        lambda: Memoising(100),
        lambda: Memoising(100_000).__call__,
    ],
)
def test_harmless_state_is_harmless(make, use):
    policies = [make(), make()]
    expected = use([pure, pure])
    assert use is USES["simulate"] or expected == pytest.approx(OPTIMUM)
    assert [use(policies), use(policies)] == pytest.approx([expected] * 2, abs=1e-12)


def test_the_check_adds_few_calls():
    calls = itertools.count()
    adm.evaluate(TIGER, [lambda _: choice(0 * next(calls)), lambda _: choice(0)], 10)
    assert 2**10 - 1 <= next(calls) < 1.15 * 2**10


def uniform(history):
    return [1 / 3] * 3


def test_batches_of_cells_change_nothing(monkeypatch):
    policies = [lambda history: (pure(history) + 0.5) / 2.5, uniform]
    whole = adm.evaluate(TIGER, policies, 4), adm.best_response(TIGER, policies, 1, 5).value
    monkeypatch.setattr(chain, "BATCH", 1)
    parts = adm.evaluate(TIGER, policies, 4), adm.best_response(TIGER, policies, 1, 5).value
    assert parts == whole


@pytest.mark.parametrize(
    "model", [TIGER, adm.problems.random_model(12, (3, 3), (1, 2), rng=0)], ids=["few", "many"]
)
def test_too_many_histories_are_refused_before_the_memory_is_taken(model, monkeypatch):
    monkeypatch.setattr(limits, "NUMBERS", 3_000_000)
    monkeypatch.setattr(chain, "BATCH", 10_000)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="shorter horizon"):
            adm.evaluate(model, [uniform, uniform], 20)
        assert tracemalloc.get_traced_memory()[1] < 8 * limits.NUMBERS
    finally:
        tracemalloc.stop()
