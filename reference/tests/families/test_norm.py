from support.calls import call, normal, tensor
from support.family import FamilyChecks


class TestNorm(FamilyChecks):
    samples = (
        call(
            "native_layer_norm",
            input=normal(2, 3, 5),
            weight=normal(5),
            bias=normal(5),
            normalized_size=5,
            eps=1e-3,
        ),
        call("native_layer_norm", input=normal(4), normalized_size=4, eps=1e-5),
    )
    known = (
        call("native_layer_norm", input=tensor([1, 5]), normalized_size=2, eps=0.0).gives(
            {"output": [-1, 1], "mean": [3], "rstd": [0.5]}
        ),
    )
    invalid = (call("native_layer_norm", input=normal(4), normalized_size=3, eps=1e-5),)
