import numpy as np
from support.calls import call, normal, read_answer, request, tensor
from support.family import FamilyChecks

from assay_reference.answer import answer


class TestFft(FamilyChecks):
    samples = (
        *(
            call("fft", t=normal(3, 5, 2), dims=[1, 0], inverse=flag, mode=mode)
            for flag in (0, 1)
            for mode in range(3)
        ),
        *(call("rfft", t=normal(4, 3, n), dims=[0, -1], mode=mode) for n, mode in ((5, 0), (6, 1))),
        *(
            call("irfft", t=normal(3, 3, 2), dims=[0, 1], n=n, mode=mode)
            for n, mode in ((4, 0), (5, 2))
        ),
    )
    known = (
        call("rfft", t=tensor([0, 1, 0, 0]), dims=[0], mode=0).gives([[1, 0], [0, -1], [-1, 0]]),
        call("irfft", t=tensor([[4, 9], [2, 9]]), dims=[0], n=2, mode=0).gives([3, 1]),
    )
    invalid = (
        call("fft", t=normal(3), dims=[0], inverse=0, mode=0),
        call("rfft", t=normal(3), dims=[], mode=0),
        call("irfft", t=normal(3, 2), dims=[0], n=7, mode=0),
    )


def test_the_bound_admits_the_plain_sums_of_a_prime_radix():
    """The highest frequency of 2 x 257 points is the difference of two sums of 257."""
    errors = []
    for pair in np.random.default_rng(0).uniform(1, 2, (20, 2)).astype(np.float32):
        signal = np.tile(pair, 257)
        sums = np.cumsum(signal.reshape(257, 2), 0)[-1]
        sample = call("rfft", t=tensor(signal, "f32"), dims=[0], mode=0)
        found = read_answer(answer(request(sample))[0])
        errors.append(abs(sums[0] - sums[1] - found.want[-1, 0]) / found.bound[-1, 0])
    assert 0.2 < max(errors) < 1
