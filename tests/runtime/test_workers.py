"""Stopping."""

import threading

import dask.array as da
import numpy as np
import pytest

import structured_edges as se
from structured_edges.image.scheduling import compute_array
from structured_edges.runtime.workers import Workers


def test_cancelling_does_not_wait_for_a_long_call():
    started, released, ended = (threading.Event() for _ in range(3))

    def long_call():
        started.set()
        released.wait(60)
        ended.set()

    def cancel(*_):
        if started.is_set():
            raise se.Cancelled

    with pytest.raises(se.Cancelled):
        Workers(2, cancel).call("", long_call)
    assert not ended.is_set()
    released.set()


def test_a_failure_is_not_hidden_by_the_cancelling_that_it_causes():
    workers, both = Workers(2), threading.Barrier(2, timeout=60)

    def item(fails):
        both.wait()
        if fails:
            workers.stop[0] = 1
            threading.Event().wait(0.02)
        raise se.InputError if fails else se.Cancelled

    with pytest.raises(se.InputError):
        workers.map("", item, [False, True])


def test_a_running_chunk_learns_that_the_work_has_failed():
    both, stopped = threading.Barrier(2, timeout=60), []

    def chunk(block):
        workers = Workers.of_thread()
        if both.wait():
            raise OSError
        for _ in range(6000):
            if workers.stop[0] or threading.Event().wait(0.01):
                stopped.append(True)
                break
        return block

    with pytest.raises(OSError):  # noqa: PT011
        compute_array(da.zeros(2, chunks=1).map_blocks(chunk, meta=np.zeros(0)), Workers(2), "")
    assert stopped
