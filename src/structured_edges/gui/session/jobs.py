"""Work off the GUI thread, and the message that the user sees about it.

A job's thread only computes. Its result is handed over by `Runner.poll`, which the GUI thread calls.
"""

import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from psygnal import Signal

from ...errors import Cancelled, InputError, describe_error
from ...runtime.workers import Progress

T = TypeVar("T")
COMPILING = "Getting ready"
WRITING = "write "
"""Lanes whose names start with this write the user's files, and Cancel leaves them alone."""


@cache
def _compiler() -> "subprocess.Popen[bytes]":
    """Fill numba's cache in another process, where compiling cannot hold up the window."""
    quiet = subprocess.DEVNULL
    return subprocess.Popen([sys.executable, "-P", "-m", "structured_edges.warming"], stdout=quiet, stderr=quiet)


def _wait_for_compiler(progress: Progress) -> None:
    while _compiler().poll() is None:
        progress(COMPILING, 0, 0)
        with suppress(subprocess.TimeoutExpired):
            _compiler().wait(0.1)


class Job:
    """One piece of work and its thread, which first waits for that of the job `after` which it runs."""

    def __init__(
        self, title: str, work: Callable[[Progress], Any], done: Callable[[Any], object], after: "Job | None"
    ) -> None:
        self.done = done
        self.cancelled = False
        self.progress: tuple[str, int, int] = title, 0, 0
        self.result: Any = None
        self.error: Exception | None = None
        self.thread = threading.Thread(target=self._run, args=(work, after), name="structured-edges-job")
        self.thread.start()

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        self.progress = stage, done, total

    def _run(self, work: Callable[[Progress], Any], after: "Job | None") -> None:
        try:
            if after is not None:
                after.thread.join()
            self.result = work(self._report)
        except Cancelled:
            self.cancelled = True
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                traceback.print_exc()
            self.error = error.with_traceback(None)


class Runner:
    """A session's jobs. Each has a lane, in which a newer job replaces the one before, whose result is dropped."""

    changed = Signal()
    """A job has started or ended, or the message has changed."""

    def __init__(self) -> None:
        self.lanes: dict[str, Job] = {}
        self.message = ""
        self.failed = False
        """Whether the message is about something that went wrong."""

    @property
    def running(self) -> list[Job]:
        return [job for job in self.lanes.values() if not job.cancelled]

    @property
    def busy(self) -> bool:
        return bool(self.lanes)

    def is_running(self, lane: str) -> bool:
        return lane in self.lanes and not self.lanes[lane].cancelled

    def start(
        self,
        lane: str,
        title: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object],
        *,
        compiled: bool = True,
        delay: float = 0,
    ) -> None:
        """Run `work` in a thread, and later give its result to `done`.

        Work that needs the `compiled` kernels waits for them. With a `delay` in seconds, a quick run of requests
        costs only the last.
        """

        def when_ready(progress: Progress) -> T:
            time.sleep(delay)
            if compiled:
                _wait_for_compiler(progress)
            if compiled or delay:
                progress(title, 0, 0)
            return work(progress)

        self.cancel(lane)
        self.lanes[lane] = Job(title, when_ready, done, self.lanes.pop(lane, None))
        self.changed.emit()

    def cancel(self, *lanes: str) -> None:
        for lane in self.lanes.keys() & lanes:
            self.lanes[lane].cancelled = True
            self.changed.emit()

    def cancel_all(self) -> None:
        """Stop everything but the writing of files."""
        self.cancel(*(lane for lane in self.lanes if not lane.startswith(WRITING)))

    def say(self, message: str, failed: bool = False) -> None:
        if (message, failed) != (self.message, self.failed):
            self.message = message
            self.failed = failed
            self.changed.emit()

    def clear_message(self) -> None:
        self.say("")

    def attempt(self, action: Callable[..., object], *arguments: Any) -> None:
        """Call a function, and show any bad input that it meets as the message."""
        try:
            action(*arguments)
        except (InputError, OSError, MemoryError) as error:
            self.say(describe_error(error), failed=True)

    def poll(self) -> None:
        """Hand over the results of the jobs that have ended."""
        for lane, job in list(self.lanes.items()):
            if job.thread.is_alive() or self.lanes.get(lane) is not job:
                continue
            del self.lanes[lane]
            if job.error is not None and not job.cancelled:
                self.say(describe_error(job.error), failed=True)
            elif not job.cancelled:
                self.attempt(job.done, job.result)
            self.changed.emit()

    def wait(self) -> None:
        """Block until all jobs have ended, those that they start included."""
        while self.lanes:
            next(iter(self.lanes.values())).thread.join()
            self.poll()
