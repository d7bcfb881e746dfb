"""95% intervals that allow for questions about one chart being right or wrong together.

Each takes counts per chart, finds how many independent questions they are worth, and puts that
number into an interval that behaves at 0 and 100%.
"""

from math import nan, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

Z = 1.959964
# A few mistakes say little about how mistakes cluster, and none say nothing. So the estimate
# starts from this correlation within a chart, which weighs as much as this many mistakes.
PRIOR_CORRELATION, PRIOR_WEIGHT = 0.5, 2


def accuracy_interval(right: ArrayLike, asked: ArrayLike) -> tuple[float, float]:
    """Wilson's interval for the share that is `right`, at the effective sample size."""
    sums, sizes = np.asarray(right, float), np.asarray(asked, float)
    if not (total := sizes.sum()):
        return nan, nan
    share = float(sums.sum() / total)
    n = _effective_size(sums, sizes, share * (1 - share), total * min(share, 1 - share))
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return (centre - half if share > 0 else 0.0), (centre + half if share < 1 else 1.0)


def difference_interval(
    wins: ArrayLike, losses: ArrayLike, pairs: ArrayLike
) -> tuple[float, float]:
    """Bonett and Price's interval for (wins - losses) / pairs, at the effective sample size."""
    won, lost, sizes = (np.asarray(counts, float) for counts in (wins, losses, pairs))
    if not (total := sizes.sum()):
        return nan, nan
    up, down = float(won.sum() / total), float(lost.sum() / total)
    difference = up - down
    unusual = total * (1 - max(up, down, 1 - up - down))
    n = _effective_size(won - lost, sizes, up + down - difference**2, unusual)
    up, down = (up * n + 1) / (n + 2), (down * n + 1) / (n + 2)
    half = Z * sqrt((up + down - (up - down) ** 2) / (n + 2))
    return max(-1.0, min(difference, up - down - half)), min(1.0, max(difference, up - down + half))


def _effective_size(sums: np.ndarray, sizes: np.ndarray, variance: float, unusual: float) -> float:
    """How many independent questions would tell as much: from one a chart to all of them.

    `variance` is that of one question's score, and `unusual` counts those without the usual score.
    """
    sums, sizes = sums[sizes > 0], sizes[sizes > 0]
    total, charts = sizes.sum(), len(sizes)
    if charts == 1:
        return float(total)  # the interval is then about this chart alone
    worst = (sizes**2).sum() / total  # the design effect, if a chart's questions always agreed
    residuals = sums - sizes * sums.sum() / total
    seen = charts / (charts - 1) * (residuals**2).sum() / (total * variance) if variance > 0 else 1
    prior = 1 + (worst - 1) * PRIOR_CORRELATION
    effect = (unusual * max(1, seen) + PRIOR_WEIGHT * prior) / (unusual + PRIOR_WEIGHT)
    few_charts = (stdtrit(charts - 1, 0.975) / Z) ** 2
    return float(total / min(worst, effect * few_charts))
