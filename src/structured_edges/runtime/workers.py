"""Work shared between threads, with progress reports and cancelling.

Kernels are serial and release the GIL. numba's own parallel layer is never used, because napari enters it from the
GUI thread and its fallback layer aborts the process on concurrent use.
"""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from numbers import Integral
from typing import TypeVar

import numpy as np

from ..errors import Cancelled, InputError

Progress = Callable[[str, int, int], object]
"""Called as ``progress(stage, done, total)`` on the caller's thread. Whatever it raises stops the work."""

Item = TypeVar("Item")
Result = TypeVar("Result")
REPORT_SECONDS = 0.1
"""The longest time between two progress reports."""
GRACE_SECONDS = 0.3
"""How long to wait for threads after a cancellation. One that is still inside a long call is left to end by itself."""

_thread = threading.local()


def count_threads(threads: int | None) -> int:
    """Return `threads`, or the number of cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number of at least 1, not {threads!r}.")
    return int(threads)


class Workers:
    """The threads and the progress callback of one call to the library.

    Parameters
    ----------
    threads : int, optional
        How many threads may work at once. By default, one for each core that the process may use.
    progress : callable, optional
        Called as ``progress(stage, done, total)``.
    """

    def __init__(self, threads: int | None = None, progress: Progress | None = None) -> None:
        self.threads = count_threads(threads)
        self.progress = progress
        self.stop = np.zeros(1, np.uint8)
        """Set to 1 when the work is cancelled or has failed. It is an array so that long kernels can poll it."""
        self.raised: BaseException | None = None
        """The exception that the callback raised, if any. Callers use it to tell a cancellation from a failure."""

    def report(self, stage: str, done: int, total: int) -> None:
        """Pass progress to the callback, or raise `Cancelled` if the work has been stopped.

        This method has the signature of a callback, so it can be given as `progress` to another public function.
        """
        if self.stop[0]:
            raise Cancelled
        if self.progress is not None:
            try:
                self.progress(stage, done, total)
            except BaseException as error:
                self.raised = error
                raise

    def nested(self, stage: str, function: Callable[[Item, "Workers"], Result], items: Sequence[Item]) -> list[Result]:
        """Like `map`, for a function that can use several threads itself, through the workers that it is given.

        Many items run side by side, on one thread each. A few items run one after another, each on all the threads.
        """
        if len(items) < 2 * self.threads:
            results = []
            for number, item in enumerate(items):
                self.report(stage, number, len(items))
                results.append(function(item, self))
            return results

        return self.map(stage, lambda item: function(item, self.quiet(1)), items)

    def quiet(self, threads: int | None = None) -> "Workers":
        """Return workers that report no progress, and that stop when these do."""
        inner = Workers(threads or self.threads)
        inner.stop = self.stop
        return inner

    def pool(self) -> ThreadPoolExecutor:
        """Return a thread pool, on whose threads `of_thread` finds these workers."""
        return ThreadPoolExecutor(
            self.threads, "structured-edges", initializer=lambda: setattr(_thread, "workers", self)
        )

    @staticmethod
    def of_thread() -> "Workers":
        """Return single-threaded workers for use inside a dask task.

        If the task runs on a thread from `pool`, they stop when the workers that own that pool do.
        """
        return getattr(_thread, "workers", Workers(1)).quiet(1)

    def call(self, stage: str, function: Callable[[], Result]) -> Result:
        """Run one long step on another thread, so that the caller's thread can report progress and take Ctrl-C."""
        return self.map(stage, lambda _: function(), [None])[0]

    def map(
        self, stage: str, function: Callable[[Item], Result], items: Iterable[Item], brief: bool = False
    ) -> list[Result]:
        """Return `function` of each item, in order.

        The caller's thread reports progress and stays free to take Ctrl-C. If each item is `brief`, that thread works
        on items too, between its reports. It also does so if it is itself a worker and has nothing to report.
        """
        items = list(items)
        brief = brief or (self.progress is None and hasattr(_thread, "workers"))
        results: list = [None] * len(items)
        queue = iter(range(len(items)))
        finished = []

        def work(reporting: bool = False) -> None:
            for index in queue:
                if self.stop[0]:
                    return
                results[index] = function(items[index])
                finished.append(index)
                if reporting:
                    self.report(stage, len(finished), len(items))

        self.report(stage, 0, len(items))
        pool = self.pool()
        started: set[Future[None]] = set()
        running = started
        try:
            for _ in range(min(self.threads, len(items)) - brief):
                started.add(pool.submit(work))
            if brief:
                work(reporting=True)
            while True:
                ended, running = wait(running, REPORT_SECONDS, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                self.report(stage, len(finished), len(items))
                if not running:
                    return results
        except BaseException as error:
            self.stop[0] = 1
            ended, running = wait(started, GRACE_SECONDS)
            # One item's failure cancels the others. Raise that failure, not the cancellation that it caused.
            if isinstance(error, Cancelled) and error is not self.raised:
                for cause in (future.exception() for future in ended):
                    if cause is not None and not isinstance(cause, Cancelled):
                        raise cause from None
            raise
        finally:
            pool.shutdown(wait=not running)
