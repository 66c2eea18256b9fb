"""Computing with progress and cancelling, on local threads or on the current `distributed` client."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..runtime.workers import REPORT_SECONDS, Workers
from .arrays import Array


def current_client() -> Any:
    """Return the current client, or None. A task on a worker has none: it does its own work."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    with suppress(ValueError):
        distributed.get_worker()
        return None
    with suppress(ValueError):
        return distributed.default_client()
    return None


def _wait(client: Any, futures: list[Any], workers: Workers, stage: str) -> None:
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


def _forest_in_graph() -> Any:
    """Keep dask from warning of what we do on purpose: see `on_cluster`."""
    from dask import config

    return config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})


def _itself(value: Any) -> Any:
    return value


def _call(item: Any, function: Callable[[Any], Any]) -> Any:
    """`Client.map` takes a future as an argument, but not as its function."""
    return function(item)


def map_on_cluster(
    client: Any, function: Callable[[Any], Any], items: list[Any], workers: Workers, stage: str
) -> list[Any]:
    """Return `function` of each item. The function is a task's result, so it reaches each worker once, and can be
    made again if a worker dies, which scattered data cannot."""
    if not items:
        return []
    with _forest_in_graph():
        futures = client.map(_call, items, function=client.submit(_itself, function, pure=False), pure=False)
    _wait(client, futures, workers, stage)
    return client.gather(futures)


def compute_array(array: Array, workers: Workers, stage: str) -> np.ndarray:
    """Compute a dask array."""
    if (client := current_client()) is not None:
        from distributed import futures_of

        with _forest_in_graph():
            array = client.persist(array)
        _wait(client, futures_of(array), workers, stage)
        return array.compute()

    def report(_key: Any, _result: Any, _graph: Any, state: dict[str, Any], _worker: Any) -> None:
        done = len(state["finished"])
        workers.report(stage, done, done + len(state["ready"]) + len(state["waiting"]) + len(state["running"]))

    # Our own pool, so that no task is still writing when this returns or raises.
    with (own := Workers(workers.threads)).pool() as pool:
        try:
            return array.compute(scheduler="threads", pool=pool, callbacks=[(None, None, None, report, None)])
        finally:
            own.stop[0] = 1


def _store(block: np.ndarray, target: Array, block_info: Any = None) -> np.ndarray:
    target[tuple(slice(*bounds) for bounds in block_info[0]["array-location"])] = block
    return np.ones((1,) * block.ndim, bool)


def store_array(array: Array, target: Array, workers: Workers, stage: str) -> None:
    """Compute a dask array into a zarr array. Each block must cover whole chunks of that."""
    ones = tuple((1,) * count for count in array.numblocks)
    compute_array(
        array.map_blocks(_store, target=target, chunks=ones, meta=np.empty((0,) * array.ndim, bool)), workers, stage
    )
