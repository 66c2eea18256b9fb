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
GRACE_SECONDS = 0.3
"""How long abandoned work is waited for. A thread in a longer call of some library then ends by itself."""

_thread = threading.local()


def count_threads(threads: int | None) -> int:
    """Return `threads`, or the number of cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number of at least 1, not {threads!r}.")
    return int(threads)


class Workers:
    """The threads and the progress callback of one call to the library."""

    def __init__(self, threads: int | None = None, progress: Progress | None = None) -> None:
        self.threads = count_threads(threads)
        self.progress = progress
        self.stop = np.zeros(1, np.uint8)
        """Set to 1 when the work is abandoned. Long kernels poll it."""
        self.raised: BaseException | None = None
        """What the callback raised, so that it is not taken for a failure of the work."""

    def report(self, stage: str, done: int, total: int) -> None:
        """Tell the callback, and raise `Cancelled` if the work was abandoned. This can be an inner call's callback."""
        if self.stop[0]:
            raise Cancelled
        if self.progress is not None:
            try:
                self.progress(stage, done, total)
            except BaseException as error:
                self.raised = error
                raise

    def nested(self, stage: str, function: Callable[[Item, "Workers"], Result], items: Sequence[Item]) -> list[Result]:
        """Like `map`, for work that can use threads itself. Many items get a thread each; a few get all in turn."""
        if len(items) < 2 * self.threads:
            results = []
            for number, item in enumerate(items):
                self.report(stage, number, len(items))
                results.append(function(item, self))
            return results

        return self.map(stage, lambda item: function(item, self.quiet(1)), items)

    def quiet(self, threads: int | None = None) -> "Workers":
        """Return workers that report nothing, and stop with these."""
        inner = Workers(threads or self.threads)
        inner.stop = self.stop
        return inner

    def pool(self) -> ThreadPoolExecutor:
        """Return threads on which `of_thread` finds these workers."""
        return ThreadPoolExecutor(
            self.threads, "structured-edges", initializer=lambda: setattr(_thread, "workers", self)
        )

    @staticmethod
    def of_thread() -> "Workers":
        """Return one thread for a task of somebody else's scheduler. If that runs on our `pool`, it stops with it."""
        return getattr(_thread, "workers", Workers(1)).quiet(1)

    def call(self, stage: str, function: Callable[[], Result]) -> Result:
        """Run one long step, and meanwhile report and watch for Ctrl-C."""
        return self.map(stage, lambda _: function(), [None])[0]

    def map(
        self, stage: str, function: Callable[[Item], Result], items: Iterable[Item], brief: bool = False
    ) -> list[Result]:
        """Return `function` of each item, in order.

        The caller's thread reports and watches for Ctrl-C. If items are `brief`, it takes its share of them too.
        So does a thread of our own `pool` that reports to nobody.
        """
        items = list(items)
        brief = brief or (self.progress is None and hasattr(_thread, "workers"))
        results: list = [None] * len(items)
        queue, finished = iter(range(len(items))), []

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
        running: set[Future[None]] = set()
        started = running
        try:
            started = running = {pool.submit(work) for _ in range(min(self.threads, len(items)) - brief)}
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
            if isinstance(error, Cancelled) and error is not self.raised:  # perhaps by another item's failure
                for cause in (future.exception() for future in ended):
                    if cause is not None and not isinstance(cause, Cancelled):
                        raise cause from None
            raise
        finally:
            pool.shutdown(wait=not running)
