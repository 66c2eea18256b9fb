"""Which label file goes with which image."""

from pathlib import Path

import numpy as np
import pytest

import structured_edges as se
from structured_edges.files.listing import as_paths
from structured_edges.files.pairing import pair_files

pytestmark = pytest.mark.usefixtures("here")


def pair(*names, **kinds):
    for name in names:
        se.write_image(name, np.eye(4)) if name.endswith(".tif") else Path(name).touch()
    return [(image.name, labels.name) for image, labels in pair_files(Path(), Path(), **kinds).pairs]


def test_labels_are_known_by_their_endings_or_their_formats():
    found = pair("A.png", "a_cp_masks.png", "b_img.png", "b-Labels.png", "c.png", "c.geojson", "d.png")
    assert found == [("A.png", "a_cp_masks.png"), ("b_img.png", "b-Labels.png"), ("c.png", "c.geojson")]


def test_our_results_pair_only_when_asked_for():
    assert pair("a.png", "a_masks.png", "a_edges.tif", "a_objects.tif", "a_objects.zip") == [("a.png", "a_masks.png")]
    assert pair(image_kind="edges") == [("a_edges.tif", "a_masks.png")]
    assert pair(image_kind="objects") == [("a_objects.tif", "a_masks.png")]
    assert pair(image_kind="edges", label_kind="objects") == [("a_edges.tif", "a_objects.tif")]


def test_two_candidates_are_refused():
    with pytest.raises(se.InputError, match=r"could be the labels of a\.png"):
        pair("a.png", "a_masks.png", "a_rois.zip")


def test_wildcards_are_expanded_where_no_shell_has():
    for name in ("a10.png", "a9.png", ".a1.png", "b.png"):
        Path(name).touch()
    assert as_paths(["*a*.png", "c*.png"]) == [Path("a9.png"), Path("a10.png"), Path("c*.png")]
