import math

import numpy as np
import pytest
from scipy.stats import binomtest

from textflow_kit.study.report.intervals import accuracy_interval, difference_interval

TRIALS = 1500  # so that a simulated coverage is good to about one point
DESIGNS = [(3, 10), (8, 3), (24, 10), (100, 4)]  # charts, and the mean number of questions on each


def simulated_counts(charts, questions, correlation, shares):
    """Counts of each outcome, by trial and chart. Charts differ in size and in difficulty."""
    chance = np.random.default_rng(0)
    sizes = chance.integers(questions // 2, questions * 3 // 2 + 1, (TRIALS, charts))
    own_shares = chance.dirichlet(np.array(shares) * (1 / correlation - 1), (TRIALS, charts))
    return chance.multinomial(sizes, own_shares)


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize("accuracy", [0.5, 0.85, 0.98])
@pytest.mark.parametrize("correlation", [0.01, 0.5])
@pytest.mark.parametrize("design", DESIGNS)
def test_accuracy_intervals_cover_the_truth(design, correlation, accuracy):
    trials = simulated_counts(*design, correlation, [accuracy, 1 - accuracy])
    covered = coverage((accuracy_interval(t[:, 0], t.sum(1)) for t in trials), accuracy)
    assert covered >= 0.93
    if design[0] >= 24 and accuracy < 0.9:
        assert covered <= 0.99  # and not by being needlessly wide


@pytest.mark.parametrize("shares", [(0.1, 0.1, 0.8), (0.4, 0.02, 0.58)])
@pytest.mark.parametrize("correlation", [0.01, 0.5])
@pytest.mark.parametrize("design", DESIGNS)
def test_difference_intervals_cover_the_truth(design, correlation, shares):
    trials = simulated_counts(*design, correlation, shares)
    intervals = (difference_interval(t[:, 0], t[:, 1], t.sum(1)) for t in trials)
    assert coverage(intervals, shares[0] - shares[1]) >= 0.93


def test_the_simulation_catches_intervals_that_ignore_charts():
    trials = simulated_counts(24, 10, 0.5, [0.5, 0.5])
    assert coverage((accuracy_interval([t[:, 0].sum()], [t.sum()]) for t in trials), 0.5) < 0.7


@pytest.mark.parametrize("right", [0, 7, 20])
def test_one_question_a_chart_gives_wilsons_interval(right):
    reference = binomtest(right, 20).proportion_ci(method="wilson")
    interval = accuracy_interval([1] * right + [0] * (20 - right), [1] * 20)
    assert interval == pytest.approx(tuple(reference), abs=1e-6)


def test_a_perfect_score_still_has_a_width():
    low, high = accuracy_interval([10] * 24, [10] * 24)
    assert 0.85 < low < 0.98
    assert high == 1
    low, high = difference_interval([0] * 24, [0] * 24, [10] * 24)
    assert -low == high > 0


def test_no_questions_give_no_interval():
    assert all(map(math.isnan, accuracy_interval([0], [0])))
