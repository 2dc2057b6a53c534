"""Questions that a flag can answer beforehand."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from fairpolicy.errors import FairPolicyError, placed
from fairpolicy.tools.starter.draft import QUESTIONS

_T = TypeVar("_T")


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Asker:
    def __init__(self, asks: bool, given: Mapping[str, Any]) -> None:
        self.asks, self._given = asks, given

    def say(self, text: str) -> None:
        if self.asks:
            click.echo(text, err=True)

    def choose(self, name: str) -> str:
        question = QUESTIONS[name]
        if self._given[name] or (question.default and not self.asks):
            return str(self._given[name] or question.default)
        choices = list(question.choices)
        unanswered = FairPolicyError(
            f"no answer to: {question.text}", f"give {flag(name)} {'|'.join(choices)}"
        )
        if not self.asks:
            raise unanswered
        self.say(f"\n{question.text}")
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        for number, choice in numbered.items():
            self.say(f"  {number}. {choice}: {question.choices[choice]}")
        allowed = click.Choice([*numbered, *choices], case_sensitive=False)
        try:
            answer = click.prompt(
                "Answer", question.default, type=allowed, show_choices=False, err=True
            )
        except click.Abort:
            self.say("")
            raise unanswered from None
        return str(numbered.get(answer, answer))

    def read(
        self,
        name: str,
        question: str,
        default: str | None,
        read: Callable[[str], _T],
        offer: str = "",
        of: Callable[[Any], str | None] = lambda given: given,
    ) -> _T:
        """With no `default` there is no guess. `of` finds the answer in the flag's value."""
        given = of(self._given[name])
        if given is None and self.asks:
            while True:
                try:
                    return read(
                        click.prompt(question, default, show_default=bool(default), err=True)
                    )
                except FairPolicyError as error:
                    self.say(str(error))
        if (answer := default if given is None else given) is None:
            raise FairPolicyError(f"no answer to: {question}", f"give {flag(name)}. {offer}")
        with placed(flag(name)):
            return read(answer)
