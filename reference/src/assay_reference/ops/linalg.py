"""Matrix products, distances and similarities. Attention is in attention.py."""

from math import isinf, prod, sqrt

import numpy as np

from assay_reference import accumulator
from assay_reference import maths as m
from assay_reference.arithmetic import factor_for
from assay_reference.catalogue.traits import (
    MULTIPLIES,
    ONCE,
    SCALAR,
    SUMS,
    Traits,
    batched,
    multiplying,
)
from assay_reference.declare import ACCUMULATED, Output, op
from assay_reference.maths import Array, Shape, Tensor, drift, require
from assay_reference.noise import FEWEST_DRIFTING_TERMS, accumulator_type

WEIGHS_ROWS = multiplying("result", "weight", slice(1, None))
SHARED_BIAS = ("bias.rank < 2",)

ORDER_ALLOWANCE = "three factors may be multiplied in any order, and the first two may underflow"
UNIT_ALLOWANCE = "an element of a normalised vector may be subnormal"

sum_of_products = op.like(ACCUMULATED, loose_infinities=True, traits=SUMS)
contraction = sum_of_products.like(gradient_domain="lanewise")
distance = sum_of_products.like(dtypes="float", traits=MULTIPLIES)


def _by_matrix(left: str, right: str) -> Traits:
    """The samples are the matrices of a batch, or without one the rows of `left`."""
    return batched(f"{left} {right}", rank=3, broadcast=True) | batched(left, where=("rank < 3",))


def magnitude(t: Tensor) -> Array:
    return np.asarray(np.abs(t.value))


def _is_huge(t: Tensor) -> bool:
    return t.dtype.is_float and bool((magnitude(t) > sqrt(accumulator_type(t.dtype).largest)).any())


def _product_of_all_rows(a: Tensor, b: Tensor) -> Tensor:
    """a b, where b has no batch, so that its gradient is a single sum."""
    rows = a.reshape(prod(a.shape[:-1]), a.shape[-1])
    product = m.matmul(rows, b.reshape(*b.shape[-2:]))
    return product.reshape(*(1,) * (b.ndim - a.ndim), *a.shape[:-1], *product.shape[1:])


def folded_product(a: Tensor, b: Tensor) -> Tensor:
    """a b. A kernel may treat the batch of one as more rows or columns, if the other has none."""
    if a.ndim > 2 and b.ndim and prod(b.shape[:-2]) == 1:
        b = accumulator.gradient_in_one_sum(b, prod(a.shape[:-1]))
        # Terms that cancel within a batch may overflow with those of another.
        if _is_huge(a):
            return _product_of_all_rows(a, b)
    if b.ndim > 2 and a.ndim and prod(a.shape[:-2]) == 1:
        a = accumulator.gradient_in_one_sum(a, prod(b.shape[:-2]) * b.shape[-1])
        if _is_huge(b):
            flipped = _product_of_all_rows(b.transpose(), a.transpose() if a.ndim > 1 else a)
            return flipped.transpose() if a.ndim > 1 else flipped
    return m.matmul(a, b)


@contraction(
    traits=SCALAR | multiplying("result", "a", -1) | _by_matrix("a", "b"), generator="matmul"
)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    """torch.matmul: vector cases and batch broadcasting."""
    m.same_dtype(a, b)
    return folded_product(a, b)


def _roundings_of_start(a: Tensor, b: Tensor) -> Array | float:
    """The spread, in eps, that the terms of a b add to a value which their sum starts from."""
    count = a.shape[-1]
    if count <= FEWEST_DRIFTING_TERMS:
        return sqrt(count) / 2
    # Equal terms all round one way, each by up to eps / 2 of that value.
    are_equal = np.logical_and.outer(np.ptp(a.value, -1) == 0, np.ptp(b.value, 0) == 0)
    in_a_row = min(count, drift.MOST_TERMS_WITHOUT_DRIFT) * drift.WORST_RATE
    return np.asarray(np.maximum(are_equal * in_a_row, sqrt(count) / 2))


def add_term(total: Tensor, term: Tensor, a: Tensor, b: Tensor, factor: float = 1) -> Tensor:
    """Adds a term to `total`, which is factor a b. A kernel's sum may start from that term."""
    result = total + term.broadcast_to(total.shape)
    if not result.dtype.is_float:
        return result
    spread = accumulator_type(result.dtype).eps * _roundings_of_start(a, b) * magnitude(term)
    reach = magnitude(a) @ magnitude(b) * abs(factor)
    return accumulator.unless_overflowing(m.widen(result, spread), reach + magnitude(term))


def affine(t: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """t weight^T + bias."""
    columns = weight.transpose() if weight.ndim == 2 else weight
    return add_term(folded_product(t, columns), bias, t, columns)


def scaled_product(a: Tensor, b: Tensor, factor: float) -> Tensor:
    """factor a b. A kernel may apply the factor to either matrix, or to their product."""

    def evaluate(left: Tensor, right: Tensor) -> Tensor:
        result = m.matmul(left, right) * m.scalar(factor)
        x, y, size = magnitude(left), magnitude(right), abs(factor)
        if size == 1:
            return result
        rows, columns = x.sum(-1, keepdims=True), y.sum(-2, keepdims=True)
        lost = (rows + columns + size * x.shape[-1]) * accumulator.underflow_error(result)
        reach = np.maximum(x, 1) @ np.maximum(y, 1) * max(size, 1)
        return accumulator.unless_overflowing(m.widen(result, lost), reach)

    return m.with_gradient(
        evaluate(a.detach(), b.detach()),
        (a, lambda g, _: evaluate(g, b.transpose())),
        (b, lambda g, _: evaluate(a.transpose(), g)),
    )


@contraction(
    allowance=ORDER_ALLOWANCE,
    traits=SCALAR | multiplying("result", "mat1", -1) | batched("mat1 bias", broadcast=True),
    generator="addmm",
)
def addmm(bias: Tensor, mat1: Tensor, mat2: Tensor, beta: float, alpha: float) -> Tensor | Output:
    """torch.addmm: beta*bias + alpha*mat1@mat2; beta=0 ignores NaN in bias."""
    dtype = m.same_dtype(bias, mat1, mat2)
    require(mat1.ndim == 2 and mat2.ndim == 2, "expected mat1 and mat2 of two dims")
    if not dtype.is_float:
        product = m.matmul(mat1, mat2) * factor_for(dtype, "alpha", alpha)
        return product + bias.broadcast_to(product.shape) * factor_for(dtype, "beta", beta)
    product = scaled_product(mat1, mat2, alpha)
    # With a beta of 0 the bias is not read, so a NaN in it does not show.
    term = m.where(False, bias, 0) if beta == 0 else bias * m.scalar(beta)
    result = add_term(product, term, mat1, mat2, alpha)
    # BLAS may skip a product that has no terms or a factor of 0, where IEEE 754 would give NaN.
    skippable = alpha == 0 or mat1.shape[1] == 0
    undefined = np.isnan(product.value) & skippable
    # An infinite factor gives inf or NaN, depending on the terms that it is applied to.
    return Output(result, undefined=undefined | (isinf(alpha) or isinf(beta)))


@contraction(traits=SCALAR | WEIGHS_ROWS | batched("input", where=SHARED_BIAS), generator="linear")
def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """F.linear; weight [out,in]."""
    m.same_dtype(input, weight, bias)
    require(weight.ndim in (1, 2), "expected a weight of one or two dims")
    if bias is None:
        return folded_product(input, weight.transpose() if weight.ndim == 2 else weight)
    return affine(input, weight, bias)


def pairs(a: Tensor, b: Tensor) -> Tensor:
    """The products of each row of a with the same row of b: [n, i], [n, j] to [n, i j]."""
    return (a[:, :, None] * b[:, None, :]).reshape(a.shape[0], a.shape[1] * b.shape[1])


def triple_product(result: Tensor, subscripts: str, *factors: Tensor) -> Tensor:
    """`result`, which is this einsum of three factors, allowing for every order of contraction."""
    sizes = [np.maximum(magnitude(factor), 1) for factor in factors]
    reach = np.einsum(subscripts, *sizes)
    # Where two factors underflow together, the third magnifies the error.
    ones = [np.ones_like(size) for size in sizes]
    lost = sum(np.einsum(subscripts, *ones[:k], sizes[k], *ones[k + 1 :]) for k in range(3))
    widened = m.widen(result, lost * accumulator.underflow_error(result))
    return accumulator.unless_overflowing(widened, reach)


def bilinear_form(a: Tensor, weight: Tensor, b: Tensor) -> Tensor:
    """The sum over i and j of a[n, i] weight[o, i, j] b[n, j]."""
    flat = weight.reshape(weight.shape[0], prod(weight.shape[1:]))
    return triple_product(m.matmul(pairs(a, b), flat.transpose()), "ni,oij,nj->no", a, weight, b)


@contraction(
    allowance=ORDER_ALLOWANCE,
    dtypes="float",
    traits=WEIGHS_ROWS | batched("input1 input2", where=SHARED_BIAS),
    generator="bilinear",
)
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """F.bilinear; weight [out,in1,in2]."""
    m.same_float_dtype(input1, input2, weight, bias)
    require(input1.ndim and input2.ndim and weight.ndim == 3, "expected vectors and a 3-d weight")
    batch, (outputs, width1, width2) = input1.shape[:-1], weight.shape
    m.require_shape("input1", input1, (*batch, width1))
    m.require_shape("input2", input2, (*batch, width2))
    m.require_shape("bias", bias, (outputs,))
    a, b = input1.reshape(prod(batch), width1), input2.reshape(prod(batch), width2)

    def weight_gradient(g: Tensor, _: Tensor) -> Tensor:
        summed = m.matmul(g.transpose(), pairs(a, b)).reshape(*weight.shape)
        return triple_product(summed, "no,ni,nj->oij", g, a, b)

    result = m.with_gradient(
        bilinear_form(a.detach(), weight.detach(), b.detach()),
        (a, lambda g, _: bilinear_form(g, weight.permute(1, 0, 2), b)),
        (b, lambda g, _: bilinear_form(g, weight.permute(2, 0, 1), a)),
        (weight, weight_gradient),
    ).reshape(*batch, outputs)
    return result if bias is None else result + bias


def near_ties(difference: Tensor) -> Array:
    """The rows whose largest magnitude is decided by how the subtraction rounds."""
    size = magnitude(difference)
    peak = size.max(-1, keepdims=True, initial=0)
    contenders = size >= peak * (1 - 2 * accumulator_type(difference.dtype).eps)
    return np.asarray(contenders & (contenders & (size < peak)).any(-1, keepdims=True))


def _lengths(difference: Tensor, p: float) -> Output:
    require(p >= 0, f"expected a p of at least 0 but received {p}")
    if isinf(p):
        difference = m.undefined_gradient(difference, near_ties(difference))
    # Whether NaN counts as a difference is a convention.
    uncountable = np.isnan(difference.value).any(-1) & (p == 0)
    return Output(m.p_norm(difference, p, -1), undefined=uncountable)


@distance(traits=_by_matrix("x", "y") | ONCE, generator="cdist")
def cdist(x: Tensor, y: Tensor, p: float) -> Output:
    """torch.cdist."""
    m.same_float_dtype(x, y)
    require(x.ndim >= 2 and y.ndim >= 2, "expected x and y of at least two dims")
    require(x.shape[-1] == y.shape[-1], "expected x and y of one width")
    return _lengths(x[..., :, None, :] - y[..., None, :, :], p)


@distance(traits=ONCE, generator="pdist")
def pdist(t: Tensor, p: float) -> Output:
    """F.pdist: the distance of each row of a matrix from each later one."""
    m.same_float_dtype(t)
    require(t.ndim == 2, f"expected a matrix but received {t.shape}")
    first, second = (
        m.take(t, m.positions(t.shape)[rows]) for rows in np.triu_indices(len(t.value), 1)
    )
    return _lengths(first - second, p)


def unit_vectors(t: Tensor, dim: int, eps: float, shape: Shape) -> Tensor:
    """The normalised vectors along `dim`, repeated to `shape`."""
    norm = m.p_norm(t, 2, dim, keepdim=True)
    at_kink = np.abs(norm.value - eps) <= 64 * accumulator_type(t.dtype).eps * eps
    floored = m.where(norm < eps, m.scalar(eps), m.undefined_gradient(norm, at_kink))
    units = accumulator.may_underflow(t / floored)
    if units.shape == shape:
        return units

    def rounding_of_each_copy(g: Tensor, _: Tensor) -> Tensor:
        """A kernel may differentiate the copies one by one, before their gradients cancel."""
        along = np.abs(g.value * units.value).sum(dim, keepdims=True) * np.abs(units.value)
        size = (np.abs(g.value) + along) / floored.value
        return m.widen(m.zeros(shape, g.dtype), accumulator_type(t.dtype).eps * size)

    copies = units.broadcast_to(shape)
    return m.with_gradient(copies, (copies, m.unchanged), (t, rounding_of_each_copy))


@distance(
    allowance=UNIT_ALLOWANCE, traits=batched("a b", broadcast=True), generator="cosine_similarity"
)
def cosine_similarity(a: Tensor, b: Tensor, dim: int, eps: float) -> Tensor:
    """F.cosine_similarity; each norm floored at eps; dim dropped."""
    require(a.dtype.is_float and b.dtype.is_float, "expected floating dtypes")
    require(eps >= 0, f"expected an eps of at least 0 but received {eps}")
    shape, dtype = m.broadcast_shapes(a.shape, b.shape), m.result_type(a, b)
    axis = m.normalize_dim(dim, len(shape))
    # A vector that is repeated along another dim is normalised once: its copies round alike.
    along = tuple(size if index == axis else 1 for index, size in enumerate(shape))
    vectors = [t.typed(dtype).broadcast_to(m.broadcast_shapes(t.shape, along)) for t in (a, b)]
    left, right = (unit_vectors(t, dim, eps, shape) for t in vectors)
    return m.sum(left * right, dim)
