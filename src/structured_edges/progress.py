"""Work shared between threads, with progress reports and cancelling.

Kernels are serial and release the GIL. numba's own parallel layer is never used, because napari enters it from the
GUI thread and its fallback layer aborts the process on concurrent use.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from numbers import Integral
from typing import TypeVar

import numpy as np

from .errors import InputError

Progress = Callable[[str, int, int], object]
"""Called as ``progress(stage, done, total)`` on the caller's thread. Whatever it raises stops the work."""

Item = TypeVar("Item")
Result = TypeVar("Result")
REPORT_SECONDS = 0.1


def thread_count(threads: int | None) -> int:
    """Return `threads`, or the number of cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number of at least 1, not {threads!r}.")
    return int(threads)


class Workers:
    """The threads and the progress callback of one call to the library."""

    def __init__(self, threads: int | None = None, progress: Progress | None = None) -> None:
        self.threads = thread_count(threads)
        self.progress = progress
        self.stop = np.zeros(1, np.uint8)
        """Set to 1 when the work is abandoned. Long kernels poll it."""

    def report(self, stage: str, done: int, total: int) -> None:
        if self.progress is not None:
            self.progress(stage, done, total)

    def map(self, stage: str, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return `function` of each item, in order."""
        items = list(items)
        results: list = [None] * len(items)
        queue, finished = iter(range(len(items))), []

        def work() -> None:
            for index in queue:
                if self.stop[0]:
                    return
                results[index] = function(items[index])
                finished.append(index)

        self.report(stage, 0, len(items))
        with ThreadPoolExecutor(self.threads, thread_name_prefix="structured-edges") as pool:
            try:
                running = {pool.submit(work) for _ in range(min(self.threads, len(items)))}
                while running:
                    ended, running = wait(running, REPORT_SECONDS, FIRST_EXCEPTION)
                    for future in ended:
                        future.result()
                    self.report(stage, len(finished), len(items))
            except BaseException:
                self.stop[0] = 1
                raise
        return results
