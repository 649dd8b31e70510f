"""A wrong op: where it was, and the files that show it."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor

from assay import driver
from assay.driver import Message
from assay.errors import Unjudged
from assay.formula.call import Call, name_of_op
from assay.formula.tensors import NAMES, tensors_in
from assay.judging.judge import encoded
from assay.judging.verdict import Verdict
from assay.kernels.arguments import describe_tensor
from assay.literals import MOST_ELEMENTS, tensor_statements, value_source, values_source
from assay.results import failure_entry
from assay.watching.case_files import Values, case_entry, dense_on_host, fits, write_case_file
from assay.watching.examination import Examined
from assay.watching.location import Location
from assay.watching.translation import Case, translated

FAILURES = "failures"
# The independent reference takes seconds for more.
MOST_CONFIRMED = 2**20
WRONG_ELEMENT = re.compile(r"(\[[\d,]+\])?: got \S+, want ([^\s;]+)(?: ± ([^\s;]+))?")


@dataclass(repr=False)
class Failure:
    op: str
    location: Location
    step: int
    verdict: Verdict
    arguments: str
    # How many calls failed so.
    count: int = 1
    remarks: list[str] = field(default_factory=list)
    # Whether the independent reference faults it too. None: it was not asked.
    confirmed: bool | None = None
    # A program that needs only PyTorch, and its case file if the catalogue has the op.
    snippet: str = ""
    case_file: Path | None = None

    @property
    def module(self) -> str:
        return self.location.module

    @property
    def source(self) -> str:
        return self.location.source

    @property
    def severity(self) -> str:
        return self.verdict.severity

    @property
    def message(self) -> str:
        return self.verdict.message

    @property
    def facts(self) -> list[str]:
        named = {
            "module": self.module or "none, or the outermost",
            "source": self.source,
            "called from": self.location.caller,
            "step": f"{self.step}, {self.location.phase}",
        }
        return [*(f"{name}: {text}" for name, text in named.items() if text), *self.remarks]

    def __str__(self) -> str:
        lines = [self.arguments, self.message, *self.facts, *self.verdict.facts]
        return "\n  ".join([f"{self.severity}: {self.op}", *lines])

    __repr__ = __str__

    def entry(self, device: str) -> Message:
        more: Message = {"arguments": self.arguments, "snippet": self.snippet, "count": self.count}
        if self.case_file:
            more["case_file"] = file = f"{FAILURES}/{self.case_file.name}"
            more["replay"] = (
                f"assay replay --subject torch {f'--device {device} ' * (device != 'cpu')}{file}"
            )
        return failure_entry(self.verdict, self.facts, **more)


def _named_tensors(call: Call) -> dict[str, Tensor]:
    named: dict[str, Tensor] = {}
    for name, value in call.named.items():
        tensors = tensors_in(value)
        named |= {
            f"{name}{at}" if isinstance(value, list) else name: t for at, t in enumerate(tensors)
        }
    return named


def describe_call(call: Call) -> str:
    tensors = list(_named_tensors(call).items())[:8]
    return "  ".join(describe_tensor(name, tensor) for name, tensor in tensors)


def _assertion(verdict: Verdict) -> list[str]:
    """About `got`. It fails while the fault is there."""
    found = WRONG_ELEMENT.match(verdict.message, len(verdict.name))
    if found is None:
        return ["print(got)"]
    index, want, bound = found.groups()
    is_right = f"abs(element - {want}) <= {bound or 0}"
    if want in ("nan", "inf", "-inf"):
        is_right = f'str(element) == "{want}"'
    return [f"element = got{index or ''}.item()", f"assert {is_right}, element"]


def write_snippet(examined: Examined, path: Path) -> str:
    call, verdict = examined.call, examined.worst
    tensors = {f"{name}_": tensor for name, tensor in _named_tensors(call).items()}
    names = {id(tensor): name for name, tensor in tensors.items()}
    lines = [f"# {verdict.message}", "import torch"]
    is_inline = sum(map(Tensor.numel, tensors.values())) <= MOST_ELEMENTS
    if not is_inline:
        data = path.with_suffix(".safetensors")
        save_file({name: dense_on_host(tensor) for name, tensor in tensors.items()}, data)
        lines += [
            "from safetensors.torch import load_file",
            "",
            f"saved = load_file({str(data)!r})",
        ]
    for name, tensor in tensors.items():
        lines += tensor_statements(
            name, tensor, values_source(tensor) if is_inline else f"saved[{name!r}]"
        )
    words = [value_source(arg, lambda t: names[id(t)]) for arg in call.args]
    words += [
        f"{key}={value_source(arg, lambda t: names[id(t)])}" for key, arg in call.kwargs.items()
    ]
    lines.append(f"result = torch.ops.{call.op}({', '.join(words)})")
    stem, _, position = verdict.name.rstrip("]").partition("[")
    if stem == "result":
        is_list = str(call.op._schema.returns[0].type).startswith("List")
        lines.append(f"got = {verdict.name}{'[0]' * (is_list and not position)}")
    else:
        suffix = (position or "0") if isinstance(call.named[stem], list) else ""
        lines.append(f"got = {stem}{suffix}_")
    text = "\n".join([*lines, *_assertion(verdict), ""])
    path.write_text(text, encoding="utf-8")
    return text


def _case_file(examined: Examined, eps: float | None, path: Path) -> Case | None:
    case = translated(examined.call, eps)
    if case is None or case.has_other_values or not fits(case):
        return None
    values = Values(path.with_suffix(".case.safetensors"))
    write_case_file(path, examined.worst.message, [case_entry(case, values)])
    values.save()
    return case


def _second_opinion(examined: Examined, case: Case, path: Path) -> Message | None:
    """The independent reference's, of the outputs that failed. None if it cannot be asked."""
    outputs = []
    for name in (verdict.name for verdict in examined.verdicts if verdict.failed):
        got, position = examined.outputs[name], int(name[7:-1]) if name[:7] == "result[" else 0
        is_named = position < len(case.outputs) and (name.startswith("result") or name == "self")
        size = max(tensor.numel() for tensor in tensors_in(case.args, got))
        if is_named and size <= MOST_CONFIRMED and got.dtype in NAMES:
            outputs.append(encoded(got) | {"name": case.outputs[position], "shape": [*got.shape]})
    return driver.ask({"do": "confirm", "file": str(path), "outputs": outputs}) if outputs else None


def save_failure(failure: Failure, candidates: list[Examined], folder: Path) -> None:
    """Saves the first of them that the independent reference does not excuse, or else the last."""
    digest = hashlib.sha256(str(failure).encode()).hexdigest()[:6]
    stem = folder / FAILURES / f"{name_of_op(candidates[0].call.op).strip('_')}-{digest}"
    stem.parent.mkdir(parents=True, exist_ok=True)
    program, case_file, opinion = stem.with_suffix(".py"), stem.with_suffix(".json"), None
    for examined in candidates:
        failure.snippet = write_snippet(examined, program)
        case = _case_file(examined, failure.location.eps, case_file)
        failure.case_file = case_file if case else None
        try:
            opinion = case and _second_opinion(examined, case, case_file)
        except Unjudged as error:
            # Such as for a mixture of dtypes that the catalogue's op does not take.
            failure.remarks.append(f"independent reference: cannot judge it, as {error}")
            failure.case_file = None
        if not opinion or opinion["message"]:
            break
    if (arguments := describe_call(examined.call)) != failure.arguments:
        failure.remarks.append(f"shrunk: to {arguments}")
    failure.remarks.append(f"snippet: {program}")
    if opinion:
        failure.confirmed = bool(message := opinion["message"])
        agreement = f"confirms it, as {message}" if message else "finds it within its wider bounds"
        failure.remarks.append(f"independent reference: {agreement}")
