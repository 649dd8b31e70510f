from math import inf, log, nan

from support.calls import call, tensor, uniform
from support.family import FamilyChecks


class TestUnary(FamilyChecks):
    samples = (call("log1p", t=uniform(-0.9, 3, 2, 3)),)
    known = (call("log1p", t=tensor([1, 1e-30, -1, -2])).gives([log(2), 1e-30, -inf, nan]),)
