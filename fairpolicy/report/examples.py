"""What `fairpolicy test` prints."""

from collections.abc import Sequence

from fairpolicy.language.model import TypedPolicy
from fairpolicy.results.examples import ExampleResult

_VERBS = {"pass": "passes", "fail": "fails", "inconclusive": "is inconclusive"}


def render_examples(policy: TypedPolicy, results: Sequence[ExampleResult]) -> str:
    source, lines = policy.document.source, []
    for result in results:
        place = f"{source.file}:{source.line_of(result.example.span.start)}"
        what = f'{place}: "{result.example.title}": {result.rule.name}'
        if result.as_expected:
            lines.append(f"ok     {what} {_VERBS[result.verdict]}")
        else:
            lines.append(
                f"WRONG  {what} should {result.expectation}, but is judged {result.verdict}"
            )
            lines.append(f"       {result.reason}")
    wrong = sum(not result.as_expected for result in results)
    tally = f"{len(results) - wrong} as expected, {wrong} wrong" if results else "no examples"
    return "\n".join([*lines, f"{source.file}: {tally}"])
