"""Computing with progress and cancelling, on local threads or on the current `distributed` client."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..runtime.workers import REPORT_SECONDS, Workers
from .arrays import Array


def current_client() -> Any:
    """Return the current `distributed` client, or None. On a worker it is None, so that a task submits no tasks."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    with suppress(ValueError):
        distributed.get_worker()
        return None
    with suppress(ValueError):
        return distributed.default_client()
    return None


def _wait(client: Any, futures: list[Any], workers: Workers, stage: str) -> None:
    """Report progress until all futures have finished. After an error or a cancellation, cancel the rest."""
    import distributed

    waiting = futures
    try:
        while waiting:
            workers.report(stage, len(futures) - len(waiting), len(futures))
            with suppress(TimeoutError):
                distributed.wait(waiting[-1], REPORT_SECONDS)
            for future in waiting:
                if future.status in ("error", "cancelled"):
                    future.result()
            waiting = [future for future in waiting if future.status != "finished"]
    except BaseException:
        client.cancel(futures)
        raise


def _allow_large_graph() -> Any:
    """Silence dask's warning about large graphs. The forest is in the graph on purpose: see `map_on_cluster`."""
    from dask import config

    return config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})


def _identity(value: Any) -> Any:
    return value


def _call(item: Any, function: Callable[[Any], Any]) -> Any:
    """Apply `function`. `Client.map` accepts a future as an argument, but not as the function to map."""
    return function(item)


def map_on_cluster(
    client: Any, function: Callable[[Any], Any], items: list[Any], workers: Workers, stage: str
) -> list[Any]:
    """Return `function` of each item, computed on the cluster.

    The function, which may hold a large forest, is submitted as the result of a task of its own. It is thus sent to
    each worker only once and, unlike scattered data, can be restored if a worker dies.
    """
    if not items:
        return []
    with _allow_large_graph():
        shared_function = client.submit(_identity, function, pure=False)
        futures = client.map(_call, items, function=shared_function, pure=False)
    _wait(client, futures, workers, stage)
    return client.gather(futures)


def compute_array(array: Array, workers: Workers, stage: str) -> np.ndarray:
    """Compute a dask array, on the cluster if there is a client and otherwise on local threads."""
    if (client := current_client()) is not None:
        from distributed import futures_of

        with _allow_large_graph():
            array = client.persist(array)
        _wait(client, futures_of(array), workers, stage)
        return array.compute()

    def report(_key: Any, _result: Any, _graph: Any, state: dict[str, Any], _worker: Any) -> None:
        done = len(state["finished"])
        remaining = len(state["ready"]) + len(state["waiting"]) + len(state["running"])
        workers.report(stage, done, done + remaining)

    # Leaving a pool of our own waits for its threads, so no task is still writing when this returns or raises.
    task_workers = Workers(workers.threads)
    with task_workers.pool() as pool:
        try:
            # dask's five callbacks are start, start_state, pretask, posttask and finish.
            return array.compute(scheduler="threads", pool=pool, callbacks=[(None, None, None, report, None)])
        finally:
            task_workers.stop[0] = 1


def _store_block(block: np.ndarray, target: Array, block_info: Any = None) -> np.ndarray:
    """Write one block to its place. Return a single value, so that computing all blocks keeps no pixels."""
    target[tuple(slice(*bounds) for bounds in block_info[0]["array-location"])] = block
    return np.ones((1,) * block.ndim, bool)


def store_array(array: Array, target: Array, workers: Workers, stage: str) -> None:
    """Compute a dask array into a zarr array. Each dask block must cover whole zarr chunks."""
    one_value_a_block = tuple((1,) * count for count in array.numblocks)
    stored = array.map_blocks(
        _store_block, target=target, chunks=one_value_a_block, meta=np.empty((0,) * array.ndim, bool)
    )
    compute_array(stored, workers, stage)
