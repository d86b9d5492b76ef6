import numpy as np
import pytest
from scipy import stats

from insulator_yolo.studies.effects import Covers, auroc, gains
from insulator_yolo.studies.plan import Plan
from insulator_yolo.studies.records import Recipe, Result
from insulator_yolo.studies.tables import Table, as_latex, as_markdown

NO_PHOTO_NOISE = np.zeros(1000)


def result(seed, value, photo_noise=NO_PHOTO_NOISE, **fields):
    rounds = [value, *(value + photo_noise)]
    return Result.model_construct(
        seed=seed,
        map50=value,
        map50_95=value,
        recipe=Recipe(model="", data="a", split="test"),
        rounds={"map50": rounds, "map50_95": rounds},
        **fields,
    )


def gain(results, rows="new", over="old", paper=None):
    plan = Plan(rows=dict.fromkeys(results, "x.yaml"), claims={"it": dict(rows=rows, over=over, paper=paper)})
    return gains(plan, results)[0]


def seeds(*values, **options):
    return [result(seed, value, **options) for seed, value in enumerate(values)]


def test_without_photo_noise_the_interval_is_students():
    new, old = (0.52, 0.55, 0.61), (0.45, 0.50, 0.47)
    found = gain({"new": seeds(*new), "old": seeds(*old)})
    assert found.map50.value == pytest.approx(0.56 - 1.42 / 3)
    assert found.map50.interval == pytest.approx(tuple(stats.ttest_ind(new, old).confidence_interval()), abs=0.001)
    assert (found.covers, found.runs, found.verdict) == (Covers.SEEDS, (3, 3), "Supported")


def test_photo_noise_that_two_rows_share_cancels_and_other_noise_widens():
    noise, other = np.random.default_rng(0).normal(0, 0.05, (2, 1000))
    old = seeds(0.5, 0.5, photo_noise=noise)
    assert gain({"new": seeds(0.6, 0.6, photo_noise=noise), "old": old}).map50.interval == pytest.approx((0.1, 0.1))
    unpaired = gain({"new": seeds(0.6, 0.6, photo_noise=other), "old": old})
    assert unpaired.map50.interval == pytest.approx((-0.039, 0.239), abs=0.015)  # 1.96 * 0.05 * sqrt(2)


def test_one_seed_gives_no_verdict_unless_other_rows_show_the_spread():
    results = {"new": seeds(0.9), "old": seeds(0.5)}
    assert gain(results).verdict == "Undecided: needs two seeds"
    borrowed = gain(results | {"other": seeds(0.49, 0.5, 0.51)})
    half_width = stats.t.ppf(0.975, 2) * 0.01 * np.sqrt(2)
    assert borrowed.map50.interval == pytest.approx((0.4 - half_width, 0.4 + half_width), abs=0.001)
    assert (borrowed.covers, borrowed.verdict) == (Covers.BORROWED, "Supported")


def test_in_a_factorial_design_a_row_with_more_seeds_weighs_no_more():
    results = {"none": seeds(0.4, 0.4, 0.4), "a": seeds(0.41), "b": seeds(0.6), "ab": seeds(0.61)}
    assert gain(results, ["a", "ab"], ["none", "b"]).map50.value == pytest.approx(0.01)


def test_rows_on_the_same_checkpoints_are_paired_by_seed():
    old = [result(seed, value, members=[str(seed)]) for seed, value in enumerate((0.3, 0.5, 0.7))]
    new = [result(seed, value, members=[str(seed)]) for seed, value in enumerate((0.32, 0.521, 0.719))]
    assert gain({"new": new, "old": old}).map50.interval == pytest.approx((0.0175, 0.0225), abs=1e-4)
    single = gain({"new": new[:1], "old": old})
    assert (single.map50.value, single.covers, single.runs) == (pytest.approx(0.02), Covers.MEMBERS, (1, 1))
    retrained = [result(0, 0.32, members=["another"])]
    assert gain({"new": retrained, "old": old[:1]}).covers is Covers.PHOTOS


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        (0.4, "Contradicted"),
        (0.5, "Undecided, and less than the paper's"),
        (0.52, "Supported, and less than the paper's"),
    ],
)
def test_verdicts(new, verdict):
    assert gain({"new": seeds(new, new + 0.001), "old": seeds(0.5, 0.501)}, paper=0.044).verdict == verdict


def test_auroc_counts_ties_as_half_and_draws_as_weights():
    scores, is_positive = np.array([1, 2, 2, 3.0]), np.array([False, False, True, True])
    assert auroc(scores, is_positive, np.array([[1, 1, 1, 1], [1, 3, 1, 0]])) == (0.875, (0.625, 0.625))
    assert auroc(scores, np.ones(4, bool), np.ones((2, 4))) == (None, None)


def test_users_text_stays_text_in_both_tables():
    table = Table(["Claim"], [["a|b <i> 5% \\input{x}\n$_$"]], "")
    assert as_markdown(table).splitlines()[2] == r"| a\|b \<i\> 5% \\input{x} \$\_\$ |"
    assert r"a\textbar{}b \textless{}i\textgreater{} 5\% \textbackslash{}input\{x\} \$\_\$ \\" in as_latex(table)
