import numpy as np
import pytest

from structured_edges import synthetic
from structured_edges.annotation.line_masks import settle_line_masks
from structured_edges.annotation.meaning import Meaning

PLAIN = Meaning("background")


@pytest.mark.parametrize("value", [1, 255])
@pytest.mark.parametrize(("make", "width"), [(synthetic.fibres, 2), (synthetic.cracks, 2.5), (synthetic.cracks, 8)])
def test_a_thin_mask_is_lines(make, width, value):
    mask = value * make((400, 400), width)[1]
    assert settle_line_masks([0 * mask, mask], PLAIN).boundary_label == value


def test_objects_are_not_lines():
    y, x = np.mgrid[:200, :200]
    rods = (y % 20 < 6) & (x % 50 < 36)
    nuclei = synthetic.nuclei((200, 200))[1] > 0
    numbered_fibres = synthetic.fibres((200, 200))[1] * (1 + (x > 100))
    for mask in (rods, nuclei, numbered_fibres, 0 * y):
        assert settle_line_masks([mask.astype(int)], PLAIN) == PLAIN


def test_the_user_can_say_that_they_are_objects():
    meaning = Meaning("background", background_label=0)
    assert settle_line_masks([synthetic.fibres((200, 200))[1]], meaning) == meaning
