"""Counts of matched pixels to precision, recall, ODS, OIS, AP and R50.

The last axis of `counts` always holds four numbers: the true pixels that were found, all true pixels, the predicted
pixels that are right, and all predicted pixels.
"""

import csv
import io
import json
from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np

from ..files.exchange.tables import as_text
from ..forest.objects import ObjectScores

INTERPOLATION_STEPS = 100
"""The best F-measure is sought at this many places from one threshold to the next, as in the Berkeley benchmark."""


def recall_precision(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return recall and precision. Both are 1 where there is nothing to find and nothing is predicted."""
    found, true, right, predicted = np.moveaxis(counts, -1, 0)
    is_rightly_empty = (true == 0) & (predicted == 0)
    return found / np.maximum(true, 1) + is_rightly_empty, right / np.maximum(predicted, 1) + is_rightly_empty


def f_measure(recall: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return the harmonic mean of recall and precision."""
    return 2 * recall * precision / np.maximum(recall + precision, 1e-12)


@dataclass(frozen=True)
class Point:
    """A place on a precision-recall curve.

    Attributes
    ----------
    threshold : float
        Edges of at least this strength count.
    recall, precision : float
        The share of the true boundary that they match, and the share of them that matches it.
    f : float
        The harmonic mean of those two.
    """

    threshold: float
    recall: float
    precision: float
    f: float

    @classmethod
    def best(cls, levels: np.ndarray, counts: np.ndarray) -> "Point":
        """Find the best F-measure, interpolating between thresholds. Of equally good ones, take the middle."""
        thresholds = np.linspace(levels[0], levels[-1], INTERPOLATION_STEPS * (len(levels) - 1) + 1)
        recall, precision = (np.interp(thresholds, levels, each) for each in recall_precision(counts))
        f = f_measure(recall, precision)
        ties = np.flatnonzero(f == f.max())
        best = ties[len(ties) // 2]
        return cls(float(thresholds[best]), float(recall[best]), float(precision[best]), float(f[best]))


@dataclass(frozen=True)
class LineScores:
    """Traced lines against the annotated ones. Both are drawn one pixel wide, and their pixels matched one to one.

    Scores of several images add up with ``+``.

    Attributes
    ----------
    found, true, right, traced : int
        The true pixels that are matched, all true pixels, the traced pixels that are matched, and all traced pixels.
    true_length : float
        The true pixels of one annotator.
    pieces, true_pieces : float
        The connected networks that were traced, and that were annotated.
    slices : int
        How many images or slices these were counted in.

    Examples
    --------
    >>> from structured_edges.evaluation.scores import LineScores
    >>> scores = LineScores(found=60, true=100, right=60, traced=60, true_length=100)
    >>> scores.recall, scores.precision, round(scores.f, 2), scores.length_ratio
    (0.6, 1.0, 0.75, 0.6)
    """

    found: int = 0
    true: int = 0
    right: int = 0
    traced: int = 0
    true_length: float = 0
    pieces: float = 0
    true_pieces: float = 0
    slices: int = 0

    @property
    def recall(self) -> float:
        """The share of the true lines that was traced."""
        return self.found / max(self.true, 1)

    @property
    def precision(self) -> float:
        """The share of the traced lines that is true."""
        return self.right / max(self.traced, 1)

    @property
    def f(self) -> float:
        """The harmonic mean of `recall` and `precision`."""
        return float(f_measure(np.array(self.recall), np.array(self.precision)))

    @property
    def length_ratio(self) -> float:
        """The total length that was traced, over the true one."""
        return self.traced / max(self.true_length, 1)

    def __add__(self, other: "LineScores") -> "LineScores":
        return LineScores(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Scores:
    """The result of `evaluate`. Printing it gives the `summary`.

    Attributes
    ----------
    ods : float
        The best F-measure at one threshold for all images (optimal data set scale).
    ois : float
        The F-measure when each image has its own best threshold (optimal image scale).
    ap : float
        The area under the precision-recall curve (average precision).
    r50 : float
        The greatest recall at a precision of 50% or more.
    threshold : float
        The threshold that gives `ods`.
    curve : list of Point
        The `threshold`, `recall`, `precision` and `f` of all images together, at each threshold.
    images : list of Point
        The best point of each image, or of each slice of a stack.
    names : list of str
        What each of those is called.
    objects : ObjectScores or None
        If objects were scored: `f1`, and the counts `matched`, `missed`, `false`, `splits` and `merges`.
    lines : LineScores or None
        If traced lines were scored: `f`, `recall`, `precision`, `length_ratio`, and the counts of `pieces`.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> labels = np.repeat([[1, 2]], 10, axis=1).repeat(20, axis=0)
    >>> edges = np.zeros((20, 20))
    >>> edges[:10, 9] = 0.8
    >>> scores = se.evaluate(edges, labels, unpainted="boundary", tolerance=1)
    >>> round(scores.ods, 2), scores.images[0].recall, scores.images[0].precision
    (0.67, 0.5, 1.0)
    """

    ods: float
    ois: float
    ap: float
    r50: float
    threshold: float
    curve: list[Point]
    images: list[Point]
    names: list[str]
    objects: ObjectScores | None = None
    lines: LineScores | None = None

    @classmethod
    def of(
        cls, levels: np.ndarray, counts: np.ndarray, names: list[str], objects: ObjectScores | None = None
    ) -> "Scores":
        """Summarise counts of shape (image, threshold, 4), which were taken at the thresholds `levels`."""
        summed = counts.sum(axis=0)
        best = Point.best(levels, summed)
        recall, precision = recall_precision(summed)
        rows = np.column_stack([levels, recall, precision, f_measure(recall, precision)])

        best_levels = f_measure(*recall_precision(counts)).argmax(axis=1)
        # An image without any boundary does best at the highest threshold, where it has the fewest false edges.
        best_levels[counts[:, 0, 1] == 0] = -1
        summed_at_best = counts[np.arange(len(counts)), best_levels].sum(axis=0)

        recalls, first = np.unique(recall, return_index=True)
        precisions = precision[first]
        area = np.interp(np.arange(101) / 100, recalls, precisions, left=0, right=0).sum() / 100
        return cls(
            ods=best.f,
            ois=float(f_measure(*recall_precision(summed_at_best))),
            ap=min(float(area), 1.0),
            r50=_find_recall_at_half(recalls, precisions),
            threshold=best.threshold,
            curve=[Point(*row) for row in rows.tolist()],
            images=[Point.best(levels, each) for each in counts],
            names=names,
            objects=objects,
        )

    def summary(self) -> dict[str, Any]:
        """Return the scores of all images together.

        Returns
        -------
        dict of str to float or int
            "ODS", "OIS", "AP", "R50" and "threshold"; with objects also "object F1", "missed", "false", "splits" and
            "merges"; with lines also "line F", "line recall", "line precision", "length ratio", and the "pieces" and
            "true pieces" of an average image.
        """
        row = {"ODS": self.ods, "OIS": self.ois, "AP": self.ap, "R50": self.r50, "threshold": self.threshold}
        if self.objects is not None:
            row["object F1"] = self.objects.f1
            row |= {name: getattr(self.objects, name) for name in ("missed", "false", "splits", "merges")}
        if (lines := self.lines) is not None:
            row |= {"line F": lines.f, "line recall": lines.recall, "line precision": lines.precision}
            row["length ratio"] = lines.length_ratio
            row |= {"pieces": lines.pieces / lines.slices, "true pieces": lines.true_pieces / lines.slices}
        return row

    def __str__(self) -> str:
        return "  ".join(
            f"{name} {value:.3f}" if isinstance(value, float) else f"{name} {value}"
            for name, value in self.summary().items()
        )

    def table(self) -> str:
        """Return each image's scores and the summary, aligned for reading.

        Returns
        -------
        str
        """
        width = max(len(name) for name in ["image", *self.names])
        lines = [f"{'image':{width}}  threshold     recall  precision          F"]
        for name, point in zip(self.names, self.images, strict=True):
            lines.append(f"{name:{width}}" + "".join(f"{value:11.3f}" for value in astuple(point)))
        return "\n".join([*lines, "", str(self)])

    def to_json(self) -> str:
        """Return the summary, with the lists "images" and "curve", as JSON.

        Returns
        -------
        str
        """
        images = [{"name": name, **asdict(point)} for name, point in zip(self.names, self.images, strict=True)]
        curve = [asdict(point) for point in self.curve]
        return json.dumps({**self.summary(), "images": images, "curve": curve}, indent=1)

    def to_csv(self) -> str:
        """Return CSV text with a row for the summary, one for each image and one for each point of the curve.

        Returns
        -------
        str
            Its first column, "kind", says which of the three a row is.
        """
        rows = [{"kind": "summary", **self.summary()}]
        for name, point in zip(self.names, self.images, strict=True):
            rows.append({"kind": "image", "name": as_text(name), **asdict(point)})
        rows += [{"kind": "curve", **asdict(point)} for point in self.curve]
        columns = list(dict.fromkeys(["kind", "name", *rows[-1], *rows[0]]))
        text = io.StringIO()
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def plot(self, axes: Any = None) -> Any:
        """Draw the precision-recall curve.

        Parameters
        ----------
        axes : matplotlib.axes.Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from matplotlib.figure import Figure

        axes = axes or Figure((4, 4), layout="constrained").subplots()
        points = np.array([(point.recall, point.precision) for point in self.curve if point.recall]).reshape(-1, 2)
        axes.plot(*points.T, label=f"ODS {self.ods:.3f}")
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.01), aspect=1)
        axes.grid(True, alpha=0.3)
        axes.legend(loc="lower left")
        return axes.figure


def _find_recall_at_half(recalls: np.ndarray, precisions: np.ndarray) -> float:
    """Return the greatest recall on a curve at which precision is at least a half. `recalls` rise."""
    precise = np.flatnonzero(precisions >= 0.5)
    if not len(precise):
        return 0.0
    crossing = slice(precise[-1], precise[-1] + 2)
    # Precision falls there, and `interp` needs it to rise.
    return float(np.interp(-0.5, -precisions[crossing], recalls[crossing]))
