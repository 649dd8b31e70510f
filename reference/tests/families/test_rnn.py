from math import tanh

from support.calls import call, normal, tensor
from support.family import FamilyChecks


def weights(gates, width, hidden):
    rows = gates * hidden
    return {
        "w_ih": normal(rows, width),
        "w_hh": normal(rows, hidden),
        "b_ih": normal(rows),
        "b_hh": normal(rows),
    }


def sequence(op, layers, batch_first, length=3, state_layers=None):
    gates = 4 if op.startswith("lstm") else 3
    state = (state_layers or layers, 2, 4)
    args = {
        "input": normal(2, length, 5) if batch_first else normal(length, 2, 5),
        "h_0": normal(*state),
        "num_layers": layers,
        "batch_first": batch_first,
    }
    if gates == 4:
        args["c_0"] = normal(*state)
    params = [t for layer in range(layers) for t in weights(gates, 4 if layer else 5, 4).values()]
    args |= {"rp": params} if op.endswith("cached") else {"params": params, "flatten": batch_first}
    return call(op, **args)


class TestRnn(FamilyChecks):
    samples = (
        call("lstm_cell", input=normal(2, 3), hx=normal(2, 4), cx=normal(2, 4), **weights(4, 3, 4)),
        call("gru_cell", input=normal(2, 3), hx=normal(2, 4), **weights(3, 3, 4)),
        *(
            sequence(op, layers, batch_first)
            for op in ("lstm", "lstm_cached", "gru", "gru_cached")
            for layers, batch_first in ((1, 0), (3, 1))
        ),
    )
    known = (
        # Both gates are a half, and the reset gate halves b_hh but not b_ih.
        call(
            "gru_cell",
            input=tensor([[0]]),
            hx=tensor([[4]]),
            w_ih=normal(3, 1),
            w_hh=tensor([[0]] * 3),
            b_ih=tensor([0, 0, 1]),
            b_hh=tensor([0, 0, 2]),
        ).gives([[2 + tanh(2) / 2]]),
        # Only the cell gate has an input, so the other three are a half.
        call(
            "lstm_cell",
            input=tensor([[1]]),
            hx=tensor([[0]]),
            cx=tensor([[2]]),
            w_ih=tensor([[0], [0], [1], [0]]),
            w_hh=normal(4, 1),
            b_ih=tensor([0] * 4),
            b_hh=tensor([0] * 4),
        ).gives({"c": [[1 + tanh(1) / 2]], "h": [[tanh(1 + tanh(1) / 2) / 2]]}),
    )
    invalid = (
        sequence("gru", 1, 0, length=0),
        sequence("lstm", 2, 0, state_layers=1),
        call("lstm_cell", input=normal(2, 3), hx=normal(1, 4), cx=normal(1, 4), **weights(4, 3, 4)),
    )
