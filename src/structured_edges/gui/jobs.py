"""Work off the GUI thread.

A job's thread touches nothing of Qt: a timer on the GUI thread looks at it. So a widget may go at any time.
"""

import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from psygnal import Signal
from qtpy.QtCore import QTimer

from ..errors import Cancelled, InputError, describe_error
from ..runtime.workers import Progress

Work = Callable[[Progress], Any]
POLL_MILLISECONDS, POLLS_A_REDRAW = 15, 8
COMPILING = "Getting ready; the first time, compiling takes about 20 seconds"


@cache
def _compiler() -> "subprocess.Popen[bytes]":
    """Fill numba's cache in another process, where compiling cannot hold up the window."""
    quiet = subprocess.DEVNULL
    return subprocess.Popen([sys.executable, "-P", "-m", "structured_edges.warming"], stdout=quiet, stderr=quiet)


def wait_for_compiler(progress: Progress) -> None:
    while _compiler().poll() is None:
        progress(COMPILING, 0, 0)
        with suppress(subprocess.TimeoutExpired):
            _compiler().wait(0.1)


class Job:
    """One piece of work and its thread."""

    def __init__(self, title: str, work: Work, done: Callable[[Any], object], after: "Job | None") -> None:
        self.done, self.cancelled = done, False
        self.state: tuple[str, int, int] = title, 0, 0
        self.result: Any = None
        self.error: Exception | None = None
        self.thread = threading.Thread(target=self._run, args=(work, after), name="structured-edges-job")
        self.thread.start()

    def report(self, stage: str, done: int, total: int) -> None:
        if self.cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        self.state = stage, done, total

    def _run(self, work: Work, after: "Job | None") -> None:
        try:
            if after is not None:
                after.thread.join()
            self.result = work(self.report)
        except Cancelled:
            self.cancelled = True
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                traceback.print_exc()
            self.error = error.with_traceback(None)


class Runner:
    """A viewer's jobs. Each has a lane, in which a newer job supersedes the one before, whose result is dropped."""

    changed = Signal()

    def __init__(self) -> None:
        self.lanes: dict[str, Job] = {}
        self.message, self.failed = "", False
        self._timer, self._polls = QTimer(), 0
        self._timer.setInterval(POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    @property
    def running(self) -> list[Job]:
        return [job for job in self.lanes.values() if not job.cancelled]

    @property
    def busy(self) -> bool:
        return bool(self.lanes)

    def start(self, lane: str, title: str, work: Work, done: Callable[[Any], object], compiled: bool = True) -> None:
        """Run `work`, after the kernels are `compiled`, and give its result to `done` on the GUI thread."""

        def when_ready(progress: Progress) -> Any:
            wait_for_compiler(progress)
            progress(title, 0, 0)
            return work(progress)

        self.cancel(lane)
        self.lanes[lane] = Job(title, when_ready if compiled else work, done, self.lanes.pop(lane, None))
        self._timer.start()
        self.changed.emit()

    def cancel(self, *lanes: str) -> None:
        for lane in lanes:
            if lane in self.lanes:
                self.lanes[lane].cancelled = True
        self.changed.emit()

    def say(self, message: str, failed: bool = False) -> None:
        self.message, self.failed = message, failed
        self.changed.emit()

    def attempt(self, action: Callable[..., object], *arguments: Any) -> None:
        """Run something on the GUI thread, and show bad input as a sentence."""
        try:
            action(*arguments)
        except InputError as error:
            self.say(str(error), True)

    def _poll(self) -> None:
        self._polls += 1
        before = list(self.lanes.values())
        for lane, job in list(self.lanes.items()):
            if job.thread.is_alive() or self.lanes.get(lane) is not job:
                continue
            del self.lanes[lane]
            if job.error is not None and not job.cancelled:
                self.say(describe_error(job.error), True)
            elif not job.cancelled:
                self.attempt(job.done, job.result)
        if not self.lanes:
            self._timer.stop()
        if self._polls % POLLS_A_REDRAW == 0 or before != list(self.lanes.values()):
            self.changed.emit()
