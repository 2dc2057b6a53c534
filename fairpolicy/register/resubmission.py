"""What is new in a submission, for a member who has read the one before it."""

from collections.abc import Iterator

from fairpolicy.errors import FairPolicyError, listing
from fairpolicy.register.models import Model
from fairpolicy.register.submissions import Submission
from fairpolicy.report import words
from fairpolicy.report.opening import verdict_badge
from fairpolicy.results.outcome import Outcome


def changes_since(before: Submission, after: Submission) -> Iterator[str]:
    old, new = before.record, after.record
    if old.artifact != new.artifact:
        yield "It names another model file." if new.artifact else "It names no model file now."
    for exception in new.exceptions:
        if exception not in old.exceptions:
            yield f"It asks for a new exception for `{exception.rule}`, through {exception.until}."
    asked = {(exception.policy, exception.rule) for exception in new.exceptions}
    for exception in old.exceptions:
        if (exception.policy, exception.rule) not in asked:
            yield f"It no longer asks for an exception for `{exception.rule}`."
    settings = Model.__struct_fields__
    if changed := [
        name for name in settings if getattr(old.model, name) != getattr(new.model, name)
    ]:
        yield f"Its entry in the register has another {listing([f'`{name}`' for name in changed])}."
    try:
        for policy in sorted(after.packs.keys() & before.packs.keys()):
            then, now = (
                made.packs[policy].judged(made.record.day, charted=False, for_board=True)
                for made in (before, after)
            )
            yield from _changes_in_evidence(then, now)
    except FairPolicyError:
        yield "The evidence of the two could not be compared, since a pack does not open."


def _changes_in_evidence(then: Outcome, now: Outcome) -> Iterator[str]:
    if then.policy.digest != now.policy.digest:
        yield f"It is judged under {now.title}, and was under {then.title}."
    if then.evidence.data.get("fingerprint") != now.evidence.data.get("fingerprint"):
        data = words.data_text(now, path=False)
        yield f"Under {now.title}, it rests on other figures, from {data}."
    was, verdict = verdict_badge(then).label, verdict_badge(now).label
    if was != verdict:
        yield f"Under {now.title}, the verdict is {verdict}, and was {was}."
