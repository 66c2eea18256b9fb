import csv
import json

import imageio.v3 as iio
import numpy as np
import pytest

import structured_edges as se
from structured_edges.annotation.ground_truth import GroundTruth
from structured_edges.evaluation.boundaries import FALSE_EDGE, HIT, BoundaryMatcher
from structured_edges.runtime.workers import Workers

LABELS = np.ones((60, 80), int)
LABELS[:, 40:] = 2


def line(column, strength=0.9):
    edges = np.zeros(LABELS.shape)
    edges[:, column] = strength
    return edges


def test_the_berkeley_benchmarks_own_case(data):
    bench = data / "bsds500/bench"
    files = sorted((bench / "png").iterdir())
    scores = se.evaluate(
        [iio.imread(f) for f in files], [bench / "groundTruth" / f"{f.stem}.mat" for f in files], thresholds=5
    )
    threshold, _, _, ods, _, _, ois, ap = np.loadtxt(bench / "expected/eval_bdry.txt")
    assert [scores.threshold, scores.ods, scores.ois, scores.ap] == pytest.approx([threshold, ods, ois, ap], abs=0.002)
    curve = [[p.threshold, p.recall, p.precision, p.f] for p in scores.curve]
    # Where people's boundaries could share a predicted pixel or take two, precision depends on the matcher's ties.
    assert (np.abs(curve - np.loadtxt(bench / "expected/eval_bdry_thr.txt")) < [0.002, 0.002, 0.007, 0.002]).all()


def test_tolerance_in_pixels_and_of_the_diagonal():
    assert se.evaluate(line(42), LABELS, unpainted="background", tolerance=3).ods == 1
    assert se.evaluate(line(42), LABELS, unpainted="background", tolerance=2.9).ods == 0
    assert se.evaluate(line(42), LABELS, unpainted="background", relative_tolerance=0.031).ods == 1


def test_matching_is_one_to_one():
    assert se.evaluate(line(38) + line(41), LABELS, unpainted="background", tolerance=3).ods == pytest.approx(2 / 3)


def test_recall_at_half_precision():
    assert se.evaluate(line(39), LABELS, unpainted="background").r50 == 1
    part = line(39, 0.3) + line(10, 0.3) + line(20, 0.3)
    part[:30, 39] = 0.8
    # Between recall 1/2 at precision 1, and recall 1 at precision 1/3.
    assert se.evaluate(part, LABELS, unpainted="background").r50 == pytest.approx(0.875)
    assert se.evaluate(line(10), LABELS, unpainted="background").r50 == 0


def test_any_person_makes_an_edge_right_and_recall_sums_over_people():
    point = se.evaluate(
        [line(39)], [[LABELS, np.roll(LABELS, 20, axis=1)]], unpainted="background", tolerance=1
    ).images[0]
    assert (point.recall, point.precision) == pytest.approx((1 / 3, 1))


def test_edges_where_nothing_is_known_do_not_count():
    edges, mask = line(39) + line(70) + line(59), np.indices(LABELS.shape)[1] < 60
    assert se.evaluate(edges, LABELS, unpainted="background", mask=mask, tolerance=2).ods == 1
    assert se.evaluate(edges, LABELS == 1, unpainted="unlabelled", tolerance=2).ods == 1
    assert se.evaluate(edges, LABELS == 1, unpainted="background", tolerance=2).ods == 0.5


@pytest.mark.parametrize(
    "form",
    [
        lambda e: np.uint8(e * 255),
        lambda e: np.uint16(e * 65535),
        lambda e: np.uint8(np.maximum(e * 255, 60)),
        lambda e: np.dstack([np.uint8(e * 255)] * 3),
    ],
)
def test_edge_maps_from_other_tools(form):
    scores = se.evaluate(form(line(39, 0.6) + line(10, 0.4)), LABELS, unpainted="background")
    assert (scores.ods, scores.threshold) == pytest.approx((1, 0.5), abs=0.02)


def test_splits_and_merges():
    truth = np.repeat([1, 2, 3, 4, 4], 16)[None].repeat(60, axis=0)
    found = np.repeat([1, 2, 2, 3, 4], 16)[None].repeat(60, axis=0)
    scores = se.evaluate(line(15), truth, unpainted="background", objects=found).objects
    assert (scores.matched, scores.splits, scores.merges, scores.f1) == (1, 1, 1, 0.25)


def test_a_segmentation_is_scored_by_its_outlines_and_objects():
    with pytest.raises(se.InputError, match="label image"):
        se.evaluate(LABELS, LABELS, unpainted="background")
    scores = se.evaluate(LABELS * 7, LABELS, unpainted="background", objects=True)
    assert (scores.ods, scores.objects.matched, scores.objects.f1) == (1, 2, 1)


@pytest.mark.parametrize(
    ("painted", "volume", "matched"), [(np.s_[:], False, 12), (np.s_[:], True, 0), (np.s_[::2], True, 6)]
)
def test_objects_of_a_volume_are_matched_in_3d(painted, volume, matched):
    found = LABELS + 2 * np.arange(6)[:, None, None]  # right in each slice, but not joined between them
    truth = np.zeros_like(found)
    truth[painted] = LABELS
    assert se.evaluate(found, truth, unpainted="background", objects=True, volume=volume).objects.matched == matched


def test_reports_keep_names_as_text():
    scores = se.evaluate([line(39)], [LABELS], unpainted="background", names=['=cmd|"a,b"'])
    assert [row["name"] for row in csv.DictReader(scores.to_csv().splitlines())][1] == '\'=cmd|"a,b"'
    assert json.loads(scores.to_json())["images"][0]["name"] == '=cmd|"a,b"'
    assert "ODS 1.000" in scores.table()
    assert len(scores.plot().axes[0].lines) == 1


@pytest.mark.parametrize(
    ("edges", "options"),
    [(line(39), {"unpainted": None}), (line(39, 7), {}), (line(39), {"tolerance": 500}), (line(39), {"sharpen": 1})],
)
def test_bad_input(edges, options):
    with pytest.raises(se.InputError):
        se.evaluate(edges, LABELS, **{"unpainted": "background", **options})


def test_of_two_spare_edges_the_nearer_is_matched():
    """Matching the further one for some people and the nearer for others would flatter the precision."""
    edges = np.zeros((30, 30))
    edges[10, 10] = edges[12, 10] = edges[7, 10] = 0.9
    lines = np.zeros((30, 30), bool)
    lines[10, 10] = lines[10, 13] = True
    truth = GroundTruth(np.zeros(lines.shape, int), lines, np.ones_like(lines), ~np.ones_like(lines))
    verdicts, _ = BoundaryMatcher([truth], 3.2, Workers(1)).verdicts(edges, 0.5)
    assert verdicts[[10, 12, 7], 10].tolist() == [HIT, HIT, FALSE_EDGE]
