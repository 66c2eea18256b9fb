"""Tables, filters, ROIs and GeoJSON through the command equal the library's."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scenes import SMALL, same

import structured_edges as se
from structured_edges import synthetic
from structured_edges.cli import main

IMAGE, LABELS = synthetic.nuclei((100, 130), 22, seed=4)
STAINS = se.Image(np.stack([IMAGE[::-1], IMAGE]), "CYX", {"Y": 0.5, "X": 0.5}, channel_names=("actin", "DAPI"))
QUICK = " ".join(["--preset quick", *(f"--set={name}={value}" for name, value in SMALL.items() if name != "preset")])


@pytest.fixture(autouse=True)
def _prepare(here, forest):
    forest.save("f.forest")
    os.mkdir("in")
    se.write_image("in/a.tif", STAINS)


def run(line):
    return main(line.split())


def test_segment_and_measure_give_the_librarys_filtered_table(forest):
    filters = "--exclude-border --min-area 60 --max-area 120"
    assert run(f"segment in --forest f.forest --channels DAPI --table --rois --geojson -o out {filters}") == 0
    objects = se.segment(IMAGE, forest)
    table = se.object_table(objects, image=STAINS)
    kept, table = se.filter_objects(objects, table, min_size=60, max_size=120, exclude_border=True)
    assert 0 < len(table["label"]) < objects.max()
    se.write_table("wanted.csv", {"image": ["a.tif"] * len(table["label"]), **table})

    se.write_image("all.tif", objects)
    assert (
        run(f"measure all.tif --image in/a.tif {filters} -o m.csv -o m.tif -o m.zip -o m.geojson --counts n.csv") == 0
    )
    assert Path("m.csv").read_text() == Path("wanted.csv").read_text()
    wanted, found = (np.genfromtxt(path, delimiter=",", names=True) for path in ("wanted.csv", "out/a_objects.csv"))
    for column in wanted.dtype.names:
        np.testing.assert_array_equal(found[column], wanted[column])
    assert np.genfromtxt("n.csv", delimiter=",", names=True)["count"] == len(table["label"])
    for name in ("out/a_objects", "m"):
        assert se.read_image(f"{name}.tif").pixel_size == (0.5, 0.5)
        for suffix in (".tif", ".zip", ".geojson"):
            np.testing.assert_array_equal(se.read_annotation(name + suffix, STAINS).labels > 0, kept > 0)
    assert run("measure all.tif -o m.csv") == run("measure all.tif -o all.tif --overwrite") == 2


def test_thin_edges_are_written_with_their_threshold(forest):
    assert run("detect in/a.tif --forest f.forest --channels 1 --nms --threshold 0.4 -o thin.tif") == 0
    thin = se.detect(IMAGE, forest, nms=True)
    np.testing.assert_array_equal(se.read_image("thin.tif"), np.where(thin >= 0.4, thin, 0))


@pytest.mark.parametrize("kind", ["geojson", "rois", "tiff"])
def test_an_exported_annotation_trains_without_its_meaning_being_asked_for(kind):
    painting = np.where(LABELS > 0, LABELS + 2, 0)
    painting[:, 100:] = LABELS[:, 100:] == 0
    complete = None if kind == "tiff" else np.indices(LABELS.shape)[1] < 60
    entry = se.Entry("first", STAINS, painting, se.Meaning("unlabelled", 1, 2), complete, path="in/a.tif")
    project = se.Project([entry, se.Entry("blank", IMAGE, 0 * LABELS, entry.meaning)])
    project.save("a.project")
    assert run(f"export a.project --format {kind} -o labels") == 0
    assert run(f"train in labels -o new.forest {QUICK}") == 0
    assert same(se.load("new.forest"), project.train(**SMALL).with_values(annotation_digest=""))
    assert run(f"export a.project --format {kind} -o labels") == 2


def test_rois_of_other_programs_need_unpainted(capsys):
    se.export_objects("in/a.zip", LABELS)
    line = "evaluate in in --forest f.forest --channels DAPI --format json"
    assert run(line) == 2
    assert "--unpainted" in capsys.readouterr().err
    assert run(f"{line} --unpainted background") == 0
    wanted = se.evaluate(IMAGE, LABELS, forest="f.forest", unpainted="background")
    assert json.loads(capsys.readouterr().out)["ODS"] == pytest.approx(wanted.ods)


def test_the_commands_own_results_pair_in_one_folder(capsys):
    se.write_image("in/a_masks.png", LABELS)
    for words in ("detect --nms", "segment --rois"):
        assert run(f"{words} in/a.tif --forest f.forest --channels 1 -o in") == 0
    capsys.readouterr()
    assert run("evaluate in in --objects in --unpainted background --tolerance 2 --format json") == 0
    wanted = se.evaluate(IMAGE, LABELS, forest="f.forest", unpainted="background", tolerance=2)
    scores = json.loads(capsys.readouterr().out)
    assert (scores["ODS"], scores["object F1"]) == pytest.approx((wanted.ods, wanted.objects.f1))


def test_series_pair_with_series(capsys):
    for name, data in (("x", IMAGE), ("x_masks", LABELS)):
        with tifffile.TiffWriter(f"{name}.ome.tif") as file:
            file.write(data)
            file.write(data[::-1])
    line = f"train x.ome.tif x_masks.ome.tif --unpainted background -o new.forest {QUICK}"
    assert run(line) == 0
    wanted = se.train([IMAGE, IMAGE[::-1]], [LABELS, LABELS[::-1]], unpainted="background", **SMALL)
    assert same(se.load("new.forest"), wanted)
    tifffile.imwrite("x_masks.ome.tif", LABELS[::-1])
    assert run(line) == 2
    assert "--series" in capsys.readouterr().err
    assert run(f"{line} --series 1") == 0
    assert same(se.load("new.forest"), se.train(IMAGE[::-1], LABELS[::-1], unpainted="background", **SMALL))


def test_labels_fit_an_image_with_other_axes_of_length_1_in_another_order():
    tifffile.imwrite("x.tif", IMAGE.T[None, None], metadata={"axes": "TZXY"})
    se.write_image("x.png", LABELS)
    assert run(f"train x.tif x.png --unpainted background -o new.forest {QUICK}") == 0
    assert same(se.load("new.forest"), se.train(IMAGE[None, None], LABELS[None, None], unpainted="background", **SMALL))


def test_time_is_never_z(capsys):
    se.write_image("film.tif", se.Image(np.stack([IMAGE] * 5), "TYX"))
    tifffile.imwrite("labels.tif", np.stack([LABELS] * 5))
    assert run("segment film.tif --forest f.forest --volume -o out") == 1
    assert run("evaluate film.tif labels.tif --forest f.forest --volume --unpainted background") == 2
    assert run("measure labels.tif --image film.tif --volume") == 2
    assert capsys.readouterr().err.count("time is not z") == 3


def test_an_outdated_project_is_said_once(project, capsys):
    project.forest = project.train()
    project.entries[0].complete = None
    project.save("a.project")
    assert run("segment in --channels 1 --forest a.project -o out") == 0
    said = capsys.readouterr()
    assert said.err.startswith("structured-edges: The project's forest is out of date")
    assert "out of date" not in said.out
