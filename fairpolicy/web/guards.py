"""What every request must pass before a page sees it, and what every response carries.

A request needs the origin's `Host` header, and its `Origin` header if it changes anything. A page
loads nothing from elsewhere, runs no inline script and cannot be framed.
"""

from flask import Flask, Response, g, make_response, redirect, render_template, request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from werkzeug.wrappers import Response as AnyResponse

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.board import read_board
from fairpolicy.governance.signing import seated_member
from fairpolicy.language import days
from fairpolicy.web.refusals import Refusal
from fairpolicy.web.site import Session, Visit, site

MOST_BYTES = 128 * 1024
REQUESTS_A_MINUTE = 300
LOCKED_DOWN = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": f"{LOCKED_DOWN}; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # An invitation's address is a secret. "no-referrer" would also blank the Origin header.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")


def guard(app: Flask) -> None:
    limiter = FixedWindowRateLimiter(MemoryStorage())
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES
    app.after_request(_with_headers)

    @app.before_request
    def admit() -> AnyResponse | None:
        if redirection := _check_address():
            return redirection
        session = site().sessions.look_up(request.cookies.get(site().cookie, ""))
        if not _is_within_rate(limiter, session):
            raise Refusal(429, "there were too many requests", "wait a minute, and try again")
        if request.endpoint == "static":
            return None
        g.visit = _visit(session)
        if site().is_private and g.visit.member is None and request.blueprint != "access":
            if request.method == "POST":
                raise signed_out()
            return make_response(render_template("sign_in.html"), 401)
        return None


def signed_out() -> Refusal:
    return Refusal(401, "you are no longer signed in", "reload the page, and sign in again")


def _check_address() -> AnyResponse | None:
    """Refuses a request from elsewhere, and redirects a loopback address to the board's origin.

    The Host header stops a site that points its own name at this machine. The Origin header stops
    one that sends a form here.
    """
    origin = site().origin
    host = request.headers.get("Host", "").lower()
    if not site().is_private:
        if any(header in request.headers for header in _PROXY_HEADERS):
            hint = "give the board file an `origin` that starts with https://"
            raise Refusal(403, "these pages need no sign-in, so they refuse a proxy", hint)
        if request.method == "GET" and host in (f"127.0.0.1:{origin.port}", f"[::1]:{origin.port}"):
            return redirect(f"{origin}{request.full_path.removesuffix('?')}")
    if host not in (origin.authority, f"{origin.host}:{origin.port}"):
        hint = "open the address in the board file; a proxy must pass the Host header on"
        raise Refusal(421, "this server does not answer to that name", hint)
    if_absent = str(origin) if request.method in ("GET", "HEAD") else None
    if request.headers.get("Origin", if_absent) != str(origin):
        raise Refusal(403, "the request did not come from the board's own pages")
    return None


def _is_within_rate(limiter: FixedWindowRateLimiter, session: Session | None) -> bool:
    """Counts the request, and says whether it is within its sender's allowance.

    Each member has an allowance, and so has each stranger's address as a proxy reports it. That
    report can be false, so the strangers on one connection's address also share a bound.
    """
    personal = RateLimitItemPerMinute(REQUESTS_A_MINUTE)
    shared = RateLimitItemPerMinute(10 * REQUESTS_A_MINUTE)
    if session:
        return limiter.hit(personal, session.fingerprint)
    peer = str(request.remote_addr)
    reported = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()[:64]
    return (
        limiter.test(shared, peer)
        and limiter.hit(personal, peer, reported)
        and limiter.hit(shared, peer)
    )


def _visit(session: Session | None) -> Visit:
    try:
        board = read_board(site().board_file)
        if board.origin != site().origin and (board.origin or site().is_private):
            raise FairPolicyError("the board file's `origin` has changed", "restart the server")
    except FairPolicyError as error:
        site().say(f"error: {error}")
        hint = "tell whoever keeps it; the server's terminal names the cause"
        raise Refusal(503, "the board file cannot be used", hint) from None
    day = days.today()
    try:
        member = seated_member(session.fingerprint, board, day) if session else None
    except FairPolicyError:
        member = None
    return Visit(board, day, session if member else None, member)


def _with_headers(response: Response) -> Response:
    for header, value in _HEADERS.items():
        response.headers.setdefault(header, value)
    if site().is_private:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    if response.status_code == 429:
        response.headers["Retry-After"] = "60"
    return response
