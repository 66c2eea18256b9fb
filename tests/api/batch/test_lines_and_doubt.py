"""Lines in a batch, and the order of a review."""

import csv

import numpy as np
import pytest
from scipy import ndimage

import structured_edges as se
from structured_edges import synthetic
from structured_edges.cli import main


def read_csv(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_the_lines_of_the_library(fibres, fibre_forest, here):
    se.write_image("a.tif", fibres[0])
    fibre_forest.save("f.forest")
    outputs = "--table --counts --rois --geojson --svg --review"
    assert main(f"trace a.tif --forest f.forest -o out --follow-crossings {outputs}".split()) == 0
    lines = se.trace(fibres[0], fibre_forest, follow_crossings=True)
    np.testing.assert_array_equal(se.read_image("out/a_lines.tif").data > 0, lines.mask())
    lengths = [float(row["length_px"]) for row in read_csv("out/a_lines.csv")]
    assert lengths == pytest.approx(lines.table()["length_px"])
    assert se.read_review("out", "lines")[0].summary["length_px"] == pytest.approx(sum(lengths))
    assert {path.suffix for path in (here / "out").glob("a_lines.*")} == {".tif", ".csv", ".zip", ".geojson", ".svg"}


def test_a_strange_image_comes_first_and_is_named(forest, here):
    (here / "in").mkdir()
    for seed in (1, 2, 3):
        image = synthetic.nuclei((200, 200), 22, seed)[0]
        se.write_image(f"in/{seed}.tif", ndimage.gaussian_filter(image, 4 * (seed == 2)))
    report = se.process("in", forest, "out", objects=True, review=True, filters={"min_confidence": 0.3})
    worst, *others = se.read_review("out")
    assert worst.name == "2.tif"
    assert worst.summary["novelty"] > 2 > max(each.summary["novelty"] for each in others)
    assert any(note.startswith("1 image") and "unlike" in note for note in report.notes)
    assert min(float(row["confidence"]) for row in read_csv("out/objects.csv")) >= 0.3
