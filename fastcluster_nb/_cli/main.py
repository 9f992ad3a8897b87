"""The process: its exit code, and one line for each warning or error."""

import io
import os
import signal
import sys
import warnings
from typing import NoReturn

import typer

from .commands import explain, make_app
from .launch import speaks_for_all
from .text import printable


def _print_problem(kind: str, problem: object) -> None:
    print(f"{kind}: {printable(' '.join(str(problem).split()))}", file=sys.stderr)


def _stop(number: int, _: object) -> NoReturn:
    """As an exception, so that no partial file is left."""
    raise SystemExit(128 + number)


def run(words: list[str]) -> int:
    warnings.showwarning = lambda message, *_, **__: _print_problem("warning", message)
    try:
        command = typer.main.get_command(make_app(words))
        code = command.main(words, prog_name="fastcluster-nb", standalone_mode=False)
        sys.stdout.flush()
        return code or 0
    except BrokenPipeError:  # As under `head`. Python would fail again in flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        if hasattr(error, "format_message"):  # The parser's, whose classes vary with its version.
            if "--mpi" in words and not speaks_for_all():
                return 2
            if (message := explain(error)).startswith("Usage:"):
                print(message, file=sys.stderr)
            else:
                _print_problem("error", message)
            return 2
        is_expected = isinstance(error, ValueError | TypeError | OSError | ImportError)
        _print_problem("error", error if is_expected else f"{type(error).__name__}: {error}")
        return 1


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, _stop)
    if hasattr(signal, "SIGUSR1") and any(word.startswith("--checkpoint") for word in sys.argv):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # A fit saves on it. It never ends the job.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
