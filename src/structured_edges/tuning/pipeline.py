"""Choose the scale, train, then choose the rest on held-out annotation."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..forest.model import FOLDS, Forest
from ..image.input_spec import InputSpec
from ..image.slabs import THICK_SECTIONS
from ..runtime.workers import Workers
from ..settings import PRESETS, Settings
from ..training.background import settle_background
from ..training.examples import Example
from ..training.folds import Folds
from ..training.pipeline import fit_forest, grow_forest
from ..training.refining import LeafRefiner
from . import rules
from .holdout import Holdout
from .lines import calibrate_lines
from .objects import choose_min_size, learn_objects

TOLERANCE = 2.3
"""In pixels. It grows for objects over a hundred pixels across, which nobody outlines that exactly."""
SCORED_PIXELS = {"quick": 300_000, "auto": 800_000, "thorough": 2_000_000}
TRIAL_PIXELS = 150_000
"""The working pixels of annotation on which a forest is scored, and on which a trial forest is."""
SCALE_LEAD, SHARPEN_LEAD, DOUBLE_LEAD = 0.01, 0.002, 0.02
"""The gain in held-out score for which the rule's scale is left, sharpening is on, or double size is added."""
WITH_HALF = (1, 3, 0)
"""Half size is cheap, and helps where objects are large enough. Double size costs four times the rest."""
LIKELY = 0.35
SNAP_STRENGTHS, SNAP_COST = (0.12, 0.4, 0.8), 0.01
"""A stronger pull also draws edges to noise, so it must gain this much for each unit."""
NOISY_JITTER = 0.6
"""For volumes so noisy that their planes are averaged. Noise then sets much of the range of brightness, so the objects'
contrast differs between volumes. On clean ones, this much jitter would blur the edges."""
JOINT_BOUNDARY = 30_000
"""With more working pixels of boundary than this, trees do better refined all together than in their teams."""


def tune(
    examples: list[Example],
    input_spec: InputSpec,
    settings: Settings,
    fixed: set[str],
    preset: str,
    rng: np.random.Generator,
    workers: Workers,
) -> Forest:
    """Train a forest, choosing the settings that are not `fixed`. The "quick" preset tries no alternatives."""
    if settings.trees < FOLDS or settings.voting < settings.trees:
        # Such a forest cannot keep each fold from some of its voters, so a stand-in is tuned and scored for it.
        trees = max(FOLDS, settings.voting)
        stand_in = tune(examples, input_spec, settings.changed(trees=trees, voters=trees), fixed, preset, rng, workers)
        settings = stand_in.settings.changed(trees=settings.trees, voters=settings.voters)
        forest = fit_forest(examples, input_spec, settings, rng, workers)
        return replace(stand_in, settings=settings, trees=forest.trees, leaves=forest.leaves)

    quick = preset == "quick"
    if input_spec.slab and "jitter" not in fixed:
        settings = settings.changed(jitter=NOISY_JITTER)
    areas = rules.measure_areas(examples)
    diameter = rules.measure_diameter(areas)
    examples = settle_background(examples, diameter, workers)
    folds = Folds(examples)
    tolerance = max(TOLERANCE, (diameter or 0) / 50)
    scales = [settings.scale] if "scale" in fixed else rules.list_scales(diameter)
    settings = settings.changed(scale=scales[0])
    if len(scales) > 1 and not quick and folds.enough(settings):
        holdout = Holdout(examples, folds, tolerance, TRIAL_PIXELS / scales[0] ** 2, workers)
        settings = settings.changed(scale=_choose_scale(examples, input_spec, settings, scales, folds, holdout, rng))

    has_side_views = input_spec.volume and input_spec.z_step < THICK_SECTIONS
    # Three directions already steady a volume's edges, and further sizes would add nothing but time.
    sizes_free = not has_side_views and not fixed & {"multiscale", "scale_weights"}
    if sizes_free and rules.survives_halving(diameter, settings.scale):
        settings = settings.changed(multiscale=True, scale_weights=WITH_HALF)
    if preset == "auto":
        settings = rules.scale_effort(settings, folds.boundary, fixed)

    validated = folds.enough(settings)
    if validated:
        forest = grow_forest(examples, input_spec, settings, folds, rng, workers)
    else:
        forest = fit_forest(examples, input_spec, settings, rng, workers)
    kind, channel = rules.choose_boundary_look(examples, settings.scale)
    forest = forest.with_values(
        snap_to=kind,
        snap_channel=channel,
        object_size=diameter,
        min_size=choose_min_size(areas),
        lines_only=not len(areas),
    )
    holdout = Holdout(examples, folds, tolerance, SCORED_PIXELS[preset] / settings.scale**2, workers)
    if not validated:
        return learn_objects(forest, holdout, holdout.maps(forest, holdout.votes(forest)), is_held_out=False)

    refiner = LeafRefiner(forest, examples, folds, rng, workers) if settings.refine else None
    joint = refiner is not None and not quick and folds.boundary * settings.scale > JOINT_BOUNDARY
    if refiner is not None:
        forest = refiner.refine(forest, by_folds=True, share=0.25 if joint else 1)
    votes = holdout.votes(forest)
    if sizes_free and not quick and rules.sizes_vary(areas):
        forest, votes = _choose_sizes(forest, holdout, votes)
    if not forest.leaves.has_segments:
        forest = _choose_sharpening(forest, holdout, votes, "sharpen" in fixed)
    forest = _keep_score(forest, holdout, votes, tolerance)
    maps = holdout.maps(forest, votes)
    forest = learn_objects(forest.with_values(whole_images=folds.whole_images), holdout, maps, is_held_out=True)
    if refiner is not None and joint:
        forest = refiner.refine(forest, by_folds=False)
    return calibrate_lines(forest, holdout, maps)


def _choose_scale(
    examples: list[Example],
    input_spec: InputSpec,
    settings: Settings,
    scales: list[float],
    folds: Folds,
    holdout: Holdout,
    rng: np.random.Generator,
) -> float:
    """Score a small forest at each scale. The first is the rule's."""
    trial = settings.changed(
        trees=FOLDS, voters=FOLDS, patches=10_000, views=4, node_features=32, sharpen=0, multiscale=False
    )

    def score(scale: float) -> float:
        forest = grow_forest(examples, input_spec, trial.changed(scale=scale), folds, rng, holdout.workers)
        return holdout.scores(forest, holdout.votes(forest)).ods + SCALE_LEAD * (scale == scales[0])

    return max(scales, key=score)


def _choose_sizes(forest: Forest, holdout: Holdout, votes: list[np.ndarray]) -> tuple[Forest, list[np.ndarray]]:
    """Add double size if that is worth its time. Return the forest with its votes."""
    wanted = holdout.scores(forest.with_values(sharpen=0), votes).ods + DOUBLE_LEAD
    if wanted < 1:
        other = forest.with_values(multiscale=True, scale_weights=PRESETS["auto"].scale_weights)
        if holdout.scores(other.with_values(sharpen=0), other_votes := holdout.votes(other)).ods > wanted:
            return other, other_votes
    return forest, votes


def _choose_sharpening(forest: Forest, holdout: Holdout, votes: list[np.ndarray], fixed: bool) -> Forest:
    """Choose its strength and, unless that is `fixed`, whether it is on."""
    plain = holdout.scores(forest.with_values(sharpen=0), votes).ods
    # Where only some objects are painted, hardly any of the edges that a strong pull draws in noise count as false.
    is_open = any(scene.example.unpainted == "unlabelled" and scene.example.is_partial for scene in holdout.scenes)
    strengths = SNAP_STRENGTHS[:1] if is_open else SNAP_STRENGTHS
    sharp = {each: holdout.scores(forest.with_values(sharpen=2, snap_strength=each), votes).ods for each in strengths}
    strength = max(sharp, key=lambda each: sharp[each] - SNAP_COST * each)
    if sharp[strength] <= plain + SHARPEN_LEAD + SNAP_COST * strength / 2:
        return forest.with_values(snap_strength=SNAP_STRENGTHS[0])
    return forest.with_values(snap_strength=strength, sharpen=forest.settings.sharpen if fixed else 2)


def _keep_score(forest: Forest, holdout: Holdout, votes: list[np.ndarray], tolerance: float) -> Forest:
    """Keep the held-out score and curve, and choose the threshold."""
    scores = holdout.scores(forest, votes)
    curve = np.array([(point.threshold, point.recall, point.precision) for point in scores.curve])
    # False edges cost nothing where nobody has annotated, so scattered objects make a low threshold look best.
    trust = np.mean([ndimage.binary_erosion(scene.matcher.scored, iterations=8).mean() for scene in holdout.scenes])
    threshold = round(float(trust * scores.threshold + (1 - trust) * max(scores.threshold, LIKELY)), 3)
    forest = forest.with_values(
        threshold=threshold, merge=threshold, selected_at=threshold, score=scores.ods, tolerance=tolerance
    )
    return replace(forest, curve=curve)
