"""What training finds out besides the trees."""

from dataclasses import dataclass
from math import prod

from ..settings import CheckedRecord, setting
from .objects import ObjectScores

USUAL_DIAMETER = 40.0


@dataclass(frozen=True)
class Calibration(CheckedRecord):
    """The thresholds, sizes and scores that a forest has learnt. Lengths are in pixels of the training images."""

    threshold: float = setting(0.3, (0.0, 1.0), "Suggested threshold for thinned edges")
    score: float | None = setting(None, (0.0, 1.0), "F-measure on held-out annotation; None if there was too little")
    tolerance: float | None = setting(None, (0.0, 1e4), "Distance in pixels within which that score matched edges")
    merge: float = setting(0.3, (0.0, 1.0), "From finer to coarser objects")
    min_size: int = setting(10, (0, 2**40), "Objects of fewer pixels are dropped")
    object_size: float | None = setting(None, (0.0, 1e9), "Median diameter of the painted objects, in pixels")
    pixel_size: float | None = setting(None, (1e-12, 1e12), "Side of a training pixel in micrometres")
    snap_to: str = setting("step", ["step", "dark line", "bright line"], "What the boundaries look like")
    snap_strength: float = setting(0.2, (0.0, 10.0), "Log-odds that each step of sharpening adds on them")
    snap_channel: int = setting(0, (0, 63), "The channel in which they show best")
    lines_only: bool = setting(False, [False, True], "Whether the annotation was lines alone, without any object")
    line_threshold: float | None = setting(None, (0.0, 1.0), "Ridges above this are traced; None takes threshold")
    line_end_price: float = setting(4.5, (0.0, 100.0), "Pixels of clear line that a loose end must be worth")
    line_score: float | None = setting(None, (0.0, 1.0), "F-measure of traced lines on held-out annotation")
    selected_at: float = setting(0.3, (0.0, 1.0), "The value of merge that gives the selected objects")
    least_score: float = setting(0.25, (0.0, 1.0), "Candidates with a lower score are not selected")
    is_mosaic: bool = setting(False, [False, True], "Whether every pixel belongs to an object")
    object_counts: tuple[int, ...] = setting((), (0, 2**40), "The fields of object_scores, if there are any")
    whole_images: bool = setting(False, [False, True], "Whether whole images were held out for the scores")
    finds_size: bool = setting(False, [False, True], "Resize each image so that its bright blobs have object_size")
    link_from: float | None = setting(None, (0.0, 1e3), "Slices so many pixels apart are linked; None goes by a rule")
    annotation_digest: str = setting("", str, "Identifies the annotation of the project that it was trained on")

    @property
    def diameter(self) -> float:
        """`object_size`, or a usual size if the forest has not measured its objects."""
        return self.object_size or USUAL_DIAMETER

    @property
    def object_scores(self) -> ObjectScores | None:
        """How well the objects of the held-out annotation were found, or None if none were held out."""
        return ObjectScores(*self.object_counts) if self.object_counts else None

    def scale_min_size(self, zoom: tuple[float, ...]) -> int:
        """Return `min_size` in the pixels of a slice or volume that `zoom` brings to the training pixel size.

        In a volume, the smallest disc becomes a ball of the same diameter.
        """
        size = self.min_size if len(zoom) == 2 else 0.75 * self.min_size**1.5
        return round(size / prod(zoom))

    @staticmethod
    def unscale_min_size(size: int, zoom: tuple[float, ...]) -> int:
        """Undo `scale_min_size`."""
        training_pixels = size * prod(zoom)
        return round(training_pixels if len(zoom) == 2 else (training_pixels / 0.75) ** (1 / 1.5))

    def fill_limits(
        self, zoom: tuple[float, ...], merge: float | None = None, min_size: int | None = None
    ) -> tuple[float, int]:
        """Check `merge` and `min_size` as `segment` takes them, and put the learnt values in place of None."""
        chosen = self.overruled(merge=merge, min_size=self.scale_min_size(zoom) if min_size is None else min_size)
        return chosen.merge, chosen.min_size
