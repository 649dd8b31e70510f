from support.calls import call, normal, tensor
from support.family import FamilyChecks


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
