"""A real cluster of processes on loopback."""

import os
import signal

import cloudpickle
import dask
import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster

import structured_edges as se
from structured_edges import synthetic
from structured_edges.cli import main

IMAGE = np.tile(synthetic.nuclei((300, 300), 22)[0], (14, 11))


@pytest.fixture
def cluster():
    with LocalCluster(n_workers=3, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster


@pytest.mark.parametrize("objects", [False, True])
def test_a_killed_worker_changes_nothing(cluster, forest, tmp_path, objects):
    options = {"objects": True, "tiled": True} if objects else {}
    zarr.create_array(tmp_path / "a.zarr", data=IMAGE, chunks=(700, 700))
    with Client(cluster) as client:
        victims = list(client.run(os.getpid).values())

        def kill_one(_stage, done, total):
            if len(victims) == 3 and 0 < done < total:
                os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

        report = se.process(tmp_path / "a.zarr", forest, tmp_path / "b.zarr", progress=kill_one, **options)
    assert (len(victims), report.failed) == (2, {})
    wanted = se.segment(IMAGE, forest, tiled=True) if objects else se.detect(IMAGE, forest)
    np.testing.assert_allclose(se.read_image(tmp_path / "b.zarr").data, wanted, atol=1e-5)


def test_the_forest_is_one_node_of_the_graph(forest):
    edges = se.detect(da.zeros((20_000, 20_000), chunks=1000, dtype="u1") + da.arange(20_000, dtype="u1"), forest)
    graph = dask.optimize(edges)[0].dask
    assert sum(len(cloudpickle.dumps(task)) > forest.leaves.maps.nbytes for task in dict(graph).values()) == 1


def test_files_through_the_scheduler_option(cluster, forest, tmp_path, capsys):
    forest.save(tmp_path / "f.forest")
    for number in range(5):
        tifffile.imwrite(tmp_path / f"{number}.tif", IMAGE[number:200, :200])
    (tmp_path / "bad.tif").write_text("no image")
    words = [
        "segment",
        tmp_path,
        "--forest",
        tmp_path / "f.forest",
        "-o",
        tmp_path / "out",
        "--scheduler",
        cluster.scheduler_address,
    ]
    assert main(list(map(str, words))) == 1
    assert "5 written, 0 done already, 1 failed" in capsys.readouterr().err
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "out/3_objects.tif"), se.segment(IMAGE[3:200, :200], forest)
    )
    assert cluster.scheduler.n_tasks >= 6
