"""No false claim on a sample of regular models. benchmarks/claims.py runs many more."""

import pytest
from claims import CHECKS, check


@pytest.mark.parametrize("claim", CHECKS, ids=lambda claim: claim.__name__)
def test_claims_are_true_and_mostly_proved(claim):
    seeds = range({"exact_search": 300, "controllers": 20}.get(claim.__name__, 50))
    assert sum(check(claim, seed) for seed in seeds) >= 0.75 * len(seeds)
