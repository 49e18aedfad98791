"""Unit tests of the position marks."""

import ast
import unittest

from rankle_worker import board, marks

PROGRAM = """
import threading

def leaf():
    return 1

def shared():
    return 2

def own():
    return leaf()

def beside():
    for _ in range(100):
        shared()

def lazy():
    yield deferred()

def deferred():
    return 3

def behind_lambda():
    return 4

own()
shared()
before = steps()
for work, args in (beside, ()), (list, (lazy(),)), (lambda: behind_lambda(), ()):
    (thread := threading.Thread(target=work, args=args)).start() or thread.join()
"""


class MarksTest(unittest.TestCase):
    def test_only_the_main_thread_moves_the_position(self):
        slots = memoryview(bytearray(board.HEAD)).cast("q")
        marks.install(slots)
        tree, names = ast.parse(PROGRAM), {"steps": lambda: slots[board.STEPS]}
        marks.add(tree, range(100), False, "")
        exec(compile(tree, "program.py", "exec"), names)
        self.assertEqual((names["before"], slots[board.STEPS], slots[board.LINE]), (7, 11, 29))
        functions = {name: value.__code__ for name, value in names.items() if hasattr(value, "__code__")}
        cheap = [name for name, code in functions.items() if "_rankle_main" in code.co_names]
        self.assertEqual(cheap, ["leaf", "own"])


if __name__ == "__main__":
    unittest.main()
