"""The error functions on runs: SciPy has them in float64, and only mpmath in longdouble."""

import numpy as np

from assay_reference.dtypes import Array

# Beyond this, erfc is 0 or 2 even in longdouble.
SATURATION = 110


def _by_mpmath(name: str, values: Array) -> Array:
    import mpmath

    def evaluate(x: np.longdouble) -> np.longdouble:
        if np.isnan(x) or (x == 0 and name == "erf"):
            return x
        numerator, denominator = x.as_integer_ratio()
        fraction, exponent = mpmath.frexp(
            getattr(mpmath, name)(mpmath.mpf(numerator) / denominator)
        )
        head = float(fraction)
        return np.longdouble(np.ldexp(np.longdouble(head) + float(fraction - head), exponent))

    clipped = np.clip(values, -SATURATION, SATURATION).ravel()
    distinct, inverse = np.unique(clipped, return_inverse=True)
    with mpmath.workprec(np.finfo(np.longdouble).nmant + 8):
        results = np.array([evaluate(x) for x in distinct], np.longdouble)
    return results[inverse].reshape(values.shape)


def _error_function(name: str, runs: Array, direction: int) -> Array:
    if runs.dtype == np.float64:
        import scipy.special

        return np.asarray(getattr(scipy.special, name)(runs))
    # mpmath is slow, so the noisy runs follow the tangent at the clean one.
    clean = runs[:1]
    slope = direction * 2 / np.sqrt(np.pi) * np.exp(-np.square(clean))
    change = np.where(slope == 0, 0, slope * (runs - clean))
    return np.asarray(_by_mpmath(name, clean) + change)


def erf(runs: Array) -> Array:
    return np.asarray(np.copysign(_error_function("erf", runs, 1), runs))


def erfc(runs: Array) -> Array:
    return _error_function("erfc", runs, -1)
