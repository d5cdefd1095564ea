"""Look for a false optimum, bound or equilibrium. See docs/proofs.md.

python benchmarks/false_claims.py --models 100000
"""

import argparse
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from claims import CHECKS, check

# The team solvers take the most shortcuts, and the checks with no horizon are slow.
SHARES = {"exact_search": 50, "solve": 12, "solve_for_ever": 2, "controllers": 1, "heuristics": 2}
OTHER_SHARE = 4


def verdict(claim, seed: int) -> str:
    try:
        return "proved" if check(claim, seed) else "unproved"
    except Exception:
        print(f"{claim.__name__}, seed {seed}:\n{traceback.format_exc()}", file=sys.stderr)
        return "false"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=100_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=[claim.__name__ for claim in CHECKS])
    options, false = parser.parse_args(), 0
    shares = [SHARES.get(claim.__name__, OTHER_SHARE) for claim in CHECKS]
    print("| Check | Models | False claims | Left unproved |\n|---|--:|--:|--:|")
    with ProcessPoolExecutor(options.processes) as pool:
        for claim, share in zip(CHECKS, shares):
            if options.only and claim.__name__ not in options.only:
                continue
            count = -(-options.models * share // sum(shares))
            seeds = range(options.first_seed, options.first_seed + count)
            found = list(pool.map(partial(verdict, claim), seeds, chunksize=50))
            wrong, unproved = found.count("false"), found.count("unproved")
            print(f"| `{claim.__name__}` | {count:,} | {wrong} | {unproved:,} |", flush=True)
            false += wrong
    sys.exit(false > 0)


if __name__ == "__main__":
    main()
