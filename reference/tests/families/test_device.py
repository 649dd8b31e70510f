from support.calls import call, normal, tensor
from support.family import FamilyChecks


class TestDevice(FamilyChecks):
    samples = (call("to_device", t=normal(2, 3)), call("to_device_async", t=normal(4)))
    known = (call("to_device", t=tensor([2**53 + 1], "i64")).gives([2**53 + 1]),)
