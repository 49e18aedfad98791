"""Tests when the ledger's thread wakes and asks a stream, with a scripted clock and stream."""

import types
import unittest
from unittest import mock

from rankle_worker.ledger import ring, streams


class Program:
    """Makes a call every 10 ms of the thread's sleep until `stops`, and leaves one stream busy."""

    def __init__(self, stops):
        self.now, self.stops, self.wakes, self.asked = 0.0, stops, [], []
        self.device = types.SimpleNamespace(type="cpu")
        self.writer = ring.Writer()
        self.writer.attach(memoryview(bytearray(ring.SIZE)), self.writer.position)
        self.streams = streams.Streams(self.writer, {})
        self.streams.streams[7], self.streams.used = self, {7}
        with mock.patch.object(streams, "time", self), mock.patch.object(ring, "_now", self.monotonic):
            self.streams.watch()

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        until = self.now + seconds
        while self.now < until:
            self.now += 0.01
            if self.now < self.stops:
                self.writer.write(ring.CALL, 1)
        self.wakes.append(self.now)
        self.streams.stopped = self.now > self.stops + 2

    def query(self):
        self.asked.append(self.now)
        return False


class StreamsTest(unittest.TestCase):
    def test_a_program_that_moves_is_seldom_disturbed(self):
        program = Program(stops=10)
        self.assertLess(sum(wake < 10 for wake in program.wakes), 30)

    def test_a_stream_is_asked_as_soon_as_the_ledger_is_still_and_then_often(self):
        for stops in (3.0, 3.13, 3.26, 3.39):
            asked = Program(stops).asked
            self.assertTrue(0.38 < asked[0] - stops < 0.52, (stops, asked))
            self.assertGreater(len(asked), 12)


if __name__ == "__main__":
    unittest.main()
