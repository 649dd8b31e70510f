"""Recurrent cells and layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from assay_reference import accumulator
from assay_reference import maths as m
from assay_reference.catalogue import traits as trait
from assay_reference.declare import DERIVED, Result, op
from assay_reference.maths import Array, Tensor, require
from assay_reference.noise import accumulator_type
from assay_reference.ops.linalg import affine

PARAMS_PER_LAYER = 4
SATURATING_SUM = 64
TINY_WEIGHT = 1e-7
GATE_ALLOWANCE = "a nearly closed gate, and its gradient, may be subnormal or flushed to zero"
CACHED_PARAMETERS = "rnn_params rp, i64 num_layers, bool batch_first"

# The C functions of the layers take these in other types than most ops do.
Bool = Annotated[int, "bool"]
Weights = Annotated[list[Tensor], "tensor[:i64]"]
# h, and for an LSTM c.
State = Sequence[Tensor]


def _layers_of(cell: str, *states: str) -> trait.Traits:
    traits = trait.SEVERAL_OUTPUTS | trait.RECURRENT | trait.unrolls(cell)
    for batch_first, dim in ((1, 0), (0, 1)):
        samples = {"input": dim} | dict.fromkeys(states, 1)
        traits |= trait.batched(
            samples, rank=3, results=(dim, 1), where=(f"batch_first == {batch_first}",)
        )
    return traits


recurrent = op.like(
    DERIVED,
    loose_infinities=True,
    allowance=GATE_ALLOWANCE,
    dtypes="float",
    traits=trait.EXTREME | trait.LONG,
)
gru_layers = recurrent.like(
    traits=_layers_of("gru_cell", "h_0"), results="(tensor output, tensor h_n)"
)
lstm_layers = recurrent.like(
    traits=_layers_of("lstm_cell", "h_0", "c_0"), results="(tensor output, tensor h_n, tensor c_n)"
)


def is_flushable(t: Tensor) -> Array:
    """Vectorised exponentials give 0 for what would be subnormal in the accumulator."""
    return np.asarray(np.abs(t.value) < 2 * accumulator_type(t.dtype).smallest_normal)


def may_flush(t: Tensor) -> Tensor:
    return m.widen(m.may_underflow(t), np.where(is_flushable(t), np.abs(t.value), 0))


def sigmoid_gate(t: Tensor) -> Tensor:
    value = may_flush(m.sigmoid(t))
    return m.with_gradient(value, (t, lambda g, y: may_flush(g * (1 - y) * y)))


def join(from_input: Tensor, from_state: Tensor) -> Tensor:
    """The two halves of a gate's sum. If they cancel beyond the range, the order decides."""
    reach = np.abs(from_input.value) + np.abs(from_state.value)
    total = from_input + from_state
    # Where huge terms cancel, the noisy runs all saturate the gate, but a kernel's sum may not.
    noise = np.abs(total.runs - total.value).max(0)
    is_lost = noise > np.maximum(np.abs(total.value), SATURATING_SUM)
    return accumulator.unless_overflowing(accumulator.unjudged(total, is_lost), reach)


def lstm_step(from_input: list[Tensor], from_state: list[Tensor], state: State) -> State:
    i, f, g, o = map(join, from_input, from_state)
    forget = sigmoid_gate(f)
    c = forget * state[1] + sigmoid_gate(i) * m.tanh(g)
    # An infinite state stays infinite behind a nearly closed gate, and is NaN behind a flushed one.
    is_open = np.isinf(state[1].value) & is_flushable(forget)
    return sigmoid_gate(o) * accumulator.unjudged(m.tanh(c), is_open), c


def gru_step(from_input: list[Tensor], from_state: list[Tensor], state: State) -> State:
    reset = sigmoid_gate(join(from_input[0], from_state[0]))
    update = sigmoid_gate(join(from_input[1], from_state[1]))
    new = m.tanh(join(from_input[2], reset * from_state[2]))
    return (new + update * (state[0] - new),)


@dataclass(frozen=True)
class Cell:
    gates: int
    step: Callable[[list[Tensor], list[Tensor], State], State]
    # A gradient may then be subnormal between two steps.
    has_tiny_weights: bool = False

    def _project(self, t: Tensor, weight: Tensor, bias: Tensor, hidden: int) -> list[Tensor]:
        m.require_shape("a weight", weight, (self.gates * hidden, t.shape[-1]))
        m.require_shape("a bias", bias, (self.gates * hidden,))
        stored = accumulator.gradient_may_underflow if self.has_tiny_weights else lambda t: t
        joined = stored(affine(stored(t), weight, bias))
        return [joined[..., gate * hidden : (gate + 1) * hidden] for gate in range(self.gates)]

    def advance(self, input: Tensor, state: State, params: Sequence[Tensor]) -> State:
        m.same_float_dtype(input, *state, *params)
        require(input.ndim == 2 and state[0].ndim == 2, "expected an input and a state of two dims")
        hidden = state[0].shape[1]
        require(hidden > 0, "expected a hidden size of at least 1")
        for part in state:
            m.require_shape("a state", part, (input.shape[0], hidden))
        w_ih, w_hh, b_ih, b_hh = params
        from_input = self._project(input, w_ih, b_ih, hidden)
        return self.step(from_input, self._project(state[0], w_hh, b_hh, hidden), state)

    def unroll(
        self, input: Tensor, initial: State, params: list[Tensor], layers: int, batch_first: int
    ) -> list[Tensor]:
        """The last layer's h at every step, then each part of the final state."""
        require(
            layers > 0 and len(params) == PARAMS_PER_LAYER * layers, "expected 4 params a layer"
        )
        require(all(t.ndim == 3 for t in (input, *initial)), "expected tensors of three dims")
        require(all(part.shape[0] == layers for part in initial), "expected a state for each layer")
        by_step = input.transpose(0, 1) if batch_first else input
        require(
            by_step.shape[0] and by_step.shape[2], "expected a length and a width of at least 1"
        )
        steps = [by_step[index] for index in range(by_step.shape[0])]
        uses = by_step.shape[0] * by_step.shape[1]
        params = [accumulator.gradient_in_one_sum(param, uses) for param in params]
        is_tiny = [((t.value != 0) & (np.abs(t.value) < TINY_WEIGHT)).any() for t in params]
        cell = replace(self, has_tiny_weights=any(is_tiny))
        finals = []
        for layer in range(layers):
            state: State = [part[layer] for part in initial]
            weights = params[PARAMS_PER_LAYER * layer : PARAMS_PER_LAYER * (layer + 1)]
            for index, step in enumerate(steps):
                state = cell.advance(step, state, weights)
                steps[index] = state[0]
            finals.append(state)
        output = m.stack(steps, 1 if batch_first else 0)
        return [output, *(m.stack(part) for part in zip(*finals, strict=True))]


LSTM = Cell(4, lstm_step)
GRU = Cell(3, gru_step)


@recurrent(traits=trait.RECURRENT | trait.batched("input hx"), generator="gru_cell")
def gru_cell(
    input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor
) -> Tensor:
    """torch.gru_cell; gate order r,z,n; both biases required."""
    return GRU.advance(input, [hx], [w_ih, w_hh, b_ih, b_hh])[0]


@recurrent(
    traits=trait.SEVERAL_OUTPUTS | trait.RECURRENT | trait.batched("input hx cx"),
    generator="lstm_cell",
    results="(tensor h, tensor c)",
)
def lstm_cell(
    input: Tensor, hx: Tensor, cx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor
) -> Result:
    """torch.lstm_cell; gate order i,f,g,o; both biases required."""
    h, c = LSTM.advance(input, [hx, cx], [w_ih, w_hh, b_ih, b_hh])
    return {"h": h, "c": c}


@lstm_layers(
    generator="lstm_cached", parameters=f"tensor input, tensor h_0, tensor c_0, {CACHED_PARAMETERS}"
)
def lstm_cached(
    input: Tensor, h_0: Tensor, c_0: Tensor, rp: list[Tensor], num_layers: int, batch_first: Bool
) -> Result:
    """as lstm, weights taken from rp; mode and layer count must match those at creation."""
    output, h_n, c_n = LSTM.unroll(input, [h_0, c_0], rp, num_layers, batch_first)
    return {"output": output, "h_n": h_n, "c_n": c_n}


@gru_layers(generator="gru_cached", parameters=f"tensor input, tensor h_0, {CACHED_PARAMETERS}")
def gru_cached(
    input: Tensor, h_0: Tensor, rp: list[Tensor], num_layers: int, batch_first: Bool
) -> Result:
    """as gru, weights taken from rp; mode and layer count must match those at creation."""
    output, h_n = GRU.unroll(input, [h_0], rp, num_layers, batch_first)
    return {"output": output, "h_n": h_n}


@lstm_layers(generator="lstm")
def lstm(
    input: Tensor,
    h_0: Tensor,
    c_0: Tensor,
    params: Weights,
    num_layers: int,
    batch_first: Bool,
    flatten: Bool,
) -> Result:
    """torch.lstm: one direction, biases, no dropout, train=true; params are w_ih,w_hh,b_ih,b_hh per
    layer; states are [layers,N,H] whatever batch_first; flatten repacks the weights in place for
    cuDNN (nothing on CPU).

    `flatten` moves the weights in memory, and changes no value.
    """
    return lstm_cached(input, h_0, c_0, params, num_layers, batch_first)


@gru_layers(generator="gru")
def gru(
    input: Tensor, h_0: Tensor, params: Weights, num_layers: int, batch_first: Bool, flatten: Bool
) -> Result:
    """torch.gru: one direction, biases, no dropout, train=true; params are w_ih,w_hh,b_ih,b_hh per
    layer; states are [layers,N,H] whatever batch_first; flatten repacks the weights in place for
    cuDNN (nothing on CPU)."""
    return gru_cached(input, h_0, params, num_layers, batch_first)
