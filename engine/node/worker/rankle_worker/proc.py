"""Reads what the kernel says of processes and of the machine."""

from __future__ import annotations

import os


def read(path: str) -> str:
    """Gives "" for a file that is not there, or not ours to read."""
    try:
        with open(path, errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""


def stat(pid: int, tid: int = 0) -> list[str]:
    """The fields of a process's or a thread's stat, from the state on. There are none when it has gone."""
    return read(f"/proc/{pid}/task/{tid}/stat" if tid else f"/proc/{pid}/stat").rpartition(")")[2].split()


def has_ended(pid: int) -> bool:
    return stat(pid)[:1] in ([], ["Z"])


def threads(pid: int) -> list[int]:
    try:
        return list(map(int, os.listdir(f"/proc/{pid}/task")))
    except OSError:
        return []


def children(pid: int) -> list[int]:
    return [int(child) for tid in threads(pid) for child in read(f"/proc/{pid}/task/{tid}/children").split()]


def descendants(pid: int, most: int = 100_000) -> list[int]:
    """Each comes after its parent."""
    found = [pid]
    for parent in found:
        if len(found) <= most:
            found += children(parent)
    return found[1:]


def command(pid: int) -> list[str]:
    return read(f"/proc/{pid}/cmdline").rstrip("\0").split("\0")


def fields(path: str) -> dict[str, str]:
    """Reads a file of `name: value` lines."""
    return {
        name: value.strip() for name, _, value in (line.partition(":") for line in read(path).splitlines())
    }
