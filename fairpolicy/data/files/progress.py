"""A line on a terminal that says how far a long read has come."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fairpolicy.errors import display_width, printable

QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2


def is_watched() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress(name: str, state: Callable[[], str]) -> Iterator[None]:
    """Shows `state()` while the block runs, and wipes it afterwards."""
    if not is_watched():
        yield
        return
    done = threading.Event()

    def draw() -> None:
        width, pause = 0, QUIET_SECONDS
        while not done.wait(pause):
            line = f"Reading {printable(name[-40:])}: {state()}"
            width, pause = max(width, display_width(line)), _REDRAW_SECONDS
            print(f"\r{line:<{width}}", end="", file=sys.stderr, flush=True)
        if width:
            print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
