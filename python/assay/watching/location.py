"""Where in the model, the source and the training a call is made.

This reads Python's stack, since hooks on the modules would change what torch.compile makes of them.
"""

import sys
import sysconfig
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, UntypedStorage
from torch.nn import Module
from torch.optim import Optimizer

from assay.formula.call import Call

MODULE_CALL = Module._call_impl.__code__
MOST_REMEMBERED = 2**17
SEEN = "assay has seen this call"
# The frames of these say nothing of the model.
PLUMBING = (Path(torch.__file__).parent, Path(__file__).parents[1])
INSTALLED = tuple(Path(sysconfig.get_path(name)) for name in ("purelib", "platlib", "stdlib"))


@dataclass(frozen=True)
class Location:
    # "forward", "backward" or "optimizer".
    phase: str
    # As in `named_modules`, so the outermost module's is empty.
    module: str = ""
    # The innermost line outside PyTorch. For a backward op, that of its forward op.
    source: str = ""
    # Where that is in an installed package, the innermost line that is not.
    caller: str = ""
    # A norm's backward op is not told.
    eps: float | None = None

    @property
    def place(self) -> str:
        return f"the module {self.module}" if self.module else "no submodule"


@cache
def _kind_of_file(name: str) -> str:
    if name.startswith("<frozen") or any(map(Path(name).is_relative_to, PLUMBING)):
        return "plumbing"
    is_installed = "-packages" in name or any(map(Path(name).is_relative_to, INSTALLED))
    return "installed" if is_installed else "own"


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


class Locator:
    def __init__(self) -> None:
        self.step = 1
        self._paths: WeakKeyDictionary[Module, str] = WeakKeyDictionary()
        # The module whose parameter a tensor is, or belongs to in an optimizer.
        self._owners: WeakKeyDictionary[UntypedStorage, str] = WeakKeyDictionary()
        # By thread and by the number of an autograd node, where it was made.
        self._nodes: dict[int, dict[int, Location]] = defaultdict(dict)
        self._next_node: dict[int, int] = {}
        self._thread = threading.get_ident()
        self._called: list[int] = []
        self._has_optimizer = self._in_optimizer = self._has_ended_step = False

    def _learn(self, outermost: Module) -> None:
        """Names come from the largest module in sight that holds it, as for `model.encoder(x)`."""
        trees = [outermost]
        for frame in _frames():
            if _kind_of_file(frame.f_code.co_filename) != "plumbing":
                variables = [*frame.f_locals.values(), *frame.f_globals.values()]
                variables += [item for v in variables if type(v) is dict for item in v.values()]
                trees += [value for value in variables if issubclass(type(value), Module)]
                self._has_optimizer |= any(
                    issubclass(type(value), Optimizer) for value in variables
                )
        root = max(
            (t for t in trees if outermost in t.modules()), key=lambda t: len([*t.modules()])
        )
        for name, module in root.named_modules():
            path = ".".join(part for part in name.split(".") if part != "_orig_mod")
            self._paths.setdefault(module, path)
            for parameter in module.parameters(recurse=False):
                if type(parameter) is torch.nn.Parameter:
                    self._owners.setdefault(parameter.untyped_storage(), path)

    def path_of(self, module: Module) -> str:
        if module not in self._paths:
            self._learn(module)
        return self._paths[module]

    def _count_call(self, frame: FrameType) -> None:
        """Without an optimizer, a step ends where the model is called again."""
        if SEEN in frame.f_locals:
            return
        frame.f_locals[SEEN] = True
        module = id(frame.f_locals["self"])
        if module in self._called and not self._has_optimizer:
            self._begin_step()
        self._called = [*self._called[-64:], module]

    def _begin_step(self) -> None:
        self.step += 1
        self._called, self._has_ended_step = [], False

    def on_stack(self, *, is_recomputed: bool = False) -> tuple[Location, bool]:
        """Also returns whether a module is being called."""
        calls, lines = [], {}
        for frame in _frames():
            if frame.f_code is MODULE_CALL:
                calls.append(frame)
            elif (
                "own" not in lines
                and (kind := _kind_of_file(frame.f_code.co_filename)) not in lines
            ):
                lines[kind] = f"{frame.f_code.co_filename}:{frame.f_lineno}"
        path = ""
        if self._has_ended_step and not self._in_optimizer:
            self._begin_step()
        if calls:
            self.path_of(calls[-1].f_locals["self"])
            modules = (frame.f_locals["self"] for frame in calls)
            inner, *outer = (module for module in modules if module in self._paths)
            path = self._paths[inner]
            # A module that several hold goes by the one that calls it.
            for name, child in outer[0]._modules.items() if outer else ():
                if child is inner and name != "_orig_mod":
                    path = f"{self._paths[outer[0]]}.{name}".lstrip(".")
                    break
            if not is_recomputed:
                self._count_call(calls[-1])
        own, phase = (
            lines.get("own", ""),
            "optimizer" if self._in_optimizer and not calls else "forward",
        )
        return Location(
            phase, path, lines.get("installed", own), own * ("installed" in lines)
        ), bool(calls)

    def _remember(self, location: Location) -> None:
        """For the nodes that autograd has made since the last call, which include this call's."""
        thread, end = threading.get_ident(), torch._C._autograd._get_sequence_nr()
        nodes = self._nodes[thread]
        for number in range(max(self._next_node.get(thread, 0), end - 64), end):
            nodes[number] = location
        self._next_node[thread] = end
        if len(nodes) > 2 * MOST_REMEMBERED:
            self._nodes[thread] = {n: at for n, at in nodes.items() if n > end - MOST_REMEMBERED}

    def _of_node(self, node: Any) -> Location:
        if hasattr(node, "variable"):
            return Location("backward", self.owner_of([node.variable]) or "")
        number = node._sequence_nr()
        forward = self._nodes[self._thread].get(number) or self._nodes[threading.get_ident()].get(
            number
        )
        return replace(forward, phase="backward") if forward else Location("backward")

    def locate(self, call: Call) -> Location:
        node = torch._C._current_autograd_node()
        if node is not None and not torch.is_grad_enabled():
            return self._of_node(node)
        location, is_in_module = self.on_stack(is_recomputed=node is not None)
        if node is not None and not is_in_module:
            location = self._of_node(node)
        elif "norm" in call.op._schema.name:
            location = replace(location, eps=call.named.get("eps"))
        self._remember(location)
        return location

    def owner_of(self, tensors: list[Tensor]) -> str | None:
        owners = (
            self._owners.get(t.untyped_storage()) for t in tensors if t.layout == torch.strided
        )
        return next((owner for owner in owners if owner is not None), None)

    def in_optimizer(
        self, location: Location, operands: list[Tensor], results: list[Tensor]
    ) -> Location:
        """An optimizer's op counts for the module whose parameter it works on."""
        owner = self.owner_of(operands)
        if owner is None:
            return location
        for tensor in results:
            self._owners.setdefault(tensor.untyped_storage(), owner)
        return replace(location, module=owner)

    def before_optimizer(self, optimizer: Optimizer, *_: Any) -> None:
        self._in_optimizer = self._has_optimizer = True
        for parameter in (one for group in optimizer.param_groups for one in group["params"]):
            if (
                type(parameter) is not torch.nn.Parameter
                or (owner := self.owner_of([parameter])) is None
            ):
                continue
            for tensor in (parameter.grad, *optimizer.state.get(parameter, {}).values()):
                if type(tensor) is Tensor and tensor.layout == torch.strided:
                    self._owners[tensor.untyped_storage()] = owner

    def after_optimizer(self, *_: Any) -> None:
        self._in_optimizer, self._has_ended_step = False, True
