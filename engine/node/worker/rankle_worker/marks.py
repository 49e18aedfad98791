"""Adds position marks to a program's syntax tree. They hold no reference to any of its values.

A mark reaches the board through a builtin, so a script finds no name of rankle's among its own.
"""

from __future__ import annotations

import ast
import builtins
import os
import threading
from collections.abc import Container, Iterator
from typing import Any

from . import board

NAME = "_rankle"
_ON_MAIN = f"{NAME}_main"


class Target(threading.local):
    """What the marks write to. Only the rank's main thread has the board."""

    slots: Any = memoryview(bytearray(board.HEAD)).cast("q")
    # The same memory, so that the memory watch can hear of turns without slowing every statement.
    turns: Any = slots
    pause: Any = None


class _OnMain:
    """Has the main thread's attributes of the Target at half the cost, for code that no other thread runs."""


def install(slots: memoryview) -> Target:
    target, on_main = Target(), _OnMain()
    target.slots, target.turns, on_main.__dict__ = slots, slots, vars(target)
    vars(builtins).update({NAME: target, _ON_MAIN: on_main, NAME + "_tracing": bool})
    os.register_at_fork(after_in_child=lambda: vars(on_main).update(slots=Target.slots, turns=Target.turns))
    return target


def hide_from_compiler(is_compiling: Any) -> None:
    """torch.compile folds this call to True, so it sees no mark and breaks no graph at one."""
    vars(builtins)[NAME + "_tracing"] = is_compiling


class Marker:
    def __init__(self, module: ast.Module, own_lines: Container[int], debugger: bool, entry: str) -> None:
        names = {getattr(node, "attr", None) or getattr(node, "id", None) for node in ast.walk(module)}
        self.own_lines, self.debugger, self.script = own_lines, debugger, not entry
        self.traced = bool(names & {"compile", "_dynamo", "export"})
        self.counts_turns = not self.traced
        self.on_main, self.target = _run_only_on_main(module, entry), _ON_MAIN

    @property
    def slots(self) -> str:
        return f"{self.target}.slots"

    def code(self, text: str, at: ast.stmt) -> list[ast.stmt]:
        statements = ast.parse(text).body
        if self.traced:
            guard: Any = ast.parse(f"if not {NAME}_tracing(): pass").body[0]
            guard.body, statements = statements, [guard]
        for statement in statements:
            for node in ast.walk(statement):
                node.lineno = node.end_lineno = at.lineno  # type: ignore[attr-defined]
                node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]
        return statements

    def mark(self, at: ast.stmt) -> list[ast.stmt]:
        text = f"{self.slots}[{board.LINE}] = {at.lineno}\n{self.slots}[{board.STEPS}] += 1\n"
        if self.debugger:
            text += f"if {self.slots}[{board.ATTENTION}]: {NAME}.pause({at.lineno})\n"
        return self.code(text, at)

    def around(self, before: str, body: list[ast.stmt], after: str, at: ast.stmt) -> list[ast.stmt]:
        protected = ast.Try(body=body, handlers=[], orelse=[], finalbody=self.code(after, at))
        return [*self.code(before, at), ast.copy_location(protected, at)]

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        marked: list[ast.stmt] = []
        for statement in statements:
            if statement.lineno not in self.own_lines or _must_come_first(statement):
                marked.append(statement)
            elif isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
                marked.append(self.definition(statement))
            elif isinstance(statement, (ast.For, ast.While)):
                marked += self.mark(statement) + self.loop(statement)
            else:
                self.inside(statement)
                marked += [*self.mark(statement), statement]
        return marked

    def inside(self, node: Any) -> None:
        for field in ("body", "orelse", "finalbody"):
            if getattr(node, field, None):
                setattr(node, field, self.block(getattr(node, field)))
        for part in [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]:
            self.inside(part)

    def definition(self, node: ast.FunctionDef | ast.ClassDef) -> ast.stmt:
        if isinstance(node, ast.ClassDef):
            for member in node.body:
                if isinstance(member, (ast.FunctionDef, ast.ClassDef)):
                    self.definition(member)
            return node
        outer = self.counts_turns, self.target
        # A generator's loop stays open while its caller's goes on.
        self.counts_turns = not self.traced and not _yields(node)
        self.target = _ON_MAIN if node in self.on_main else NAME
        head = node.body[:1] if _must_come_first(node.body[0]) else []
        body = self.block(node.body[len(head) :])
        # The caller's statement goes on after the call. A script could see the variable that remembers it,
        # and a graph break inside `try` makes torch.compile give up the whole frame.
        if body and not self.script and not self.traced:
            line = f"{self.slots}[{board.LINE}]"
            body = self.around(f"_rankle_caller = {line}", body, f"{line} = _rankle_caller", node)
        node.body, (self.counts_turns, self.target) = head + body, outer
        return node

    def loop(self, node: ast.For | ast.While) -> list[ast.stmt]:
        counts, self.counts_turns = self.counts_turns, False
        self.inside(node)
        self.counts_turns = counts
        if isinstance(node, ast.While) or not _is_range(node.iter):
            # The header runs again, and may be what waits.
            node.body += self.code(f"{self.slots}[{board.LINE}] = {node.lineno}", node)
        if not counts:
            return [node]
        loops, turns = f"{self.slots}[{board.LOOPS}]", f"{self.target}.turns[{board.TURNS}]"
        node.body = self.code(f"if {loops} == 1: {turns} += 1", node) + node.body
        return self.around(f"if not {loops}: {turns} = 0\n{loops} += 1", [node], f"{loops} -= 1", node)


def _yields(node: ast.FunctionDef) -> bool:
    return any(isinstance(part, (ast.Yield, ast.YieldFrom)) for part in ast.walk(node))


def _direct_callees(node: ast.AST) -> Iterator[ast.expr]:
    """Gives what is called while the node runs, and not later on by a function that it defines."""
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.Call):
            yield part.func
        if not isinstance(part, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.GeneratorExp)):
            yield from _direct_callees(part)


def _run_only_on_main(module: ast.Module, entry: str) -> set[ast.FunctionDef]:
    """Gives the functions whose names are used only to call them, by the module itself or by one of these."""
    uses: dict[str, set[ast.expr]] = {entry: set()}
    for name in ast.walk(module):
        if isinstance(name, ast.Name):
            uses.setdefault(name.id, set()).add(name)
    left = [
        node
        for node in module.body
        if isinstance(node, ast.FunctionDef)
        and node.name in uses
        and not (node.decorator_list or _yields(node))
    ]
    found: set[ast.FunctionDef] = set()
    called = set(_direct_callees(module))
    while new := [node for node in left if node not in found and uses[node.name] <= called]:
        found.update(new)
        called.update(*map(_direct_callees, new))
    return found


def _is_range(items: ast.expr) -> bool:
    return isinstance(items, ast.Call) and getattr(items.func, "id", "") == "range"


def _must_come_first(node: ast.stmt) -> bool:
    """A docstring or a __future__ import loses its meaning behind a mark."""
    if isinstance(node, ast.ImportFrom):
        return node.module == "__future__"
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def add(module: ast.Module, own_lines: Container[int], debugger: bool, entry: str) -> None:
    """Marks the statements on own_lines. Those outside functions are marked only where there is no entry."""
    marker = Marker(module, own_lines, debugger, entry)
    if not entry:
        module.body = marker.block(module.body)
        return
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and node.lineno in own_lines:
            marker.definition(node)
