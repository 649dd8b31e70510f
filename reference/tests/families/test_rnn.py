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


class TestRnn(FamilyChecks):
    samples = (
        call("lstm_cell", input=normal(2, 3), hx=normal(2, 4), cx=normal(2, 4), **weights(4, 3, 4)),
    )
    known = (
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
        call("lstm_cell", input=normal(2, 3), hx=normal(1, 4), cx=normal(1, 4), **weights(4, 3, 4)),
    )
