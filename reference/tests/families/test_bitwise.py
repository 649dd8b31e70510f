from support.calls import call, normal, tensor
from support.family import FamilyChecks


class TestBitwise(FamilyChecks):
    samples = (
        call("bitwise_not", t=tensor([0, 1, 100], "i32")),
        *(
            call(f"bitwise_{name}", a=tensor([[6], [-3]], "i32"), b=tensor([3, 12], "i64"))
            for name in ("and", "or", "xor")
        ),
    )
    known = (
        call("bitwise_not", t=tensor([0, 5], "u8")).gives([255, 250]),
        call("bitwise_not", t=tensor([0, 1], "bool")).gives([1, 0]),
        call("bitwise_xor", a=tensor([-128, 6], "i8"), b=tensor([-1, 3], "i8")).gives([127, 5]),
    )
    invalid = (call("bitwise_and", a=tensor([1], "i32"), b=normal(1)),)
