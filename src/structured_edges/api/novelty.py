"""`novelty`."""

from math import prod

from ..detection.novelty import WINDOWS, count_windows, measure_novelty, sample_textures
from ..detection.pipeline import open_slice
from ..image.arrays import Array
from ..image.axes import ChannelAxis
from ..image.image import Image
from ..image.spacing import PixelSize
from ..image.stack import Channels
from .detection import plan_detection
from .forests import ForestLike, as_forest

SUSPECT = 2.0
"""From this novelty on, users are told that an image is unlike the training images."""
MOST_SLICES = WINDOWS // 4


def novelty(
    image: Image | Array,
    forest: ForestLike,
    *,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    pixel_size: PixelSize | str = None,
) -> float | None:
    """Measure how unlike a forest's training images an image is, in brightness and texture.

    It takes a sample of the image, so it is quick at any size. Another stain, focus, magnification or kind of specimen
    raises it.

    Parameters
    ----------
    image, forest, channel_axis, channels, pixel_size
        As in `detect`.

    Returns
    -------
    float or None
        About 1 for an image like those of training. Above 2, look at the result with suspicion. It is None for the
        "natural" forest, and for one from a file of format 1.

    Raises
    ------
    InputError
        If the image does not fit the forest.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> forest = se.train(*synthetic.nuclei((192, 192)), unpainted="background", preset="quick")
    >>> se.novelty(synthetic.nuclei(seed=1)[0], forest) < 2 < se.novelty(synthetic.tissue()[0], forest)
    True
    """
    forest = as_forest(forest)
    if not forest.textures.size:
        return None
    detection, stack = plan_detection(
        image, forest, channel_axis=channel_axis, channels=channels, pixel_size=pixel_size
    )
    zoom_y, zoom_x = (zoom * forest.settings.scale for zoom in detection.zoom)
    indices = list(stack.indices())
    chosen = dict.fromkeys(indices[(2 * n + 1) * len(indices) // (2 * MOST_SLICES)] for n in range(MOST_SLICES))
    sources = [(open_slice(detection, stack, index), (zoom_y, zoom_x)) for index in chosen]
    windows = count_windows(len(sources) * prod(stack.shape[-2:]) * zoom_y * zoom_x)
    return measure_novelty(sample_textures(sources, windows), forest.textures)
