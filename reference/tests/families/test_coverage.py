"""Every op of the catalogue has a sample and a PyTorch spelling, and fits its C signature."""

import importlib
import inspect
from pathlib import Path

import pytest
from support.calls import TABLE
from support.family import FamilyChecks
from support.pytorch import adapter

from assay_reference.declare import all_ops

OPS = {name: function for name, function in TABLE.items() if function.kind == "op"}


def all_samples():
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(path.stem)
    return [sample for family in FamilyChecks.__subclasses__() for sample in family.samples]


def test_every_op_is_covered():
    covered = {"sample": {sample.op for sample in all_samples()}, "spelling": adapter.OPS}
    missing = {part: sorted(OPS.keys() - set(names)) for part, names in covered.items()}
    assert missing == {part: [] for part in covered}


@pytest.mark.parametrize("name", sorted(all_ops()))
def test_op_matches_its_row(name):
    row, function = OPS[name], all_ops()[name].function
    implied = {param.extent for param in row.params}
    expected = {
        p.name for p in row.params if not (p.out or p.type == "device" or p.name in implied)
    }
    assert set(inspect.signature(function).parameters) == expected
