"""When a search must stop: at a time that other processes can read too, or on Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

GRACE = 0.2  # seconds past the end in which a policy that has been found may still be written out


class OutOfTime(Exception):
    """Abandons the work in hand."""


@dataclass
class Deadline:
    """A `time.time` by which to stop."""

    end: float = math.inf

    def left(self) -> float:
        """The seconds that remain."""
        return self.end - time.time()

    def check(self) -> None:
        """Raise `OutOfTime` if none do."""
        if self.left() < 0:
            raise OutOfTime

    def check_grace(self) -> None:
        """Raise `OutOfTime` if even the grace is over."""
        if self.left() < -GRACE:
            raise OutOfTime

    @contextmanager
    def ended_by_interrupt(self) -> Iterator[None]:
        """Make a first Ctrl-C end the time. Raising at once could strike inside compiled code."""
        main = threading.current_thread() is threading.main_thread()
        if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def end_now(*_: object) -> None:
            self.end = -math.inf
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, end_now)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
