"""How far past its training data a model reaches."""

from collections.abc import Sequence

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.columns import intensity_levels, measures_size, size_column, split_series
from radcore.domain.units import is_percent
from radcore.predict.predictor import InputValues, compress
from radcore.schemas.fitted import Predictor
from radcore.schemas.model import QUANTILE_STEPS, Distribution, Input, Model

# How far past the training range is far, as a share of that range. A small cohort has seen less of each
# feature's tails, so there the share is this number over the root of the cohort's size, within bounds.
_CLINICAL_REACH, _FEATURE_REACH, _FEATURE_REACH_BOUNDS = 0.3, 3.0, (0.12, 0.5)
# On a logarithmic scale, a size goes up by this many times that. Down it goes further: a small lesion is a few voxels.
_SIZE_REACH, _LEAST_REACH_DOWN = 0.7, 0.3
# One feature alone must go further: this many times as far, and this many times as far as a training lesion goes
# past the others, up to the widest reach.
_LEAST_ALONE, _PAST_TRAINING_LESIONS, _WIDEST_REACH = 1.25, 1.5, 10
_WILD_SHARE = 0.005  # of training lesions, which are passed over in that
_FEWEST_TO_LEARN = 20  # among fewer patients, a long tail cannot be told from two odd scans


def checked_singly(model: Model) -> list[Input]:
    """What the risk reads; and the lesion's size, on which every texture depends."""
    own, reads_images = set(model.predictor.inputs), bool(model.predictor.features)
    return [
        entry
        for entry in model.inputs
        if entry.name in own or (reads_images and entry.kind == "feature" and measures_size(entry.name))
    ]


def sentinels(names: Sequence[str], predictor: Predictor) -> set[str]:
    """Features that a model of images knows though its risk may not read them, since mistakes show in them."""
    found = set[str]()
    for series in {split_series(name)[0] for name in predictor.features}:
        own = tuple(name for name in names if split_series(name)[0] == series)
        found.update(filter(None, [size_column(own)]), *intensity_levels(own))
    return found


def known_features(model: Model) -> dict[str, Distribution]:
    return {entry.name: entry.distribution for entry in model.inputs if entry.kind == "feature" and entry.distribution}


def _usual_reach(model: Model) -> float:
    least, most = _FEATURE_REACH_BOUNDS
    return min(max(_FEATURE_REACH / (model.origin.patients or 1) ** 0.5, least), most)


def feature_reach(model: Model, training: InputValues) -> float | None:
    """How far past its range one feature must lie to withhold a risk, learnt by leaving each training lesion out.

    Among a thousand features with long tails, some ordinary patients have one that is wild. The training lesions show
    how wild. The few that go furthest are not counted, as they may themselves be mistakes.
    """
    known, checked = known_features(model), sum(entry.kind == "feature" for entry in checked_singly(model))
    if not checked or model.origin.patients < _FEWEST_TO_LEARN:
        return None
    furthest, medians, widths = np.zeros(training.count), *_axes(list(known.values()))[1:]
    for name, median, width in zip(known, medians, widths, strict=True):
        column = np.nan_to_num(training.values[name], nan=median)
        rows = column.argpartition([0, 1, -2, -1])[[0, 1, -2, -1]]
        least, low, high, greatest = compress(column[rows], median, width)
        if high > low:
            np.maximum.at(
                furthest, rows[[0, -1]], [(low - least) / (greatest - low), (greatest - high) / (high - least)]
            )
    # All the known features show the cohort's tails, though only those that are checked can withhold a risk.
    learnt = _PAST_TRAINING_LESIONS * np.quantile(
        furthest, max(1 - _WILD_SHARE * len(known) / checked, 0.5), method="lower"
    )
    return float(np.clip(learnt, _LEAST_ALONE * _usual_reach(model), _WIDEST_REACH))


def far_limits(model: Model, entry: Input) -> tuple[float, float]:
    """Beyond these a number is far outside the training data."""
    if entry.kind == "feature" and entry.distribution:
        return _feature_limits(model, entry.name, entry.distribution)
    least, greatest = entry.span or (-np.inf, np.inf)
    if entry.variable.log_scale and least >= 0:
        # Markers span decades, and a result below the cohort's least is just another normal one.
        return 0.0, greatest * 10
    reach = _CLINICAL_REACH * (greatest - least)
    low, high = least - reach, greatest + reach
    if entry.distribution and least >= 0 and entry.distribution.median > 0:
        # An amount with a long tail, such as a size, goes on by a factor rather than a step.
        high = max(high, greatest * min((greatest / entry.distribution.median) ** _usual_reach(model), 10))
    if not entry.variable.concept and (entry.scale, entry.shift) == (1, 0):
        # Nothing says whether it can pass 0 or 100%, so a value that is the first to do so is checked.
        low = max(low, 0) if least >= 0 else low
        high = min(high, 100) if greatest <= 100 and is_percent(entry.variable.unit) else high
    if not entry.distribution:  # a formula has no result for the logarithm of 0
        terms = model.predictor.regression.terms
        low = max([low, *(term.floor for term in terms if term.input == entry.name and term.transform == "log")])
    return low, high


def _feature_limits(model: Model, name: str, distribution: Distribution) -> tuple[float, float]:
    least, greatest = distribution.quantiles[[0, -1]].tolist()
    if measures_size(name) and least > 0:  # a size is never wild, and a slip of unit multiplies it
        ratio, reach = greatest / least, _usual_reach(model)
        return least / ratio ** max(reach, _LEAST_REACH_DOWN), greatest * ratio ** (_SIZE_REACH * reach)
    lows, highs = _widened([distribution], model.feature_reach or _usual_reach(model))
    return float(lows[0]), float(highs[0])


def usual_limits(model: Model, distributions: Sequence[Distribution]) -> Floats:
    """A row of lower limits and one of upper limits, which few of an ordinary lesion's features pass."""
    return _widened(distributions, _usual_reach(model))


def level_limits(model: Model, distributions: Sequence[Distribution]) -> Floats:
    """The same for levels of intensity, whose tails are short. Those of PET and MR go on by a factor."""
    ends = np.array([one.quantiles[[0, -1]] for one in distributions]).T
    limits, positive = _stretched(ends, _usual_reach(model)), ends[0] > 0
    limits[1, positive] = np.exp(_stretched(np.log(ends[:, positive]), _usual_reach(model)))[1]
    return limits


def _axes(distributions: Sequence[Distribution]) -> tuple[Floats, Floats, Floats]:
    """Features have long tails, so each has an axis that is logarithmic there: its ends, its middle and its unit."""
    least, lower, median, upper, greatest = np.array([one.quantiles[:: QUANTILE_STEPS // 4] for one in distributions]).T
    width = np.maximum(upper - lower, (greatest - least) / 20)
    width[width == 0] = 1
    return compress(np.array([least, greatest]), median, width), median, width


def _widened(distributions: Sequence[Distribution], reach: float) -> Floats:
    """A row of lower limits and one of upper limits."""
    ends, median, width = _axes(distributions)
    return median + width * np.sinh(_stretched(ends, reach))


def _stretched(ends: Floats, reach: float) -> Floats:
    return ends + reach * np.ptp(ends, axis=0) * np.array([[-1], [1]])
