"""Tests what the ledger writes of calls on a device, with PyTorch's fake backend and a scripted stream."""

import os
import struct
import unittest
from unittest import mock

import torch
import torch.distributed as dist
from rankle_worker import board, ledger, places
from rankle_worker.ledger import ring
from torch.testing._internal.distributed.fake_pg import FakeStore

STREAM = 7


class DeviceCallsTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        book = cls.book = ledger.prepare().book
        dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
        # The fake backend's Work has a wait of its own, unlike those of real ones.
        del type(dist.all_reduce(torch.ones(1), async_op=True)).wait
        device, on_host = mock.Mock(index=-1), book.entry
        book.entry = lambda *args: on_host(*args)._replace(device=device)
        book.streams.ask_current[device], book.streams.streams[STREAM] = lambda: (STREAM,), None

    def setUp(self):
        self.buffer, self.slots = (
            memoryview(bytearray(ring.SIZE)),
            memoryview(bytearray(board.HEAD)).cast("q"),
        )
        ledger.install(self.buffer, self.slots, places.Places(places.roots_here(os.getcwd())), False)
        self.book.begin_world()
        self.book.groups[dist.group.WORLD.group_name] = "default", (), 0
        self.read = 0

    def records(self):
        """Gives the kind, the site, the number and the turn of each record since the last look."""
        written = [record for record in struct.iter_unpack("<IIIIQdQ", self.buffer) if record[-1]]
        self.assertEqual([record[-1] for record in written], list(range(1, len(written) + 1)))
        new, self.read = written[self.read :], len(written)
        return [(kind & 0xFF, *rest[:3]) for kind, *rest in new if kind & 0xFF != ring.TEXT]

    def kinds(self):
        return [record[0] for record in self.records()]

    def test_a_repeated_call_and_its_wait_have_the_sites_of_the_first(self):
        self.slots[board.TURNS] = (1 << 32) + 5
        for _ in range(3):
            work = dist.all_reduce(torch.ones(2), async_op=True)
            work.wait()
        records = self.records()
        call_site, wait_site = records[0][1], records[2][1]
        self.assertNotEqual(call_site, wait_site)
        last = [(ring.CALL, call_site, 3, 5), (ring.RETURNED, 0, 0, 5), (ring.LEFT, wait_site, STREAM, 5)]
        self.assertEqual((records[-3:], self.book.handles, self.book.streams.used), (last, {}, {STREAM}))

    def test_a_handle_without_a_wait_is_finished_once_and_then_dropped(self):
        works = [dist.all_reduce(torch.ones(2), async_op=True) for _ in range(3)]
        self.assertEqual(self.kinds(), [ring.CALL, ring.RETURNED] * 3)
        streams, done = self.book.streams, set()
        streams.used.clear()
        streams.is_completed = lambda work: id(work) in done
        for finished, count in ((), 0), (works[:1], 1), (works[:1], 0), (works, 2), (works, 0):
            done.update(map(id, finished))
            streams.query(0, True, set())
            self.assertEqual(self.kinds(), [ring.FINISHED] * count)
        works.clear()
        self.assertEqual(self.kinds(), [ring.DROPPED] * 3)
        self.assertEqual((streams.newly_finished(), streams.finished), ([], set()))


if __name__ == "__main__":
    unittest.main()
