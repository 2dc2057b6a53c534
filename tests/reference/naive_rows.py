"""The statements on rows, one row at a time, before the naive evaluator judges what is left.

Like that one, it shares no code with fairpolicy. A row is a dict of cells as a text file holds
them, with None for a blank.
"""

import datetime
import math
import operator
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction as F
from functools import cache

from tests.reference import naive, naive_obstacles

ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NO_DECISION = {"base_rate", "mean_score", "scoring_rate", "auc", "brier", "calibration_error"}
_NO_OUTCOME = {"size", "inverse_size", "share", "selection_rate", "mean_prediction"}
SCORED = _NO_DECISION - {"base_rate"}
TIES = ("without ties", "with ties")


class Refused(Exception):
    """The table holds something that the policy makes an error."""


def metrics_of(policy):
    return naive.reads(policy.score) | naive.reads(policy.rule)


def reads_decisions(metrics):
    return bool(metrics - _NO_DECISION - naive.COUNTS)


def reads_outcomes(metrics):
    return bool(metrics - _NO_OUTCOME - {"mean_score", "scoring_rate"})


def value_of(cell):
    text = (cell or "").strip().casefold()
    return text or None


@cache
def number_in(cell):
    try:
        return F(cell)
    except ValueError:
        raise Refused(cell) from None


def day_in(cell):
    try:
        time = datetime.datetime.fromisoformat(cell)
    except ValueError:
        raise Refused(cell) from None
    return (time.astimezone(datetime.UTC) if time.tzinfo else time).date()


def period_of(day, unit):
    return {
        "year": f"{day.year}",
        "quarter": f"{day.year}-q{(day.month + 2) // 3}",
        "month": f"{day:%Y-%m}",
        "week": f"{day:%G-w%V}",
        "day": f"{day}",
    }[unit]


def meets(row, condition, unreadable, merged):
    """A test is false of a cell that it cannot read, which joins `unreadable`.

    Only a comparison looks at `merged`, the row without the cells that are merged into unknown.
    """
    kind, *parts = condition
    if kind in {"and", "or"}:
        met = [meets(row, part, unreadable, merged) for part in parts]
        return all(met) if kind == "and" else any(met)
    value = value_of(row[parts[0]])
    if value is None or kind in {"is blank", "is not blank"}:
        return kind == ("is blank" if value is None else "is not blank")
    if kind in {"in", "not in"}:
        return (value in map(value_of, parts[1])) == (kind == "in")
    if merged[parts[0]] is None:
        return False
    read = day_in if isinstance(parts[1], datetime.date) else number_in
    try:
        return ORDER[kind](read(row[parts[0]]), parts[1])
    except Refused:
        unreadable.append(value)
        return False


def is_positive(cell, when, cutoff):
    if when is None:
        if value_of(cell) in naive_obstacles.NO_ANSWERS:
            raise Refused(cell)
        return cell == "1"
    if when[0] in ORDER:
        return ORDER[when[0]](number_in(cell), cutoff)
    value, classes = value_of(cell), [value_of(v) for side in when[1:] for v in side]
    if value not in classes:
        raise Refused(cell)
    return value == value_of(cutoff) if when[0] == "each" else value in map(value_of, when[1])


@dataclass(eq=False)
class Person:
    cells: dict
    attributes: dict
    matches: list
    dropped: bool = False


@dataclass(frozen=True)
class Judged:
    """A row as the naive evaluator takes it. `s` is 1 - score where a low score is the good one."""

    attributes: dict
    y: int
    d: int
    s: F
    w: int
    turned: bool


class Audit:
    """One policy on one table. Any other that reads only these `metrics` may take its place."""

    def __init__(self, policy, rows, metrics=None):
        self.policy, self.setting = policy, policy.setting
        self.metrics = metrics or metrics_of(policy)
        self.data, self.seen = {}, {}
        self.when = self.setting.decision or ("classes",)
        self.by_score = self.when[0] not in {"classes", "each"}
        self.needed = (*self.setting.grouping, *["c"] * self.setting.within)
        self.refuse_shared_classes()
        # Among counts of only 0 and 1, a row of 0 is one person who is dropped.
        least = int({row["n"] for row in rows} == {"0", "1"})
        self.everyone = [self.person(r) for r in rows for _ in range(max(int(r["n"]), least))]
        self.included = [p for p in self.everyone if not any(p.matches)]
        self.complete = [p for p in self.included if not p.dropped]
        if not self.complete:
            raise Refused("no rows")

    def refuse_shared_classes(self):
        outcome = self.setting.outcome
        if self.when[0] == "each" and outcome and outcome[0] == "classes":
            shared = set(map(value_of, self.when[1])) == set(map(value_of, outcome[1] + outcome[2]))
            if shared and any(reads_decisions({m}) and reads_outcomes({m}) for m in self.metrics):
                raise Refused("the same classes")

    def person(self, row):
        merged = dict(row)
        for name, values, target in self.setting.merges:
            if target is None and value_of(row[name]) in map(value_of, values):
                merged[name] = None
        stated = [(condition, []) for condition, _ in self.setting.exclusions]
        matches = [meets(row, *statement, merged) for statement in stated]
        for at, (_, unreadable) in enumerate(stated):
            if unreadable and not any(matches[:at] + matches[at + 1 :]):
                raise Refused(*unreadable)
        attributes = {"c": None}
        for name in (*self.needed, *self.setting.controls):
            try:
                attributes[name] = self.attribute(name, row[name])
            except Refused:
                if not any(matches):
                    raise
                attributes[name] = None
        if any(matches):
            return Person(row, attributes, matches)
        if row["n"] == "0":
            return Person(row, attributes, matches, dropped=True)
        cells = {name: merged[name] for name in self.inputs()}
        if None in cells.values() and not self.setting.drop_incomplete:
            raise Refused("a blank")
        numbers = {name: number_in(cells[name]) for name in self.numeric() if cells.get(name)}
        return Person(row, attributes, matches, None in cells.values() or numbers.get("w") == 0)

    def numeric(self):
        outcome = self.setting.outcome
        return ["y_score", "w", *["y_true"] * bool(outcome and outcome[0] in ORDER)]

    def inputs(self):
        decided = reads_decisions(self.metrics)
        read = {
            "y_true": reads_outcomes(self.metrics),
            "y_pred": decided and not self.by_score,
            "y_score": self.metrics & SCORED or (decided and self.by_score),
            "w": self.setting.weighted,
        }
        return [name for name in read if read[name]]

    def attribute(self, name, cell):
        value = value_of(cell)
        for attribute, values, target in self.setting.merges:
            if attribute == name and value in map(value_of, values):
                value = value_of(target)
                break
        if name == "c" and value and self.setting.period:
            return period_of(day_in(cell), self.setting.period)
        if name == "b" and value and (value[0].isdigit() or value not in self.setting.bands):
            number = number_in(value)
            return self.setting.bands[0 if number < 2 else 1 if number <= 3 else 2]
        if name == "a" and value and value not in (self.setting.expected or [value]):
            raise Refused(cell)
        return value

    def cutoffs(self):
        if self.when[0] in {"top", "bottom"}:
            return TIES
        return [None] if self.when[0] == "classes" else self.when[1]

    def decision(self, person, cutoff):
        if self.when[0] not in {"top", "bottom"}:
            cell = person.cells["y_score" if self.by_score else "y_pred"]
            return is_positive(cell, self.setting.decision, cutoff)
        sign = 1 if self.when[0] == "top" else -1
        rivals = [p for p in self.complete if p.attributes["c"] == person.attributes["c"]]
        own, *scores = (sign * number_in(p.cells["y_score"]) for p in (person, *rivals))
        places = self.when[1] if self.when[1] > 1 else math.ceil(self.when[1] * len(rivals))
        if cutoff == "with ties":
            return sum(score > own for score in scores) < places
        return sum(score >= own for score in scores) <= places

    def judged(self, cutoff):
        inputs, outcome = self.inputs(), self.setting.outcome
        turned = self.when[0] in {"<", "<=", "bottom"}
        for person in self.complete:
            cells = person.cells
            y = "y_true" in inputs and is_positive(
                cells["y_true"], outcome, outcome and outcome[1][0]
            )
            d = reads_decisions(self.metrics) and self.decision(person, cutoff)
            s = number_in(cells["y_score"]) if "y_score" in inputs else 0
            w = int(cells["w"]) if self.setting.weighted else 1
            yield Judged(person.attributes, int(y), int(d), 1 - s if turned else s, w, turned)

    def group(self, person):
        """None for an unknown group."""
        group = tuple(person.attributes[name] for name in self.setting.grouping)
        return None if None in group else group

    def shares(self, people, lost):
        """For each group, how many of these people it lost, and how many it had."""
        groups = {self.group(p) for p in people}
        members = {group: [p for p in people if self.group(p) == group] for group in groups}
        return {group: (sum(map(lost, own)), len(own)) for group, own in members.items()}

    def excluded(self):
        """For each statement, its rows by group."""
        return [
            self.shares(self.everyone, lambda p, at=at: p.matches[at])
            for at in range(len(self.setting.exclusions))
        ]

    def unknown(self):
        names = self.attributes()
        return [p for p in self.included if p.dropped or None in map(p.attributes.get, names)]

    def attributes(self):
        return {*self.needed, *naive.controls_in(self.policy.rule)}

    def groups_of_strata(self):
        """The people of each group in each stratum, of those that would not be ignored."""
        for stratum in {p.attributes["c"] for p in self.everyone} - {None}:
            people = [p for p in self.everyone if p.attributes["c"] == stratum]
            share = F(len(people), len(self.everyone))
            if share >= self.policy.least_stratum_share or self.is_judged(stratum):
                for group in set(map(self.group, people)) - {None}:
                    members = [p for p in people if self.group(p) == group]
                    yield from [members] * (len(members) >= self.policy.least_size)

    def is_judged(self, stratum):
        size = sum(p.attributes["c"] == stratum for p in self.complete)
        return size > 0 and F(size, len(self.included)) >= self.policy.least_stratum_share

    def is_gone(self, members):
        """An `exclude` may take a whole stratum, but not one group of it."""
        if included := [p for p in members if not any(p.matches)]:
            return all(p.dropped for p in included)
        return self.is_judged(members[0].attributes["c"]) and any(
            cap < 1 and all(p.matches[at] for p in members)
            for at, (_, cap) in enumerate(self.setting.exclusions)
        )

    def of_lost_rows(self):
        policy, setting = self.policy, self.setting
        if F(len(self.unknown()), len(self.included)) > policy.unknown_share:
            yield "unknown_rows"
        for at, shares in enumerate(self.excluded()):
            parts = [s for group, s in shares.items() if group is None or s[1] >= policy.least_size]
            parts.append((sum(lost for lost, _ in shares.values()), len(self.everyone)))
            small = [s for group, s in shares.items() if group and s[1] < policy.least_size]
            if small and sum(lost for lost, _ in small) >= policy.least_size:
                parts.append(tuple(map(sum, zip(*small, strict=True))))
            if any(F(*part) > setting.exclusions[at][1] for part in parts):
                yield "excluded_past_cap"
        sizes = Counter(map(self.group, self.everyone))
        if any(map(self.is_gone, self.groups_of_strata())) or any(
            lost == had or F(lost, had) > policy.unknown_share
            for group, (lost, had) in self.shares(self.included, lambda p: p.dropped).items()
            if group is not None and sizes[group] >= policy.least_size
        ):
            yield "group_dropped"

    def of_rows(self, rows, decided, scored, has_outcomes):
        yield from self.of_lost_rows()
        for name in self.attributes():
            yield from naive_obstacles.of_attribute(name, rows, self.setting)
        if decided:
            yield from naive_obstacles.of_decisions(rows, has_outcomes)
        if scored:
            yield from naive_obstacles.of_scores(rows, has_outcomes)
        if has_outcomes and (scored or (decided and self.by_score)):
            yield from naive_obstacles.of_direction(rows)

    def obstacles(self, cutoff):
        """The kinds that touch the rule, whether or not the policy allows them."""
        policy, data, read = self.policy, self.data[cutoff], naive.reads(self.policy.rule)
        has_outcomes = reads_outcomes(self.metrics)
        inputs = reads_decisions(read), bool(read & SCORED), has_outcomes
        leaves_out = policy.least_size, policy.least_stratum_share, policy.unknown_share
        key = cutoff, leaves_out, inputs, frozenset(self.attributes())
        if key not in self.seen:
            self.seen[key] = set(self.of_rows(data.rows, *inputs))
        return self.seen[key].union(
            naive_obstacles.of_strata(data, policy), naive_obstacles.of_controls(data, policy)
        )

    def answers(self):
        """The verdicts and the scores, each by stratum and cut-off."""
        policy, verdicts, scores = self.policy, {}, {}
        read, dropped = naive.reads(policy.rule), len(self.included) - len(self.complete)
        for cutoff in self.cutoffs():
            if cutoff not in self.data:
                self.data[cutoff] = naive.Data(list(self.judged(cutoff)), self.setting, dropped)
            data, at = self.data[cutoff], {True: cutoff, False: None}
            truths = data.truths(policy) or {None: None}
            stands = True in truths.values() and self.obstacles(cutoff) - set(policy.allowed)
            names = {
                True: "inconclusive" if stands else "pass",
                False: "fail",
                None: "inconclusive",
            }
            for stratum, truth in truths.items():
                verdicts[stratum, at[reads_decisions(read)]] = names[truth]
            for stratum, score in data.scores(policy).items():
                scores[stratum, at[reads_decisions(naive.reads(policy.score))]] = score
        return verdicts, scores

    def account(self):
        """The rows that are read, excluded, unknown, ignored and judged."""
        policy, unknown = self.policy, self.unknown()
        known = [p for p in self.complete if p not in unknown]
        ignored = 0
        for person in known:
            size = sum(p.attributes == person.attributes for p in self.complete)
            ignored += size < policy.least_size or not self.is_judged(person.attributes["c"])
        read = len(self.everyone)
        return read, read - len(self.included), len(unknown), ignored, len(known) - ignored
