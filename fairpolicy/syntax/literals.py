"""The values of tokens."""

import math
import re


def exact_number(text: str) -> str:
    """One spelling for each number: its significant digits, `e`, and a power of ten."""
    mantissa, _, exponent = text.removesuffix("%").lower().partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    significant = digits.rstrip("0")
    if not significant:
        return "0"
    power = int(exponent or 0) - len(fraction) + len(digits) - len(significant)
    if text.endswith("%"):
        power -= 2
    return f"{significant}e{power}"


def number_value(text: str) -> float:
    """Raises ValueError for a number that a float would turn into infinity or zero."""
    exact = exact_number(text)
    value = float(exact)
    if not math.isfinite(value) or (value == 0 and exact != "0"):
        raise ValueError(text)
    return value


def string_value(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1])


def string_literal(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
