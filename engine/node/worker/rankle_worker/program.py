"""Turns a launch's Python text into code, and into the modules that it may import."""

from __future__ import annotations

import ast
import base64
import importlib
import importlib.machinery
import linecache
import marshal
import sys
from types import CodeType, ModuleType
from typing import Any

from . import marks
from .wire import Message


class UnavailableError(Exception):
    """This stack or this way of running lacks something. It says nothing about the bug."""


class OwnRanksError(UnavailableError):
    """The script starts its ranks in a way that only a run of the whole command can follow."""


def build(spec: Message) -> str:
    """Compiles the marked program, once in the agent for all ranks and trials."""
    tree = ast.parse(spec["python"], spec["filename"])
    if not spec["bare"]:
        marks.add(tree, set(spec["own_lines"]), spec["debugger"], spec["entry"])
    return base64.b64encode(
        marshal.dumps(compile(tree, spec["filename"], "exec", dont_inherit=True))
    ).decode()


def _remember(filename: str, text: str) -> None:
    """Lets tracebacks and `inspect` show a file that is not on this node."""
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)


class _LoadedFiles:
    """Imports the Python files that travel with the launch."""

    def __init__(self, modules: dict[str, Message]) -> None:
        self.modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        is_package = any(other.startswith(name + ".") for other in self.modules)
        if name not in self.modules and not is_package:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if file := self.modules.get(module.__name__):
            module.__file__ = file["filename"]
            _remember(file["filename"], file["text"])
            exec(compile(file["text"], file["filename"], "exec", dont_inherit=True), vars(module))


def load(spec: Message) -> tuple[CodeType, dict[str, Any]]:
    """Gives the program's code, and the globals to run it in."""
    _remember(spec["filename"], spec["python"])
    if spec["modules"]:
        sys.meta_path.insert(0, _LoadedFiles(spec["modules"]))
    module = ModuleType("scenario" if spec["entry"] else "__main__")
    sys.modules["_rankle_boot"] = sys.modules["__main__"]
    sys.modules[module.__name__] = module
    return marshal.loads(base64.b64decode(spec["code"])), vars(module)


def _exists(dotted: str) -> bool:
    first, *rest = dotted.split(".")
    value: Any = sys.modules[first]
    for name in rest:
        if hasattr(value, name):
            value = getattr(value, name)
        elif isinstance(value, ModuleType):
            try:
                value = importlib.import_module(f"{value.__name__}.{name}")
            except ImportError:
                return False
        else:
            return False
    return True


def require(needs: list[str], device: str) -> None:
    """Raises UnavailableError when this PyTorch lacks a name that the program uses."""
    names = [
        f"torch.{device}.{name[len('accel.') :]}" if name.startswith("accel.") else name for name in needs
    ]
    if missing := [name for name in names if not _exists(name)]:
        raise UnavailableError(f"PyTorch {sys.modules['torch'].__version__} has no {', '.join(missing)}")
