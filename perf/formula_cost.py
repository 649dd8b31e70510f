"""What `assay.check` and `assay.watch` cost, as ratios within one run.

`check` is set against its formula, run once in f64. `watch` is set against an unwatched training
step of distilgpt2, which is loaded by name from Hugging Face. Each figure has a fresh process.
"""

import argparse
import multiprocessing
import re
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import assay

# The second argument is a vector, except for a matmul.
FORMULAS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": torch.add,
    "softmax": lambda x, _: x.softmax(-1),
    "gelu": lambda x, _: F.gelu(x),
    "rms_norm": lambda x, w: F.rms_norm(x, w.shape, w),
    "layer_norm": lambda x, w: F.layer_norm(x, w.shape, w),
    "matmul": torch.matmul,
}


def _memory(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _cost(work: Callable[[], object]) -> tuple[float, int]:
    """Seconds, and the most memory beyond what was in use."""
    Path("/proc/self/clear_refs").write_text("5")
    before, start = _memory("VmRSS"), time.perf_counter()
    work()
    return time.perf_counter() - start, _memory("VmHWM") - before


def _cost_of_repeats(work: Callable[[], object]) -> tuple[float, int]:
    """The shorter time of two, and the larger memory."""
    first, second = _cost(work), _cost(work)
    return min(first[0], second[0]), max(first[1], second[1])


def check_cost(name: str, size: int, backward: bool) -> tuple[float, float]:
    formula = FORMULAS[name]

    def arguments(size: int) -> list[Tensor]:
        shapes = (size, size), (size, size) if name == "matmul" else (size,)
        return [torch.randn(shape, requires_grad=backward) for shape in shapes]

    def once_in_f64(given: list[Tensor]) -> None:
        result = formula(*(t.detach().double().requires_grad_(backward) for t in given))
        if backward:
            torch.autograd.backward(result, torch.ones_like(result))

    # The first use loads code.
    assay.check(formula, formula, *arguments(8))
    given = arguments(size)
    seconds, memory = _cost_of_repeats(lambda: once_in_f64(given))
    own_seconds, own_memory = _cost_of_repeats(lambda: assay.check(formula, formula, *given))
    return own_seconds / seconds, own_memory / max(memory, 1)


def training_cost(watched: bool, batch: int, tokens: int, steps: int) -> tuple[list[float], int]:
    """The seconds of each step, and the peak memory of the process."""
    from transformers import AutoModelForCausalLM

    torch.manual_seed(0)
    model: Any = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-5)
    seconds = []
    with assay.watch() if watched else nullcontext():
        for _ in range(steps):
            ids, start = torch.randint(5000, (batch, tokens)), time.perf_counter()
            model(ids, labels=ids).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            seconds.append(time.perf_counter() - start)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _in_new_process(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("check", "watch"))
    parser.add_argument("--formulas", nargs="+", choices=FORMULAS, default=list(FORMULAS))
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--steps", type=int, default=4)
    args = parser.parse_args()
    if args.what == "watch":
        sizes = args.batch, args.tokens, args.steps
        plain, plain_memory = _in_new_process(training_cost, False, *sizes)
        seconds, memory = _in_new_process(training_cost, True, *sizes)
        usual = sum(plain[1:]) / len(plain[1:])
        ratios = ", ".join(f"{step / usual:.2f}" for step in seconds)
        print(f"a step takes {usual:.2f} s; watched, the steps take {ratios} times that")
        print(f"the peak memory is {memory / plain_memory:.2f} times as high")
        return
    for name in args.formulas:
        for backward in (False, True):
            ratios = _in_new_process(check_cost, name, args.size, backward)
            what = f"{name}, {'with gradients' if backward else 'forward'}"
            print("{}: {:.1f} times the time, {:.1f} times the memory".format(what, *ratios))


if __name__ == "__main__":
    main()
