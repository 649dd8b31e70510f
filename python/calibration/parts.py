"""What kernels are built from: tiles, orders of summation, casts and a written backward pass."""

from functools import partial, wraps

import torch
import torch.nn.functional as F

from calibration.corpus import ALL

LOG2_E = 1.4426950408889634
LN_2 = 0.6931471805599453


def normal(*shape, dtype, mean=0.0, scale=1.0, grad=True):
    return (mean + scale * torch.randn(shape)).to(dtype).requires_grad_(grad)


def add_variants(problem, body, *, sound, faulty):
    """`sound` has options by name. `faulty` has a fault, or one and its dtypes, by `mistake`."""
    for name, options in sound.items():
        problem.sound(partial(body, **options), name=name)
    for name, label in faulty.items():
        fault, dtypes = (label, ALL) if isinstance(label, str) else label
        problem.faulty(fault, dtypes)(partial(body, mistake=name), name=name)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx, body, *args):
        outputs, ctx.pull_back = body(*args)
        # Aliases, or a backward pass that reuses an output would keep its own graph alive.
        if isinstance(outputs, tuple):
            return tuple(output.detach() for output in outputs)
        return outputs.detach()

    @staticmethod
    def backward(ctx, *upstream):
        return None, *ctx.pull_back(*upstream)


def fused(body):
    """`body` returns its outputs and their backward pass, whose results autograd rounds once."""

    @wraps(body)
    def kernel(*args, **options):
        return _Fused.apply(partial(body, **options), *args)

    return kernel


def tiles(n, size, most=8):
    """They grow with `n`, which keeps a Python loop over them short."""
    size *= max(1, -(-n // (size * most)))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def padded(x, size, value=0.0):
    return F.pad(x, (0, -x.shape[-1] % size), value=value)


def whole_tiles(x, size):
    """Without the last tile, if that is partial."""
    return x[..., : x.shape[-1] // size * size]


def total(x, order="whole", dim=-1):
    """A sum that keeps its dim. If `order` is a dtype, the running total is held in that."""
    x = x.movedim(dim, -1)
    if order == "whole":
        result = x.sum(-1, keepdim=True)
    elif order == "blocks":
        result = padded(x, 64).unflatten(-1, (-1, 64)).sum(-1).sum(-1, keepdim=True)
    elif order == "lanes":
        # Each thread adds its own elements in turn, and shuffles then halve the threads.
        width = 32
        while width * 16 < x.shape[-1]:
            width *= 2
        result = sum(padded(x, width).split(width, -1))
        while result.shape[-1] > 1:
            result = torch.add(*result.chunk(2, -1))
    elif order == "serial":
        result = sum(x[..., tile].sum(-1, keepdim=True) for tile in tiles(x.shape[-1], 4, 16))
    else:
        result = 0
        for tile in tiles(x.shape[-1], 1, 48):
            result = rounded(result + x[..., tile].sum(-1, keepdim=True), order)
    return result.movedim(-1, dim)


def product(a, b, order="whole"):
    """A matmul in f32. If `order` is a dtype, the accumulator is held in that."""
    if order == "whole":
        return a @ b
    steps = tiles(a.shape[-1], *{"split": (64, 4), "serial": (4, 16)}.get(order, (16, 16)))
    terms = [a[..., step] @ b[..., step, :] for step in steps]
    if order == "split":
        return torch.stack(terms).sum(0)
    result = 0
    for term in reversed(terms) if order == "reversed" else terms:
        result = rounded(result + term, order) if isinstance(order, torch.dtype) else result + term
    return result


def exp_by_exp2(x):
    return torch.exp2(x * LOG2_E)


def max_and_sum(x, order="whole", exp=torch.exp):
    """Of each row: its maximum, and the sum of exp(x - maximum)."""
    if order != "online":
        top = x.amax(-1, keepdim=True)
        return top, total(exp(x - top), order)
    top, mass = x[..., :1], 0
    for tile in tiles(x.shape[-1], 64):
        new = torch.maximum(top, x[..., tile].amax(-1, keepdim=True))
        # While a row has only had -inf, there is nothing to subtract.
        shift = new.masked_fill(new == -torch.inf, 0)
        top, mass = new, mass * exp(top - shift) + total(exp(x[..., tile] - shift))
    return top, mass


def moments(x, order="whole"):
    """Of each row: its mean, and the sum of the squared deviations."""
    n = x.shape[-1]
    if order == "welford":
        count, mean, squares = 0, 0, 0
        for tile in tiles(n, 32):
            size, (own_mean, own_squares) = tile.stop - tile.start, moments(x[..., tile])
            step, share = own_mean - mean, size / (count + size)
            mean, squares = mean + step * share, squares + own_squares + step**2 * (count * share)
            count += size
        return mean, squares
    if order == "corrected":
        mean = total(x) / n
        mean = mean + total(x - mean) / n
        return mean, total((x - mean) ** 2)
    mean = total(x, order) / n
    return mean, total((x - mean) ** 2, order)


def rounded(x, dtype):
    return x.to(dtype).float()


def with_bits(x, bits):
    """Rounds f32 to this many bits after the point: 10 for TF32, and 3 for an 8-bit float."""
    unit = 1 << (23 - bits)
    return ((x.contiguous().view(torch.int32) + unit // 2) & -unit).view(torch.float32)


def load(x, mistake=None):
    """In f32. With the mistake "strides", memory is read as if `x` were contiguous."""
    if mistake == "strides":
        x = x.as_strided(x.shape, torch.empty(x.shape, device="meta").stride())
    return x.float()


def store(y, dtype, mistake=None):
    """The mistake "truncates" rounds toward 0, and "unwritten" skips a partial tile of 32."""
    result = y.to(dtype)
    if mistake == "truncates":
        is_too_far = result.float().abs() > y.abs()
        return (result.view(torch.int16) - is_too_far.to(torch.int16)).view(dtype)
    if mistake == "unwritten":
        out = torch.empty(y.shape, dtype=dtype)
        whole_tiles(out, 32).copy_(whole_tiles(result, 32))
        return out
    return result
