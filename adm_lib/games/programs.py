"""One long linear program, solved by HiGHS in a way that Ctrl-C can stop."""

from concurrent.futures import ThreadPoolExecutor, wait

import highspy
import numpy as np
from scipy import sparse

from ..core.validation import Floats, TooLargeError

OPTIONS: dict[str, str | float] = {
    "solver": "ipx",  # an interior-point method, which finishes at an exact vertex
    "presolve": "off",
    "threads": 1,  # ipx uses no more, and on Windows idle ones can hang the thread that made them
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


class FailedProgram(RuntimeError):
    """HiGHS gave up, as it may when the entries differ hugely in size."""


def maximize(
    gain: Floats, lowest: Floats, A: sparse.csr_array, low: Floats, high: Floats, seconds: float
) -> tuple[Floats, Floats]:
    """The ``z >= lowest`` with ``low <= A @ z <= high`` and the most ``gain @ z``, and duals."""
    highs = highspy.Highs()
    highs.silent()
    for name, value in OPTIONS.items():
        highs.setOptionValue(name, value)
    highs.setOptionValue("time_limit", float(seconds))
    highs.addCols(len(gain), -gain, lowest, np.full(len(gain), np.inf), 0, [], [], [])
    added = highs.addRows(len(low), low, high, A.nnz, A.indptr[:-1], A.indices, A.data)
    _run(highs)
    status, solution = highs.getModelStatus(), highs.getSolution()
    if status == highspy.HighsModelStatus.kTimeLimit:
        raise TooLargeError("The time limit was not enough. Allow more, or use find_equilibrium.")
    if status != highspy.HighsModelStatus.kOptimal or added == highspy.HighsStatus.kError:
        raise FailedProgram(f"the linear program failed: {highs.modelStatusToString(status)}")
    return np.array(solution.col_value), -np.array(solution.row_dual)


def _run(highs: highspy.Highs) -> None:
    """Solve in another thread, since Python hears Ctrl-C only while it is not inside HiGHS.

    highspy's own ``startSolve`` would allow the whole process only one solve at a time.
    """
    highs.HandleUserInterrupt = True
    thread = ThreadPoolExecutor(1)
    try:
        solving = thread.submit(highs.run)
        while wait([solving], 0.1).not_done:  # on Windows, Ctrl-C is heard only between waits
            pass
    finally:
        highs.cancelSolve()
        thread.shutdown()
        highs.HandleUserInterrupt = False  # the callback would keep the solver's memory alive
    solving.result()
