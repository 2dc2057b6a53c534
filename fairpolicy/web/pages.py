"""The pages that a member reads."""

import base64
import hashlib
import re
from itertools import chain

from flask import Blueprint, Response, abort, make_response, render_template, request

from fairpolicy.language import days
from fairpolicy.language.english import describe_rule
from fairpolicy.language.lint import advise
from fairpolicy.language.statements.base import Section
from fairpolicy.register.alarms import filed_results, opened
from fairpolicy.register.reports import render_status
from fairpolicy.register.standing import standings
from fairpolicy.register.status import MEANINGS
from fairpolicy.register.submissions import all_submissions
from fairpolicy.report import words
from fairpolicy.report.check import outline
from fairpolicy.report.opening import opening
from fairpolicy.tools.diff.reports import headline, introduction
from fairpolicy.tools.explain.designs import trade_offs
from fairpolicy.tools.explain.text import sentences_by_section
from fairpolicy.tools.monitor.result import page as monitoring_page
from fairpolicy.web import models, policies, shelf
from fairpolicy.web.guards import LOCKED_DOWN
from fairpolicy.web.site import visit

routes = Blueprint("pages", __name__)


@routes.get("/")
def home() -> str:
    register = shelf.current_register()
    histories = {
        name: shelf.read_history(register, folder)
        for name, folder in shelf.histories(register).items()
    }
    newest = [
        policies.PolicyVersion(name, history, history.proposals[-1])
        for name, history in histories.items()
        if history.proposals
    ]
    leading = [version.leading for version in newest]
    shown, withheld = models.every_model(register)
    damage = chain(withheld, *(history.damage for history in histories.values()))
    return render_template(
        "home.html",
        awaiting=[matter for matter in (*leading, *shown) if matter.is_awaiting],
        policies=newest,
        models=shown,
        meanings=MEANINGS,
        damage=list(dict.fromkeys(damage)),
    )


@routes.get("/status")
def status() -> Response:
    """The page of `status --format html`, for today or for the day `as_of`."""
    day = days.as_day(request.args.get("as_of") or None)
    register = shelf.current_register()
    shown, withheld = models.shown_models(register)
    board = visit().board
    page = render_status(standings(register, board, day, only=shown), board, day, "html")
    return _with_way_back(
        page, render_template("back_from_status.html", day=day, withheld=withheld), "'self'"
    )


@routes.get("/policy")
def policy() -> str:
    matter = policies.find_version(request.args["policy"], request.args["version"])
    typed = matter.proposal.policy
    day = visit().day
    return render_template(
        "policy.html",
        matter=matter,
        difference=matter.difference,
        headline=headline,
        introduction=introduction,
        rules=[(rule, describe_rule(typed, rule)) for rule in typed.rules],
        sections=sentences_by_section(typed, day) | {Section.DESIGN: trade_offs(typed)},
        Section=Section,
        advice=advise(typed, day),
        opening=opening,
    )


@routes.get("/model")
def model() -> str:
    matter = models.find_model(request.args["model"])
    standing = matter.standing
    past, history = matter.past()
    return render_template(
        "model.html",
        matter=matter,
        standing=standing,
        outcomes=standing.submission.outcomes() if standing.submission and standing.is_open else {},
        past=past,
        history=history,
        opening=opening,
        data_text=words.data_text,
        meanings=MEANINGS,
    )


@routes.get("/report")
def report() -> Response:
    """The page of `check --format html`, from one submission's pack, with a way back."""
    register = shelf.current_register()
    written = request.args["policy"]
    entry = models.entry_named(register, request.args["model"])
    filed = {
        submission.record.folder_name: submission
        for submission in all_submissions(register, entry)[0]
    }
    submission = filed.get(request.args["submission"]) or abort(404)
    pack = submission.packs.get(written) or abort(404)
    back = render_template("back.html", name=entry.name, record=submission.record)
    return _with_way_back(outline.page(pack.confirmed(for_board=True)), back)


@routes.get("/monitoring")
def monitoring() -> Response:
    """The page of `monitor --format html`, from a result that was filed."""
    register = shelf.current_register()
    entry = models.entry_named(register, request.args["model"])
    filed = {record.folder_name: record for record in filed_results(register, entry)[0]}
    record = filed.get(request.args["filed"]) or abort(404)
    written = [result.policy for result in record.results]
    if request.args["policy"] not in written:
        abort(404)
    with opened(register, entry, record, written.index(request.args["policy"])) as outcome:
        page = monitoring_page(outcome)
    return _with_way_back(page, render_template("back.html", name=entry.name, record=record))


def _with_way_back(report: str, back: str, forms_go_to: str = "'none'") -> Response:
    """The report with a link back at its top, and a header that allows only its style sheets."""
    page = re.sub("<body[^>]*>", lambda tag: tag[0] + back, report, count=1)
    sheets = re.findall("<style>(.*?)</style>", page, re.DOTALL)
    digests = (hashlib.sha256(sheet.encode()).digest() for sheet in sheets)
    response = make_response(page)
    # It has no script. Its charts colour their cells by attributes, which can load nothing.
    response.headers["Content-Security-Policy"] = (
        f"{LOCKED_DOWN}; form-action {forms_go_to}; style-src-attr 'unsafe-inline'; style-src "
        + " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    )
    return response
