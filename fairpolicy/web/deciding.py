"""A decision, in two requests: the bytes to sign go out, and their signature comes back."""

from collections.abc import Mapping

from flask import Blueprint, Response, abort, jsonify, request
from werkzeug.exceptions import NotFound

from fairpolicy.governance.decisions import APPROVE, REJECT
from fairpolicy.governance.passkeys import challenge_for
from fairpolicy.governance.signing import BaseBallot
from fairpolicy.web import ceremonies
from fairpolicy.web.access import redeemed
from fairpolicy.web.guards import signed_out
from fairpolicy.web.matters import Matter
from fairpolicy.web.models import find_model
from fairpolicy.web.policies import find_version
from fairpolicy.web.refusals import Refusal, changed
from fairpolicy.web.site import Session, Signing, site, visit

routes = Blueprint("deciding", __name__)


@routes.post("/decide/start")
def start() -> Response:
    session = _session()
    _, ballot = _ballot(request.form)
    statement = ballot.statement()
    challenge = challenge_for(statement.message, statement.namespace)
    options = ceremonies.request_options(visit().board, challenge, session.credential_id)
    signing = Signing(request.form.to_dict(), statement.time, statement.message)
    return jsonify(get=options, ticket=site().signings.issue(signing))


@routes.post("/decide")
def finish() -> Response:
    """The answer is sent only once the file is on the disk."""
    session = _session()
    signing = redeemed(site().signings)
    board = visit().board
    matter, ballot = _ballot(signing.form)
    statement = ballot.statement(signing.time)
    key = ballot.member.key
    if statement.message != signing.message:
        raise changed()
    credential = request.form["credential"]
    _, assertion = ceremonies.read_assertion(credential)
    challenge = challenge_for(statement.message, statement.namespace)
    if not ceremonies.is_made_by(key, board, credential, challenge):
        problem = "that is not your passkey's signature on this decision, so nothing was recorded"
        raise Refusal(403, problem, "try again")
    decision = ballot.record(statement, assertion.as_signature(key, statement.namespace))
    site().say(f"signed: commit {decision.path}")
    deed = "approval" if statement.approves else "rejection"
    session.notice = f"Your {deed} of {matter.subject} is signed and recorded."
    return jsonify({})


def _session() -> Session:
    if (session := visit().session) is None:
        raise signed_out()
    return session


def _ballot(form: Mapping[str, str]) -> tuple[Matter, BaseBallot]:
    """The form's ballot, from the files as they are now. It raises if the page is out of date."""
    member = visit().member or abort(401)
    if form["decision"] not in (APPROVE, REJECT):
        abort(400)
    try:
        matter = (
            find_model(form["model"])
            if "model" in form
            else find_version(form["policy"], form["version"])
        )
    except NotFound:
        raise changed() from None
    if matter.shown != form["shown"]:
        raise changed()
    return matter, matter.ballot(member, form["decision"], form["comment"])
