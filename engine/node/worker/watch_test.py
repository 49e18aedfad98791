"""Unit tests of the memory watch and the kernel's tail, with a scripted allocator and log."""

from __future__ import annotations

import ast
import base64
import gc
import pathlib
import pickle
import sys
import tempfile
import types
import unittest
import weakref
from typing import Any
from unittest import mock

from rankle_worker import board, growth, heap, kernel, marks, memory

MIB = 1 << 20


class Allocator(types.ModuleType):
    """Has only what torch.xpu has had since 2.5, so that any other name fails."""

    def __init__(self) -> None:
        super().__init__("torch.xpu")
        self.initialised, self.reserved, self.reads = True, 64 * MIB, 0

    def is_initialized(self) -> bool:
        return self.initialised

    def device_count(self) -> int:
        return 2

    def get_device_properties(self, index: int) -> Any:
        return types.SimpleNamespace(total_memory=1024 * MIB)

    def memory_stats_as_nested_dict(self, index: int) -> Any:
        self.reads += 1
        sizes = {"allocated": 32 * MIB, "active": self.reserved, "reserved": self.reserved}
        return {f"{k}_bytes": {"all": {"current": v * index, "peak": v * index}} for k, v in sizes.items()}


class WatchTest(unittest.TestCase):
    def setUp(self) -> None:
        self.xpu = sys.modules["torch.xpu"] = Allocator()
        self.position = memoryview(bytearray(128)).cast("q")
        self.namespace: dict[str, Any] = {"slots": self.position, "turns": self.position}
        self.sent: list[tuple[str, Any]] = []

    def watch(self, turns: int, growth: int, snapshot: bool = False) -> list[dict[str, Any]]:
        """Plays a marked loop whose line 11 reserves more memory."""
        watch = memory.Watch(
            lambda *sent: self.sent.append(sent), self.position, None, snapshot, self.namespace
        )
        for _ in range(turns):
            self.namespace["turns"][2] += 1
            for line in (10, 11, 12):
                self.namespace["slots"][0] = line
                self.xpu.reserved += growth * (line == 11)
        watch.finish(failed=True)
        self.assertEqual([value is self.position for value in self.namespace.values()], [True, True])
        self.assertEqual((self.position[0], self.position[2]), (12, turns))
        return [sample for kind, samples in self.sent if kind == "memory" for sample in samples]

    def test_growth_is_charged_to_its_line_on_the_device_in_use(self) -> None:
        samples = self.watch(turns=20, growth=MIB)
        pairs = zip(samples, samples[1:])
        rises = {
            b["line"] for a, b in pairs if b["line"] and b["values"]["reserved"] > a["values"]["reserved"]
        }
        self.assertEqual(rises, {11})
        self.assertEqual(
            (samples[-1]["values"]["reserved"], samples[-1]["values"]["total"]), (84 * MIB, 1024 * MIB)
        )

    def test_the_work_is_bounded_in_a_long_loop(self) -> None:
        self.assertLess(len(self.watch(turns=200_000, growth=MIB)), 2000)
        self.assertLess(self.xpu.reads, 6000)

    def test_long_turns_are_each_read_and_their_statements_left_alone(self):
        slots = memoryview(bytearray(board.HEAD)).cast("q")
        target = marks.install(slots)
        tree, heard = ast.parse("for _ in range(100):\n    for _ in range(1000):\n        look()"), set()
        marks.add(tree, range(4), False, "")
        watch = memory.Watch(lambda *sent: self.sent.append(sent), slots, None, False, vars(target))
        exec(compile(tree, "program.py", "exec"), {"look": lambda: heard.add(target.slots is not slots)})
        self.assertEqual((heard, target.turns is slots), ({False}, True))
        watch.finish(failed=False)
        read = [sample["iteration"] for _, samples in self.sent for sample in samples]
        self.assertEqual(read, [*range(65), 100])

    def test_a_device_that_the_program_has_not_initialised_is_left_alone(self) -> None:
        self.xpu.initialised = False
        self.assertGreater(self.watch(turns=20, growth=0)[-1]["values"]["rss"], 0)
        self.assertEqual(self.xpu.reads, 0)

    def test_a_snapshot_is_sent_or_its_lack_explained(self) -> None:
        self.watch(turns=1, growth=0, snapshot=True)
        self.assertRegex(dict(self.sent)["notice"], "keeps no history for torch.xpu")
        calls = types.SimpleNamespace(_record_memory_history=dict, _snapshot=lambda: {"segments": []})
        vars(self.xpu)["memory"], self.position[2] = calls, 0
        self.watch(turns=1, growth=0, snapshot=True)
        self.assertEqual(pickle.loads(base64.b64decode(dict(self.sent)["file"]["data"])), {"segments": []})

    def driver_asked(self, watched, answers):
        """Plays 20 s of a job's 50 ms steps, and gives those in which the driver was asked."""
        clock, asked, answers = mock.Mock(), [], iter(answers)
        clock.monotonic.return_value = 0

        def mem_get_info(index):
            asked.append(step)
            clock.monotonic.return_value += next(answers)
            return MIB, 1024 * MIB

        self.xpu.mem_get_info = mem_get_info
        with mock.patch.object(memory, "time", clock):
            watch = memory.Watch(mock.Mock(), self.position, None, False, watched=watched)
            for step in range(1, 401):
                clock.monotonic.return_value += 0.0501
                watch.stepped(step)
                if step % 5 == 0:
                    watch.tick()
        return asked

    def test_a_slow_driver_is_asked_less_often_only_by_a_watched_job_past_its_first_steps(self):
        usual = self.driver_asked(False, [0.00001] * 400)
        self.assertGreater(len(usual), 70)
        self.assertEqual(self.driver_asked(True, [0.00001] * 400), usual)
        self.assertEqual(self.driver_asked(True, [0.00001] * 30 + [0.1] + [0.00001] * 400), usual)
        self.assertEqual(self.driver_asked(False, [0.008] * 400), usual)
        slow = self.driver_asked(True, [0.008] * 400)
        self.assertEqual([step for step in slow if step < 64], [step for step in usual if step < 64])
        self.assertEqual(sum(step > 64 for step in slow), 4)


class SearchTest(unittest.TestCase):
    def search(self, **rises):
        """Plays 30 steps, and gives those in which the heap was scanned, and how many results were sent."""
        scanned, sent = [], []
        search = growth.Search(lambda *message: sent.append(message), mock.Mock(), find_keepers=True)
        search.note_tensors = lambda *_: None
        with mock.patch.object(heap, "instances", lambda *_: scanned.append(search.iteration) or []):
            for step in range(1, 31):
                search.turned(step, {metric: MIB * min(step, until) for metric, until in rises.items()})
        return scanned, len(sent)

    def test_the_heap_is_left_alone_while_only_the_allocators_cache_grows(self):
        self.assertEqual(self.search(allocated=1, reserved=99, in_use=99), ([], 2))
        self.assertEqual(self.search(allocated=1, reserved=1, device=99), ([], 2))

    def test_the_heap_is_scanned_for_what_objects_hold(self):
        self.assertEqual(self.search(allocated=99, reserved=99), ([4, 5, 12, 13], 4))
        self.assertEqual(self.search(in_use=99), ([4, 5, 12, 13], 4))
        self.assertEqual(self.search(in_use=99, reserved=4, device=99)[0], [8, 9, 24, 25])


class HeapTest(unittest.TestCase):
    def test_a_search_keeps_nothing_alive(self):
        gc.disable()
        self.addCleanup(gc.enable)
        found = Allocator()
        reference = weakref.ref(found)
        self.assertIn(found, heap.instances([Allocator]))
        heap.lengths()
        del found
        self.assertIsNone(reference())


class TailTest(unittest.TestCase):
    def test_only_new_messages_of_gpus_and_kills_are_given(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            log, counter = pathlib.Path(folder, "kmsg"), pathlib.Path(folder, "events")
            log.write_text("3,1,10,-;NVRM: Xid 13 from before\n")
            counter.write_text("oom 4\noom_kill 2\n")
            tail = kernel.Tail(str(log), str(counter))
            self.assertEqual(tail.read(), "")
            reset = "xe 0000:03:00.0: [drm] GT0: Engine reset: engine_class=ccs"
            with log.open("a") as file:
                file.write(f"6,2,20,-;eth0: link up\n6,3,30,-;{reset}\n SUBSYSTEM=pci\n")
                file.write("4,4,40,-;NVRM: GPU Board Serial Number: 123\n")
            counter.write_text("oom 5\noom_kill 3\n")
            self.assertEqual(tail.read(), f"{reset}\noom_kill count rose by 1\n")
            self.assertEqual(tail.read(), "")

    def test_a_hidden_log_is_silent(self) -> None:
        self.assertEqual(kernel.Tail("/no/such/log", "/no/such/counter").read(), "")


if __name__ == "__main__":
    unittest.main()
