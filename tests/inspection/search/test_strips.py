import numpy as np
import pytest
from PIL import Image, ImageDraw

from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.runtime.turned import TurnedBox


@pytest.mark.parametrize("angle", [0, 0.6, np.pi / 2, 2.2])
@pytest.mark.parametrize("scale", [0.2, 0.5, 1.7])
@pytest.mark.parametrize("reduction", [1, 2])
def test_a_mark_in_a_strip_maps_back_to_its_place(angle, scale, reduction):
    region = TurnedBox(500, 400, 600, 200, angle)
    x, y = region.to_picture(np.array([450, 60])).round()
    picture = Image.new("RGB", (1000, 800))
    ImageDraw.Draw(picture).rectangle((x - 20, y - 20, x + 19, y + 19), "white")
    frame = Frame(picture.size, lambda _: picture.reduce(reduction))

    levels = np.asarray(frame.strip(region, scale))[..., 0].astype(float)

    assert levels.shape == (round(200 * scale), round(600 * scale))
    rows, columns = np.indices(levels.shape) + 0.5
    centre = np.array([np.average(columns, weights=levels), np.average(rows, weights=levels)])
    assert region.to_picture(centre / scale) == pytest.approx([x, y], abs=0.3)


def test_a_strip_is_grey_beyond_the_frame():
    frame = Frame((100, 100), lambda _: Image.new("RGB", (100, 100), "white"))
    strip = np.asarray(frame.strip(TurnedBox(90, 50, 80, 20, 0), 1))
    assert (strip[:, :49] == 255).all()
    assert (strip[:, 51:] == 114).all()
