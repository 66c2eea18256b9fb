"""A slice that is traced a block at a time has the lines of the whole."""

import dask.array
import numpy as np
import pytest

import structured_edges as se
from structured_edges import synthetic
from structured_edges.api import line_steps
from structured_edges.lines import curves, drawing

Y, X = np.mgrid[:400, :400]


def trace_in_blocks(monkeypatch, *arguments, **options):
    with monkeypatch.context() as patch:
        patch.setattr(line_steps, "WHOLE_PIXELS", 0)
        patch.setattr(line_steps, "BLOCK", 200)
        return se.trace(*arguments, **options)


@pytest.mark.parametrize(
    "distance",
    [
        np.hypot(Y - 200, X - 210) - 90,
        np.hypot(Y - 150, X - 100) - 49.5,
        Y - 199.5,
        Y - 199.5 - np.sin(X / 9),
        np.minimum(np.abs(Y - X), np.abs(Y + X - 399)),
        np.minimum(np.abs(Y - 200), np.abs(X - 199)),
        np.full(Y.shape, 99),
    ],
    ids=["ring", "ring that grazes", "on a seam", "weaving", "crossing at a corner", "cross of seams", "nothing"],
)
def test_shapes_on_the_seams_are_whole(distance, monkeypatch):
    edges = np.exp(-(distance**2) / 4)
    whole = se.trace(edges)
    blocks = trace_in_blocks(monkeypatch, edges)
    assert sorted(blocks.graph.degrees) == sorted(whole.graph.degrees)
    assert np.sort(blocks.table()["length_px"]) == pytest.approx(np.sort(whole.table()["length_px"]))
    assert np.array_equal(blocks.mask(), whole.mask())


@pytest.mark.parametrize("pixel_size", [None, (1, 0.5)])
def test_a_network_of_fibres_is_measured_alike(fibre_forest, pixel_size, monkeypatch):
    image, _ = synthetic.fibres((500, 450), seed=3)
    whole = se.trace(image, fibre_forest, pixel_size=pixel_size)
    lazy = dask.array.from_array(image, (130, 170))
    blocks = trace_in_blocks(monkeypatch, lazy, fibre_forest, pixel_size=pixel_size)
    for name, value in whole.summary().items():
        assert blocks.summary()[name] == pytest.approx(value, rel=0.01), name
    width = "width_um" if pixel_size else "width_px"
    assert np.nanmedian(blocks.table()[width]) == pytest.approx(np.nanmedian(whole.table()[width]), rel=0.02)


def test_batches_and_chunks_change_nothing(fibres, monkeypatch):
    lines = se.trace(np.stack([fibres[1], fibres[1].T]))
    table, summary, mask = lines.table(), lines.summary(), lines.mask()
    monkeypatch.setattr(curves, "BATCH", 50)
    monkeypatch.setattr(drawing, "CHUNK", 60)
    np.testing.assert_equal(lines.table(), table)
    assert lines.summary()["length_at_30_deg_px"] == pytest.approx(summary["length_at_30_deg_px"])
    assert np.array_equal(lines.mask(lazy=True).compute(), mask)
