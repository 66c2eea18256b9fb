"""The ``structured-edges`` command. Nothing heavy is imported until a subcommand runs."""

import os
import sys

from ..errors import InputError, describe_error
from .arguments import parser

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def main(argv: list[str] | None = None) -> int:
    """Run the command. Exit with 0 on success, 1 if some or all of the work failed, 2 on bad input, 130 on Ctrl-C."""
    arguments = parser().parse_args(argv)
    try:
        from . import commands

        return getattr(commands, arguments.command)(arguments) or 0
    except (InputError, OSError, MemoryError) as error:
        print(f"structured-edges: {describe_error(error)}", file=sys.stderr)
        return MISUSED if isinstance(error, InputError) else FAILED
    except KeyboardInterrupt:
        print("structured-edges: Interrupted.", file=sys.stderr, flush=True)
        if argv is None:  # we are the whole process, which would wait for threads whose results nobody wants
            os._exit(INTERRUPTED)
        return INTERRUPTED
