"""The result as JUnit XML: a test case for each rule on each grouping and stratum.

A CI system that reads it goes red exactly when the policy does not pass.

A `require` that fails is a `failure`, one that is inconclusive is an `error`, and one that is
waived is `skipped`. A `warn` that fails or is waived is `skipped`, with a line in `system-err`; an
inconclusive one has only that line. A policy with no `require` gets one `error`. Each caution is a
property and a line in `system-err`. The file is valid under Jenkins's `junit-10.xsd`.
"""

from functools import partial
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from fairpolicy.errors import printable
from fairpolicy.report import formats, words
from fairpolicy.report.check.outline import outline
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS, WAIVED, Outcome, RuleResult
from fairpolicy.results.wording import place_text

_TAGS = {FAIL: "failure", INCONCLUSIVE: "error", WAIVED: "skipped"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_IN_XML = str.maketrans({"\ufffe": "\\ufffe", "\uffff": "\\uffff"})


def render(outcome: Outcome) -> str:
    root = Element("testsuites", name="fairpolicy")
    suite = SubElement(root, "testsuite", name=_clean(outcome.title))
    _add_properties(suite, outcome)
    _add_cases(suite, outcome)
    report = formats.render(partial(outline, outcome), "text", verbose=True)
    SubElement(suite, "system-out").text = "\n".join(map(_clean, report.split("\n")))
    SubElement(suite, "system-err").text = "\n".join(map(_clean, _warnings(outcome)))
    counts = {name: len(suite.findall(f"testcase/{tag}")) for name, tag in _COUNTS.items()}
    for name, count in {"tests": len(suite.findall("testcase")), **counts}.items():
        suite.set(name, str(count))
        if name != "skipped":  # Jenkins's schema has no such attribute on the root
            root.set(name, str(count))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_properties(suite: Element, outcome: Outcome) -> None:
    facts = [
        ("verdict", outcome.verdict),
        ("digest", outcome.policy.digest),
        ("as_of", outcome.evidence.as_of),
        *((f"caution.{caution.kind}", caution.text) for caution in outcome.cautions),
    ]
    properties = SubElement(suite, "properties")
    for name, value in facts:
        SubElement(properties, "property", name=_clean(name), value=_clean(value))


def _add_cases(suite: Element, outcome: Outcome) -> None:
    title = _clean(outcome.title)
    for result in outcome.rules:
        if result.level == "warn" and result.verdict == INCONCLUSIVE:
            continue  # as a case it would turn a build red, or look passed or skipped
        classname = f"{title}.{result.level}"
        case = SubElement(suite, "testcase", classname=classname, name=_clean(_name(result)))
        _add_verdict(case, result)
    if not any(result.level == "require" for result in outcome.rules):
        case = SubElement(suite, "testcase", classname=title, name="the policy")
        message = "INCONCLUSIVE: the policy has no `require`, so it decides nothing."
        SubElement(case, "error", type=INCONCLUSIVE, message=message)


def _warnings(outcome: Outcome) -> list[str]:
    return words.cautions(outcome) + [
        f"WARNING, {result.verdict}: {_name(result)}: {result.reason}"
        for result in outcome.rules
        if result.level == "warn" and result.verdict != PASS
    ]


def _name(result: RuleResult) -> str:
    return f"{result.name} across {place_text(result)}"


def _add_verdict(case: Element, result: RuleResult) -> None:
    reason = _clean(result.reason)
    if result.verdict == PASS:
        SubElement(case, "system-out").text = reason
        return
    message = f"{result.verdict.upper()}: {reason}"
    if result.level == "warn":
        element = SubElement(case, "skipped", message=f"WARNING, {message}")
    else:
        element = SubElement(case, _TAGS[result.verdict], message=message)
    if element.tag != "skipped":
        element.set("type", result.verdict)
    element.text = "\n".join(filter(None, [reason, _clean(result.because or "")]))


def _clean(line: str) -> str:
    return printable(line).translate(_NOT_IN_XML)
