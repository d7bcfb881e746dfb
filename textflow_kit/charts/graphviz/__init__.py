"""Hands work to Graphviz.

Graphviz is C code with global state: it prints its errors, holds the interpreter's lock and cannot
be interrupted. In a child process it can be given a deadline, and a crash costs only that job.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from textflow_kit.errors import TextflowError


class GaveUp(Exception):
    """Graphviz ran out of time, or crashed."""


class Worker:
    """A child process that starts on first use and does one job at a time."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def run(self, request: bytes) -> Any:
        with self.lock:
            try:
                if self.process is None or self.process.poll() is not None:
                    self.start()
                return self.exchange(request)
            except BaseException:
                # After Ctrl-C too: the reply on its way would be taken for the next job's.
                self.stop()
                raise

    def start(self) -> None:
        self.stop()
        script = Path(__file__).with_name("worker.py")
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", script, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if problem := self.exchange(b""):
            raise TextflowError(f"Graphviz did not start ({problem}). Reinstall pygraphviz.")

    def exchange(self, request: bytes) -> Any:
        assert self.process and self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(request)
            self.process.stdin.flush()
            return json.loads(self.process.stdout.readline())
        except (OSError, ValueError):
            raise GaveUp from None

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            with suppress(OSError), process:
                process.kill()


_workers: dict[int, Worker] = {}  # by process id, so that a fork never shares its parent's pipes


def run_graphviz(job: str, dot: str, seconds: float) -> tuple[Any, str]:
    """The result of a job of worker.py on DOT text (None for bad text), and what was printed."""
    worker = _workers.get(os.getpid()) or _workers.setdefault(os.getpid(), Worker())
    result, messages = worker.run(json.dumps([job, dot, seconds]).encode() + b"\n")
    return result, messages
