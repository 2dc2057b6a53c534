"""Finds the rows of a table of counts that add up other rows.

A guess names some labels as those of totals. The rows without them are the parts. A labelled row
stands for the parts that agree with it wherever a part has its value, so `(Female, All)` stands for
the women, and `(All, All)` for everyone. The guess holds if each such row equals its parts.

A real group may equal others by chance. Evidence is the logarithm of the odds against that: it
grows with the size and the number of the figures that agree. The constants were set with
`python -m tests.inputs.total_rows`.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.inputs.tabulate.shapes import total_names
from fairpolicy.inputs.tabulate.shapes.row_keys import CodedColumn, blocks_of

CERTAIN = 6.5  # 80 selected of 200 give 7.5, and 20 of 50 give 5.5.
_LIKELY = 4.0
_ANY = -1
_LARGEST_TRIED = 3
_MOST_IN_SUBSETS = 16
_NEAR = 0.1


@dataclass(eq=False)
class Key:
    """A column that tells rows apart. `real` has the codes of labels that name no total.

    `enough` is the evidence on which a label whose name says nothing is taken for a total's.
    """

    column: CodedColumn
    role: Literal["group", "measured", "unread"]
    real: set[int] = field(default_factory=set)
    enough: float = CERTAIN

    @cached_property
    def subjects(self) -> list[tuple[int, int, str]]:
        """For each label such as "Female total": its code, that of "Female", and the rest."""
        texts = [text.lower() for text in self.column.texts]
        codes = {text: code for code, text in enumerate(texts) if text}
        return [
            (code, codes[subject], rest)
            for code in self.labels
            if np.isnan(self.column.figures[code])
            for subject, rest in total_names.subjects_of(texts[code], codes)
        ]

    @cached_property
    def labels(self) -> list[int]:
        """The codes that may be a total's."""
        return [code for code in range(len(self.column.values)) if code not in self.real]

    @cached_property
    def named(self) -> list[int]:
        """The codes that can only be meant as a total's."""
        texts = self.column.texts
        subtotals = {code for code, _, rest in self.subjects if total_names.says_total(rest)}
        return [
            code
            for code in self.labels
            if code in subtotals
            or total_names.says_total(texts[code])
            or (self.role != "unread" and len(texts) > 1 and total_names.says_all(texts[code]))
        ]

    def rows_with(self, codes: Sequence[int]) -> Mask:
        return np.isin(self.column.codes, codes)


Labels = dict[Key, list[int]]


@dataclass(frozen=True)
class TotalRows:
    """Rows that are totals. Unless `kind` is "certain", they can neither be skipped nor be read.

    `example` has a row that does not add up, and the figures of its parts.
    """

    kind: Literal["certain", "possible", "tangled", "wrong"]
    labels: Labels
    rows: Mask
    evidence: float
    example: tuple[int, Floats] | None = None


@dataclass(frozen=True)
class _Sums:
    """For each labelled row, the figures of its parts and what is known of those."""

    figures: Floats
    is_split: Mask  # Its parts have two or more values in a labelled column.
    is_even: Mask  # All its parts are equal, as in a study with groups of one size.
    covered: Mask  # This is over all rows: the parts of those that add up.


class Margins:
    """`figures` has each row's people, and beside them those selected if they are counted."""

    def __init__(self, keys: Sequence[Key], others: Sequence[Key], figures: Floats) -> None:
        self._keys, self._others, self._figures = keys, others, figures
        self._people = figures[:, 0]
        self._left = np.ones(len(figures), dtype=bool)

    def findings(self) -> Iterator[TotalRows]:
        """Each is set aside before the next is sought, since totals may hold subtotals."""
        while self._left.any():
            found = [finding for guess in self._guesses() if (finding := self._judged(*guess))]
            if not any(finding.kind == "certain" for finding in found):
                found += self._among_sums()
            if not found:
                return
            best = max(found, key=_merit)
            self._left &= ~best.rows
            yield best

    def _guesses(self) -> Iterator[tuple[Labels, Mask]]:
        guesses: list[Labels] = []
        named: Labels = {}
        by_text: dict[str, Labels] = defaultdict(dict)
        tried_texts = set[str]()
        for key in self._keys:
            rows, people = self._by_label(key)
            present = [code for code in key.labels if rows[code]]
            if codes := [code for code in key.named if rows[code]]:
                named[key] = codes
                guesses.append({key: codes})
            if np.count_nonzero(rows) < 2:
                continue
            # A total's rows are larger than the others.
            mean = people / np.maximum(rows, 1)
            large = [code for code in present if mean[code] * rows.sum() >= people.sum()]
            tried = sorted(large, key=lambda code: -mean[code])[:_LARGEST_TRIED]
            tried += [code for code in present if not key.column.texts[code]]
            guesses += [{key: [code]} for code in tried]
            tried_texts.update(key.column.texts[code].lower() for code in tried)
            for code in present:
                by_text[key.column.texts[code].lower()].setdefault(key, []).append(code)
            by_rest = defaultdict(list)
            for code, _, rest in key.subjects:
                if rows[code]:
                    by_rest[rest].append(code)
            guesses += [{key: codes} for codes in by_rest.values() if len(codes) > 1]
        # One word often marks the totals of every column.
        joint = [named, *(by_text[text] for text in sorted(tried_texts))]
        guesses += [labels for labels in joint if len(labels) > 1]
        for at, labels in enumerate(guesses):
            if labels not in guesses[:at]:
                labelled = self._rows_with(labels)
                yield labels, labelled
                if (largest := self._largest_of_repeats(labels, labelled)) is not None:
                    yield labels, largest

    def _largest_of_repeats(self, labels: Labels, rows: Mask) -> Mask | None:
        """SQL's ROLLUP writes a blank for a total, and also for the people of unknown group."""
        if any(key.column.texts[code] for key, codes in labels.items() for code in codes):
            return None
        order = np.flatnonzero(rows)[np.argsort(-self._people[rows], kind="stable")]
        cells = blocks_of((key.column.codes[order] for key in self._keys), len(order))
        largest = np.zeros_like(rows)
        largest[order[np.unique(cells, return_index=True)[1]]] = True
        return largest if (largest != rows).any() else None

    def _judged(self, labels: Labels, rows: Mask) -> TotalRows | None:
        parts, stated = self._left & ~rows, self._figures[rows]
        sums = self._sums(labels, rows, parts)
        agrees = np.isclose(sums.figures, stated, 1e-12).all(axis=1)
        telling = agrees & sums.is_split
        each = _evidence(stated)
        evidence = float(each[telling & ~sums.is_even].sum())
        pairs = [(key, code) for key, codes in labels.items() for code in codes]
        is_named = all(code in key.named for key, code in pairs)
        texts = [key.column.texts[code] for key, code in pairs]
        is_suggested = all(map(total_names.suggests_total, texts))
        if not agrees.all():
            wrong = int(np.flatnonzero(~agrees)[0])
            example = int(np.flatnonzero(rows)[wrong]), sums.figures[wrong]
            is_near = abs(sums.figures[:, 0] - stated[:, 0]) <= _NEAR * stated[:, 0]
            is_meant = is_suggested and is_near.all() and sums.is_split.any()
            is_likely = evidence - 2 * (~agrees).sum() >= CERTAIN and agrees.mean() >= 0.5
            if is_named or is_meant or is_likely:
                return TotalRows("wrong", labels, rows, evidence - (~agrees).mean(), example)
            return None
        is_whole = (sums.covered | ~parts | (self._people == 0)).all()
        enough = max(key.enough for key in labels) * (1 if is_whole else 2)
        is_certain = evidence >= enough and not self._has_own_values(rows, parts)
        if is_named or (is_suggested and telling.any()) or is_certain:
            is_tangled = (self._rows_with(labels) != rows).any()
            return TotalRows("tangled" if is_tangled else "certain", labels, rows, each.sum())
        # Labels such as "Office A Σ" may each repeat just one row.
        is_copy = len(pairs) > len(labels) and each.sum() >= 2 * CERTAIN
        if is_copy or (is_whole and (is_suggested or telling.any())) or evidence >= 1.5 * CERTAIN:
            return TotalRows("possible", labels, rows, evidence)
        return None

    def _sums(self, labels: Labels, rows: Mask, parts: Mask) -> _Sums:
        """By the first reading of each row's labels under which it adds up."""
        stated, figures = self._figures[rows], self._figures[parts]
        added, covered = np.zeros_like(stated), np.zeros_like(parts)
        is_split, is_even, is_done = np.zeros((3, len(stated)), dtype=bool)
        codes = np.array([key.column.codes[parts] for key in self._keys])
        is_filled = figures[:, 0] > 0
        labelled = [codes[at] for at, key in enumerate(self._keys) if key in labels]
        kinds = blocks_of(labelled, len(figures))
        for reading, meant in enumerate(self._readings(rows, parts)):
            patterns = blocks_of(meant != _ANY, len(stated))
            for pattern in np.unique(patterns[~is_done]):
                chosen = np.flatnonzero((patterns == pattern) & ~is_done)
                fixed = meant[:, chosen[0]] != _ANY
                both = np.hstack([meant[fixed][:, chosen], codes[fixed]])
                totals, blocks = np.split(blocks_of(both, both.shape[1]), [len(chosen)])
                sums = _added(blocks, figures, both.shape[1])[totals]
                agrees = np.isclose(sums, stated[chosen], 1e-12).all(axis=1)
                taken = agrees | (reading == 0)
                varies = _varying(blocks[is_filled], kinds[is_filled], both.shape[1])
                differs = [
                    _varying(blocks[is_filled], values, both.shape[1])
                    for values in figures[is_filled].T
                ]
                added[chosen[taken]] = sums[taken]
                is_split[chosen[taken]] = varies[totals[taken]]
                is_even[chosen[taken]] = ~np.any(differs, axis=0)[totals[taken]]
                is_done[chosen[agrees]] = True
                covered[parts] |= np.isin(blocks, totals[agrees])
        return _Sums(added, is_split, is_even, covered)

    def _readings(self, rows: Mask, parts: Mask) -> Iterator[Ints]:
        """For each key and labelled row, the code that its parts have, or `_ANY`.

        "Female total" may mean the women or everyone, and a blank may mean a blank or anything.
        """
        seen: list[Ints] = []
        for by_subject, with_blanks in product((True, False), repeat=2):
            meant = []
            for key in self._keys:
                column = key.column
                occurs = np.bincount(column.codes[parts], minlength=len(column.values)) > 0
                meaning = np.where(occurs, np.arange(len(occurs)), _ANY)
                if by_subject:
                    for code, subject, _ in reversed(key.subjects):  # The longest comes last.
                        if occurs[subject] and not occurs[code]:
                            meaning[code] = subject
                if not with_blanks:
                    meaning[[not text for text in column.texts]] = _ANY
                meant.append(meaning[column.codes[rows]])
            if not any(np.array_equal(meant, earlier) for earlier in seen):
                seen.append(np.array(meant))
                yield seen[-1]

    def _has_own_values(self, rows: Mask, parts: Mask) -> bool:
        """Whether the rows have a score or a class that no part has, and so say something new."""
        return any(
            key.real.intersection(np.setdiff1d(key.column.codes[rows], key.column.codes[parts]))
            for key in self._keys
            if key.role == "measured"
        )

    def _among_sums(self) -> Iterator[TotalRows]:
        """Totals whose rows do not line up with their parts, so that only sums can be compared."""
        keys = (*self._keys, *self._others)
        attributes = sum(key.role != "measured" for key in keys)
        for key in keys:
            rows, people = self._by_label(key)
            if np.count_nonzero(people) < 3:
                continue
            # Tables that are stacked, one for each attribute, repeat everyone under "All".
            largest = int(people.argmax())
            times, rest = divmod(people[largest], people.sum() - people[largest])
            if 0 < times <= attributes and not rest:
                others = np.where(np.arange(len(rows)) == largest, 0, times)
                yield from self._compared(key, largest, others, math.log(times))
            if key.role == "group" and np.count_nonzero(people) <= _MOST_IN_SUBSETS:
                yield from self._among_subsets(key)

    def _among_subsets(self, key: Key) -> Iterator[TotalRows]:
        """A label that totals only some of the others, as "Minority" does."""
        figures = _added(
            key.column.codes[self._left], self._figures[self._left], len(key.column.values)
        )
        codes = np.flatnonzero(figures[:, 0])
        sums = np.zeros((1, figures.shape[1]))
        for code in codes:
            sums = np.vstack([sums, sums + figures[code]])
        for code in codes:
            subsets = np.flatnonzero((sums == figures[code]).all(axis=1))
            luck = math.log(2) * (figures[codes, 0] < figures[code, 0]).sum()
            for subset in subsets[:_MOST_IN_SUBSETS].tolist():
                if 1 < subset.bit_count() < len(codes) - 1:
                    others = np.zeros(len(figures))
                    others[codes] = subset >> np.arange(len(codes)) & 1
                    yield from self._compared(key, int(code), others, luck)

    def _compared(self, key: Key, code: int, others: Floats, luck: float) -> Iterator[TotalRows]:
        """Whether a label equals the `others`, each taken so many times, beside the other keys.

        `luck` is the evidence that a search among so many sums would find by chance.
        """
        if code in key.real:
            return
        rows, weights = self._rows_with({key: [code]}), others[key.column.codes] * self._left
        every = [other for other in self._keys if other is not key]
        read = [other for other in every if other.role != "unread"]
        measured = [other for other in read if other.role == "measured"]
        is_suggested = total_names.suggests_total(key.column.texts[code])
        for context in (every, read, measured):
            blocks = blocks_of((other.column.codes for other in context), len(rows))
            stated = _added(blocks[rows], self._figures[rows], len(rows))
            if (stated != _added(blocks, self._figures * weights[:, None], len(rows))).any():
                continue
            # Round figures add up by design far more often than others do.
            unit = np.gcd.reduce(self._figures[rows | (weights > 0)].astype(np.int64), axis=None)
            evidence = float(_evidence(stated / max(unit, 1)).sum()) - luck
            evidence += CERTAIN * is_suggested
            if context is measured:  # Its rows say something of the other groups that no part does.
                if evidence >= CERTAIN:
                    yield TotalRows("tangled", {key: [code]}, rows, evidence)
            elif evidence >= key.enough + CERTAIN * (not is_suggested):
                yield TotalRows("certain", {key: [code]}, rows, evidence)
            elif evidence >= _LIKELY:
                yield TotalRows("possible", {key: [code]}, rows, evidence)
            return

    def _by_label(self, key: Key) -> tuple[Ints, Floats]:
        """The rows and the people that are left under each code."""
        codes, width = key.column.codes[self._left], len(key.column.values)
        people = np.bincount(codes, self._people[self._left], width)
        return np.bincount(codes, minlength=width), people.astype(float)

    def _rows_with(self, labels: Labels) -> Mask:
        marked = np.any([key.rows_with(codes) for key, codes in labels.items()], axis=0)
        return np.logical_and(self._left, marked)


def _merit(finding: TotalRows) -> tuple[bool, bool, float]:
    """One wrong total among others that add up is the plainest fault to report."""
    is_slip = finding.kind == "wrong" and finding.evidence > 0
    return finding.kind == "certain", is_slip, finding.evidence


def _evidence(figures: Floats) -> Floats:
    """Of each row that agrees. Given its people, those selected vary only by about their root."""
    people, selected = np.abs(figures[:, 0]), np.abs(figures[:, -1])
    evidence: Floats = np.log1p(people) + np.log1p(np.minimum(selected, abs(people - selected))) / 2
    return evidence


def _added(blocks: Ints, figures: Floats, length: int) -> Floats:
    return np.column_stack([np.bincount(blocks, values, length) for values in figures.T])


def _varying(blocks: Ints, values: Ints | Floats, length: int) -> Mask:
    """Which blocks have more than one value."""
    sample = np.zeros(length)
    sample[blocks] = values
    return np.bincount(blocks[values != sample[blocks]], minlength=length) > 0
