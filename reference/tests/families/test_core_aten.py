"""The table of Core ATen is complete, and its rows are true."""

import pytest
from support import pytorch
from support.calls import TABLE
from support.family import random_upstream
from support.pytorch import torch
from test_coverage import all_samples
from torch.utils._python_dispatch import TorchDispatchMode

from codegen.core_aten import read_overloads

OVERLOADS = read_overloads()


def core_overloads():
    for name in torch._C._dispatch_get_all_op_names():
        namespace, _, overload = name.partition("::")
        packet, _, variant = overload.partition(".")
        if (
            namespace == "aten"
            and torch.Tag.core
            in getattr(getattr(torch.ops.aten, packet), variant or "default").tags
        ):
            yield overload


class Dispatched(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.names.add(op.name().removeprefix("aten::"))
        return op(*args, **(kwargs or {}))


def test_the_table_has_every_core_overload_once():
    assert sorted(row.name for row in OVERLOADS) == sorted(core_overloads())


@pytest.mark.parametrize("row", OVERLOADS, ids=lambda row: row.name)
def test_the_functions_exist_and_reach_their_overload(row):
    assert row.functions
    assert set(row.functions) <= TABLE.keys()
    for function in () if row.note else row.functions:
        with Dispatched() as seen:
            for sample in (
                s for s in all_samples() if s.op == function and "pytorch" not in s.skips
            ):
                outputs, inputs = pytorch.run(sample, track=True)
                if upstream := inputs and random_upstream(outputs):
                    pytorch.gradients(outputs, inputs, upstream)
        assert row.name in seen.names, function
