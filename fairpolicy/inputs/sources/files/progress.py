"""A line on a terminal that says how far a long read has come."""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

QUIET_SECONDS = 1.0


def is_watched() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def progress(name: str, percentage: Callable[[], float]) -> AbstractContextManager[object]:
    """`percentage` is that of the running query, and negative while there is none."""
    if not is_watched():
        return nullcontext()
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    start = time.monotonic()

    def line() -> Text:
        seconds = time.monotonic() - start
        done = percentage()
        state = f"{done:.0f}%" if done > 0 else f"{seconds:.0f} s"
        return Text(f"Reading {name[-40:]}: {state}" if seconds >= QUIET_SECONDS else "")

    console = Console(stderr=True)
    return Live(get_renderable=line, console=console, transient=True, redirect_stdout=False)
