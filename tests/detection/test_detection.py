"""Results do not depend on tiles, chunks or threads."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
import zarr
from scenes import SMALL, ods, same

import structured_edges as se
from structured_edges import synthetic
from structured_edges.detection import lazy

IMAGE, LABELS = synthetic.nuclei((333, 421), 22, seed=2)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(lazy, "SIDES", {2: (101, 157), 3: (9, 31, 23)})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"multiscale": True, "sharpen": 2, "nms": True},
        {"sharpen": 1, "pixel_size": (0.37, 1.3)},
        {"multiscale": True, "sharpen": 2, "pixel_size": (0.3, 1)},
    ],
)
@pytest.mark.parametrize("chunks", [(64, 64), (333, 17)])
def test_lazy_equals_in_memory(any_forest, options, chunks, small_chunks):
    edges = se.detect(da.from_array(IMAGE, chunks), any_forest, **options)
    assert isinstance(edges, da.Array)
    np.testing.assert_allclose(edges, se.detect(IMAGE, any_forest, **options), atol=1e-5)


def test_lazy_colour_stack_with_holes(small_chunks):
    film = np.stack([synthetic.grains((130, 170), seed=seed)[0] for seed in range(3)]).astype(np.float32)
    film[1, 90:120, 140:165] = np.nan
    stored = zarr.array(np.moveaxis(film, -1, 1), chunks=(2, 1, 50, 60))
    edges = se.detect(stored, "natural", channel_axis=1, sharpen=2)
    np.testing.assert_allclose(edges, se.detect(film, "natural", sharpen=2), atol=1e-5)
    np.testing.assert_allclose(se.nms(edges), se.detect(film, "natural", sharpen=2, nms=True), atol=1e-5)


def test_threads_change_nothing(any_forest):
    alone = se.detect(IMAGE, any_forest, multiscale=True, sharpen=2, threads=1)
    fresh = any_forest.with_values()
    with ThreadPoolExecutor(8) as pool:
        for edges in pool.map(lambda n: se.detect(IMAGE, fresh, multiscale=True, sharpen=True, threads=n), range(1, 9)):
            np.testing.assert_array_equal(edges, alone)


def test_edges_reach_the_border(forest):
    rim = np.ones(IMAGE.shape, bool)
    rim[3:-3, 3:-3] = False
    edges = se.detect(IMAGE, forest, nms=True)
    assert se.evaluate(edges * rim, LABELS, unpainted="background", tolerance=2, thresholds=9).curve[2].precision > 0.8
    assert edges[0].max() > 0.5


def test_working_memory_does_not_grow(forest):
    extra = []
    for repeats in (3, 9):
        image = np.tile(IMAGE, (repeats, repeats))
        tracemalloc.start()
        size = se.detect(image, forest, nms=True, threads=1).nbytes
        extra.append(tracemalloc.get_traced_memory()[1] - size)
        tracemalloc.stop()
    assert extra[1] < extra[0] + 8e6


def test_training_reads_little_of_a_lazy_image():
    read = set()

    def block(block_id=None):
        read.add(block_id)
        return IMAGE[:256, :256]

    image = da.map_blocks(block, chunks=((256,) * 64,) * 2, meta=IMAGE[:0, :0])
    labels = zarr.create_array({}, shape=image.shape, dtype="i4", chunks=(1024, 1024))
    labels[2560:2816, 5120:5376] = LABELS[:256, :256]
    forest = se.train(image, labels, unpainted="unlabelled", **SMALL)
    assert len(read) < 64 * 64 / 20
    assert ods(forest, IMAGE, LABELS) > 0.85


def test_training_reads_only_the_written_chunks_of_a_slides_labels():
    read = set()

    class Watched(zarr.storage.MemoryStore):
        async def get(self, key, *arguments, **options):
            read.add(key)
            return await super().get(key, *arguments, **options)

    image = da.map_blocks(lambda: IMAGE[:256, :256], chunks=((256,) * 128,) * 2, meta=IMAGE[:0, :0])
    labels = zarr.create_array(Watched(), shape=image.shape, dtype="i4", chunks=(1024, 1024))
    labels[2560:2816, 5120:5376] = LABELS[:256, :256]
    se.train(image, labels, unpainted="unlabelled", **SMALL)
    assert 0 < len(read) < 32 * 32 / 20


def test_lazy_training_equals_in_memory(nuclei, forest):
    assert same(se.train(*(da.from_array(each, 50) for each in nuclei), unpainted="background", **SMALL), forest)


@pytest.fixture(scope="module")
def volume():
    image, labels = (each[::2] for each in synthetic.tissue((72, 80, 80), 26))
    return image, labels, se.train(image[::6], labels[::6], unpainted="background", **SMALL)


def test_a_volume_has_3d_objects(volume):
    image, labels, forest = volume
    objects = se.segment(image, forest, volume=True, pixel_size=(2, 1, 1))
    shared = np.zeros((labels.max() + 1, objects.max() + 1))
    np.add.at(shared, (labels, objects), 1)
    assert min(shared.max(axis=0).sum(), shared.max(axis=1).sum()) > 0.88 * labels.size
    table = se.object_table(objects, (2, 1, 1), volume=True)
    assert table["volume_um3"].sum() == 2 * np.count_nonzero(objects)


def test_a_lazy_volume_has_no_seams(volume, small_chunks):
    image, _, forest = volume
    options = {"volume": True, "pixel_size": (2, 1, 1), "nms": True}
    part = image[:20, :50, :40]
    np.testing.assert_allclose(
        se.detect(da.from_array(part, 13), forest, **options), se.detect(part, forest, **options), atol=1e-5
    )
    with pytest.raises(se.InputError, match="needs z"):
        se.detect(image[0], forest, volume=True)
