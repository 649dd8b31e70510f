from math import inf, nan

from support.calls import ask, call, normal, tensor, uniform
from support.family import FamilyChecks

SHAPES = ((2, 3), ())
SMALLEST_NORMAL = 2.0**-126


def f32(value):
    return tensor(value, "f32")


def sgd(**changes):
    args = {"params": [tensor(1)], "grads": [tensor(2)], "momentum_buffers": [tensor(4)]}
    args |= {"lr": f32(0.25), "momentum": 0.5, "weight_decay": 0.5}
    return call("capturable_sgd_", **args | changes)


def adam(op="capturable_adam_", **changes):
    args = {"params": [tensor(1)], "grads": [tensor(2)], "steps": [f32(0)]}
    args |= {"exp_avgs": [tensor(0)], "exp_avg_sqs": [tensor(0)]}
    args |= {"lr": f32(0.25), "beta1": 0.9, "beta2": 0.99, "eps": 1e-3, "weight_decay": 0.5}
    return call(op, **args | changes)


def drawn(*names):
    return {name: [normal(*shape) for shape in SHAPES] for name in names}


def drawn_adam(op, **changes):
    squares = [uniform(0.1, 2, *shape) for shape in SHAPES]
    lists = drawn("params", "grads", "exp_avgs")
    return adam(op, **lists, exp_avg_sqs=squares, steps=[f32(0), f32(6)], **changes)


def clip(grads, max_norm):
    return call("clip_grads_", grads=[tensor(grad) for grad in grads], max_norm=max_norm)


def unscale(grads, scale, dtype=None):
    return call("unscale_grads_", grads=[tensor(grad, dtype) for grad in grads], scale=f32(scale))


def rescale(scale=8, good_steps=0, found_inf=0, **changes):
    args = {"scale": f32(scale), "good_steps": tensor(good_steps, "i32")}
    args |= {"found_inf": f32(found_inf), "growth": 2, "backoff": 0.25, "interval": 3}
    return call("update_loss_scale_", **args | changes)


class TestStep(FamilyChecks):
    samples = (
        sgd(**drawn("params", "grads", "momentum_buffers"), lr=f32(0.1), momentum=0.9),
        sgd(**drawn("params", "grads"), momentum_buffers=[], momentum=0, found_inf=f32(0)),
        sgd(found_inf=f32(1)),
        drawn_adam("capturable_adam_"),
        drawn_adam("capturable_adam_", found_inf=f32(1)),
        drawn_adam("capturable_adamw_", found_inf=f32(0)),
        clip([[1, 2], [3]], 1.5),
        clip([[1, 2], [3]], 10),
        unscale([[1, 2], [3]], 8),
        unscale([[1, inf], [3]], 8),
        rescale(),
        rescale(good_steps=2, growth=1.7),
        rescale(good_steps=2, found_inf=1, backoff=0.3),
    )
    known = (
        sgd().gives({"params[0]": 1 - 4.5 / 4, "momentum_buffers[0]": 4.5}),
        sgd(momentum=0, momentum_buffers=[]).gives({"params[0]": 1 - 2.5 / 4}),
        sgd(found_inf=f32(2)).gives({"params[0]": 1, "momentum_buffers[0]": 4}),
        adam().gives({"params[0]": 1 - 0.625 / 2.501, "exp_avgs[0]": 0.25, "steps[0]": 1}),
        adam("capturable_adamw_").gives({"params[0]": 0.875 - 0.5 / 2.001, "exp_avgs[0]": 0.2}),
        adam(steps=[f32(5)], found_inf=f32(nan)).gives({"params[0]": 1, "steps[0]": 5}),
        clip([[3], [4]], 1).gives({"result": 5, "grads[1]": [4 / 5.000001]}),
        clip([[3], [nan]], 1).gives({"result": nan, "grads[0]": [3]}),
        unscale([[1], [6]], 3).gives({"result": 0, "grads[0]": [1 / 3], "grads[1]": [2]}),
        unscale([[nan], [6]], 3).gives({"result": 1, "grads[1]": [2]}),
        unscale([[65504]], 1, "f16").gives(0),
        unscale([[40000]], 0.5, "f16").gives(1),
        rescale(good_steps=1).gives({"scale": 8, "good_steps": 2}),
        rescale(good_steps=2).gives({"scale": 16, "good_steps": 0}),
        rescale(good_steps=7).gives({"scale": 16, "good_steps": 0}),
        rescale(good_steps=2, found_inf=2).gives({"scale": 2, "good_steps": 0}),
        rescale(2.0**127, good_steps=2).gives({"scale": 2.0**127, "good_steps": 0}),
        rescale(2 * SMALLEST_NORMAL, found_inf=1).gives({"scale": SMALLEST_NORMAL}),
    )
    invalid = (
        sgd(momentum=0),
        sgd(momentum_buffers=[]),
        sgd(lr=f32(-1)),
        sgd(lr=tensor(0.1)),
        sgd(grads=[tensor([1, 2])]),
        adam(steps=[f32(-1)]),
        adam(found_inf=f32([0])),
        clip([], 1),
        clip([[1]], -1),
        unscale([[1]], 0),
        rescale(growth=0.5),
        rescale(backoff=0),
        rescale(interval=0),
    )


def test_a_skipped_call_takes_no_part_in_the_bias_correction():
    skipped_first = adam(found_inf=f32(1))
    answers = ask(skipped_first, then=[{"found_inf": f32(0)}])
    assert answers["steps[0]"].want.tolist() == [0, 1]
    assert answers["params[0]"].want.tolist() == [1, ask(adam())["params[0]"].want.item()]
