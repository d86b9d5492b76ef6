"""Scoring findings by their centres."""

import numpy as np
import pytest

from recipe.centre_rule import Finding, Tally, tally

LABELS = {"a": np.array([(0.5, 0.5, 0.2, 0.2), (0.1, 0.1, 0.1, 0.1)]), "b": np.array([(0.5, 0.5, 0.2, 0.2)])}


def test_a_label_is_found_once() -> None:
    twice = [Finding(0.8, "a", 0.5, 0.5), Finding(0.9, "a", 0.59, 0.41)]
    faint = Finding(0.1, "b", 0.5, 0.5)
    result = tally([faint, *twice], LABELS, conf=0.25)
    assert result == pytest.approx(Tally(ap=(1 + 2 / 3) / 3, found=1, labelled=3, false=1))


def test_no_findings_score_nothing() -> None:
    assert tally([], LABELS, conf=0.25) == Tally(ap=0, found=0, labelled=3, false=0)
