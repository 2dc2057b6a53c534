"""All that the server remembers between requests. A restart forgets it, and loses no decision."""

import secrets
import threading
import time
from typing import Generic, TypeVar

_T = TypeVar("_T")
_MOST = 2_000


class Tickets(Generic[_T]):
    """Keeps values for some seconds under names that cannot be guessed.

    When it is full, the oldest value makes room.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._held: dict[str, tuple[float, _T]] = {}
        self._lock = threading.Lock()

    def issue(self, value: _T) -> str:
        ticket = secrets.token_urlsafe(32)
        with self._lock:
            if len(self._held) >= _MOST:
                del self._held[next(iter(self._held))]
            self._held[ticket] = (time.monotonic() + self._seconds, value)
        return ticket

    def look_up(self, ticket: str) -> _T | None:
        return self._fresh(self._held.get(ticket))

    def redeem(self, ticket: str) -> _T | None:
        """Only the first caller gets the value."""
        with self._lock:
            return self._fresh(self._held.pop(ticket, None))

    def _fresh(self, held: tuple[float, _T] | None) -> _T | None:
        return held[1] if held and time.monotonic() < held[0] else None
