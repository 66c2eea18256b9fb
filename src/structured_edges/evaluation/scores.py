"""Counts to precision, recall, ODS, OIS, AP and R50."""

import csv
import io
import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np


def recall_precision(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return counts[..., 0] / np.maximum(counts[..., 1], 1), counts[..., 2] / np.maximum(counts[..., 3], 1)


def f_measure(recall: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return 2 * recall * precision / np.maximum(recall + precision, 1e-12)


@dataclass(frozen=True)
class Point:
    """A place on a precision-recall curve."""

    threshold: float
    recall: float
    precision: float
    f: float

    @classmethod
    def best(cls, levels: np.ndarray, counts: np.ndarray) -> "Point":
        """Find the best F-measure, interpolating between thresholds. Of equally good ones, take the middle."""
        fine = np.linspace(levels[0], levels[-1], 100 * (len(levels) - 1) + 1)
        recall, precision = (np.interp(fine, levels, each) for each in recall_precision(counts))
        f = f_measure(recall, precision)
        ties = np.flatnonzero(f == f.max())
        return cls(*(float(each[ties[len(ties) // 2]]) for each in (fine, recall, precision, f)))


@dataclass(frozen=True)
class ObjectScores:
    """Found objects against true ones. A pair matches when its intersection is over half of its union."""

    matched: int = 0
    found: int = 0
    true: int = 0
    splits: int = 0
    """True objects that hold most of two or more found ones."""
    merges: int = 0
    """Found objects that hold most of two or more true ones."""

    @property
    def missed(self) -> int:
        """True objects that no found one matches."""
        return self.true - self.matched

    @property
    def false(self) -> int:
        """Found objects that match no true one."""
        return self.found - self.matched

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.found + self.true, 1)

    def __add__(self, other: "ObjectScores") -> "ObjectScores":
        return ObjectScores(*(a + b for a, b in zip(asdict(self).values(), asdict(other).values(), strict=True)))


@dataclass(frozen=True)
class Scores:
    """The result of `evaluate`."""

    ods: float
    """The best F-measure at one threshold for all images."""
    ois: float
    """The F-measure when each image has its own best threshold."""
    ap: float
    """The area under the precision-recall curve."""
    r50: float
    """The greatest recall at a precision of 50% or more."""
    threshold: float
    """The threshold that gives `ods`."""
    curve: list[Point]
    images: list[Point]
    names: list[str]
    objects: ObjectScores | None = None

    @classmethod
    def of(
        cls, levels: np.ndarray, counts: np.ndarray, names: list[str], objects: ObjectScores | None = None
    ) -> "Scores":
        """Summarise counts of shape (image, threshold, 4)."""
        summed = counts.sum(axis=0)
        best, (recall, precision) = Point.best(levels, summed), recall_precision(summed)
        curve = [
            Point(*row) for row in np.transpose([levels, recall, precision, f_measure(recall, precision)]).tolist()
        ]
        each_best = counts[np.arange(len(counts)), f_measure(*recall_precision(counts)).argmax(axis=1)]
        ois = float(f_measure(*recall_precision(each_best.sum(axis=0))))
        recalls, first = np.unique(recall, return_index=True)
        ap = float(np.interp(np.arange(101) / 100, recalls, precision[first], left=0, right=0).sum() / 100)
        r50 = _recall_at_half(recalls, precision[first])
        images = [Point.best(levels, each) for each in counts]
        return cls(best.f, ois, min(ap, 1.0), r50, best.threshold, curve, images, names, objects)

    def summary(self) -> dict[str, Any]:
        row = {"ODS": self.ods, "OIS": self.ois, "AP": self.ap, "R50": self.r50, "threshold": self.threshold}
        if self.objects is not None:
            row |= {"object F1": self.objects.f1, "splits": self.objects.splits, "merges": self.objects.merges}
        return row

    def __str__(self) -> str:
        return "  ".join(f"{k} {v:.3f}" if isinstance(v, float) else f"{k} {v}" for k, v in self.summary().items())

    def table(self) -> str:
        """Return each image's scores and the summary, aligned for reading."""
        width = max(len(name) for name in ["image", *self.names])
        lines = [f"{'image':{width}}  threshold     recall  precision          F"]
        for name, point in zip(self.names, self.images, strict=True):
            lines.append(f"{name:{width}}" + "".join(f"{value:11.3f}" for value in asdict(point).values()))
        return "\n".join([*lines, "", str(self)])

    def to_json(self) -> str:
        images = [{"name": name, **asdict(point)} for name, point in zip(self.names, self.images, strict=True)]
        return json.dumps({**self.summary(), "images": images, "curve": [asdict(p) for p in self.curve]}, indent=1)

    def to_csv(self) -> str:
        """Return a row for the summary, one for each image and one for each point of the curve."""
        rows = [{"kind": "summary", **self.summary()}]
        for name, point in zip(self.names, self.images, strict=True):
            rows.append({"kind": "image", "name": as_text(name), **asdict(point)})
        rows += [{"kind": "curve", **asdict(point)} for point in self.curve]
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(["kind", "name", *rows[-1], *rows[0]])), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def plot(self, axes: Any = None) -> Any:
        """Draw the precision-recall curve on matplotlib `axes`, or on a new figure. Return the figure."""
        from matplotlib.figure import Figure

        axes = axes or Figure((4, 4), layout="constrained").subplots()
        points = np.array([(p.recall, p.precision) for p in self.curve if p.recall]).reshape(-1, 2)
        axes.plot(*points.T, label=f"ODS {self.ods:.3f}")
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.01), aspect=1)
        axes.grid(True, alpha=0.3)
        axes.legend(loc="lower left")
        return axes.figure


def _recall_at_half(recalls: np.ndarray, precisions: np.ndarray) -> float:
    """Return the greatest recall on a curve at which precision is at least a half. `recalls` are in order."""
    if not len(good := np.flatnonzero(precisions >= 0.5)):
        return 0.0
    return float(np.interp(-0.5, -precisions[good[-1] :][:2], recalls[good[-1] :][:2]))


def as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name
