import cv2
import numpy as np
import pytest
from flights import BROKEN, STRING, ColourNetwork, paint
from PIL import Image, ImageDraw

from insulator_yolo.inspection.search.detection import Finder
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


class ColourFinder(ColourNetwork):
    """Gives each vivid patch as a turned box, in the raw form of Ultralytics' oriented head."""

    side, share_seen = 1280, 1

    def _run(self, image):
        is_vivid = image.max(2).astype(int) - image.min(2) > 90
        outlines, _ = cv2.findContours(is_vivid.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        rows = []
        for x, y, length, thickness, angle in map(TurnedBox.around, outlines):
            rows.append([x + 0.5, y + 0.5, thickness + 1, (length + 1) * self.share_seen, 0.7, angle + np.pi / 2])
        return np.array(rows).reshape(-1, 6).T


def search(strings, marks, string_finder):
    picture = paint((3000, 2000), [])
    for string in strings:
        ImageDraw.Draw(picture).polygon(string.outline.ravel().tolist(), STRING)
    for x, y in marks:
        ImageDraw.Draw(picture).circle((x, y), 12, BROKEN)
    return Finder(ColourNetwork(), (), (), 0.25, False, string_finder)(Frame(picture.size, lambda _: picture))


@pytest.mark.parametrize("angle", [0, 0.7, np.pi / 2, 2.1])
def test_twin_strings_at_any_angle_keep_their_axes_and_their_defect_is_found_once(angle):
    string = TurnedBox(1500, 1000, 800, 50, angle)
    twin = string.moved(*(80 * string.directions[1]))
    x, y = string.to_picture(np.array([600, 25]))

    strings, (defect,) = search([string, twin], [(x, y)], ColourFinder())

    found = sorted((box.turned for box in strings), key=lambda box: np.hypot(box.x - string.x, box.y - string.y))
    assert np.array(found)[:, :4] == pytest.approx(np.array([string, twin])[:, :4], abs=6)
    assert [box.angle for box in found] == pytest.approx([angle, angle], abs=0.01)
    assert [box.score for box in strings] == pytest.approx([0.8, 0.8])  # the mean of the two networks'
    assert defect.corners == pytest.approx([x - 12, y - 12, x + 13, y + 13], abs=2.5)


def test_a_string_that_goes_on_beyond_its_strip_is_followed():
    string = TurnedBox(1500, 1000, 800, 50, 0.7)
    string_finder = ColourFinder()
    string_finder.share_seen = 0.7
    (found,), defects = search([string], [string.to_picture(np.array([770, 25]))], string_finder)
    assert found.turned.length > 720
    assert len(defects) == 1


def test_the_detector_searches_by_itself_where_the_string_finder_sees_nothing():
    blind = ColourFinder()
    blind._run = lambda _: np.zeros((6, 0))
    (found,), _ = search([TurnedBox(1500, 1000, 800, 80, 0)], [], blind)
    assert found.turned is None
    assert found.corners == pytest.approx([1100, 960, 1900, 1040], abs=8)


@pytest.mark.parametrize(("missed_in", "score"), [(set(), 0.8), ({1}, 0.4), ({0, 1}, 0.4)])
def test_a_gap_is_seen_twice_more_at_one_size_and_the_lower_score_counts(missed_in, score):
    network, widths = ColourNetwork(), []
    network.names = {0: "pollution-flashover", 1: "missing-disc", 2: "insulator", 3: "broken"}
    run = network._run

    def miss_some(image):
        rows = run(image)
        if image.shape[:2] != (192, 192):
            return rows
        ((left, _, right, *_),) = rows[rows[:, 5] == 1]
        widths.append(right - left)
        return rows[:0] if len(widths) - 1 in missed_in else rows

    network._run = miss_some
    picture = paint((1200, 800), [(STRING, (200, 340, 1000, 460))])
    ImageDraw.Draw(picture).circle((600, 400), 40, BROKEN)
    _, (gap,) = Finder(network, (), (), 0.25, False)(Frame(picture.size, lambda _: picture))
    assert widths == pytest.approx([32, 32], abs=2)
    assert gap.score == pytest.approx(score)
