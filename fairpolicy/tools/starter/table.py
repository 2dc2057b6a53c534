"""What `init --data` asks about a table, and the statements that follow from the answers.

Blanks and "no answer" words count as unknown in a group's column, and are excluded in an outcome's
or a decision's. The table is then read under the draft; a fault is exit 2, and the draft stays.
`--count`, `--table`, `--sheet`, `--encoding` and `--decimal` have no statement, so `check` needs
them again.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from fairpolicy.cli._asking import Asker
from fairpolicy.errors import FairPolicyError, counted, listing, printable, quoted
from fairpolicy.inputs.columns import heading_key
from fairpolicy.inputs.sources import survey
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.tabulate.labels import class_key
from fairpolicy.language.names import match_key, means_no_answer
from fairpolicy.tools.starter import spelling as write

_NUMBER = r"-?(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"
_CUTOFF = re.compile(rf"\s*([<>]=?)\s*({_NUMBER})\s*")
_MOST_SHOWN, _FEW_NUMBERS = 60, 12
# For each role: its usual column, what that holds, and its positive side as a benefit or a flag.
_ROLES = {
    "outcome": ("y_true", "what really happened", "the good outcome", "what a flag should catch"),
    "decision": ("y_pred", "the decisions or scores", "the good decision", "being flagged"),
}


class DataInterview:
    """`statements` grows with each answer, and `remarks` with all that the user must be told."""

    def __init__(self, source: Source, asker: Asker, given: Mapping[str, Any]) -> None:
        self._source, self._asker, self._given = source, asker, given
        self._free = list(source.columns)
        self.statements: list[str] = []
        self.remarks: list[str] = []

    def ask(self, harm: str) -> tuple[str, ...]:
        """Gives the columns of the groups."""
        if self._asker.asks:
            seen = survey.first_values(self._source, self._free[:_MOST_SHOWN])
            self._asker.say(f"The columns of {self._source.name}, with values from its first rows:")
            for column in self._free:
                self._asker.say(f"  {printable(column)}: {quoted(seen.get(column, ()), 6)}")
        groups = self._groups()
        if harm != "unequal-selection":
            self._positive("outcome", harm == "false-accusation")
        elif any(answer for name, answer in self._given.items() if "outcome" in name):
            raise FairPolicyError(f"{harm} reads no outcomes", "leave out the flags on outcomes")
        self._positive("decision", harm == "false-accusation")
        return groups

    def _groups(self) -> tuple[str, ...]:
        question = "Columns that hold the groups, with commas between them"
        columns = self._asker.read("groups", question, None, self._columns, self._offered())
        self._free = [column for column in self._free if column not in columns]
        for flag in ("bands", "unknown"):
            for column in self._given[flag]:
                _pick(column, columns, heading_key, f"--{flag} names one of the groups' columns:")
        if sum(map(self._attribute, columns)):
            self.statements.append(write.ALLOW_UNKNOWN)
        return tuple(columns)

    def _positive(self, role: str, is_flag: bool) -> None:
        usual, holds, *meanings = _ROLES[role]
        default = next((name for name in self._free if heading_key(name) == usual), None)
        self._asker.say("")
        question, read = f"Column that holds {holds}", partial(self._columns, only=True)
        [column] = self._asker.read(role, question, default, read, self._offered())
        self._free.remove(column)
        counts = survey.values_of(self._source, column, class_key) or Counter()
        if len(classes := list(filter(None, counts))) == 1:
            problem = f"{quoted([column])} holds only {quoted(classes)}, so it tells nobody apart"
            raise FairPolicyError(problem, 'name another column; if a blank means "no", write that')
        is_few = 0 < len(classes) <= _FEW_NUMBERS
        numbers = None if is_few else survey.numbers_of(self._source, column, class_key)
        if not (classes or numbers):
            raise _neither(column)
        self._asker.say(offer := _describe(column, counts, numbers))

        def side(text: str) -> list[str] | str:
            cutoff = _CUTOFF.fullmatch(text)
            if not cutoff or class_key(text) in map(class_key, classes):
                chosen = _pick(text, classes, class_key, "give a cut-off such as >= 5, or from")
                if len(chosen) in (0, len(classes)):
                    raise FairPolicyError("some values must be positive, and some not", offer)
                return chosen
            found = numbers or survey.numbers_of(self._source, column, class_key)
            _refuse_outside(column, found, cutoff[2], cutoff[1] in ("<", ">="))
            return f"{cutoff[1]} {cutoff[2]}"

        question = f"Values that mean {meanings[is_flag]}, or a cut-off such as >= 5"
        answer = self._asker.read(f"positive_{role}", question, None, side, offer)
        if isinstance(answer, list):
            others = [value for value in classes if value not in answer]
            against = self._negative(role, others)
            when = f"in {write.values(answer)} against {write.values(against)}"
            lacking = {v: n for v, n in counts.items() if v not in answer + against}
        else:
            if self._given[f"negative_{role}"]:
                raise FairPolicyError(f"--negative-{role} is not for a cut-off", "leave it out")
            numbers = numbers or survey.numbers_of(self._source, column, class_key)
            assert numbers
            when, counts = answer, numbers.others + Counter({" ": numbers.rows})
            lacking = {v: n for v, n in numbers.others.items() if _is_missing(v, is_group=False)}
        question = f'Words for a positive {role} in reports, after "people who" (or none)'
        words = self._asker.read(f"{role}_words", question, "", _words)
        self.statements.append(f"positive {role} {words} when {write.name(column)} {when}")
        self.remarks.append(f"The positive {role} is {write.name(column)} {when}.")
        if lacking:
            self.statements.append(write.exclude(column, role, lacking))
            self._remark(column, lacking, counts.total(), "Excluded")

    def _negative(self, role: str, others: list[str]) -> list[str]:
        answers = [value for value in others if not _is_missing(value, is_group=False)] or others

        def read(text: str) -> list[str]:
            if text.strip() in ("", "rest") and "rest" not in others:
                return answers
            return _pick(text, others, class_key, "write rest, or some of") or answers

        if len(answers) == 1 and self._given[f"negative_{role}"] is None:
            return answers
        question = f"Values that mean a negative {role}; rows with any other are excluded"
        self._asker.say(offer := f"Write rest for {quoted(answers, 20)}.")
        return self._asker.read(f"negative_{role}", question, None, read, offer)

    def _attribute(self, column: str) -> bool:
        """Whether some of its rows are unknown."""
        counts = survey.values_of(self._source, column, match_key) or Counter()
        own = partial(_for_column, column)
        is_banded = own(self._given["bands"]) is not None
        is_few = 0 < len(counts) <= _FEW_NUMBERS and not is_banded
        numbers = None if is_few else survey.numbers_of(self._source, column, match_key)
        if not (any(counts) or numbers):
            raise _neither(column)
        self._asker.say("\n" + (offer := _describe(column, counts, numbers)))
        edges = []
        if numbers or is_banded:
            question = "Numbers at which a new band starts, such as 25,60; or none, for codes"
            read = partial(_edges, column, numbers, bool(counts))
            offer += f" Write --bands {printable(column)}=25,60."
            edges = self._asker.read("bands", question, None, read, offer, own)
        if not counts and numbers:
            counts = numbers.others + Counter({" ": numbers.rows})
        present = [value for value, _ in counts.most_common() if value.strip()]
        spotted = [v for v in present if _is_missing(v, is_group=True) and write.can_write(v)]

        def unknown_in(text: str) -> list[str]:
            if text == "none" and text not in present:
                return []
            return _pick(text, present, match_key, "write none, or some of") or spotted

        question = 'Values that mean "no answer"'
        question += f", if not {quoted(spotted, 20)} (or none)" if spotted else ", if any"
        unknown = self._asker.read("unknown", question, "", unknown_in, of=own) if present else []
        name, groups = write.name(column), [value for value in present if value not in unknown]
        if unknown:
            self.statements.append(f"merge {name} in {write.values(unknown)} into unknown")
        if edges:
            self.statements.append(write.split(column, edges))
        elif groups and write.can_write(text := "".join(groups)):
            # Unless it is needed, it is only offered: it would silence notes on doubtful groups.
            mark = "" if any(map(means_no_answer, groups)) else "# "
            if len(text) < 500 or not mark:
                self.statements.append(f"{mark}expect {name} in {write.values(sorted(groups))}")
        if lacking := {value: counts[value] for value in [*unknown, ""] if counts[value]}:
            self._remark(column, lacking, counts.total(), "Counted as unknown")
        return bool(lacking)

    def _columns(self, text: str, only: bool = False) -> list[str]:
        columns = _pick(text, self._free, heading_key, "the columns to choose from are")
        if not columns or (only and len(columns) > 1):
            raise FairPolicyError("name one column" + " or more" * (not only), self._offered())
        for column in columns:
            write.name(column)
        return columns

    def _offered(self) -> str:
        return f"The columns are {quoted(self._free, _MOST_SHOWN)}."

    def _remark(self, column: str, lacking: Mapping[str, int], rows: int, fate: str) -> None:
        share = 100 * sum(lacking.values()) / rows
        said = f"{fate}: in {printable(column)}, {_counts(lacking)}, or {share:.3g}% of the rows."
        over = f" That is over the draft's cap of {write.CAP}%, which blocks a pass."
        self.remarks.append(said + over * (share > write.CAP))


def _for_column(column: str, given: Mapping[str, str]) -> str | None:
    return next((v for n, v in given.items() if heading_key(n) == heading_key(column)), None)


def _pick(text: str, options: Iterable[str], key: Callable[[str], str], hint: str) -> list[str]:
    """Commas stand between the options named, and may stand inside one."""
    options = list(options)
    known = {key(own): own for own in options} | {match_key(own): own for own in options}
    pieces, chosen = text.split(",") if text.strip() else [], []
    while pieces:
        for end in range(len(pieces), 0, -1):
            typed = ",".join(pieces[:end])
            if found := known.get(match_key(typed)) or known.get(key(typed)):
                break
        else:
            listed = f"{hint} {quoted(options, _MOST_SHOWN)}" if options else "give a cut-off: >= 5"
            raise FairPolicyError(f"{quoted([pieces[0].strip()])} is not on offer", listed)
        chosen.append(found)
        del pieces[:end]
    return list(dict.fromkeys(chosen))


def _edges(column: str, numbers: survey.Numbers | None, is_few: bool, text: str) -> list[str]:
    if text.strip() == "none" and is_few:
        return []
    edges = [edge.strip() for edge in text.split(",")]
    if not all(re.fullmatch(_NUMBER, edge) for edge in edges):
        raise FairPolicyError(
            f"{quoted([text])} is no list of numbers", "write, for example, 25,60"
        )
    for edge in edges:
        _refuse_outside(column, numbers, edge, in_upper=True)
    return sorted({float(edge): edge for edge in edges}.values(), key=float)


def _refuse_outside(column: str, numbers: survey.Numbers | None, edge: str, in_upper: bool) -> None:
    if numbers is None:
        raise FairPolicyError(f"{quoted([column])} does not hold numbers", "go by its values")
    least, most, at = numbers.least, numbers.most, float(edge)
    if not (least < at <= most if in_upper else least <= at < most):
        raise FairPolicyError(f"everybody is on one side of {edge}", _describe(column, {}, numbers))


def _is_missing(value: str, is_group: bool) -> bool:
    return not value or write.seems_lacking(value, is_group)


def _words(text: str) -> str:
    return "" if text.strip() in ("", "none") else write.values([text.strip()])


def _describe(column: str, counts: Mapping[str, int], numbers: survey.Numbers | None) -> str:
    if numbers is None:
        return f"{printable(column)} holds {_counts(counts)}."
    others = f", and {_counts(numbers.others)}" if numbers.others else ""
    ends = f"from {numbers.least:.10g} to {numbers.most:.10g}"
    return f"{printable(column)} holds numbers {ends}{others}."


def _counts(counts: Mapping[str, int]) -> str:
    shown = [f"{quoted([v]) if v else 'blanks'} ({counted(n, 'row')})" for v, n in counts.items()]
    return listing(shown, 20)


def _neither(column: str) -> FairPolicyError:
    problem = f"{quoted([column])} holds neither numbers nor 1 to {survey.MOST_VALUES:,} values"
    return FairPolicyError(problem, "name another column: this one is empty, or like an identifier")
