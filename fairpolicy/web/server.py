"""Opens the socket, and serves until it is stopped."""

import ipaddress
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from pathlib import Path

import waitress

from fairpolicy.errors import FairPolicyError, printable
from fairpolicy.governance.board import read_board
from fairpolicy.governance.passkeys import Origin
from fairpolicy.register.models import DEFAULT, read_register
from fairpolicy.web.app import create_app
from fairpolicy.web.guards import MOST_BYTES
from fairpolicy.web.site import Site

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765


def serve(
    board_file: Path,
    register_file: Path | None,
    host: str | None,
    port: int | None,
    say: Callable[[str], None],
) -> None:
    board = read_board(board_file)
    origin = board.origin
    host = host or LOOPBACK
    register_path = register_file or Path(DEFAULT)
    if register_file or register_path.exists():
        read_register(register_path)  # a mistake in it is better told here than to the first member
    if origin is None or origin.scheme == "http":
        _check_local(host, port, origin)
        port = origin.port if origin else port
    with listen(host, port) as listener:
        port = listener.getsockname()[1]
        local = Origin("http", "localhost", port)
        site = Site(board_file, register_path, origin or local, say)
        say(
            f"{board.name} is at {site.origin} (listening on {host}, port {port}). Ctrl+C stops it."
        )
        if origin is None:
            say(f'note: to sign there, members need origin = "{local}" in the board file')
        run(site, listener)


def listen(host: str, port: int | None) -> socket.socket:
    port = USUAL_PORT if port is None else port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise FairPolicyError(
            printable(f"cannot listen on {host}, port {port}: {cause}"),
            "stop the program that has that port, or choose another --host or --port",
        ) from None


def run(site: Site, listener: socket.socket) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no fault
    # As with Ctrl+C, so that requests finish and the demo's folder is removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    waitress.serve(
        create_app(site),
        sockets=[listener],
        threads=8,
        ident="fairpolicy",
        max_request_body_size=2 * MOST_BYTES,  # below that, the application refuses in words
        max_request_header_size=32 * 1024,
        channel_timeout=30,
        connection_limit=400,
        clear_untrusted_proxy_headers=False,  # the guards read them
        _quiet=True,
    )


def _check_local(host: str, port: int | None, origin: Origin | None) -> None:
    """Without HTTPS, the pages may be served only to this machine, and on the origin's port."""
    if not _is_loopback(host):
        raise FairPolicyError(
            printable(f"to listen on {host}, the board needs an HTTPS origin"),
            "put a proxy with a certificate in front, and write its address in the board file: "
            'origin = "https://board.example.org"',
        )
    if origin and port not in (None, origin.port):
        raise FairPolicyError(
            f"the board's origin is {origin}, so its passkeys work on no other port",
            "leave out --port",
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
