"""The program that makes a case's calls, as the subject's worker makes them."""

import ast
import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from assay.snippets.source import Source
from assay.snippets.tensors import Tensors, layout_text
from assay.subjects.arrays import is_float
from assay.subjects.catalogue import Param, Signature
from assay.subjects.copies import picks
from assay_reference.dtypes import dtype_from_code

Message = dict[str, Any]

LONGEST_PROGRAM = 17_000
LONGEST_REMARK = 1000
MOST_NUMBERS_IN_TENSOR = (1024, 512, 256, 128, 64, 32, 16)
# The subjects whose programs are plain PyTorch. The first is any that has no adapter.
IN_TORCH = ("", "torch", "torch.compile")
SHOW = """
def show(label, *arrays):
    print(label, *(None if x is None else {}(x) for x in arrays))
"""
BACKWARD = """seeds = [(y, g) for y, g in zip({}, upstream) if y.requires_grad]
torch.autograd.backward(*zip(*seeds))"""
SECOND = """ys, gs = zip(*((y, g) for y, g in zip({outputs}, upstream) if y.requires_grad))
grads = torch.autograd.grad(ys, {leaves}, gs, create_graph=True, materialize_grads=True)
sum((grad * tangent).sum() for grad, tangent in zip(grads, tangents)).backward()"""
WRAPPER = textwrap.TextWrapper(100, "", " " * 8, break_long_words=False, break_on_hyphens=False)
# A string, or a space that follows no comma.
UNBREAKABLE = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<!,) """)


def taken_names(catalogue: Mapping[str, Signature]) -> set[str]:
    """A program's variables."""
    tensors = (p for op in catalogue.values() for p in op.params if p.type == "tensor")
    results = (p for op in catalogue.values() for p in op.results)
    return {p.name for p in (*tensors, *results)} | {
        "call",
        "function",
        "outputs",
        "second",
        "show",
        "storage",
        "tangents",
        "upstream",
    }


def comment(text: str) -> str:
    """Lines of plain ASCII, whatever the text holds."""
    plain = re.sub(r"[^\n -~]", "?", text.replace("±", "+/-"))
    return "".join(f"# {line}\n" for line in plain.splitlines())


def _wrapped(line: str) -> str:
    if len(line) <= WRAPPER.width:
        return line
    glued = UNBREAKABLE.sub(lambda found: found[0].replace(" ", "\0"), line)
    return WRAPPER.fill(glued).replace("\0", " ")


def _entries(name: str, value: Any) -> dict[str, Any]:
    is_list = isinstance(value, list)
    return {f"{name}[{i}]": item for i, item in enumerate(value)} if is_list else {name: value}


def _listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


class Use(NamedTuple):
    """Two uses share the variable if a tensor is passed twice."""

    variable: str
    marks: frozenset[str]


class Program:
    def __init__(self, source: Source, op: Signature, request: Message, most_numbers: int) -> None:
        self._source, self._op, self._case = source, op, request["case"]
        self._in_torch = request["adapter"] in IN_TORCH
        self.tensors = Tensors("torch" if self._in_torch else "np", most_numbers)
        self._args: Message = {}
        self._uses: dict[str, Use] = {}
        self._tangents: dict[str, Message] = {}
        self._results = [f"{'*' * result.is_list}{result.name}" for result in op.results]
        self.lines: list[str] = []
        self._calls()
        for result in op.results:
            if result.type == "tensor" and not self._in_torch:
                self.lines.append(f"show('{result.name}:', {'*' * result.is_list}{result.name})")
            else:
                value = result.name if self._in_torch else f"float({result.name})"
                self.lines.append(f"print('{result.name}:', {value})")
        if "upstream" in self._case:
            self._backward()

    def _hook(self, name: str) -> str:
        if name not in self._source.names:
            raise LookupError(f"the adapter has no {name}")
        return self._source.names[name]

    def _tensor(self, tensor: Message) -> str:
        text, layout = self.tensors.text(tensor)
        return self._view(self._array(text), layout) if layout else self._array(text)

    def _array(self, text: str) -> str:
        return text if self._in_torch else f"{self._hook('from_numpy')}({text})"

    def _view(self, storage: str, layout: str) -> str:
        if self._in_torch:
            return f"{storage}.as_strided({layout})"
        return f"{self._hook('view')}({storage}, {layout})"

    def _overlapping(self, made: dict[str, Message]) -> dict[str, str]:
        """The tensors that share one storage, as views of it."""
        guests = {name: tensor for name, tensor in made.items() if "within" in tensor}
        if not guests:
            return {}
        host = next(iter(guests.values()))["within"]
        storage, _ = self.tensors.text(made[host], list(guests.values()))
        self.lines.append(f"storage = {self._array(storage)}")
        return {name: self._view("storage", layout_text(made[name])) for name in (host, *guests)}

    def _variables(self, *marks: str) -> list[str]:
        return list({use.variable: 0 for use in self._uses.values() if use.marks >= {*marks}})

    def _leaf(self, variable: str) -> str:
        """Autograd does not let a leaf be changed in place."""
        is_cloned = variable in self._variables("leaf") and variable in self._variables("modified")
        return variable + "_leaf" * (is_cloned and self._in_torch)

    def _assign(self, args: Message) -> None:
        self._args |= args
        made = {}
        for param in self._op.params:
            for name, tensor in _entries(param.name, args.get(param.name)).items():
                if not isinstance(tensor, dict):
                    continue
                variable = name.replace("[", "_").rstrip("]")
                if "same_as" in tensor:
                    variable = self._uses[tensor["same_as"]].variable
                else:
                    made[variable] = tensor
                marks = param.marks if is_float(tensor) else param.marks & {"modified"}
                marks -= {"differentiable"} if tensor.get("requires_grad") is False else set()
                if "tangent" in tensor and "upstream" in self._case:
                    self._tangents[variable] = tensor["tangent"]
                is_leaf = "differentiable" in marks and "upstream" in self._case
                self._uses[name] = Use(variable, marks | {"leaf"} if is_leaf else marks)
        views = self._overlapping(made)
        for variable, tensor in made.items():
            grad = self._tensor(tensor | tensor["grad"]) if "grad" in tensor else None
            holds_grad = grad is not None or variable in self._variables("grad_modified")
            is_tracked = self._in_torch and (holds_grad or variable in self._variables("leaf"))
            leaf = self._leaf(variable)
            text = views.get(variable) or self._tensor(tensor)
            self.lines.append(f"{leaf} = {text}{'.requires_grad_()' * is_tracked}")
            if self._in_torch:
                self.lines += [f"{leaf}.grad = {grad}"] * (grad is not None)
                self.lines += [f"{variable} = {leaf}.clone()"] * (leaf != variable)
            elif holds_grad:
                self.lines.append(f"{self._hook('track')}({variable}, {grad})")

    def _argument(self, param: Param, step: int) -> str:
        value = self._args[param.name]
        if param.type == "dtype":
            return ast.unparse(self._source.entry("DTYPES", dtype_from_code(value).name))
        items = [
            self._uses[name].variable if isinstance(item, dict) else repr(item)
            for name, item in _entries(param.name, value).items()
        ]
        if not isinstance(value, list):
            return repr(bool(value)) if param.type == "flag" else items[0]
        joins = self._case.get("joins") or [0] * len(items)
        return _listed(item for item, first in zip(items, joins, strict=True) if first <= step)

    def _shown(self, mark: str, prefix: str, value_of: Any) -> list[str]:
        """Prints something of each tensor that has the mark."""
        lines = []
        for name in (param.name for param in self._op.params if mark in param.marks):
            uses = [self._uses.get(entry) for entry in _entries(name, self._args[name])]
            text = ", ".join(value_of(use.variable) if use else "None" for use in uses)
            text = f"[{text}]" if self._in_torch and isinstance(self._args[name], list) else text
            if any(uses):
                lines.append(f"{'print' if self._in_torch else 'show'}('{prefix}{name}:', {text})")
        return lines

    def _call(self, arguments: Mapping[str, str]) -> list[str]:
        def spelled(op: str, arguments: Mapping[str, str]) -> str:
            return ast.unparse(self._source.call(op, arguments))

        names = [result.name for result in self._op.results]
        picking = []
        if copies := self._case.get("copies"):
            count, shapes = (
                copies["count"],
                {n: self._args[n]["shape"] for n in copies["arguments"]},
            )
            arguments = {**arguments} | {
                name: spelled(
                    "repeat",
                    {"t": arguments[name], "repeats": str([count] + [1] * (len(shape) - 1))},
                )
                for name, shape in shapes.items()
            }
            rows = np.array(picks(count, next(iter(shapes.values()))[0]), np.int64)
            index = self._tensor({"dtype": "i64", "shape": [rows.size], "data": rows.tobytes()})
            picking = [
                f"{n} = {spelled('index_select', {'t': n, 'dim': '0', 'index': index})}"
                for n in names
            ]
        call = spelled(self._op.name, arguments)
        return [f"{', '.join(names)} = {call}" if names else call, *picking]

    def _evaluation(self, arguments: Mapping[str, str]) -> list[str]:
        lines = self._call(arguments)
        inputs, wraps = ", ".join(self._variables()), "wrap" in self._source.names
        differentiates = "upstream" in self._case and not self._in_torch
        if wraps or differentiates:
            outputs = _listed(self._results + self._variables("modified"))
            lines = [
                "",
                f"def function({inputs}):",
                *(f"    {line}" for line in lines),
                f"    return {outputs}",
                "",
            ]
            function = f"{self._hook('wrap')}(function)" if wraps else "function"
            if differentiates:
                lines += [*self._differentiation(function), f"{outputs} = outputs"]
            else:
                lines.append(f"{outputs} = {function}({inputs})")
        grads = self._shown("grad_modified", "grad.", "{}.grad".format)
        return lines + self._shown("modified", "", str) + grads

    def _differentiation(self, function: str) -> list[str]:
        leaves, copy = self._variables("leaf"), self._source.names.get("copy")
        copied = {*leaves} & {*self._variables("modified")} if copy else ()
        inputs = [f"{copy}({name})" if name in copied else name for name in self._variables()]
        gradients, forward = self._hook("gradients"), f"{function}({', '.join(inputs)})"
        if inputs != leaves:
            function = f"lambda {', '.join(leaves)}: {forward}"
        return [
            f"upstream = {_listed(map(self._tensor, self._case['upstream']))}",
            # As in the worker, the values are judged even if the gradients are refused.
            "try:",
            f"    outputs, grads = {gradients}({function}, {_listed(leaves)}, upstream)",
            "except Exception as error:",
            "    print('no gradients:', repr(error))",
            f"    outputs, grads = {forward}, [None] * {len(leaves)}",
            *self._second_by_hooks(function, leaves),
        ]

    def _tangent_list(self, leaves: list[str]) -> str:
        return _listed(self._tensor(self._tangents[name]) for name in leaves)

    def _second_by_hooks(self, function: str, leaves: list[str]) -> list[str]:
        if not self._tangents or "gradient_graph" not in self._source.names:
            return []
        leaves, count = [*self._tangents], len(leaves)
        graph, gradients = self._hook("gradient_graph"), self._hook("gradients")
        first = f"lambda *x: {graph}({function}, [*x[:{count}]], [*x[{count}:]])[1]"
        return [
            f"tangents = {self._tangent_list(leaves)}",
            f"_, second = {gradients}({first}, {_listed(leaves)} + upstream, tangents)",
            *(f"show('second.{name}:', second[{index}])" for index, name in enumerate(leaves)),
            f"show('second.upstream:', *second[{count}:])",
        ]

    def _second_in_torch(self, outputs: list[str], upstream: list[str]) -> None:
        leaves = _listed(map(self._leaf, self._tangents))
        self.lines += ["", f"upstream = {_listed(f'{text}.requires_grad_()' for text in upstream)}"]
        self.lines += [f"tangents = {self._tangent_list([*self._tangents])}"]
        self.lines += SECOND.format(outputs=_listed(outputs), leaves=leaves).splitlines()
        places = {name: f"grads[{index}]" for index, name in enumerate(self._tangents)}
        self.lines += self._shown("differentiable", "grad.", lambda v: places.get(v, "None"))
        self.lines += self._shown("differentiable", "second.", lambda v: f"{self._leaf(v)}.grad")
        self.lines.append("print('second.upstream:', [g.grad for g in upstream])")

    def _calls(self) -> None:
        """Several calls share a function, which takes the numbers that change."""
        later, defined = self._case.get("then", []), None
        for step, args in enumerate([self._case["args"], *later]):
            self.lines.append("")
            self._assign(args)
            arguments = {param.name: self._argument(param, step) for param in self._op.params}
            changing = {
                param.name: arguments[param.name]
                for param in self._op.params
                if param.type != "tensor" and any(param.name in args for args in later)
            }
            arguments |= {name: name for name in changing}
            if not later:
                self.lines += self._evaluation(arguments)
                return
            if defined != (defined := arguments):
                assigned = [result.name for result in self._op.results]
                assigned += self._variables("modified") * ("wrap" in self._source.names)
                body = [f"global {', '.join(assigned)}"] * bool(assigned)
                body = [f"    {line}".rstrip() for line in body + self._evaluation(arguments)]
                self.lines += ["", f"def call({', '.join(changing)}):", *body, ""]
            self.lines.append(f"call({', '.join(f'{k}={v}' for k, v in changing.items())})")

    def _backward(self) -> None:
        leaves = self._variables("leaf")
        if not self._in_torch:
            places = {name: f"grads[{index}]" for index, name in enumerate(leaves)}
            self.lines += self._shown("differentiable", "grad.", lambda v: places.get(v, "None"))
            return
        upstream = [self._tensor(tensor) for tensor in self._case["upstream"]]
        outputs = self._results + self._variables("modified")
        if self._tangents:
            self._second_in_torch(outputs, upstream)
            return
        if len(upstream) == 1 and outputs[0][0] != "*":
            self.lines += ["", f"upstream = {upstream[0]}", f"{outputs[0]}.backward(upstream)"]
        else:
            self.lines += ["", f"upstream = {_listed(upstream)}"]
            self.lines += BACKWARD.format(_listed(outputs)).splitlines()
        self.lines += self._shown("differentiable", "grad.", lambda v: f"{self._leaf(v)}.grad")


def _settings(source: Source, request: Message) -> str:
    adapter, case, options = request["adapter"], request["case"], request["options"]
    device, names = options["device"], source.names
    if adapter not in IN_TORCH:
        text = "np.set_printoptions(floatmode='unique')\n"
        # That of a framework that comes with Assay only chooses the device.
        if "start" in names and (device != "cpu" or adapter.endswith(".py")):
            text += f"{names['start']}({options})\n"
        elif "start" in names:
            text = comment("That was on the CPU.") + text
        for hook, number in (("set_threads", case.get("threads", 1)), ("seed", case.get("seed"))):
            text += f"{names[hook]}({number})\n" if hook in names and number is not None else ""
        return text + SHOW.format(names["to_numpy"])
    text = f"torch.set_printoptions(precision={16 if request['dtype'] == 'f64' else 8})\n"
    if options["tf32"] or options["deterministic"] or options["attention"]:
        text = comment(f"This does not set the switches of that run: {request['flags']}") + text
    if not adapter and device.partition(":")[0] not in ("cpu", "cuda"):
        place, device = "a plug-in device" if device == "sim" else device, "cpu"
        text = comment(f"That was on {place}. This runs on the CPU.") + text
    if device == "cpu":
        text += f"torch.set_num_threads({case.get('threads', 1)})\n"
    else:
        text += f"torch.set_default_device({device!r})\n"
        text += "torch.backends.cudnn.allow_tf32 = False\n" * device.startswith("cuda")
    return text + (f"torch.manual_seed({case['seed']})\n" if "seed" in case else "")


def snippet(source: Source, op: Signature, request: Message) -> str:
    """Larger inputs than fit in about 20 kB are cut short, and a comment says so."""
    if "gradients" not in source.names:
        request["case"].pop("upstream", None)
    for most_numbers in MOST_NUMBERS_IN_TENSOR:
        program = Program(source, op, request, most_numbers)
        if sum(map(len, program.lines)) <= LONGEST_PROGRAM:
            break
    else:
        raise LookupError("the call has too many inputs to list. The case file has them.")
    text = comment(request["remark"][:LONGEST_REMARK])
    text += comment("\n".join(sorted(program.tensors.notes))) + _settings(source, request)
    text += "".join(f"{_wrapped(line)}\n" for line in program.lines)
    imports = "".join(f"__import__({name!r})\n" for name in request["imports"])
    return f"{imports}{source.definitions(text)}\n{text}".replace("\n\n\n", "\n\n")
