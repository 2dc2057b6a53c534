"""Text to the day that it names. Nothing that could be read in two ways is guessed."""

import datetime
import re
from contextlib import suppress
from functools import lru_cache

EPOCH = "%s"
# The periods that are known of a date whose format ends at its day, its month or its year.
_DAY_UNITS = ("year", "quarter", "month", "week", "day")
_MONTH_UNITS, _YEAR_UNITS = _DAY_UNITS[:3], _DAY_UNITS[:1]

# Patterns that an engine can match, which saves handing each text to Python.
_DAY = (
    r"[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    r"|(?:0[13578]|1[02])-31)"
)
_TIME = r"[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)?"
# Text that is sure to be a valid day, and in UTC. Python reads all other text.
PLAIN_DAY = rf"^{_DAY}(?:{_TIME}(?:Z| UTC|[+]00(?::?00)?)?)?$"
# A time that cannot move its date to another day.
IDLE_TIME = r" (?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)?(?: [AP]M)?(?: UTC)?$"
ZONED = rf"{_DAY}{_TIME}[+-][0-9]{{2}}(?::?[0-9]{{2}})?"

_CLEAR_FORMATS = (
    *(mark.join(("%Y", "%m", "%d")) for mark in "-/."),
    *(
        mark.join(("%d", month, year))
        for mark in ("-", " ", "/")
        for month in ("%b", "%B")
        for year in ("%Y", "%y")
    ),
    *("%d%b%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    *("%a, %d %b %Y", "%A, %d %B %Y", "%A, %B %d, %Y"),
)
_WITH_TIME = re.compile(
    r"(?P<day>.+?)(?:T|,? +)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::[0-5]\d(?:[.,]\d+)?)?"
    r"\s?(?P<half>[AP]M)? ?(?P<offset>[+-]\d\d(?::?\d\d)?)? ?(?:Z|UTC|GMT)?",
    re.IGNORECASE,
)
_TIME_FORMAT = re.compile(r"(?:T|,? +)%[HI]:%M(?::%S(?:[.,]%f)?)?(?: ?%p)?(?: ?(?:%[zZ]|Z|UTC))?$")
_UNSEPARATED = re.compile(r"(?:%[Yymdj]){2,}(?:%[HMS])*")
_NO_DAY = re.compile(r"[\d.]+|\d{4}-?W\d\d")  # Python would take a week for its Monday
# Python puts these two-digit years in the 2000s, and spreadsheets put them in the 1900s.
_DISPUTED_YEARS = range(2050, 2069)


class UnclearDate(Exception):
    """Text that fits a format, and still could be either of two days."""

    def __init__(self, problem: str, hint: str) -> None:
        super().__init__(problem)
        self.problem, self.hint = problem, hint


def clear_day(text: str) -> datetime.date | None:
    """The day of text that needs no format, in UTC if it has a zone."""
    if not _NO_DAY.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return in_utc(datetime.datetime.fromisoformat(text))
    return _day_in(text, _CLEAR_FORMATS)


def formatted_day(text: str, form: str) -> datetime.date | None:
    """A time may follow or be missing, whatever the format says. A month gives its first day."""
    if form == EPOCH:
        with suppress(OverflowError):
            if re.fullmatch(r"-?\d{1,12}(\.\d*)?", text):
                return datetime.date(1970, 1, 1) + datetime.timedelta(float(text) // 86400)
        return None
    text = re.sub(r"^(\d+)\.0$", r"\1", text)  # a column of numbers with blanks is saved as floats
    return _day_in(text, (day_format(form),)) or _parsed(text, form)


def day_format(form: str) -> str:
    """The format less a closing time of the usual kind."""
    return _TIME_FORMAT.sub("", form)


@lru_cache
def units_of(form: str) -> tuple[str, ...]:
    """The periods that a date in this format lies in for sure. Empty if it is no date format."""
    if form == EPOCH:
        return _DAY_UNITS
    if not re.search("%[YyGcxFD]", form):  # It has no year, and Python would warn of that.
        return ()
    sample = datetime.datetime(2026, 11, 23, tzinfo=datetime.UTC)
    try:
        found = datetime.datetime.strptime(sample.strftime(form), form)
    except (ValueError, re.error):
        return ()
    kept = {(2026, 11, 23): _DAY_UNITS, (2026, 11, 1): _MONTH_UNITS, (2026, 1, 1): _YEAR_UNITS}
    # Python reads a week without a weekday, and then ignores it.
    is_week = found.day == 1 and re.search("%[UW]", form)
    return () if is_week else kept.get((found.year, found.month, found.day), ())


def in_utc(moment: datetime.datetime) -> datetime.date:
    return (moment.astimezone(datetime.UTC) if moment.tzinfo else moment).date()


def _day_in(text: str, forms: tuple[str, ...]) -> datetime.date | None:
    timed = _WITH_TIME.fullmatch(text)
    day = _first_parsed(timed["day"] if timed else text, forms)
    if not (day and timed and timed["offset"]):
        return day
    hour = int(timed["hour"])
    if timed["half"]:
        hour = hour % 12 + (12 if timed["half"].upper() == "PM" else 0)
    with suppress(ValueError, OverflowError):
        moment = f"{day}T{hour:02}:{timed['minute']}{timed['offset']}"
        return in_utc(datetime.datetime.fromisoformat(moment))
    return None


@lru_cache(maxsize=1 << 14)  # many times share a day, and strptime is slow
def _first_parsed(text: str, forms: tuple[str, ...]) -> datetime.date | None:
    return next((day for form in forms if (day := _parsed(text, form))), None)


def _parsed(text: str, form: str) -> datetime.date | None:
    try:
        moment = datetime.datetime.strptime(text, form)
        day = in_utc(moment)
    except (ValueError, OverflowError):
        return None
    # Python also takes the name of this machine's zone, and then ignores it.
    if "%Z" in form and "%z" not in form and not re.search("UTC|GMT", text, re.IGNORECASE):
        return None
    if any(moment.strftime(digits) not in text for digits in _UNSEPARATED.findall(form)):
        raise UnclearDate(
            f"too short for {form}, so nothing shows where its day and its month end",
            "write each day and month with two digits; a number loses its leading zero, so store "
            "the column as text or as dates",
        )
    if "%y" in form and moment.year in _DISPUTED_YEARS:
        problem = f"in either {moment.year - 100} or {moment.year}"
        raise UnclearDate(problem, "write the years with four digits")
    return day
