"""Gains with intervals that cover both the choice of photos and the choice of seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy import stats

from insulator_yolo.evaluation.bootstrap import Estimate
from insulator_yolo.studies.plan import Claim, Plan
from insulator_yolo.studies.records import Result

type Results = dict[str, list[Result]]  # each row's finished seeds


class Covers(StrEnum):
    """The sources of chance that an interval allows for."""

    SEEDS = "photos and seeds"
    BORROWED = "photos, and other rows' seeds"
    MEMBERS = "photos, for these members"
    PHOTOS = "photos only"


@dataclass(frozen=True)
class Gain:
    """What the runs say of one claim.

    Attributes:
        claim: Its text.
        map50: The gain in mAP50, with its 95% interval.
        map50_95: The same in mAP50-95.
        covers: What the intervals allow for.
        runs: How many runs are on each side.
        paper: The gain in mAP50 that a paper reports.
    """

    claim: str
    map50: Estimate
    map50_95: Estimate
    covers: Covers
    runs: tuple[int, int]
    paper: float | None

    @property
    def verdict(self) -> str:
        """What the interval of the gain in mAP50 supports."""
        if not self.map50.interval:
            return "Undecided: needs more photos"
        if self.covers is Covers.PHOTOS:
            return "Undecided: needs two seeds"
        low, high = self.map50.interval
        if high < 0:
            return "Contradicted"
        verdict = "Supported" if low > 0 else "Undecided"
        if self.paper is not None and high < self.paper:
            return f"{verdict}, and less than the paper's"
        return verdict


class _SeedError(NamedTuple):
    """The standard error that the seeds give a gain, and its degrees of freedom."""

    size: float
    freedom: int
    covers: Covers


def mean_rounds(seeds: Sequence[Result], metric: str) -> np.ndarray:
    """Average a row over its seeds.

    Args:
        seeds: Its results.
        metric: `map50` or `map50_95`.

    Returns:
        The mean on the real split, and then on each resample of its photos.
    """
    return np.array([result.rounds[metric] for result in seeds], float).mean(0)


def gains(plan: Plan, results: Results) -> list[Gain]:
    """Test each claim whose rows all have a result.

    Args:
        plan: The study.
        results: The rows that have any.

    Returns:
        The gains, in the order of the claims.
    """
    found = []
    for text, claim in plan.claims_or_default().items():
        if not results.keys() >= {*claim.rows, *claim.over}:
            continue
        paired = _on_the_same_members(claim.rows + claim.over, results)
        counted = paired or results
        map50, covers = _estimate(claim, plan, counted, "map50", bool(paired))
        map50_95, _ = _estimate(claim, plan, counted, "map50_95", bool(paired))
        runs = _count_runs(claim.rows, counted), _count_runs(claim.over, counted)
        found.append(Gain(text, map50, map50_95, covers, runs, claim.paper))
    return found


def _count_runs(rows: list[str], results: Results) -> int:
    return sum(len(results[row]) for row in rows)


def _estimate(claim: Claim, plan: Plan, results: Results, metric: str, is_paired: bool) -> tuple[Estimate, Covers]:
    # Each row weighs the same on its side, however many seeds it has, which keeps a factorial design balanced.
    weights = dict.fromkeys(claim.rows, 1 / len(claim.rows)) | dict.fromkeys(claim.over, -1 / len(claim.over))
    error = _paired_error(weights, results, metric) if is_paired else _unpaired_error(weights, plan, results, metric)

    terms = [weight * mean_rounds(results[row], metric) for row, weight in weights.items()]
    count = min(map(len, terms))  # a split of one photo has no resamples
    rounds = np.sum([term[:count] for term in terms], 0)
    if error.freedom:
        rounds[1:] += error.size * _student_t(error.freedom, count - 1)
    return Estimate.of(rounds), error.covers


def _on_the_same_members(rows: list[str], results: Results) -> Results | None:
    """These rows at the seeds where all of them combine the very same checkpoints, if there are such seeds."""
    sets_of_row = [{tuple(result.members) for result in results[row] if result.members} for row in rows]
    shared = set.intersection(*sets_of_row)
    if not shared:
        return None
    return {row: [result for result in results[row] if tuple(result.members) in shared] for row in rows}


def _paired_error(weights: dict[str, float], results: Results, metric: str) -> _SeedError:
    """Rows that combine the same trained networks differ by seed only as much as their difference does."""
    differences = np.sum([weight * _values(results[row], metric) for row, weight in weights.items()], 0)
    count = len(differences)
    if count == 1:
        return _SeedError(0, 0, Covers.MEMBERS)
    return _SeedError(float(stats.sem(differences)), count - 1, Covers.SEEDS)


def _unpaired_error(weights: dict[str, float], plan: Plan, results: Results, metric: str) -> _SeedError:
    """The spread between seeds is pooled over the claim's rows, or failing that over the others on their data."""
    datasets = {results[row][0].recipe.data for row in weights}
    on_same_data = [row for row in results if plan.rows[row].model and results[row][0].recipe.data in datasets]
    share_of_variance = sum(weight**2 / len(results[row]) for row, weight in weights.items())
    for rows, covers in ((list(weights), Covers.SEEDS), (on_same_data, Covers.BORROWED)):
        groups = [_values(results[row], metric) for row in rows]
        freedom = sum(len(group) - 1 for group in groups)
        if freedom:
            variance = sum(group.var() * len(group) for group in groups) / freedom
            return _SeedError(float(np.sqrt(variance * share_of_variance)), freedom, covers)
    return _SeedError(0, 0, Covers.PHOTOS)


def _values(seeds: Sequence[Result], metric: str) -> np.ndarray:
    return np.array([getattr(result, metric) for result in seeds])


def _student_t(freedom: int, count: int) -> np.ndarray:
    """Evenly spaced quantiles in a random order, whose tails are steadier than those of random draws."""
    shares = (np.arange(count) + 0.5) / max(count, 1)
    return np.random.default_rng(0).permutation(stats.t.ppf(shares, freedom))


def auroc(scores: np.ndarray, is_positive: np.ndarray, draws: np.ndarray) -> Estimate:
    """Find how often a positive scores above a negative. A tie counts as half, and chance gives 0.5.

    Args:
        scores: (N,) of each case.
        is_positive: (N,) which cases are positive.
        draws: (rounds, N) how often each case is drawn in each round, the real one first.

    Returns:
        The share with its interval. Both are None without a case of each kind.
    """
    order = np.argsort(scores[~is_positive])
    negatives = scores[~is_positive][order]
    drawn_so_far = np.pad(draws[:, ~is_positive][:, order].cumsum(1), ((0, 0), (1, 0)))  # (rounds, negatives + 1)
    below = drawn_so_far[:, np.searchsorted(negatives, scores[is_positive], "left")]
    not_above = drawn_so_far[:, np.searchsorted(negatives, scores[is_positive], "right")]
    positives_drawn = draws[:, is_positive]
    wins = (positives_drawn * (below + not_above) / 2).sum(1)
    pairs = positives_drawn.sum(1) * drawn_so_far[:, -1]
    with np.errstate(invalid="ignore"):
        return Estimate.of(wins / pairs)
