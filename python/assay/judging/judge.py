"""Asks the judge about outputs, with more noisy runs before a failure counts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from assay import driver
from assay.driver import Message
from assay.formula.estimate import SAMPLE_SIZE, Estimate, Margins
from assay.formula.inputs import Inputs
from assay.formula.reference import Reference
from assay.formula.tensors import NAMES, Index, blocks_of, comparable, name_of
from assay.judging.pattern import describe_place, levels_of, picture_of
from assay.judging.sample import Sample
from assay.judging.verdict import Verdict

# The numbers of noisy runs after which an output is judged. Fewer runs mean tighter bounds, or
# less certain ones, so only the last stage can fail an output narrowly.
MOST_RUNS = 40
CAREFUL = (8, MOST_RUNS)
THRIFTY = (0, 4, 6, 12, MOST_RUNS)
LARGE = (0, 1, 2, 4, 6, 12, MOST_RUNS)
# Up to this stage, a failure only asks for more runs, so one wrong element is enough.
LAST_HURRIED = 2
MOST_FOR_CARE = 2**19
# No further run would excuse this many wrong elements, if they are most of the output.
BLATANT = 1000


def encoded(values: Tensor) -> Message:
    flat = values.detach().cpu().reshape(-1).clone(memory_format=torch.contiguous_format)
    return {"dtype": NAMES[values.dtype], "data": flat.view(torch.uint8).numpy().tobytes()}


def _outside(got: Tensor, margins: Margins) -> Tensor:
    """The elements that the judge would fault, if it were sent them all."""
    want, _, bound = margins
    if not got.is_floating_point():
        return (got != want) & ~((got.double() - want).abs_() < bound)
    outside = ~((got.double() - want).abs_() <= bound)
    if outside.any():
        overflows = got.isinf() & ((want + bound.copysign(got)).to(got.dtype) == got)
        alike = (got == want) | (bound.isnan() & ~got.isfinite())
        outside &= ~(alike | overflows | bound.isinf())
    return outside


def _screened(estimate: Estimate, got: Tensor, *, hurry: bool) -> Tensor | None:
    """Which elements are outside their bounds. In a hurry, None as soon as one is."""
    outside = torch.empty(got.shape, dtype=torch.bool, device=got.device)
    for index in blocks_of(got):
        outside[index] = block = _outside(got[index], estimate.margins_in(index))
        if hurry and block.any():
            return None
    return outside


def worst_element(estimate: Estimate, got: Tensor) -> tuple[float, tuple[int, ...]]:
    """The largest error as a share of its value, or of a larger typical one, and its place."""
    got = comparable(got.detach().to(estimate.want.device))
    if estimate.exact and got.dtype == estimate.want.dtype and torch.equal(got, estimate.want):
        return 0, ()
    sizes = estimate.want.take(estimate.positions).double().abs().nan_to_num(0, 0)
    floor = max(float(sizes.mean()) / 4, 1e-300)

    def shares_in(index: Index) -> Tensor:
        own, want = got[index], estimate.want[index].double()
        shares = own.to(torch.float64, copy=True).sub_(want).div_(want.abs().add_(floor)).abs_()
        if math.isnan(shares.sum()):
            agree = (own == want) | want.isnan()
            shares.nan_to_num_(torch.inf, torch.inf).masked_fill_(agree, 0)
        return shares

    index = max(blocks_of(got), key=lambda index: float(shares_in(index).max()))
    shares = shares_in(index)
    inner = np.unravel_index(int(shares.argmax()), shares.shape)
    starts = [cut.start for cut in index] + [0] * (got.ndim - len(index))
    return float(shares.max()), tuple(a + int(b) for a, b in zip(starts, inner, strict=True))


def _picture(estimate: Estimate, got: Tensor, outside: Tensor) -> tuple[str, ...]:
    levels = torch.empty_like(outside, dtype=torch.uint8)
    for index in blocks_of(got):
        want, _, bound = estimate.margins_in(index)
        levels[index] = levels_of((got[index].double() - want).abs() / bound, outside[index])
    return picture_of(levels)


def _ask(
    name: str, estimate: Estimate, got: Tensor, positions: Tensor, independence: Message
) -> Message:
    want, spread, bound = estimate.margins_at(positions)
    request = {
        "do": "judge",
        "name": name,
        "shape": list(got.shape),
        "positions": encoded(positions),
        "got": encoded(got.take(positions)),
        "want": encoded(want),
        "bound": encoded(bound),
        "spread": None if estimate.exact else encoded(spread),
        "independence": independence,
    }
    return driver.ask(request)


def judge_output(
    name: str, estimate: Estimate, got: Tensor, inputs: Inputs, runs: int = MOST_RUNS
) -> Verdict:
    """The judge gets a sample, and the elements that are outside their bounds on the device."""
    dtype = name_of(got.dtype)
    if got.shape != estimate.shape and estimate.is_unstable:
        return Verdict(name, dtype, "skip", "rounding decides its shape")
    for what, own, wanted in (
        ("dtype", dtype, name_of(estimate.dtype)),
        ("shape", list(got.shape), list(estimate.shape)),
    ):
        if own != wanted:
            return Verdict.failure(name, dtype, what, f"{name}: got {what} {own}, want {wanted}")
    got = comparable(got.detach().to(estimate.want.device))
    outside = _screened(estimate, got, hurry=runs <= LAST_HURRIED)
    if outside is None:
        return Verdict(name, dtype, "fail", cause="values", severity="wrong")
    count, wrong = got.numel(), int(outside.count_nonzero())
    positions = estimate.positions
    if wrong and count > SAMPLE_SIZE:
        suspects = outside.flatten().nonzero().flatten()
        positions = torch.cat([positions, suspects[:: wrong // SAMPLE_SIZE + 1]]).unique()
    sample = Sample(estimate, got)
    reply = _ask(name, estimate, got, positions, sample.independence(inputs))
    bits, expected_bits = sample.bits(failed="cause" in reply)
    verdict = Verdict(
        name,
        dtype,
        "pass",
        elements=count,
        wrong=wrong,
        unjudged=round(reply["unjudged"] * count / max(len(positions), 1)),
        worst_ratio=reply["worst_ratio"],
        bits=bits,
        expected_bits=expected_bits,
    )
    if "cause" not in reply:
        lack = sample.lack_of_evidence(inputs)
        return replace(verdict, status="skip", message=lack) if lack else verdict
    verdict = replace(verdict, status="fail", cause=reply["cause"], severity=reply["severity"])
    if runs < MOST_RUNS and _may_yet_pass(verdict):
        return verdict
    # The judge has counted only what it was sent.
    first, _, _ = reply["message"].rpartition("; ")
    return replace(
        verdict,
        message=f"{first}; {wrong} of {count} elements wrong" if wrong else reply["message"],
        severity=_severity(verdict, inputs, got.take(positions), estimate.want.take(positions)),
        kind=sample.kind_of_error(verdict.cause, wrong / count),
        where=describe_place(outside),
        picture=_picture(estimate, got, outside),
    )


def _severity(verdict: Verdict, inputs: Inputs, got: Tensor, want: Tensor) -> str:
    """The judge has graded it by the output alone."""
    if inputs.are_huge:
        return "edge"
    if not verdict.cause.endswith("non-finite"):
        return verdict.severity
    if inputs.has_nan or inputs.has_infinity:
        return "edge"
    # No underflow explains a NaN.
    return "wrong" if (~got.isfinite() & (want.abs() < 1)).any() else verdict.severity


def _judged(name: str, reference: Reference, got: Tensor, runs: int) -> Verdict:
    estimate, inputs = reference.estimates[name], reference.inputs
    verdict = judge_output(name, estimate, got, inputs, runs)
    ties = reference.ties.get(name)
    if ties is None or (got.shape, got.dtype) != (estimate.shape, estimate.dtype):
        return verdict
    got = got.detach().to(estimate.want.device)
    if (totals := ties.totals(got)) is None:
        return verdict
    if verdict.failed:
        settled = judge_output(name, estimate, ties.without_jumps(got), inputs, runs)
        verdict = verdict if settled.failed else settled
    if verdict.failed or not judge_output(name, *totals, inputs).failed:
        return verdict
    want, own = totals[0].want, totals[1]
    worst = (own - want).abs().argmax()
    return replace(
        verdict,
        status="fail",
        cause=name.partition("[")[0] + " total",
        severity="edge" if inputs.are_huge else "wrong",
        message=f"{name}: over some tied elements it sums to {own[worst]:.6g}, "
        f"want {want[worst]:.6g}",
        kind="a gradient that is counted twice, or lost, at a tie",
    )


def stages_for(reference: Reference) -> tuple[int, ...]:
    elements = sum(estimate.want.numel() for estimate in reference.estimates.values())
    return CAREFUL if elements <= MOST_FOR_CARE else LARGE


def judge(
    reference: Reference, outputs: Mapping[str, Sequence[Tensor]], stages: Sequence[int]
) -> list[Verdict]:
    """`outputs` has every result that a name had. The worst of them counts."""
    verdicts: dict[str, Verdict] = {}
    pending = list(outputs)
    for runs in stages:
        if not pending:
            break
        reference.refine(runs, pending)
        for name in pending:
            each = [_judged(name, reference, got, runs) for got in outputs[name]]
            worst = max(each, key=lambda verdict: verdict.rank)
            if worst.failed and not all(verdict.failed for verdict in each):
                remark = "; another call on the same arguments was right"
                worst = replace(worst, message=worst.message + remark)
            verdicts[name] = worst
        pending = [name for name in pending if _may_yet_pass(verdicts[name])]
    return list(verdicts.values())


def _may_yet_pass(verdict: Verdict) -> bool:
    is_blatant = verdict.wrong >= max(BLATANT, verdict.elements / 2)
    return verdict.failed and not is_blatant and not verdict.cause.endswith("dtype")
