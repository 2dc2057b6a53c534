"""Puts the application together."""

from pathlib import PurePath

import jinja2
from flask import Flask, Response
from werkzeug.exceptions import HTTPException

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.signing import LONGEST_COMMENT
from fairpolicy.report.words import DISCLAIMER
from fairpolicy.web import access, deciding, pages, wording
from fairpolicy.web.guards import guard
from fairpolicy.web.refusals import refuse
from fairpolicy.web.site import Site

_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class _App(Flask):
    def send_static_file(self, filename: str) -> Response:
        """Windows can register `.js` as plain text, which a browser then refuses to run."""
        response = super().send_static_file(filename)
        response.mimetype = _STATIC_TYPES.get(PurePath(filename).suffix, "text/plain")
        return response


def create_app(site: Site) -> Flask:
    app = _App(__name__)
    app.extensions["site"] = site
    app.jinja_options = {
        "undefined": jinja2.StrictUndefined,
        "finalize": wording.shown,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.globals.update(site=site, DISCLAIMER=DISCLAIMER, LONGEST_COMMENT=LONGEST_COMMENT)
    guard(app)
    for module in (access, pages, deciding):
        app.register_blueprint(module.routes)
    app.register_error_handler(FairPolicyError, refuse)
    app.register_error_handler(HTTPException, refuse)
    return app
