"""Every setting of a forest: the one home of defaults, limits and help text. The defaults are the paper's."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, field, fields
from inspect import cleandoc
from numbers import Integral, Real
from typing import Any, Self, TypeVar

from .errors import InputError

UNPAINTED = {
    "background": "Background: every object is painted",
    "boundary": "The lines between regions",
    "unlabelled": "Not labelled: only some objects are painted",
}
BUNDLED = {"natural": "photographs", "nuclei": "fluorescent nuclei"}
MAX_CHANNELS = 64
Record = TypeVar("Record", bound="CheckedRecord")


def respell(unpainted: Any) -> Any:
    """Accept the American spelling too."""
    return "unlabelled" if str(unpainted) == "unlabeled" else unpainted


def setting(default: Any, limits: Any, text: str) -> Any:
    """Declare a field. `limits` is a (low, high) tuple or a list of choices, and applies to each item of a tuple."""
    return field(default=default, metadata={"limits": limits, "help": text})


def _check_value(name: str, value: Any, default: Any, limits: Any) -> Any:
    if isinstance(default, tuple):
        if not isinstance(value, tuple | list) or len(value) > MAX_CHANNELS:
            raise InputError(f"{name} must be a list of at most {MAX_CHANNELS} items, not {value!r}.")
        return tuple(_check_value(name, item, "" if limits is str else limits[0], limits) for item in value)
    if limits is str:
        if not isinstance(value, str):
            raise InputError(f"{name} must be text, not {value!r}.")
        return str(value)
    if isinstance(limits, list):
        if not isinstance(value, Hashable) or value not in limits:
            raise InputError(f"{name} must be one of {', '.join(map(repr, limits))}, not {value!r}.")
        return limits[limits.index(value)]
    kind, noun = (Integral, "a whole number") if isinstance(default, int) else (Real, "a number")
    if not isinstance(value, kind) or not limits[0] <= value <= limits[1]:
        raise InputError(f"{name} must be {noun} from {limits[0]} to {limits[1]}, not {value!r}.")
    return type(default)(value)


@dataclass(frozen=True)
class CheckedRecord:
    """A record that refuses values outside its fields' limits."""

    def __post_init__(self) -> None:
        self._set(dict(vars(self)))

    def _set(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            if (item := self.__dataclass_fields__.get(name)) is None:
                raise InputError(f"There is no setting called {name!r}.")
            if value is not None or item.default is not None:
                limits = item.metadata["limits"]
                value = _check_value(name, value, limits[0] if item.default is None else item.default, limits)
            object.__setattr__(self, name, value)

    def changed(self, **changes: Any) -> Self:
        """Return a copy. Only the changes are checked, as this is done for every image."""
        new = copy(self)
        new._set(changes)
        return new

    def overruled(self, **options: Any) -> Self:
        """Like `changed`, but None leaves a field as it is."""
        return self.changed(**{name: value for name, value in options.items() if value is not None})


def _document_fields(record: type[Record]) -> type[Record]:
    """Put each field's type, default, limits and help text in place of ``{fields}`` in a record's docstring."""
    entries = []
    for item in fields(record):
        limits = item.metadata["limits"]
        allowed = (
            f"One of {', '.join(map(repr, limits))}" if isinstance(limits, list) else "From {} to {}".format(*limits)
        )
        text = f"{item.metadata['help']}." if isinstance(item.default, bool) else f"{item.metadata['help']}. {allowed}."
        entries.append(f"{item.name} : {type(item.default).__name__}, default {item.default!r}\n    {text}")
    record.__doc__ = cleandoc(record.__doc__ or "").replace("{fields}", "\n".join(entries))
    return record


@_document_fields
@dataclass(frozen=True)
class Settings(CheckedRecord):
    """How a forest is trained and how it detects. Any field can be passed to `train`.

    The defaults here are the paper's, and each preset changes some. Lengths are in working pixels, which are the
    image's after resizing by `scale`, or in cells of `shrink` working pixels.

    Parameters
    ----------
    {fields}

    Raises
    ------
    InputError
        If a value is beyond its limits, or two do not go together.

    Examples
    --------
    >>> import structured_edges as se
    >>> se.Settings(trees=4).trees
    4
    >>> se.load("nuclei").settings.leaves
    'mean'
    """

    scale: float = setting(1.0, (0.05, 4.0), "Enlarge or reduce the image by this factor first; small for big objects")
    colour: str = setting("luv", ["luv", "separate"], "Treat three channels as RGB and use CIE LUV, or each by itself")
    shrink: int = setting(2, [1, 2], "Side of a cell, the unit in which channels are kept")
    orientations: int = setting(4, (0, 8), "Orientation channels for each gradient scale")
    gradient_blurs: tuple[int, ...] = setting((0,), (0, 8), "Blur radius, in cells, of each gradient after the finest")
    hessian_blurs: tuple[int, ...] = setting((), (0, 8), "Blur radius, in cells, of each pair of line channels")
    norm_radius: int = setting(4, (0, 8), "Radius over which gradient strength is evened out")
    fine_blur: int = setting(1, (0, 4), "Blur radius, in cells, for single values and near pairs")
    coarse_blur: int = setting(4, (0, 8), "Blur radius, in cells, for grid and far pairs")
    patch_size: int = setting(32, (4, 64), "Side of the image patch that a tree looks at")
    feature_step: int = setting(
        1, [1, 2], "Features look at cells this far apart; 2 is faster with a stride of 2 cells"
    )
    grid_cells: int = setting(5, (0, 8), "Side of the grid whose pairs of cells are compared")
    near_pairs: int = setting(0, (0, 20_000), "Extra features that compare two nearby pixels")
    far_pairs: int = setting(0, (0, 20_000), "Extra features that compare pixels up to a whole patch from the centre")

    trees: int = setting(8, (1, 64), "Number of trees; more are steadier and slower")
    patches: int = setting(1_000_000, (100, 4_000_000), "Examples that each tree learns from")
    positive_share: float = setting(0.5, (0.05, 0.95), "Share of the examples that are centred near a boundary")
    positive_radius: int = setting(8, (1, 16), "How near to a boundary such an example is")
    views: int = setting(1, (1, 32), "Most turned and mirrored copies of the annotation to learn from")
    turn: str = setting(
        "mirror", ["mirror", "square", "free"], "Copies are mirrored, also turned by 90°, or by any angle"
    )
    jitter: float = setting(0.0, (0.0, 1.0), "How much the copies vary in size and brightness")
    feature_share: float = setting(0.25, (0.01, 1.0), "Share of all features that each tree may use")
    node_features: int = setting(
        0, (0, 1024), "Features tried at each split; 0 means the square root of the number that the tree may use"
    )
    node_patches: int = setting(8192, (16, 65_536), "Most examples used to choose one split")
    label_size: int = setting(16, [2, 4, 6, 8, 10, 12, 14, 16], "Side of the patch that a leaf predicts")
    code: str = setting("pairs", ["pairs", "outline"], "Compare labels by pairs in one segment, or by their outlines")
    code_bits: int = setting(256, (1, 256), "Pixel pairs that describe a label (the paper's m)")
    components: int = setting(5, (1, 8), "Most principal components kept of the label codes")
    classes: int = setting(2, (2, 32), "Classes into which a node's labels are sorted (the paper's k)")
    discretise: str = setting(
        "signs", ["signs", "kmeans", "none"], "How components become classes; with none, splits regress on them"
    )
    criterion: str = setting("gini", ["gini", "entropy"], "How the gain of a split is measured")
    max_depth: int = setting(64, (1, 64), "Most splits from a tree's root to a leaf")
    min_leaf: int = setting(8, (1, 10_000), "Fewest examples in a leaf")
    persist: bool = setting(False, [False, True], "Where the best split leaves too few on a side, take the next best")
    balance: float = setting(
        0.0, (0.0, 0.45), "With persist, the least share on each side of a split; more is shallower"
    )
    leaves: str = setting("medoid", ["medoid", "mean"], "A leaf keeps one typical mask, or an average")
    refine: float = setting(0.0, (0.0, 1e4), "How far mean leaves are adjusted together to fit the annotation")
    refine_views: int = setting(8, (1, 256), "Most turned and mirrored copies of the annotation to refine on")
    refine_megapixels: float = setting(20.0, (0.01, 1e4), "Most megapixels of such copies")
    refine_passes: int = setting(3, (1, 32), "Passes over them")
    boundary_weight: float = setting(1.0, (0.1, 20.0), "How much more a missed boundary counts there than a false one")

    stride: int = setting(2, [1, 2, 4, 8], "Distance between the places where trees vote")
    voters: int = setting(4, (1, 64), "Most trees that vote at each place")
    smooth: int = setting(1, (0, 8), "Blur radius for the summed votes; more suits wide or loosely drawn boundaries")
    gain: float = setting(2.0, (0.1, 10.0), "Factor from the share of votes to edge strength")
    sharpen: int = setting(2, [0, 1, 2], "Steps by which edges are pulled onto the image's own detail")
    multiscale: bool = setting(False, [False, True], "Also look at other sizes, and average by scale_weights")
    scale_weights: tuple[float, ...] = setting((1.0, 1.0, 1.0), (0.0, 10.0), "Weights of half, own and double size")
    double_stride: int = setting(2, [1, 2, 4, 8], "The stride at double size")

    @property
    def voting(self) -> int:
        return min(self.voters, self.trees)

    def _set(self, values: dict[str, Any]) -> None:
        if str(values.get("sharpen")) == "True":  # Python's or NumPy's, but not 1
            values = {**values, "sharpen": 2}
        super()._set(values)
        if any(stride % self.shrink or self.label_size % stride for stride in (self.stride, self.double_stride)):
            raise InputError("stride and double_stride must be multiples of shrink, and must divide label_size.")
        if max(len(self.gradient_blurs), len(self.hessian_blurs)) > 4:
            raise InputError("gradient_blurs and hessian_blurs must each be a list of at most 4 numbers.")
        if len(self.scale_weights) != 3 or not any(self.scale_weights):
            raise InputError("scale_weights must be three numbers that are not all 0.")
        if self.refine and (self.leaves != "mean" or self.trees % self.voting):
            raise InputError("refine needs leaves='mean' and a number of voters that divides the trees: set refine=0.")
        if self.discretise == "none" and self.criterion == "entropy":
            raise InputError("criterion='entropy' needs classes, so discretise cannot be 'none'.")


_REFINED = Settings(
    leaves="mean",
    discretise="none",
    persist=True,
    voters=64,
    sharpen=0,
    refine=40,
    boundary_weight=2,
    gain=1,
    double_stride=4,
)
_AUTO = _REFINED.changed(
    colour="separate",
    shrink=1,
    gradient_blurs=(2, 6),
    hessian_blurs=(1, 4),
    fine_blur=2,
    patch_size=16,
    feature_step=2,
    near_pairs=3000,
    far_pairs=2000,
    patches=50_000,
    positive_radius=3,
    views=16,
    turn="free",
    jitter=0.3,
    feature_share=1.0,
    node_features=96,
    node_patches=512,
    label_size=8,
    code="outline",
    components=2,
    min_leaf=20,
    balance=0.15,
    refine_views=16,
    refine_megapixels=5,
    refine_passes=2,
    scale_weights=(1, 2, 1),
)
PRESETS = {
    "auto": _AUTO,
    "quick": _AUTO.changed(patches=20_000, views=8, node_features=64, refine_views=8, refine_megapixels=1.5),
    "thorough": _AUTO.changed(trees=16, patches=150_000, node_features=128, refine_views=32, refine_megapixels=25),
    "photos": _REFINED.changed(
        near_pairs=1000,
        far_pairs=3000,
        trees=8,
        patches=400_000,
        views=2,
        jitter=0.15,
        feature_share=1.0,
        node_features=64,
        node_patches=2048,
        components=3,
        min_leaf=128,
        balance=0.05,
        stride=4,
        refine=60,
        refine_views=16,
        refine_megapixels=1000,
        refine_passes=1,
        gain=2.2,
    ),
    "paper": Settings(),
}
TUNED_PRESETS = ("auto", "quick", "thorough")
"""These adapt their settings to the annotation, and score themselves on held-out parts of it."""
