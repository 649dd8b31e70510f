"""The distinct calls that a model makes, as a case file for `assay check` and `assay bench`."""

from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from torch import Tensor

from assay.driver import Message
from assay.formula.call import Call
from assay.watching.case_files import Values, case_entry, fits, overlaps_itself, write_case_file
from assay.watching.sampling import Sampler
from assay.watching.translation import Case, is_random_op, translated


class Workload:
    def __init__(self, path: Path, *, with_data: bool) -> None:
        self.path, self._with_data = path.absolute(), with_data
        self._seen: set[Hashable] = set()
        self._entries: list[Message] = []
        self._left_out: Counter[str] = Counter()
        self._random: set[str] = set()

    def _fill(self, case: Case, name: str, tensor: Tensor) -> Any:
        """Nothing of it comes from the tensor's values."""
        if overlaps_itself(tensor):
            # Elements in one place need one value.
            return [0.75 if tensor.is_floating_point() else 0]
        seed = {"seed": 100 * len(self._entries) + sum(name.encode()) % 100}
        if not tensor.is_floating_point():
            return {"uniform": [0, case.index_limit], **seed}
        return (
            {"uniform": [0.5, 2], **seed} if name in case.positive else {"normal": [0, 1], **seed}
        )

    def add(self, call: Call, eps: float | None) -> None:
        if (key := Sampler.key_of(call, None)) in self._seen:
            return
        self._seen.add(key)
        case = translated(call, eps)
        if is_random_op(call):
            self._random.add(str(call.op))
        elif case is None or not fits(case):
            self._left_out[str(call.op)] += 1
        elif self._with_data and not case.has_other_values:
            # A file for each call, so that the model's tensors are never all held at once.
            values = Values(self.path.with_suffix(f".{len(self._entries)}.safetensors"))
            self._entries.append(case_entry(case, values))
            values.save()
        else:
            self._entries.append(case_entry(case, lambda *tensor: self._fill(case, *tensor)))

    def save(self) -> str:
        """Returns what the file holds."""
        about = f"{len(self._entries)} distinct calls of a watched model"
        if self._random:
            about += (
                f"; random, so judged by `assay check` alone: {', '.join(sorted(self._random))}"
            )
        if self._left_out:
            lacks = ", ".join(f"{op} ({count})" for op, count in self._left_out.most_common())
            about += f"; left out, since no case file can say them: {lacks}"
        write_case_file(self.path, about, self._entries)
        return about
