"""The ``structured-edges`` command. Nothing heavy is imported until a subcommand runs."""

import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

from ..errors import InputError, describe_error
from .arguments import build_parser

FAILED = 1
MISUSED = 2
INTERRUPTED = 130
TERMINATED = 143


class _Terminated(KeyboardInterrupt):
    """The system, or a cluster's queue, has asked the process to end."""


def main(argv: list[str] | None = None) -> int:
    """Run the command. Return 0 on success, 1 if some or all of the work failed, 2 on bad input, 130 on Ctrl-C."""
    is_whole_process = argv is None
    if is_whole_process:
        _tolerate_any_text()
    arguments = build_parser().parse_args(argv)
    if is_whole_process and arguments.command != "gui":
        _stop_cleanly_on_request()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.filterwarnings("always", category=UserWarning, module=rf"{__name__}\b.*")
            module = import_module(f".{arguments.module}", __name__)
            return getattr(module, arguments.command)(arguments) or 0
    except KeyboardInterrupt as interrupt:
        code = TERMINATED if isinstance(interrupt, _Terminated) else INTERRUPTED
        say("Interrupted.")
        if is_whole_process:  # a normal exit would wait for threads whose results nobody wants
            os._exit(code)
        return code
    except Exception as error:
        if sys.flags.dev_mode:  # python -X dev shows the traceback
            raise
        say(describe_error(error))
        return MISUSED if isinstance(error, InputError) else FAILED


def say(message: str) -> None:
    """Tell the user something that is not part of the output."""
    print(f"structured-edges: {message}", file=sys.stderr, flush=True)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(str(message))


def _tolerate_any_text() -> None:
    """Escape what the output's encoding lacks. On Windows, redirected output has few letters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _stop_cleanly_on_request() -> None:
    """Treat a request to end like Ctrl-C, so that partial files are removed."""

    def stop(*_: object) -> None:
        raise _Terminated

    signal.signal(signal.SIGTERM, stop)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, stop)
