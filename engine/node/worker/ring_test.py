"""Tests how the ring's reader meets a writer that is in the middle of its work, with a scripted clock."""

import base64
import struct
import unittest
from unittest import mock

from rankle_worker.ledger import ring


class ReaderTest(unittest.TestCase):
    def setUp(self):
        buffer, self.writer = memoryview(bytearray(ring.SIZE)), ring.Writer()
        self.writer.attach(buffer, self.writer.position)
        self.reader = ring.Reader(buffer)

    def poll(self, now):
        """Gives the calls of the records that the reader passes on."""
        with mock.patch.object(ring.time, "monotonic", lambda: now):
            data = base64.b64decode((self.reader.poll() or {}).get("records", ""))
        return [record[4] for record in struct.iter_unpack("<IIIIQdQ", data)]

    def test_records_that_come_during_a_look_after_a_long_pause_are_all_read(self):
        def write_and_look():
            del self.reader.has_gap
            self.writer.write(ring.CALL, 1)
            self.writer.write(ring.CALL, 2)
            return self.reader.has_gap()

        self.reader.has_gap = write_and_look
        self.assertEqual(self.poll(100) + self.poll(102), [1, 2])

    def test_a_slot_that_stays_empty_is_passed_over_in_the_end(self):
        next(self.writer.stamps)
        self.writer.write(ring.CALL, 2)
        self.assertEqual([self.poll(now) for now in (100, 101, 102)], [[], [], [2]])


if __name__ == "__main__":
    unittest.main()
