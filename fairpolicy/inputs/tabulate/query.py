"""The one grouped query. It runs inside the table's own engine, and only sums come back.

Labels and attributes are grouped as they stand, so all that is said about their meaning is
decided afterwards, once, on the few buckets that come back.

Scores that are stored as float16 or float32 are compared with a threshold or a band's edge at their
own precision, so that a score of 0.9 meets a threshold of 0.9.
"""

import contextlib
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Mask, without_residue
from fairpolicy.cells.layout import Layout, recorded
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.inputs.columns import find_columns
from fairpolicy.inputs.roles import Roles, stated_columns
from fairpolicy.inputs.sources.source import Frame, Source
from fairpolicy.inputs.tabulate.buckets import (
    BLANK,
    COMPARISONS,
    FINITE,
    NOBODY,
    WEIGHTS,
    Buckets,
    compared,
    first_met,
    flag,
    is_fractional,
    number,
    state_of,
)
from fairpolicy.inputs.tabulate.chances import ESTIMATED, STATE, Chances
from fairpolicy.inputs.tabulate.dates import Dates
from fairpolicy.inputs.tabulate.exclusions import Exclusions
from fairpolicy.inputs.tabulate.groups import Band
from fairpolicy.inputs.tabulate.unknowns import Unknowns
from fairpolicy.language.model import Split, TypedPolicy
from fairpolicy.language.rows import Cutoffs
from fairpolicy.language.subgroups import FEWER
from fairpolicy.measures.sums import CALIBRATION_BINS, MISSES, Term

MAX_BUCKETS = 1_000_000
MAX_SUBGROUP_BUCKETS = 4_000_000  # subgroups read many attributes at once
_MOST_NESTED = 8
CLUSTER = "cluster"
MISTAKEN = "mistaken"  # the rows whose prediction, as a number, is not their outcome
_CHOSEN = "chosen_"


class Query:
    """`classes` and `numbers` are the aliases of the columns that are measured as such."""

    late: tuple[str, ...] = ()  # those in which a blank is dropped, since it is yet to come

    def __init__(
        self, source: Source, policy: TypedPolicy, layout: Layout, needs: Needs, roles: Roles
    ) -> None:
        columns = find_columns(source.columns, source.name, recorded(policy, layout), needs, roles)
        self.source, self.columns, self.needs, self.roles = source, columns, needs, roles
        self.aliases = {name: f"attribute{at}" for at, name in enumerate(columns.attributes)}
        self._own = {name: f"own{at}" for at, name in enumerate(columns.own)}
        self.statistics = needs.statistics("sample_weight" in columns.roles)
        self._terms = list(dict.fromkeys(s.term for s in self.statistics if s.term.mean))
        self.thresholded = roles.by_score and "y_pred" in needs.classes
        as_numbers = {"y_true": isinstance(roles.outcome, Cutoffs), "y_pred": roles.by_score}
        as_numbers["y_baseline"] = isinstance(roles.baseline, Cutoffs)
        self.classes = sorted(r for r in needs.classes & columns.roles.keys() if not as_numbers[r])
        numeric = (r for r in columns.roles if r not in self.classes or r in needs.numbers)
        measured = {role: columns.roles[role] for role in numeric}
        measured |= {self._own[name]: column for name, column in columns.own.items()}
        self.numbers = list(measured)
        self.unread = [column for column in source.columns if column not in columns.read.values()]
        self.exclusions = Exclusions(policy.exclusions, columns.named, roles.settings.date_format)
        self.selection = selection = self.exclusions.selection.copy()
        selection.values.update({role: columns.roles[role] for role in self.classes})
        selection.numbers.update(measured)
        for name, column in columns.attributes.items():
            kind = selection.raw if policy.period_of(name) else selection.values
            (selection.banded if policy.split_of(name) else kind)[self.aliases[name]] = column
        if policy.cluster:
            selection.values[CLUSTER] = columns.named[policy.cluster]
        self.chances = Chances(policy.estimate, columns.named) if policy.estimate else None
        selection.numbers.update(self.chances.numbers if self.chances else {})
        stated = stated_columns(policy).items()
        by_policy = {name: columns.roles[role] for role, name in stated if role in columns.roles}
        self.unknowns = Unknowns(policy, by_policy | columns.read)
        self.unknowns.read_cells(selection)
        selected = source.select(selection)
        with source.reading():
            self.frame = self._emptied(selected)
        self.schema = self.frame.collect_schema()
        self._bands: dict[str, list[str]] = {}
        self._dates: dict[str, Dates] = {}
        with source.reading():
            self.keys = self.exclusions.keys(source, self.schema) | self._role_keys()
            if "count" in self.numbers:
                # A row of no people must not stretch the range of a bucket's scores.
                self.keys[NOBODY] = flag(number("count") == 0)
            for name in self.aliases:
                self.keys |= self._attribute_keys(policy, name)
            if policy.estimate and self.chances:
                self.aliases[policy.estimate.attribute] = ESTIMATED
                self.keys[STATE] = self.chances.state
                self.frame = self.chances.scaled(self.frame)

    @property
    def score(self) -> nw.Expr:
        """Turned round if need be, so that a high one is positive."""
        return number("y_score") * -1 if self.roles.low_is_good else number("y_score")

    def add_key(self, name: str, key: nw.Expr, columns: dict[str, str]) -> None:
        """Divides the buckets of later queries further. `key` reads `columns` by their aliases."""
        self.selection = self.selection.copy()
        self.selection.values.update(columns)
        selected = self.source.select(self.selection)
        with self.source.reading():
            frame = self._emptied(selected)
            self.schema = frame.collect_schema()
            self.frame = self.chances.scaled(frame) if self.chances else frame
        self.keys[name] = key

    def _emptied(self, frame: Frame) -> Frame:
        dates = self.exclusions.date_aliases
        return self.unknowns.emptied(frame, self.source, self.selection, dates)

    def provenance(self) -> dict[str, Any]:
        return self.source.provenance() | {"columns": self.columns.read}

    def changed(self) -> DataError:
        """For a later query that finds other people, as in a live table or a random sample."""
        return DataError(
            f"{self.source.name} gave other groups when it was read again",
            "check a copy that does not change, whose columns have plain types: numbers or text",
        )

    def values_of(self, attribute: str, buckets: Buckets) -> list[Any]:
        """Each bucket's value, the label of its band, or a day of its period."""
        alias = self.aliases[attribute]
        if dates := self._dates.get(alias):
            distinct = {key: dates.value(key) for key in set(buckets.columns[f"{alias}_key"])}
            return [distinct.get(key) for key in buckets.columns[f"{alias}_key"]]
        texts = buckets.columns.get(alias, [None] * len(buckets))
        if alias not in self._bands:
            return texts
        bands = zip(buckets.columns[f"{alias}_band"], texts, strict=True)
        return [self._bands[alias][int(band)] if band >= 0 else text for band, text in bands]

    def total(self, buckets: Buckets, term: Term, label: Mask) -> Floats:
        """A term of each bucket, given whether its label is positive."""
        if term.mean is None:
            if term.merge == "max":
                return buckets.floats("max_sample_weight")
            return buckets.weighed(term.power)
        prefix = "" if term.merge == "sum" else f"{term.merge}_"
        cases = [buckets.floats(prefix + name) for name in self._cases(term)]
        totals = np.where(label, cases[-1], cases[0])
        if alias := self._signed_input(term):
            ends = (abs(buckets.floats(f"{end}_{alias}")) for end in ("min", "max"))
            return without_residue(totals, np.maximum(*ends) * buckets.weighed(term.power))
        return totals

    def _signed_input(self, term: Term) -> str | None:
        """The alias of the column that the term adds up, if its values can cancel."""
        if not (term.mean and term.can_cancel):
            return None
        return self._own[term.mean.name] if term.mean.is_own else term.mean.inputs[0]

    def sums(self, for_subgroups: bool = False) -> Buckets:
        most = MAX_SUBGROUP_BUCKETS if for_subgroups else MAX_BUCKETS
        if for_subgroups:
            self.source.spare_memory()
        keys = dict(self.keys)
        if MISSES[0] in self.statistics:
            edges = [at / CALIBRATION_BINS for at in range(1, CALIBRATION_BINS)]
            keys["bin"] = self._count_met("y_score", "<" if self.roles.low_is_good else ">", edges)
        extremes = {alias: number(alias) for alias in self.numbers}
        for term in (term for term in self._terms if term.merge != "sum"):
            extremes |= {n: term.expression(None, row) for n, row in self._cases(term).items()}
        halves = self._halves
        summed = {half + n: e for half, own in halves.items() for n, e in self._summed(own).items()}
        for role in self.columns.roles.keys() & {"count", "selected"}:
            summed[f"{role}_fractional"] = flag(is_fractional(role))
        if {"y_true", "y_pred"} <= self.needs.numbers:
            summed[MISTAKEN] = flag(number("y_true") != number("y_pred"))
        buckets = self._run(keys, summed, extremes, limit=most + 1)
        if len(buckets) > most:
            raise self._too_many(buckets, most)
        if isinstance(self.frame, nw.DataFrame) and (lost := len(self.frame) - buckets.rows.sum()):
            raise DataError(
                f"the {self.source.name} lost {counted(lost, 'row')} when it was grouped",
                "give the columns plain types, numbers or text, or upgrade its library",
            )
        for alias, dates in (self._dates | self.exclusions.dates).items():
            key = f"{alias}_key"
            dates.refuse_two_kinds(self.source, self.selection, keys[key], buckets.columns[key])
        self._found = buckets
        buckets = _halved(buckets) if _CHOSEN in halves else buckets
        return self._with_people_known(buckets) if "count" in self.numbers else buckets

    def _with_people_known(self, buckets: Buckets) -> Buckets:
        """Settles whom the rows stand for where their count does not say."""
        is_counted, people = buckets.marked("count_state", FINITE), buckets.people
        people = np.where(is_counted, people, 0)  # any others are excluded or refused
        if (buckets.floats("max_count")[is_counted] <= 1).all() and people.any():
            # Such a column counts nothing: it picks rows. Those that it leaves out are people too.
            people = np.where(buckets.marked(NOBODY), buckets.rows, people)
        return Buckets(buckets.columns | {"people": people.tolist()})

    def halves(self, buckets: Buckets) -> list[tuple[nw.Expr | None, Mask]]:
        """Each set of people that a row stands for: how many, or None for 1, and its buckets."""
        if _CHOSEN not in self._halves:
            return [(self._people, np.ones(len(buckets), dtype=bool))]
        each = enumerate(self._halves.values())
        return [(people, buckets.floats("decision") == at) for at, people in each]

    def inputs_of(self, term: Term, label: nw.Expr | int) -> dict[str, nw.Expr | float]:
        """Those of a row, once its label is known."""
        row, *if_positive = self._cases(term).values()
        return row | {"y_true": label} if if_positive else row

    def place(self, alias: str, where: nw.Expr, anywhere: bool = False) -> tuple[str, Any] | None:
        """Of the first row that meets `where`, and unless `anywhere` is not excluded."""
        if alias == "count":  # it is read in excluded rows too, unless no cap needs it
            where = where & (self.exclusions.needs_count(self._found) | (state_of(alias) == FINITE))
        elif not anywhere:
            where = where & self.exclusions.kept(self._found)
        return self.source.locate(self.selection, where, alias, self._emptied)

    def score_counts(self, key: nw.Expr, where: nw.Expr) -> Buckets:
        """The same buckets, each divided by `key`, with their least and greatest score."""
        keys = self.keys | {"score_key": key}
        return self._run(keys, self._weights(self._people), {"y_score": self.score}, where)

    def _run(
        self,
        keys: dict[str, nw.Expr],
        summed: dict[str, nw.Expr],
        extremes: dict[str, nw.Expr],
        where: nw.Expr | None = None,
        limit: int | None = None,
    ) -> Buckets:
        # Dask and Arrow take only plain columns inside `agg`, so all arithmetic comes first.
        computed = keys | summed | {f"of_{name}": value for name, value in extremes.items()}
        added = {name: value for name, value in computed.items() if name not in self.schema}
        with self.source.reading():
            frame = self.frame if where is None else self.frame.filter(where)
            frame = frame.with_columns(**added) if added else frame
            if frame.implementation.is_pandas() and not (summed or extremes):
                from fairpolicy.inputs.sources.counting import count_rows

                if counts := count_rows(frame.select(list(keys)).to_native()):
                    return self._buckets(counts)
            result = frame.group_by(list(keys)).agg(
                nw.len().alias("rows"),
                *(nw.col(name).sum() for name in summed),
                *(nw.col(f"of_{name}").min().alias(f"min_{name}") for name in extremes),
                *(nw.col(f"of_{name}").max().alias(f"max_{name}") for name in extremes),
            )
            return self._buckets(self.source.fetch(result if limit is None else result.head(limit)))

    def _buckets(self, columns: dict[str, list[Any]]) -> Buckets:
        classes = {role: self.columns.roles[role] for role in self.classes if role in columns}
        return self.unknowns.with_classes(Buckets(columns), classes)

    def _summed(self, people: nw.Expr | None) -> dict[str, nw.Expr]:
        summed = self._weights(people)
        weights = [summed.get(name) for name in WEIGHTS]
        for term in (term for term in self._terms if term.merge == "sum"):
            weight = next((w for w in weights[term.power :: -1] if w is not None), None)
            summed |= {n: term.expression(weight, row) for n, row in self._cases(term).items()}
        if self.chances:
            return summed | self.chances.summed({"people": None, **summed})
        if "y_true" in self.needs.classes and "y_score" in self.numbers:
            summed["scores"] = _scaled(people, self.score)
            summed["squared_scores"] = summed["scores"] * self.score
        return summed

    def _weights(self, people: nw.Expr | None) -> dict[str, nw.Expr]:
        summed = {} if people is None else {"people": people}
        if "sample_weight" in self.selection.numbers:
            summed["weight"] = _scaled(summed.get("people"), number("sample_weight"))
            if self.needs.spread:
                summed["w2_weight"] = summed["weight"] * number("sample_weight")
        return summed

    def _cases(self, term: Term) -> dict[str, dict[str, nw.Expr | float]]:
        """The inputs of a row, by the name of the term's column.

        Which label is positive is settled later, so a term that reads it is summed for both.
        """
        assert term.mean is not None
        name, mean = f"term{self._terms.index(term)}", term.mean
        row: dict[str, nw.Expr | float] = {role: number(role) for role in mean.inputs}
        if mean.needs_probabilities and self.roles.low_is_good:
            row["y_score"] = 1 - number("y_score")
        if mean.is_own:
            row["own"] = number(self._own[mean.name])
        if "y_true" in row and not mean.is_regression:
            return {f"{name}_if{label}": row | {"y_true": label} for label in (0, 1)}
        return {name: row}

    @property
    def _halves(self) -> dict[str, nw.Expr | None]:
        """A row that counts those selected stands for two sets of people."""
        if "selected" not in self.columns.roles:
            return {"": self._people}
        chosen = nw.when(state_of("selected") == FINITE).then(number("selected")).otherwise(0.0)
        return {"": number("count") - chosen, _CHOSEN: chosen}

    @property
    def _people(self) -> nw.Expr | None:
        return number("count") if "count" in self.columns.roles else None

    def _role_keys(self) -> dict[str, nw.Expr]:
        keys = {role: nw.col(role) for role in self.classes}
        keys |= {f"{alias}_state": state_of(alias) for alias in self.numbers}
        outcome, decision = self.roles.outcome, self.roles.decision
        if isinstance(outcome, Cutoffs) and "y_true" in self.needs.classes:
            keys["label"] = self._count_met("y_true", outcome.operator, outcome.values)
        if isinstance(decision, Cutoffs) and self.thresholded:
            keys["decision"] = self._count_met("y_score", decision.operator, decision.values)
        if isinstance(old := self.roles.baseline, Cutoffs) and "y_baseline" in self.numbers:
            keys["baseline"] = self._count_met("y_baseline", old.operator, old.values)
        if "sample_weight" in self.numbers:
            keys["weightless"] = flag(number("sample_weight") == 0)
        if "selected" in self.numbers:
            keys["too_many"] = flag(compared("selected", ">", number("count")))
        return keys

    def _attribute_keys(self, policy: TypedPolicy, name: str) -> dict[str, nw.Expr]:
        alias, merged = self.aliases[name], [v for m in policy.merges_of(name) for v in m.values]
        if period := policy.period_of(name):
            # A merge comes first, and may name any one day.
            dates = Dates(alias, self.schema[alias], self.roles.settings.date_format)
            self._dates[alias] = dates
            unit = "day" if merged else period.unit
            return {f"{alias}_key": dates.by_period(unit, self.frame.implementation)}
        keys = {alias: nw.col(alias)} if alias in self.schema else {}
        if (split := policy.split_of(name)) and f"{alias}_number" in self.schema:
            self._bands[alias] = [*map(Band, split.labels), *merged]
            keys[f"{alias}_band"] = self._band(alias, split)
        return keys

    def _count_met(self, alias: str, symbol: str, edges: Sequence[float]) -> nw.Expr:
        stored = (self.source.as_stored(self.selection.column(alias), edge) for edge in edges)
        hardest_first = sorted(stored, reverse=symbol[0] == ">")
        met = [COMPARISONS[symbol](number(alias), edge) for edge in hardest_first]
        if 1 < len(met) <= _MOST_NESTED:
            return first_met([(own, len(met) - at) for at, own in enumerate(met)])
        return reduce(add, map(flag, met))

    def _band(self, alias: str, split: Split) -> nw.Expr:
        """The index of the band or of the merged value, or -1 where there is no number."""
        edges = zip(split.boundaries, split.in_upper, strict=True)
        band = reduce(
            add, (self._count_met(alias, ">=" if upper else ">", [edge]) for edge, upper in edges)
        )
        first = len(split.labels)
        for at, value in enumerate(self._bands[alias][first:], first):
            with contextlib.suppress(ValueError):  # a merge comes first, and may name a number
                merged = self.source.as_stored(self.selection.column(alias), float(value))
                band = nw.when(flag(number(alias) == merged) == 1).then(at).otherwise(band)
        return (band + 1) * flag(state_of(alias) != BLANK) - 1

    def _too_many(self, buckets: Buckets, most: int) -> DataError:
        keys = {key: key.removesuffix("_key") for key in buckets.columns}
        named = [key for key, alias in keys.items() if alias in self.selection.columns]
        alias = keys[max(named, key=lambda name: len(set(buckets.columns[name])))]
        if most > MAX_BUCKETS:
            problem = f"the columns have more than {most:,} combinations of values"
            widest = quoted([self.selection.column(alias)])
            return DataError(f"{problem}, and {widest} has the most values", FEWER)
        kind = "scores" if alias in self.classes else "an identifier"
        return DataError(
            f"the columns have more than {MAX_BUCKETS:,} combinations of values, and "
            f"{quoted([self.selection.column(alias)])} looks like {kind}",
            "name a column of categories; `split` divides a number into bands, and a threshold "
            "makes decisions from scores",
        )


def _halved(buckets: Buckets) -> Buckets:
    """Each bucket twice: its people who were not selected, and then those who were."""
    own, zeros = buckets.columns, [0] * len(buckets)
    halves = {name: own[name] + own.get(_CHOSEN + name, own[name]) for name in own}
    return Buckets(halves | {"rows": own["rows"] + zeros, "decision": zeros + [1] * len(zeros)})


def _scaled(weight: nw.Expr | None, value: nw.Expr) -> nw.Expr:
    return value if weight is None else weight * value
