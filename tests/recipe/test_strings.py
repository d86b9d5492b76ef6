"""The geometry of rendered strings, against worked values."""

import numpy as np
import pytest

from recipe.classes import MISSING
from recipe.strings import damage
from recipe.strings.assembly import HEALTHY, disc_centres, draw_assembly, draw_states
from recipe.strings.catalogue import RADIUS, draw_unit
from recipe.strings.materials import draw_finish
from recipe.strings.meshes import Mesh, lathe, merge, rod
from recipe.strings.render import render
from recipe.strings.viewpoint import Viewpoint

GREY = (0.5, 0.5, 0.5)


def signed_volume(mesh: Mesh) -> float:
    """The volume of a closed mesh, which is negative if its faces look inwards."""
    return np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6


def radii(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, 1:], axis=1)


def test_a_turned_square_prism_has_its_volume() -> None:
    prism = lathe([(0, 3), (1, 3), (1, 0), (0, 0)], GREY, sides=4)  # a square with diagonals of 2, and 3 long
    assert signed_volume(prism) == pytest.approx(6)
    assert signed_volume(merge([prism, prism.moved((5, 1, 0))])) == pytest.approx(12)


def test_a_rod_joins_its_ends() -> None:
    vertices = rod((1, 0, 0), (1, 0, 2), 0.1, GREY, sides=64).vertices
    assert vertices.min(0) == pytest.approx((0.9, -0.1, 0), abs=1e-3)
    assert vertices.max(0) == pytest.approx((1.1, 0.1, 2), abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_a_shell_is_one_diameter_wide_and_faces_outwards(seed: int) -> None:
    """Glass that faced inwards would refract the wrong way."""
    shell = lathe(draw_unit(np.random.default_rng(seed)).shell_profile(), GREY)
    assert radii(shell.vertices).max() == pytest.approx(RADIUS)
    assert signed_volume(shell) > 0


def test_a_twin_string_sags_about_the_origin() -> None:
    centres = disc_centres("twin", count=3, pitch=0.5, apart=2, sag=0.1)
    first = [(0.5, -1, 0), (0, -1, -0.1), (-0.5, -1, 0)]
    second = [(0.5, 1, 0), (0, 1, -0.1), (-0.5, 1, 0)]
    assert centres == pytest.approx(np.array([first, second]))


def test_projection_shrinks_with_depth_and_tilt() -> None:
    square_on = Viewpoint(tilt=0, roll=0, distance=10, diameter=40)
    points = np.array([(1, 0, 0), (0, 1, 0), (1, 0, -10)])
    assert square_on.project(points) == pytest.approx(np.array([(40, 0), (0, -40), (20, 0)]))
    tilted = Viewpoint(tilt=np.radians(60), roll=0, distance=10, diameter=40)
    assert tilted.project(points[0]) == pytest.approx((400 * 0.5 / (10 - 3**0.5 / 2), 0))


@pytest.mark.parametrize("seed", range(5))
def test_a_break_removes_shell_and_marks_its_face(seed: int) -> None:
    rng = np.random.default_rng(seed)
    unit, finish = draw_unit(rng), draw_finish(rng, "porcelain")
    shell, face = damage.broken(rng, unit, finish)
    whole = lathe(unit.shell_profile(damage.FINE_TOP_POINTS), GREY, damage.FINE_SIDES)
    cut_back = radii(whole.vertices) - radii(shell.vertices)
    is_pale = (shell.colours != finish.shell).any(1)
    assert cut_back.min() > -1e-9
    assert cut_back.max() > 0.015
    assert is_pale[cut_back > 1e-9].all()
    assert np.array_equal(face, shell.vertices[is_pale])


def test_glass_only_shatters_and_also_at_the_ends_and_side_by_side() -> None:
    rng = np.random.default_rng(0)
    states = np.array([draw_states(rng, "glass", 12) for _ in range(200)])
    assert set(states.ravel()) == {HEALTHY, MISSING}
    missing = states == MISSING
    assert missing[:, 0].any() and missing[:, -1].any()
    assert (missing[:, 1:] & missing[:, :-1]).any()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_each_gap_is_at_a_disc_that_has_no_shell(seed: int) -> None:
    assembly = draw_assembly(np.random.default_rng(seed))
    centres = assembly.centres.reshape(-1, 3)
    gaps = [defect for defect in assembly.defects if defect.kind == MISSING]
    assert len(assembly.shells) == len(centres) - len(gaps)
    for gap in gaps:
        assert np.linalg.norm(centres - gap.points.mean(0), axis=1).min() == pytest.approx(-damage.GAP_CENTRE)


def test_a_render_is_seeded_and_its_discs_lie_on_its_pixels() -> None:
    sprite = render(1)
    assert np.array_equal(sprite.pixels, render(1).pixels)
    columns, rows = sprite.centres.reshape(-1, 2).astype(int).T
    assert np.mean(sprite.pixels[rows, columns, 3] > 100) > 0.9
