"""The linear program of equation 26.6, grown a few rivals and situations at a time."""

import threading

import highspy
import numpy as np

from ..core.validation import Floats

_local = threading.local()


class MarginProgram:
    """Maximise delta over distributions b, where ``lead @ b >= delta`` against every rival.

    ``lead[rival, situation]`` is how far one plan is ahead of another. HiGHS is called directly,
    so that each solve continues from the last basis instead of starting again. Leads far
    beyond the ordinary ``scale`` would upset it and are clipped, so the caller checks each answer.
    """

    def __init__(self, scale: float) -> None:
        if not hasattr(_local, "highs"):  # creating a solver costs more than a small solve
            _local.highs = highspy.Highs()
            _local.highs.silent()
            _local.highs.setOptionValue("presolve", "off")
            for side in ("primal", "dual"):
                _local.highs.setOptionValue(f"{side}_feasibility_tolerance", 1e-10)
        self.highs = _local.highs
        self.highs.clearModel()
        self.highs.addRow(1, 1, 0, [], [])  # row 0: b sums to 1
        self.highs.addCol(-1, -np.inf, np.inf, 0, [], [])  # column 0: delta
        self.shape, self.scale = (0, 0), scale

    def solve(self, lead: Floats) -> tuple[Floats, Floats]:
        """Solve for a ``lead`` that extends the last one with further rows and columns.

        Returns b, and the dual solution: the mixture of rivals that holds every lead lowest.
        """
        rivals, situations = self.shape
        self.shape, lead = lead.shape, (lead / self.scale).clip(-1e4, 1e4)
        if lead.shape[1] > situations:
            n, *entries = _entries(1, lead[:rivals, situations:].T)
            self.highs.addCols(n, np.zeros(n), np.zeros(n), np.full(n, np.inf), *entries)
        if len(lead) > rivals:
            n, *entries = _entries(-1, lead[rivals:])
            self.highs.addRows(n, np.zeros(n), np.full(n, np.inf), *entries)
        self.highs.run()
        if not self._solved():  # a warm start can stall where a cold one does not
            self.highs.clearSolver()
            self.highs.run()
        if not self._solved():  # then any guess will do, since the caller checks it
            return np.eye(1, lead.shape[1])[0], np.eye(1, len(lead))[0]
        solution = self.highs.getSolution()
        b, mixture = np.maximum(solution.col_value[1:], 0), np.maximum(solution.row_dual[1:], 0)
        return b / b.sum(), mixture / mixture.sum()

    def _solved(self) -> bool:
        return self.highs.getModelStatus() == highspy.HighsModelStatus.kOptimal


def _entries(first: float, block: Floats) -> tuple:
    """Dense vectors, each headed by the entry ``first``, in the compressed form HiGHS takes."""
    n, width = len(block), block.shape[1] + 1
    values = np.empty((n, width))
    values[:, 0], values[:, 1:] = first, block
    positions = np.arange(n * width, dtype=np.int32)
    return n, n * width, positions[::width].copy(), positions % width, values.ravel()
