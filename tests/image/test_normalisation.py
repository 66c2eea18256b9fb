"""What happens to the brightness in one place, or in one frame, stays there."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import structured_edges as se
from structured_edges import synthetic
from structured_edges.image.normalisation import measure_levels, measure_spread

IMAGE, LABELS = synthetic.nuclei((320, 360), 22, seed=2)
IMAGE = IMAGE.astype(np.float32)
Y, X = np.meshgrid(*(np.linspace(-1, 1, side) for side in IMAGE.shape), indexing="ij")
FLOOR = np.median(IMAGE[LABELS == 0])
AWAY = np.s_[110:-40, 60:-20]
"""The part of the image that no local damage touches."""


def painted(place, value, offset=0):
    image = IMAGE + offset
    image[place] = value
    return image


def score(objects):
    return se.evaluate(objects[AWAY], LABELS[AWAY], unpainted="background", objects=True, thresholds=1).objects.f1


LOCAL = {
    "debris": IMAGE + 8 * np.ptp(IMAGE) * np.exp(-((Y + 0.8) ** 2 + (X + 0.8) ** 2) / 0.01),
    "dark speck": IMAGE - 8 * np.ptp(IMAGE) * np.exp(-((Y + 0.8) ** 2 + X**2) / 0.01),
    "bright cell": np.where(LABELS[20:40, 20:60].max() == LABELS, IMAGE * 12, IMAGE),
    "scale bar": painted(np.s_[-14:-6, -110:-10], 65535),
    "caption": painted((Y < -0.8) & (np.sin(60 * X) > 0.3), 4095),
    "thin border": painted(np.maximum(np.abs(Y), np.abs(X)) > 0.96, 0, 32768),
    "wide border": painted(np.s_[:70], 0, 2000),
    "empty corner": painted(np.s_[:60, :60], 0, 32768),
}
SHADED = {
    "vignetting": (IMAGE + 500) * (1 - 0.35 * (Y**2 + X**2)),
    "fading": FLOOR + (IMAGE - FLOOR) * 0.15 ** ((X + 1) / 2),
    "glow": IMAGE + 2 * np.ptp(IMAGE) * Y,
}


@pytest.mark.parametrize("damage", LOCAL)
def test_local_damage_leaves_the_rest_alone(forest, damage):
    difference = np.abs(se.detect(LOCAL[damage], forest) - se.detect(IMAGE, forest))
    assert difference[AWAY].mean() < 0.005


@pytest.mark.parametrize("shading", SHADED)
def test_uneven_illumination_is_removed(forest, shading):
    assert score(se.segment(SHADED[shading], forest)) > score(se.segment(IMAGE, forest)) - 0.04


def test_tiles_equal_the_whole_under_shading(forest):
    whole = se.detect(SHADED["vignetting"], forest)
    region = np.s_[37:201, 5:99]
    np.testing.assert_array_equal(se.detect(SHADED["vignetting"], forest, region=region), whole[region])


@pytest.mark.parametrize(
    "image", [IMAGE, np.where(X < 0, IMAGE, FLOOR + np.random.default_rng(0).normal(0, 16, X.shape))]
)
def test_objects_that_are_spread_unevenly_are_no_shading(forest, image):
    assert measure_levels(image[..., None], image.shape, forest.input_spec).shading is None


def test_each_frame_of_a_film_is_as_it_would_be_alone(forest):
    frames = [FLOOR + (IMAGE[:120, :130] - FLOOR) * gain for gain in (1, 0.1, 20)]
    alone = np.stack([se.detect(frame, forest) for frame in frames])
    np.testing.assert_array_equal(se.detect(np.stack(frames), forest), alone)
    np.testing.assert_array_equal(se.detect(da.from_array(np.stack(frames), (2, 50, 60)), forest), alone)
    assert np.abs(alone - alone[0]).mean() < 1e-3


def test_a_lazy_film_reads_only_the_frames_in_use(forest):
    read = set()

    def read_frame(block_id):
        read.add(block_id[0])
        return IMAGE[None]

    film = da.map_blocks(read_frame, chunks=((1,) * 50, (320,), (360,)), meta=IMAGE[None, :0, :0])
    se.detect(film, forest)[7].compute(scheduler="synchronous")
    assert read == {7}


def test_a_volume_that_dims_with_depth_keeps_its_deep_objects(forest):
    volume, labels = synthetic.nuclei((40, 128, 128), 22)
    floor = np.median(volume[labels == 0])
    dimmed = floor + (volume - floor) * 0.1 ** np.linspace(0, 1, 40)[:, None, None]
    found = se.detect(dimmed, forest, volume=True, output="foreground")[-8:] > 0.5
    assert (found == (labels[-8:] > 0)).mean() > 0.95


NOISES = {
    "plain": lambda rng: rng.normal(1000, 10, (300, 300)),
    "under one grey level": lambda rng: (rng.normal(165, 3.5, (300, 300)) // 16).astype(np.uint8),
    "photon counts": lambda rng: rng.poisson(0.2, (300, 300)),
    "rare photons": lambda rng: rng.poisson(0.02, (300, 300)),
    "blurred": lambda rng: ndimage.gaussian_filter(rng.normal(160, 8, (300, 300)), 1.5),
    "enlarged": lambda rng: np.kron(rng.normal(160, 8, (100, 100)), np.ones((3, 3))),
    "on a slope": lambda rng: rng.normal(1000, 10, (300, 300)) + np.arange(300),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("name", ["forest", "nuclei"])
def test_an_empty_field_has_no_objects(name, noise, request, rng):
    forest = request.getfixturevalue(name) if name == "forest" else name
    assert se.segment(NOISES[noise](rng), forest).max() == 0


@pytest.mark.parametrize("name", ["forest", "paper_forest", "natural", "nuclei"])
def test_empty_fields_have_no_edges(name, request, rng):
    forest = request.getfixturevalue(name) if "forest" in name else se.load(name)
    noise = rng.normal(1000, 10, (200, 200))
    hot = noise.copy()
    hot[50, 60] = hot[150, 20] = 60_000
    assert se.detect(np.full((90, 90), 7), forest).max() < forest.learnt.threshold / 4
    assert se.detect(noise, forest).max() < forest.learnt.threshold
    assert (se.detect(hot, forest) > forest.learnt.threshold).sum() < 100


@pytest.mark.parametrize("noise", [0, 10])
def test_a_lone_object_is_found(forest, rng, noise):
    disc = np.hypot(*(np.indices((900, 1100)) - [[[613]], [[377]]])) < 11
    image = 1000 + ndimage.gaussian_filter(disc * 300.0, 1) + rng.normal(0, noise, disc.shape)
    objects = se.segment(image, forest)
    assert objects.max() == 1
    assert ((objects > 0) & disc).sum() / ((objects > 0) | disc).sum() > 0.8


def test_a_noisier_image_keeps_its_contrast(forest, rng):
    noisy = (IMAGE + rng.normal(0, 40, IMAGE.shape))[..., None]
    spread, _ = measure_spread(noisy, IMAGE.shape, forest.input_spec)
    levels = measure_levels(noisy, IMAGE.shape, forest.input_spec)
    assert levels.span == pytest.approx(spread.high - spread.low, rel=0.15)


@pytest.mark.parametrize("centre", [(100, 100), (0, 100)])
def test_a_black_pore_is_no_border(forest, rng, centre):
    pore = np.hypot(*(np.indices((200, 200)) - np.reshape(centre, (2, 1, 1)))) < (20 if centre[0] else 90)
    image = rng.normal(180, 5, pore.shape) * ~pore
    spread, _ = measure_spread(image[..., None], pore.shape, forest.input_spec)
    assert spread.high - spread.low > 30 * spread.noise  # without the pore, it would be six times the noise
