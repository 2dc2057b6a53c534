"""Days in a policy are UTC."""

import datetime


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()
