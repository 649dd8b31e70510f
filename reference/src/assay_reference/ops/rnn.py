"""Recurrent cells and layers."""

from assay_reference import maths as m
from assay_reference.declare import DERIVED, Result, op
from assay_reference.maths import Tensor, require

GATE_ALLOWANCE = "a nearly closed gate, and its gradient, may be stored as subnormals before use"


def sigmoid_gate(t: Tensor) -> Tensor:
    value = m.may_underflow(m.sigmoid(t))
    return m.with_gradient(value, (t, lambda g, y: m.may_underflow(g * (1 - y) * y)))


def project(t: Tensor, weight: Tensor, bias: Tensor, gates: int, hidden: int) -> list[Tensor]:
    """t weight^T + bias, split into its gates."""
    m.require_shape("a weight", weight, (gates * hidden, t.shape[-1]))
    m.require_shape("a bias", bias, (gates * hidden,))
    joined = m.matmul(t, weight.transpose()) + bias
    return [joined[..., gate * hidden : (gate + 1) * hidden] for gate in range(gates)]


@op(DERIVED, loose_infinities=True, allowance=GATE_ALLOWANCE)
def lstm_cell(
    input: Tensor, hx: Tensor, cx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor
) -> Result:
    m.same_float_dtype(input, hx, cx, w_ih, w_hh, b_ih, b_hh)
    require(input.ndim == 2 and hx.ndim == 2, "expected an input and a state of two dims")
    hidden = hx.shape[1]
    m.require_shape("hx", hx, (input.shape[0], hidden))
    m.require_shape("cx", cx, hx.shape)
    from_input = project(input, w_ih, b_ih, 4, hidden)
    from_state = project(hx, w_hh, b_hh, 4, hidden)
    i, f, g, o = (x + h for x, h in zip(from_input, from_state, strict=True))
    c = sigmoid_gate(f) * cx + sigmoid_gate(i) * m.tanh(g)
    return {"h": sigmoid_gate(o) * m.tanh(c), "c": c}
