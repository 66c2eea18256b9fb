"""The results of many tasks, in order and without holding them all, from local threads or from a cluster."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..runtime.workers import REPORT_SECONDS, Workers
from .arrays import Array, is_lazy
from .scheduling import compute_array, current_client
from .windows import Box

Result = TypeVar("Result")
AHEAD = 4
"""Each thread may be this many tasks ahead of the one whose result is awaited."""


def choose_client(data: Array) -> Any:
    """Return the current client if its workers can read any box of `data` by themselves, or else None."""
    if not is_lazy(data) or (client := current_client()) is None:
        return None
    from distributed import futures_of

    return None if futures_of(data) else client


def read_box(data: Array, box: Box) -> np.ndarray:
    """Read a box from within a task."""
    if not is_lazy(data):
        return data[box]
    return compute_array(data[box], Workers.of_thread(), "Reading the image")


def _itself(value: Any) -> Any:
    return value


def _run_on_worker(task: Callable[[int, Workers], Result], number: int) -> Result:
    return task(number, Workers(1))


def stream_results(
    task: Callable[[int, Workers], Result], count: int, most_at_once: int, client: Any, workers: Workers, stage: str
) -> Iterator[Result]:
    """Yield ``task(number, workers)`` for each number below `count`.

    Without a `client`, `most_at_once` tasks share the threads, which bounds the memory. With one, `task` is itself the
    result of a task: so it reaches each worker once, and whatever a worker held when it died can be made again.
    """
    with ExitStack() as cleanup:
        if client is None:
            at_once = max(1, min(workers.threads, most_at_once, count))
            own = Workers(at_once)
            pool = cleanup.enter_context(own.pool())
            cleanup.callback(own.stop.fill, 1)

            def submit(number: int) -> Any:
                return pool.submit(task, number, own.quiet(workers.threads // at_once))
        else:
            from dask import config

            with config.set({"distributed.admin.large-graph-warning-threshold": "10GB"}):
                shared = client.submit(_itself, task, pure=False)
            at_once = max(sum(client.nthreads().values()), 64)  # more workers may be on their way
            submit = partial(client.submit, _run_on_worker, shared, pure=False)  # type: ignore[assignment]

        started: deque[Any] = deque()
        cleanup.callback(lambda: [future.cancel() for future in started])
        for done in range(count):
            started.extend(map(submit, range(done + len(started), min(done + AHEAD * at_once, count))))
            yield _wait_for(started[0], partial(workers.report, stage, done, count))
            started.popleft()
        workers.report(stage, count, count)


def _wait_for(future: Any, report: Callable[[], None]) -> Any:
    while True:
        report()
        if future.done():
            return future.result()
        with suppress(TimeoutError):
            future.exception(REPORT_SECONDS)
