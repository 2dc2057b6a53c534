"""Days in a policy are UTC."""

import datetime

from fairpolicy.errors import FairPolicyError


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def as_day(day: object) -> datetime.date:
    """None is today. A time with a zone is taken to its day in UTC."""
    if day is None:
        return today()
    if isinstance(day, datetime.datetime):
        return (day.astimezone(datetime.UTC) if day.tzinfo else day).date()
    try:
        return datetime.date.fromisoformat(str(day))
    except ValueError:
        raise FairPolicyError(f"{day!r} is not a date", "write it as 2028-06-30") from None
