from math import inf

from support.calls import ask, call, normal, tensor, uniform
from support.family import FamilyChecks

FLAGS = {"batch_norm": "training", "instance_norm": "use_input_stats"}


def affine(channels, dtype=None):
    return {"weight": normal(channels, dtype=dtype), "bias": normal(channels, dtype=dtype)}


def running(channels):
    return {"running_mean": normal(channels), "running_var": uniform(0.5, 2, channels)}


def running_norm(op, input, training, momentum=0.3, eps=1e-3, **tensors):
    return call(op, input=input, momentum=momentum, eps=eps, **{FLAGS[op]: training}, **tensors)


class TestNorm(FamilyChecks):
    samples = (
        call("native_layer_norm", input=normal(2, 3, 5), normalized_size=5, eps=1e-3, **affine(5)),
        call("native_layer_norm", input=normal(4), normalized_size=4, eps=1e-5),
        call("rms_norm", t=normal(2, 3, 5), weight=normal(5), eps=1e-3),
        call("group_norm", input=normal(2, 6, 3), num_groups=2, eps=1e-3, **affine(6)),
        call("group_norm", input=normal(3, 4), num_groups=1, eps=0.1),
        running_norm("batch_norm", normal(5, 3), 1),
        *(
            running_norm(op, normal(2, 3, 2, 2), training, **affine(3), **running(3))
            for op in FLAGS
            for training in (0, 1)
        ),
        *(call("normalize", t=normal(3, 4), p=p, dim=-1) for p in (2, 1, 3, 0.5, -1, inf, -inf)),
        call("normalize", t=normal(3, 4), p=0.0, dim=0),
    )
    known = (
        call("rms_norm", t=tensor([1, -7]), eps=0.0).gives([0.2, -1.4]),
        call("native_layer_norm", input=tensor([1, 5]), normalized_size=2, eps=0.0).gives(
            {"output": [-1, 1], "mean": [3], "rstd": [0.5]}
        ),
        call("native_layer_norm", input=tensor([1e300, -1e300]), normalized_size=2, eps=1e-5).gives(
            {"output": [1, -1], "rstd": [1e-300]}
        ),
        call(
            "group_norm",
            input=tensor([[1, 3, 10, 20]]),
            num_groups=2,
            weight=tensor([1, 2, 3, 4]),
            eps=0.0,
        ).gives([[-1, 2, -3, 4]]),
        running_norm(
            "batch_norm",
            tensor([[1], [5]]),
            1,
            momentum=0.25,
            eps=0.0,
            running_mean=tensor([7]),
            running_var=tensor([4]),
        ).gives({"result": [[-1], [1]], "running_mean": [6], "running_var": [5]}),
        running_norm(
            "batch_norm",
            tensor([[9]]),
            0,
            eps=1.0,
            running_mean=tensor([1]),
            running_var=tensor([3]),
        ).gives({"result": [[4]], "running_mean": [1], "running_var": [3]}),
        running_norm(
            "instance_norm",
            tensor([[[0, 2]], [[1, 5]]]),
            1,
            momentum=1.0,
            eps=0.0,
            running_mean=tensor([0]),
            running_var=tensor([1]),
        ).gives({"result": [[[-1, 1]], [[-1, 1]]], "running_mean": [2], "running_var": [5]}),
        call("normalize", t=tensor([3e300, 4e300]), p=2.0, dim=0).gives([0.6, 0.8]),
        call("normalize", t=tensor([1e-13, 0]), p=2.0, dim=0).gives([0.1, 0]),
    )
    invalid = (
        call("native_layer_norm", input=normal(4), normalized_size=3, eps=1e-5),
        call("native_layer_norm", input=normal(4), normalized_size=4, eps=0.1, **affine(4, "f32")),
        call("group_norm", input=normal(2, 5), num_groups=2, eps=1e-5),
        call("group_norm", input=normal(2, 4), num_groups=2, eps=-1.0),
        running_norm("batch_norm", normal(1, 3), 1),
        running_norm("batch_norm", normal(2, 3), 0),
        running_norm("batch_norm", normal(2, 3), 1, running_mean=normal(3)),
        running_norm("instance_norm", normal(2, 3, 1), 1),
        running_norm("instance_norm", normal(2, 3, 2), 1, **affine(2)),
        call("normalize", t=normal(3), p=2.0, dim=1),
    )


def test_f32_parameters_give_f32_statistics():
    input = normal(2, 4, dtype="f16")
    answers = ask(
        call("native_layer_norm", input=input, normalized_size=4, eps=0.1, **affine(4, "f32"))
    )
    assert [answer.dtype for answer in answers.values()] == ["f16", "f32", "f32"]
