"""The labels of composed pictures, against worked values."""

from pathlib import Path

import numpy as np
import pytest
import torch

from recipe.classes import BROKEN, MISSING, STRING
from recipe.learning.batches import Batch
from recipe.learning.loss import silenced
from recipe.pictures.backgrounds import Backgrounds
from recipe.pictures.compose import Composer
from recipe.pictures.labelled import SHEET, Box, Labelled, sheet_of
from recipe.pictures.pose import Pose
from recipe.pictures.scene import Scene
from recipe.real.library import Photo, merge_labellings
from recipe.sprite import Sprite

GAP_CENTRE = (30, 10)


@pytest.fixture
def sprite() -> Sprite:
    """A white string of 100 by 20 pixels, with a red gap from x = 20 to 40."""
    pixels = np.full((20, 100, 4), 255, np.uint8)
    pixels[:, 20:40, :2] = 0
    along = np.linspace(0, 100, 11)
    return Sprite(
        pixels=pixels,
        material="glass",
        diameter=20,
        centres=np.array([[(x, 10) for x in along]]),
        rims=np.array([[(x, y) for x in along for y in (0, 20)]]),
        defect_classes=np.array([MISSING]),
        defect_outlines=np.array([[(20, 0), (40, 0), (40, 20), (20, 20)]]),
        defect_visibility=np.array([1.0]),
    )


def black(width: int = 200, height: int = 200) -> Labelled:
    return Labelled(np.zeros((height, width, 3), np.uint8))


def scene_with(sprite: Sprite, pose: Pose) -> Scene:
    scene = Scene(black())
    scene.add_sprite(sprite, pose)
    return scene


@pytest.mark.parametrize(
    ("pose", "string", "gap"),
    [
        (Pose(GAP_CENTRE, (80, 100)), (50, 90, 150, 110), (70, 90, 90, 110)),
        (Pose(GAP_CENTRE, (80, 100), degrees=90), (70, 30, 90, 130), (70, 90, 90, 110)),
        (Pose((0, 0), (10, 50), mirrored=True), (10, 30, 110, 50), (30, 30, 50, 50)),
    ],
)
def test_labels_and_pixels_move_together(sprite: Sprite, pose: Pose, string: tuple, gap: tuple) -> None:
    picture = scene_with(sprite, pose).labelled()
    assert np.array(picture.boxes) == pytest.approx(np.array([(STRING, *string), (MISSING, *gap)]))
    rows, columns = np.nonzero((picture.pixels == (0, 0, 255)).all(2))
    assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == gap


def test_a_gap_between_tiny_discs_is_ignored(sprite: Sprite) -> None:
    picture = scene_with(sprite, Pose(GAP_CENTRE, (80, 100), scale=0.5)).labelled()
    assert picture.boxes == [Box(STRING, 65, 95, 115, 105)]
    assert picture.ignored == [Box(MISSING, 75, 95, 85, 105)]
    assert (picture.pixels[95:105, 75:85] == (0, 0, 255)).all()


def test_a_gap_behind_steel_is_ignored(sprite: Sprite) -> None:
    scene = scene_with(sprite, Pose(GAP_CENTRE, (80, 100)))
    steel = np.zeros((200, 200, 4), np.uint8)
    steel[:, 70:90] = 255
    scene.add_layer(steel)
    picture = scene.labelled()
    assert picture.boxes == [Box(STRING, 50, 90, 150, 110)]
    assert picture.ignored == [Box(MISSING, 70, 90, 90, 110)]


def test_the_edge_cuts_a_string_and_half_a_gap_is_ignored(sprite: Sprite) -> None:
    picture = scene_with(sprite, Pose(GAP_CENTRE, (0, 100))).labelled()
    assert picture.boxes == [Box(STRING, 0, 90, 70, 110)]
    assert picture.ignored == [Box(MISSING, 0, 90, 10, 110)]


def test_a_porcelain_gap_may_also_be_called_broken(sprite: Sprite) -> None:
    sprite.material = "porcelain"
    picture = scene_with(sprite, Pose(GAP_CENTRE, (80, 100))).labelled()
    assert picture.ignored == [Box(BROKEN, 70, 90, 90, 110)]


def test_a_box_with_nothing_to_see_is_ignored() -> None:
    picture = black()
    picture.pixels[:5] = 255
    edge, blank = Box(MISSING, 0, 0, 10, 10), Box(MISSING, 50, 50, 60, 60)
    picture.boxes = [edge, blank]
    picture.ignore_featureless()
    assert (picture.boxes, picture.ignored) == ([edge], [blank])


def test_a_sheet_moves_the_boxes_of_its_views() -> None:
    sheet = sheet_of(2, 1, lambda size: Labelled(black(*size).pixels, [Box(BROKEN, 1, 2, 3, 4)]))
    half = SHEET[0] // 2
    assert sheet.boxes == [Box(BROKEN, 1, 2, 3, 4), Box(BROKEN, half + 1, 2, half + 3, 4)]


def test_a_turned_string_gets_its_axis(sprite: Sprite) -> None:
    picture = scene_with(sprite, Pose((50, 10), (100, 100), degrees=30)).labelled()
    assert picture.turned == [pytest.approx((100, 100, 100, 20, np.radians(-30)), abs=0.01)]


def test_an_ignored_box_silences_its_class_except_on_a_label() -> None:
    sheet = Labelled(black().pixels, [Box(STRING, 0, 0, 20, 20)], [Box(STRING, 0, 0, 100, 100)])
    mask = silenced(Batch.of([sheet]), torch.tensor([(10.0, 10), (60, 60), (150, 60)]), classes=4)
    assert mask.nonzero().tolist() == [[0, STRING, 1]]


def test_an_upside_down_batch_keeps_its_labels_on_their_pixels() -> None:
    sheet = black(64, 32)
    sheet.pixels[2:6, 8:20] = 255
    sheet.boxes = [Box(BROKEN, 8, 2, 20, 6)]
    batch = Batch.of([sheet]).upside_down()
    assert batch.boxes.tolist() == [[[BROKEN, 44, 26, 56, 30]]]
    assert (batch.pixels[0, 26:30, 44:56] == 255).all()


def test_labellings_merge_to_what_half_of_them_saw() -> None:
    lone = Box(BROKEN, 50, 50, 60, 60)
    labellings = [[Box(BROKEN, 0, 0, 10, 10), lone], [Box(BROKEN, 2, 0, 12, 10)], [], []]
    assert merge_labellings(labellings) == ([Box(BROKEN, 1, 0, 11, 10)], [lone])


def test_a_saved_sprite_keeps_its_axis(sprite: Sprite, tmp_path: Path) -> None:
    sprite.save(tmp_path / "0.npz")
    loaded = Sprite.load(tmp_path / "0.npz")
    assert loaded.axes.tolist() == [[[0, 10], [100, 10]]]
    assert (loaded.material, loaded.diameter) == ("glass", 20)


def test_a_seed_gives_one_sheet(sprite: Sprite) -> None:
    pixels = np.random.default_rng(0).integers(0, 255, (90, 120, 3), np.uint8)
    photos = [Photo(source, source, pixels, [[]]) for source in ("ground", "cplid", "porcelain")]
    composer = Composer([sprite], Backgrounds(photos))
    first, again, other = (composer.close_sheet(np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.pixels, again.pixels)
    assert first.boxes == again.boxes != other.boxes
    assert {box.kind for box in first.boxes} == {MISSING}
    assert Box(STRING, 0, 0, *SHEET) in first.ignored
