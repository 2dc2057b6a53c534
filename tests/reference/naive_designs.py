"""Matched sets, classes and lists, worked out row by row with plain Python."""

from collections import defaultdict
from itertools import permutations, product
from math import ceil
from statistics import fmean


def complete_sets(rows, pair, group):
    """For each complete set, its rows by group; and how many rows are in no such set."""
    groups = {row[group] for row in rows if row[group]}
    sets = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row[group]:
            sets[row[pair]][row[group]].append(row)
    complete = [by_group for by_group in sets.values() if by_group.keys() == groups]
    return complete, len(rows) - sum(len(own) for each in complete for own in each.values())


def mean_over_sets(sets, group, number):
    return fmean(fmean(map(number, each[group])) for each in sets)


def flips(sets, one, other, event):
    """Two rows of different groups differ so often, less half of that for two of each group."""

    def differ(pairs):
        pairs = list(pairs)
        return fmean(event(a) != event(b) for a, b in pairs) if pairs else 0

    def of_set(each):
        within = (differ(permutations(each[group], 2)) for group in (one, other))
        return differ(product(each[one], each[other])) - sum(within) / 2

    return fmean(map(of_set, sets))


def in_top(rows, score, per, amount, with_ties):
    """For each row, whether it is among the highest of its list."""
    lists = defaultdict(list)
    for row in rows:
        lists[row[per]].append(row[score])
    chosen = []
    for row in rows:
        scores = lists[row[per]]
        wanted = amount if amount >= 1 else ceil(round(amount * len(scores), 9))
        above = sum(other > row[score] for other in scores)
        tied = sum(other == row[score] for other in scores)
        chosen.append(above < wanted if with_ties else above + tied <= wanted)
    return chosen
