"""The error functions on runs: SciPy has them in float64, and only mpmath in longdouble."""

from functools import cache

import numpy as np

from assay_reference.dtypes import Array

# Beyond this, erfc is 0 or 2 even in longdouble.
SATURATION = 110
# mpmath is slow, so it gives the values on a grid, and Taylor's series does the rest.
GRID_STEPS_PER_UNIT = 32
TAYLOR_TERMS = 24


@cache
def _by_mpmath(name: str, x: float) -> np.longdouble:
    import mpmath

    with mpmath.workprec(np.finfo(np.longdouble).nmant + 8):
        fraction, exponent = mpmath.frexp(getattr(mpmath, name)(x))
        head = float(fraction)
        return np.longdouble(np.ldexp(np.longdouble(head) + float(fraction - head), exponent))


def _in_longdouble(name: str, values: Array, direction: int) -> Array:
    x = np.clip(values, -SATURATION, SATURATION)
    nearest = np.rint(np.nan_to_num(x) * GRID_STEPS_PER_UNIT) / GRID_STEPS_PER_UNIT
    grid, at = np.unique(nearest.astype(np.float64).ravel(), return_inverse=True)
    on_grid = np.array([_by_mpmath(name, float(point)) for point in grid], np.longdouble)
    # The integral of exp(-2 nearest s - s^2) up to the step. Its terms obey Hermite's recurrence.
    step = x - nearest
    linear, quadratic = -2 * nearest * step, -2 * step * step
    earlier, term, integral = np.zeros_like(x), step, step
    for order in range(1, TAYLOR_TERMS):
        earlier, term = term, (linear * term + quadratic * earlier) / order
        integral = integral + term / (order + 1)
    slope = np.exp(-np.square(grid.astype(np.longdouble))) / np.sqrt(np.arctan(np.longdouble(1)))
    return np.asarray(
        on_grid[at].reshape(x.shape) + direction * slope[at].reshape(x.shape) * integral
    )


def _error_function(name: str, runs: Array, direction: int) -> Array:
    if runs.dtype == np.float64:
        import scipy.special

        return np.asarray(getattr(scipy.special, name)(runs))
    # The noisy runs follow the tangent at the clean one.
    clean = runs[:1]
    slope = direction * 2 / np.sqrt(np.pi) * np.exp(-np.square(clean))
    change = np.where(slope == 0, 0, slope * (runs - clean))
    return np.asarray(_in_longdouble(name, clean, direction) + change)


def erf(runs: Array) -> Array:
    return np.asarray(np.copysign(_error_function("erf", runs, 1), runs))


def erfc(runs: Array) -> Array:
    return _error_function("erfc", runs, -1)
