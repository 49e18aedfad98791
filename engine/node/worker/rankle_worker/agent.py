"""The agent: one for each node. It starts ranks, watches them, and dies when its input closes."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import resource
import signal
import subprocess
import sys
import time

from . import kernel, launch, leftovers, probe, program
from .confinement import Confinement, UnconfinableError, rights_of
from .keeper import Port
from .loop import Loop
from .trial import Trial
from .warm import WarmParents
from .wire import Lines, Message, Uplink

TICK_EVERY = 0.05
# Behind a cut connection the input may never close. The engine pings far more often than this.
SILENCE_LIMIT = 90.0
# The loop comes round each second. After a longer gap, the silence was our own.
STOPPED_AFTER = 5.0


@functools.lru_cache(maxsize=4)
def _compiled(spec_text: str) -> str:
    return program.build(json.loads(spec_text))


class Agent:
    def __init__(self, node: int) -> None:
        self.uplink = Uplink(node)
        self.loop = Loop()
        self.lines = Lines()
        self.parents = WarmParents(self.loop)
        self.kernel = kernel.Tail()
        self.trial: Trial | None = None
        self.confinement: Confinement | None = None
        self.port: Port | None = None
        self.prober: subprocess.Popen[bytes] | None = None
        self.expects_pings = False
        self.heard = self.sampled = self.ticked = time.monotonic()

        wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # Ctrl-C reaches the engine too, which then closes our input.
        signal.signal(signal.SIGINT, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: sys.exit("the agent was told to stop"))
        self.loop.read(wake, self.reap)
        self.loop.read(0, self.hear)

    def serve(self) -> None:
        self.uplink.send("hello", probe.describe())
        looked = time.monotonic()
        while True:
            self.uplink.flush()
            self.loop.wait(
                max(0, self.sampled + self.trial.sample_every - time.monotonic()) if self.trial else 1.0
            )
            now = time.monotonic()
            if now - looked > STOPPED_AFTER:
                self.heard = now
            looked = now
            if self.expects_pings and now - self.heard > SILENCE_LIMIT:
                sys.exit("the engine has gone silent")
            if self.trial:
                self.watch(self.trial, now)

    def watch(self, trial: Trial, now: float) -> None:
        if trial.is_over():
            self.uplink.send("ended", trial.survivors(), trial=trial.number)
            trial.close()
            self.trial = None
            self.release_port()
        elif now - self.sampled >= trial.sample_every:
            self.sampled = now
            trial.sample()
            if now - self.ticked >= TICK_EVERY:
                self.ticked = now
                self.uplink.send("tick", trial=trial.number, t=trial.clock.now())

    def hear(self, data: bytes) -> None:
        if not data:
            sys.exit(0)
        for command in self.lines.feed(data):
            getattr(self, "on_" + command["kind"])(command)
        self.heard = time.monotonic()

    def reap(self, _: bytes) -> None:
        if self.trial:
            self.trial.reap()

    def release_port(self) -> None:
        if self.port:
            self.port.socket.close()
        self.port = None

    def on_ping(self, command: Message) -> None:
        self.expects_pings = True

    def on_probe(self, command: Message) -> None:
        answer, theirs = os.pipe()
        process = self.prober = launch.start("probe", [theirs], {"RANKLE_PROBE": command["depth"]}, 2)
        os.close(theirs)

        def hear(data: bytes) -> None:
            self.loop.forget(answer)
            os.close(answer)
            code = process.wait()
            self.prober = None
            failure = {"problem": f"asking PyTorch for its devices ended with status {code}"}
            self.uplink.send("probed", json.loads(data) if data else failure)

        self.loop.read(answer, hear)

    def on_reserve(self, command: Message) -> None:
        if self.uplink.node == 0:
            self.release_port()
            self.port = Port()
        self.uplink.send("reserved", self.port.number if self.port else 0)

    def on_warm(self, command: Message) -> None:
        self.parents.get(command["device"], command["env"], subprocess.Popen, command["bare"])

    def on_start(self, command: Message) -> None:
        spec = command["launch"]
        self.kernel.read()
        trial = self.trial = Trial(self.loop, self.uplink, self.kernel, command["trial"])
        try:
            source = {
                name: spec[name] for name in ("python", "filename", "own_lines", "debugger", "entry", "bare")
            }
            spec["code"] = _compiled(json.dumps(source))
        except (SyntaxError, ValueError, RecursionError) as error:
            trial.send(0, "invalid", f"Python {sys.version.split()[0]} cannot compile it: {error}")
            return
        if popen := self.confine(trial, spec["confined"]):
            parent = (
                self.parents.get(spec["device"], spec["env"], popen, spec["bare"]) if spec["warm"] else None
            )
            trial.start(spec, parent, popen)

    def confine(self, trial: Trial, spec: Message | None) -> launch.Popen | None:
        """Gives the way to start the trial's processes, or else tells the engine why there is none."""
        if not spec:
            return subprocess.Popen
        try:
            if self.confinement and self.confinement.rights != rights_of(spec):
                self.parents.close()
                self.confinement.close()
                self.confinement = None
            self.confinement = self.confinement or Confinement(spec)
            self.confinement.refill(spec)
        except UnconfinableError as error:
            trial.send(0, "lost", str(error))
        except OSError as error:
            trial.send(0, "lost", f"the scratch folder cannot be set up: {error}")
        else:
            return self.confinement.popen
        return None

    def on_job(self, command: Message) -> None:
        from .job import Job

        self.kernel.read()
        self.release_port()  # The job's own launcher binds it.
        if command["launch"]["watched"]:  # These are meant for the job, which the agent must outlast.
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2):
                signal.signal(number, signal.SIG_IGN)
        job = self.trial = Job(self.loop, self.uplink, self.kernel, command["trial"], command["launch"])
        if self.confine(job, command["launch"]["confined"]):
            job.begin(self.confinement if command["launch"]["confined"] else None)

    def on_finished(self, command: Message) -> None:
        """The engine has run the command itself, and it has ended."""
        if finish := getattr(self.trial, "finish", None):
            finish(command["exit"])

    def on_examine(self, command: Message) -> None:
        if trial := self.trial:
            trial.examine(command["stacks"], command["native_seconds"])
            self.uplink.send("examined", trial=trial.number)

    def on_steer(self, command: Message) -> None:
        for rank, watched in self.trial.ranks.items() if self.trial else ():
            if not command["ranks"] or rank in command["ranks"]:
                watched.tell(command["steering"])

    def on_end(self, command: Message) -> None:
        if self.trial:
            self.trial.kill()
        else:
            self.uplink.send("ended", [])

    def close(self) -> None:
        if self.trial:
            self.trial.kill()
            self.trial.survivors()
        if self.prober:
            launch.kill_group(self.prober.pid)
        self.parents.close()
        if self.confinement:
            self.confinement.close()


def main(args: list[str]) -> None:
    first_node, nodes_behind_link = map(int, args)
    offset = int(os.environ["SLURM_PROCID"]) if nodes_behind_link > 1 else 0
    # A crash is a result here, and a core file of each would fill the user's folder.
    if "RANKLE_CORE_DUMPS" not in os.environ:
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    launch.adopt_orphans()
    leftovers.remove_abandoned()
    agent = Agent(first_node + offset)
    try:
        with contextlib.suppress(BrokenPipeError):
            agent.serve()
    finally:
        agent.close()
