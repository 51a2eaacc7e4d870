"""Restricted cubic splines (Harrell, Regression Modeling Strategies, section 2.4)."""

import numpy as np

from radcore.domain.arrays import Floats
from radcore.predict.predictor import spline_basis, transformed
from radcore.schemas.fitted import Spline, Term

LEAST_DISTINCT = 5  # three knots, and a value on either side of them
_OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}
_SMALL_SAMPLE = 100
_TIED_SHARE = 0.05


def harrell_knots(values: Floats, count: int) -> tuple[float, ...]:
    """At evenly spaced quantiles. In a small sample, the outer knots are the fifth values from each end.

    A pile of equal values at an end, as at a detection limit, gets a knot just inside it. Ties can leave fewer knots.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= count + 2:
        return tuple(distinct[1:-1].tolist())
    tied = counts >= _TIED_SHARE * len(values)
    low, high = (bool(tied[end] and not tied[1:-1].any()) for end in (0, -1))
    rest = np.sort(values[((values > distinct[1]) | (not low)) & ((values < distinct[-2]) | (not high))])
    outer, free = _OUTER_QUANTILE[count], count - low - high
    knots = np.quantile(rest, np.linspace(outer if free > 2 else 0.5, 1 - outer, free))
    if free > 1 and LEAST_DISTINCT <= len(rest) < _SMALL_SAMPLE:
        knots[[0, -1]] = knots[0] if low else rest[4], knots[-1] if high else rest[-5]
    knots = np.unique([*knots, *[distinct[1]] * low, *[distinct[-2]] * high])
    return tuple((knots if len(knots) > 2 else np.quantile(distinct, [0.1, 0.5, 0.9])).tolist())


def spline_terms(line: Term, values: Floats, count: int) -> tuple[Term, ...]:
    """Terms that span the spline of the number that ``line`` reads. The first is a straight line.

    Harrell's columns are nearly collinear, so a curve needs large opposed coefficients, which any penalty shrinks away.
    These are uncorrelated in ``values``, and give the same curves.
    """
    values = transformed(line, values)
    knots = harrell_knots(values, count)
    if len(knots) < 3:
        return (line,)
    basis = spline_basis(values, knots)
    means = basis.mean(axis=0)
    triangle = np.linalg.qr(basis - means, mode="r")
    weights = np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None]).T * np.sqrt(len(values))
    curves = (
        {"spline": Spline(knots=knots, weights=row.tolist()), "centre": float(means @ row)} for row in weights[1:]
    )
    return line, *(line.model_copy(update=curve) for curve in curves)
