"""Signing in and out, and joining. These are the only pages that a stranger can reach."""

import secrets
from typing import TypeVar

from flask import Blueprint, Response, abort, jsonify, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as AnyResponse

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance import invitations
from fairpolicy.governance.invitations import Invitation
from fairpolicy.governance.keys import PublicKey, is_signed_by
from fairpolicy.governance.passkeys import challenge_for, is_passkey
from fairpolicy.governance.signing import seated_member
from fairpolicy.web import ceremonies
from fairpolicy.web.refusals import Refusal
from fairpolicy.web.site import Session, site, visit
from fairpolicy.web.tickets import Tickets

# Keeps a sign-in from standing as a decision, and the reverse.
NAMESPACE = "sign-in@fairpolicy"
routes = Blueprint("access", __name__)
_T = TypeVar("_T")


def redeemed(tickets: Tickets[_T]) -> _T:
    """What the request's ticket stands for. It serves once, whatever comes of it."""
    if (value := tickets.redeem(request.form["ticket"])) is None:
        raise Refusal(409, "this request took too long, or was already answered", "try again")
    return value


@routes.post("/sign-in/start")
def start_sign_in() -> Response:
    nonce = secrets.token_bytes(32)
    options = ceremonies.request_options(visit().board, challenge_for(nonce, NAMESPACE))
    return jsonify(get=options, ticket=site().sign_ins.issue(nonce))


@routes.post("/sign-in")
def sign_in() -> Response:
    """A sign-in passes the same tests as a decision, so whoever can sign in can also sign."""
    board = visit().board
    nonce = redeemed(site().sign_ins)
    credential_id, assertion = ceremonies.read_assertion(request.form["credential"])
    key = _key_that_answered(challenge_for(nonce, NAMESPACE))
    try:
        seated_member(key.fingerprint, board, visit().day)
    except FairPolicyError as error:
        raise Refusal(403, error.message, "ask whoever keeps the board file") from None
    signature = assertion.as_signature(key, NAMESPACE)
    if not is_signed_by(key, nonce, signature, NAMESPACE):
        problem = "this browser's signatures have a form that ssh-keygen cannot check"
        raise Refusal(403, problem, "try another browser")
    if objection := board.objection_to(key, signature):
        raise Refusal(403, f"you were not signed in: {objection}")
    ticket = site().sessions.issue(Session(key.fingerprint, credential_id))
    response = jsonify({})
    response.set_cookie(
        site().cookie, ticket, secure=site().is_private, httponly=True, samesite="Lax"
    )
    return response


def _key_that_answered(challenge: bytes) -> PublicKey:
    board = visit().board
    credential = request.form["credential"]
    for member in board.members:
        key = member.key
        if is_passkey(key) and ceremonies.is_made_by(key, board, credential, challenge):
            return key
    hint = "if you have just made it, whoever keeps the board file has yet to add it"
    raise Refusal(403, "this passkey has no seat on the board", hint)


@routes.post("/sign-out")
def sign_out() -> AnyResponse:
    site().sessions.redeem(request.cookies.get(site().cookie, ""))
    response = redirect("/", 303)
    response.delete_cookie(site().cookie, secure=site().is_private)
    return response


@routes.get("/join/<secret>")
def invitation(secret: str) -> str:
    """Looking does not use the invitation up, since mail programs follow links."""
    return render_template("join.html", invitation=_invitation(secret), secret=secret)


@routes.post("/join/<secret>/start")
def start_joining(secret: str) -> Response:
    challenge = secrets.token_bytes(32)
    options = ceremonies.creation_options(visit().board, _invitation(secret).member, challenge)
    return jsonify(create=options, ticket=site().enrolments.issue(challenge))


@routes.post("/join/<secret>")
def join(secret: str) -> Response:
    board = visit().board
    challenge = redeemed(site().enrolments)
    key = ceremonies.created_key(board, request.form["credential"], challenge)
    answered = invitations.answer(site().invitations, secret, key, board, visit().day)
    if seat := site().demo_keeper:
        seat(answered)
    else:
        site().say(f"\n{invitations.keepers_note(answered, board)}\n")
    return jsonify(next=url_for(".joined", ticket=site().joined.issue(answered)))


@routes.get("/joined/<ticket>")
def joined(ticket: str) -> str:
    """Shows the new passkey's fingerprint.

    This page is not at the invitation's link. If a thief had used that link first, the member would
    be shown the thief's fingerprint there, and confirm it as their own.
    """
    answered = site().joined.look_up(ticket) or abort(404)
    is_seated = any(member.key == answered.passkey for member in visit().board.members)
    return render_template("joined.html", invitation=answered, is_seated=is_seated)


@routes.post("/join")
def join_the_demo() -> AnyResponse:
    if site().demo_keeper is None:
        abort(404)
    board = visit().board
    name = f"guest-{next(site().guests)}"  # Two people may take a seat before either has joined.
    secret, _ = invitations.invite(site().invitations, board, name, None, visit().day)
    return redirect(url_for(".invitation", secret=secret), 303)


def _invitation(secret: str) -> Invitation:
    try:
        return invitations.open_invitation(site().invitations, secret, visit().board, visit().day)
    except FairPolicyError as error:
        raise Refusal(404, error.message, error.hint) from None
