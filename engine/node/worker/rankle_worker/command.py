"""A job's command on this node: its variables, its output, and every process that comes of it."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from . import launch, leftovers, proc
from .loop import Loop
from .output import Pipe
from .wire import Message


class Command:
    def __init__(self, loop: Loop, spec: Message, node: int, send: Callable[[str], None]) -> None:
        self.spec, self.node, self.argv = spec, node, list(spec["command"])
        self.output = Pipe(loop, send)
        self.process: subprocess.Popen[bytes] | None = None
        self.scratch = ""
        self.searched = 0.0
        # The agent adopts what the command leaves behind, so all but these children are the command's.
        self.others = set(proc.children(os.getpid()))

    def unpack(self) -> str:
        """Gives the folder of a script that came with the launch: its own, if it is there unchanged."""
        files, main = self.spec["files"], self.spec["filename"]
        if not files:
            return ""
        self.argv[0], folder = sys.executable, os.path.dirname(os.path.realpath(self.argv[1]))
        if self.spec["alone"] or any(
            proc.read(os.path.join(folder, name)).lstrip("\ufeff") != text.strip()
            for name, text in files.items()
        ):
            folder = self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="rankle-"))
            for name, text in files.items():
                path = os.path.normpath(os.path.join(folder, name))
                if path.startswith(folder + "/"):
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    with open(path, "w", encoding="utf-8") as file:
                        file.write(text)
        self.argv[1] = os.path.join(folder, main)
        return str(folder)

    def start(self, hook: str, variables: dict[str, str], popen: launch.Popen) -> None:
        env = launch.environment(
            {"PYTHONUNBUFFERED": "1", **self.spec["env"], **self.spec["node_env"][self.node], **variables}
        )
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [hook, env.get("PYTHONPATH")]))
        if shutil.which(os.path.basename(sys.executable), path=env.get("PATH")) != sys.executable:
            env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), env.get("PATH", os.defpath)])
        self.process = popen(
            self.argv,
            cwd=(self.scratch if self.spec["alone"] else self.spec["folder"]) or None,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=self.output.their_end,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def roots(self) -> list[int]:
        return [pid for pid in proc.children(os.getpid()) if pid not in self.others]

    def processes(self) -> list[int]:
        return [pid for root in self.roots() for pid in [root, *proc.descendants(root)]]

    def reap(self) -> int | None:
        """Collects what has ended, and gives the command's own code, once."""
        process = self.process
        for pid in self.roots():
            if not process or pid != process.pid:
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, os.WNOHANG)
        if process is None or process.poll() is None:
            return None
        self.process = None
        return process.returncode

    def find_unhooked(self, hook: str) -> str:
        """Says why a Python of the job that has loaded PyTorch cannot be seen, or gives ""."""
        if time.monotonic() - self.searched < 0.5:
            return ""
        self.searched = time.monotonic()
        for pid in self.processes():
            if "libtorch" not in proc.read(f"/proc/{pid}/maps"):
                continue
            variables = proc.read(f"/proc/{pid}/environ")
            flags = {
                letter
                for word in proc.command(pid)[1:3]
                if word[:1] == "-" and word[1:2] != "-"
                for letter in word
            }
            if flags & set("IES"):
                return "flags"
            if variables and "RANKLE_JOB=" not in variables:
                return "environment"
            if variables and hook not in variables:
                return "pythonpath"
        return ""

    def kill(self) -> list[int]:
        """Gives those that were still there. Parents go first, so that no launcher starts a rank again."""
        self.reap()
        alive = [pid for pid in self.processes() if not proc.has_ended(pid)]
        for pid in alive:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
            leftovers.remove(pid)
        return alive

    def close(self) -> None:
        self.reap()
        os.close(self.output.their_end)
        self.output.close()
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)
