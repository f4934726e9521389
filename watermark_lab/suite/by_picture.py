"""What a report draws from the scores of single pictures: groups of pictures, and paired differences."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

# For each breakdown: the column of scores.csv, and each group's name and lower bound.
_GROUPS = {
    "opacity": ("opacity", {"below 0.4": 0, "0.4 to 0.6": 0.4, "0.6 and more": 0.6}),
    "mark_size": ("mark_share", {"below 1%": 0, "1% to 5%": 0.01, "5% and more": 0.05}),
}


def breakdowns(scores: Mapping[str, pd.DataFrame], metrics: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The means, and the number of `pictures`, for each setting and group."""
    found = {}
    for by, (column, groups) in _GROUPS.items():
        tables = {}
        for setting, pictures in scores.items():
            if column in pictures:
                grouped = pictures.groupby(
                    pd.cut(pictures[column], [*groups.values(), np.inf], right=False, labels=[*groups]), observed=True
                )
                means = grouped[[name for name in metrics if name in pictures]].mean()
                tables[setting] = means.assign(pictures=grouped.size()).rename(index=str)
        if tables:
            found[by] = pd.concat(tables, names=["setting", by])
    return found


def paired_differences(scores: Mapping[str, pd.DataFrame], metrics: Sequence[str]) -> pd.DataFrame:
    """For each two settings, on the pictures that both were tested on: the mean difference and its 95% t-interval.

    The metric is the first that both have.
    """
    rows = []
    for (first, ours), (second, theirs) in itertools.combinations(scores.items(), 2):
        if metric := next((name for name in metrics if name in ours and name in theirs), None):
            gaps = (ours[metric] - theirs[metric]).dropna().to_numpy()
            if len(gaps) > 1:
                mean, reach = gaps.mean(), stats.sem(gaps) * stats.t.ppf(0.975, len(gaps) - 1)
                rows.append((first, second, metric, mean, mean - reach, mean + reach, len(gaps)))
    columns = ["setting", "minus", "metric", "difference", "low", "high", "pictures"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:3])
