"""A fairlearn MetricFrame to cells.

In a frame of the user's own functions, a column counts by its name or an alias, and a single
function by its `__name__`. A rate also gives its complement. Since fairlearn and scikit-learn
report 0 for 0/0, these are scored as given but judged as undefined:

- an exact 0 in `f1` or a rate of the confusion matrix, unless a `positives` or `negatives` column
  gives its denominator;
- any `balanced_accuracy`, unless both of those columns are there;
- a `selection_rate` of 0 in every group, which is what "yes"/"no" decisions give;
- a row that is all NaN, unless `count` or a metric such as `accuracy` shows that it has no people.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats, Mask
from fairpolicy.cells.dataset import UNKNOWN, Cells, Dataset
from fairpolicy.cells.layout import Layout, layout_of, unused_features
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import BUILD_FRAME, cannot_give, derived, stated_complement
from fairpolicy.cells.stated import FrameOverall, StatedByFrame
from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.columns import purpose_of
from fairpolicy.inputs.headings import find_column, heading_key
from fairpolicy.inputs.roles import statement_text
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.tabulate.census import census_of, idle_notes
from fairpolicy.inputs.tabulate.groups import GroupCoder, Treatment
from fairpolicy.inputs.values import BadValues, as_text
from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import FROM_SIZE, METRIC_NAMES, Formula
from fairpolicy.language.model import Split, TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.rows import Rank
from fairpolicy.measures.sums import CLUSTERS, MAX_WEIGHT, SIZE, WEIGHT, Statistic, Term

# In these attributes `policy.frame` leaves what a MetricFrame has no room for: the dataset, what
# the policy did to the rows, the `split` of each feature, and the metrics that were summed.
ATTACHED = "_fairpolicy_cells"
APPLIED = "_fairpolicy_row_statements"
BANDED = "_fairpolicy_splits"
MEASURED = "_fairpolicy_metrics"

# The names of the sums that `policy.metrics` adds to a frame.
_SUM = re.compile(
    r"(size|positives|negatives)|(w2_)?(weight|n_\w+|sum_.+)|miss_\d|(squares|min|max)_.+"
)
_Columns = dict[str, Floats]
_NEVER_UNDEFINED = {"selection_rate", "accuracy", "error_rate", "base_rate", "mae", "mse"}


def frame_features(frame: Any, settings: Settings) -> tuple[list[str], list[str]]:
    """Its sensitive and its control features, under the policy's names for them."""
    ours = {match_key(theirs): name for name, theirs in settings.columns.items()}

    def renamed(levels: Sequence[object] | None) -> list[str]:
        return [ours.get(match_key(str(level)), str(level)) for level in levels or ()]

    return renamed(frame.sensitive_levels), renamed(frame.control_levels)


def read_frame(
    frame: Any, policy: TypedPolicy, settings: Settings, sizes: Any = None
) -> tuple[Dataset, Layout]:
    sensitive, control = frame_features(frame, settings)
    features = [*control, *sensitive]
    if not policy.groupings and settings.sensitive_features:
        sensitive = list(settings.sensitive_features)
    layout = layout_of(policy, sensitive, control)
    for name in layout.attributes:
        fix = f'pass named features (a DataFrame), or rename with columns={{"{name}": …}}'
        find_column(
            features, name, "the frame has no feature", purpose_of(name, policy.controls), fix
        )
    dataset = frame_dataset(frame, policy, policy.metrics, settings, sizes, layout.attributes)
    if policy.cluster:
        _refuse_uncounted_clusters(dataset.cells, layout)
    return dataset.with_notes(*unused_features(layout, features)), layout


def _refuse_uncounted_clusters(cells: Cells, layout: Layout) -> None:
    for grouping in layout.groupings:
        if not Panel(cells, grouping, layout.strata).holds(CLUSTERS):
            problem = f"the frame's clusters were not counted by {quoted(grouping)}"
            raise DataError(problem, "check the table itself: policy.check(table)")


def frame_dataset(
    frame: Any,
    policy: TypedPolicy,
    metrics: Sequence[Metric],
    settings: Settings,
    sizes: Any,
    judged: Sequence[str] = (),
) -> Dataset:
    """`judged` are the attributes that are read, by default all of the frame's."""
    sensitive, control = frame_features(frame, settings)
    names = [*control, *sensitive]
    if hasattr(frame, ATTACHED):
        _refuse_other_bands(frame, policy, names, judged)
        _refuse_other_formulas(frame, metrics)
        return _attached(frame, policy, names)
    refuse_row_statements(policy)

    table = frame.by_group
    table = table.to_frame() if isinstance(table, pd.Series) else table
    sums, given = _sort_columns(table, metrics, settings)
    if sizes is not None:
        sums["size"] = _sizes(sizes, table.index, sums.get("size"))
    present = _present(table, sums, given)
    cells = Cells(
        (),
        np.zeros((int(present.sum()), 0), dtype=np.intp),
        {_statistic(name): values[present] for name, values in sums.items()},
        StatedByFrame(
            {name: values[present] for name, values in given.items()},
            _overall(frame, table, control, policy, metrics, settings),
        ),
    )
    _check_columns(cells, metrics, table)
    cells = replace(cells, weighted=_is_weighted(cells.sums))
    index = table.index[present]
    values = [list(index.get_level_values(level)) for level in range(index.nlevels)]
    idle = idle_notes(policy, None, dict(zip(names, values, strict=True)))
    dataset = Dataset((cells,), tuple(idle), {"source": "MetricFrame"})
    return _regrouped(dataset, names, values, policy)


def row_statements(policy: TypedPolicy) -> tuple[object, ...] | None:
    """All that a policy does to rows, which a frame's cells cannot undo."""
    conditions = tuple(exclusion.condition.key for exclusion in policy.exclusions)
    whens = {role: when.key for role, when in policy.whens.items()}
    sampled = policy.has_sums_by_grouping
    if not (conditions or whens or policy.weight or policy.merges or policy.periods or sampled):
        return None
    values = policy.merges, policy.splits, policy.periods, policy.expects, policy.within
    # Only under `confidence` are the decisions near a rank's edge counted.
    has_edges = isinstance(policy.whens.get("y_pred"), Rank) and policy.confidence is not None
    stated = conditions, whens, policy.weight, values, has_edges
    if not sampled:
        return stated
    # The sums of clusters are those of particular groupings and metrics.
    return *stated, policy.cluster, policy.pair, policy.estimate, policy.groupings, policy.rules


def _refuse_other_bands(
    frame: Any, policy: TypedPolicy, names: Sequence[str], judged: Sequence[str]
) -> None:
    """The numbers are gone once they are banded, and equal labels can hide other edges."""
    for name, built in zip(names, getattr(frame, BANDED), strict=True):
        split = policy.split_of(name)
        is_read = split or match_key(name) in grouping_key(judged or names)
        if built and is_read and not (split and split.key == built.key):
            problem = f"the frame was built under another `split` of {quoted([name])}"
            raise DataError(problem, f"build it again, with {BUILD_FRAME}")


def _refuse_other_formulas(frame: Any, metrics: Sequence[Metric]) -> None:
    """Sums go by a metric's name, which two policies may give to different formulas."""
    built = {metric.name: metric for metric in getattr(frame, MEASURED)}
    for metric in metrics:
        if built.get(metric.name, metric) != metric:
            problem = f"the frame was built under another meaning of `{metric.name}`"
            raise DataError(problem, f"build it again, with {BUILD_FRAME}")


def _attached(frame: Any, policy: TypedPolicy, names: Sequence[str]) -> Dataset:
    dataset: Dataset = getattr(frame, ATTACHED)
    applied = getattr(frame, APPLIED, None)
    if applied != row_statements(policy):
        problem = "the frame was built under a policy that treats rows in another way"
        raise DataError(problem, f"build it again, with {BUILD_FRAME}")
    if applied is None:
        # Nothing was done to the rows, so this policy's bands and expected values can be applied.
        splits = getattr(frame, BANDED)
        census = dataset.cells.census
        if census:
            census = _census_under(policy, census, names, _labels(census, splits))
        dataset = _regrouped(dataset, names, _labels(dataset.cells, splits), policy)
        dataset = dataset.map_cells(lambda cells: replace(cells, census=census))
    return dataset.map_cells(lambda cells: _named(cells, names))


def _labels(cells: Cells, splits: Sequence[Split | None]) -> list[list[str]]:
    """For each attribute, every cell's value. `splits` are those that are applied already."""
    labels = cells.labels([attribute.name for attribute in cells.attributes], cells.codes)
    columns = zip(splits, zip(*labels, strict=True), strict=True)
    return [Treatment(split=split).as_groups(column) for split, column in columns]


def _census_under(
    policy: TypedPolicy, census: Cells, names: Sequence[str], labels: Sequence[Sequence[str]]
) -> Cells:
    """The rows that were dropped count against this policy's bands."""
    treatments = {name: Treatment.of(policy, name) for name in names}
    people = census.sums[SIZE]
    shares = {statistic: counts / people for statistic, counts in census.sums.items()}
    return census_of(treatments, dict(zip(names, labels, strict=True)), people, shares)


def _named(cells: Cells, names: Sequence[str]) -> Cells:
    attributes = tuple(
        replace(attribute, name=name)
        for attribute, name in zip(cells.attributes, names, strict=True)
    )
    census = _named(cells.census, names) if cells.census else None
    return replace(cells, attributes=attributes, census=census)


def refuse_row_statements(policy: TypedPolicy) -> None:
    if any(metric.kind.of_model for metric in policy.metrics):
        raise DataError(
            "a MetricFrame holds one model's decisions, and the policy reads `baseline`",
            "use policy.frame(y_pred=…, y_baseline=…, sensitive_features=…), or check the table "
            "itself: policy.check(table)",
        )
    statements = {
        "exclude": policy.exclusions,
        "weigh": policy.weight,
        "outcome": policy.whens.get("y_true"),
        "decision": policy.whens.get("y_pred"),
        "cluster": policy.cluster,
        "pair": policy.pair,
        "estimate": policy.estimate,
    }
    if written := [name for name, statement in statements.items() if statement]:
        hint = "check the table itself: policy.check(table)"
        raise DataError(
            "a MetricFrame has no rows, and the policy needs them for: "
            f"{statement_text(policy, written[0])}",
            hint if policy.estimate or policy.pair else f"use {BUILD_FRAME}, or {hint}",
        )


def _sort_columns(
    table: pd.DataFrame, metrics: Sequence[Metric], settings: Settings
) -> tuple[_Columns, _Columns]:
    """The frame's statistics, and its metrics by our names for them."""
    read = {match_key(settings.renamed(name)): "size" for name in ("size", "count")}
    read |= {match_key(settings.renamed(metric.name)): metric.name for metric in metrics}
    has_sums = {"count", "weight"} <= set(table.columns)
    sums: _Columns = {}
    given: _Columns = {}
    exact = {match_key(str(column)) for column in table.columns}
    for column in table.columns:
        key = match_key(str(column))
        if key not in read and (spaced := heading_key(key)) not in exact:
            key = spaced  # such as "selection rate"
        name = read.get(key) or (METRIC_NAMES[key].name if key in METRIC_NAMES else None)
        if name:
            into = sums if name in {"size", "positives", "negatives"} else given
        elif has_sums and _SUM.fullmatch(str(column)):
            name, into = str(column), sums
        else:
            continue
        try:
            values = table[column].to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError):
            raise DataError(
                f"the frame's column {quoted([column])} does not hold one number a group",
                "give that name to a function that returns a number",
            ) from None
        if name in into and not np.allclose(into[name], values, equal_nan=True):
            raise DataError(
                f"the frame has two columns for `{name}`, and they differ",
                f"rename {quoted([column])} if it is another metric",
            )
        into[name] = values
    return sums, {name: values for name, values in given.items() if name not in FROM_SIZE}


def _statistic(name: str) -> Statistic:
    merge = name[:3] if name.startswith(("min_", "max_")) else "sum"
    return Statistic(name, Term(0, merge=merge))


def _sizes(sizes: Any, index: pd.Index, counted: Floats | None) -> Floats:
    def key(group: Any) -> tuple[str, ...]:
        values = group if isinstance(group, tuple) else (group,)
        return tuple(match_key(as_text(value)) for value in values)

    hint = "pass one size for each row of frame.by_group: a dict, a Series or a list in its order"
    try:
        if isinstance(sizes, Mapping | pd.Series):
            by_group = {key(group): size for group, size in sizes.items()}
            if by_group.keys() - set(map(key, index)):
                raise DataError("sizes= names a group that the frame does not have", hint)
            sizes = [by_group.get(key(group), np.nan) for group in index]
        values = np.array(sizes, dtype=float).reshape(len(index))
    except (TypeError, ValueError) as error:
        if isinstance(error, DataError):
            raise
        raise DataError(f"sizes= does not fit the frame's {len(index)} groups", hint) from None
    if counted is not None and (np.nan_to_num(counted) != np.nan_to_num(values)).any():
        raise DataError("sizes= differs from the frame's own count", "leave sizes= out")
    return values


def _present(table: pd.DataFrame, sums: _Columns, given: _Columns) -> Mask:
    """The rows that have people. Without sizes, an empty row may be an undefined value instead."""
    empty: Mask = table.isna().all(axis=1).to_numpy()
    if "size" not in sums:
        return ~empty if given.keys() & _NEVER_UNDEFINED else np.ones(len(table), dtype=bool)
    size = np.nan_to_num(sums["size"], posinf=-1)
    wrong = (size < 0) | (size != size.round()) | ((size == 0) & ~empty)
    if wrong.any():
        raise DataError(
            f"the group {quoted([table.index[wrong][0]])} has no usable size",
            "each group's size is a whole number of people, at least 1",
        )
    return np.asarray(size > 0)


def _check_columns(cells: Cells, metrics: Sequence[Metric], table: pd.DataFrame) -> None:
    for metric in metrics:
        if metric.kind.formula is Formula.COUNT:
            continue
        counted = derived(metric, cells.sums)
        stated = cells.stated.by_cell.get(metric.name)
        if counted is None and stated is None and not stated_complement(cells, metric):
            error = cannot_give(cells, metric)
            raise DataError(f"{error.message}: it has {quoted(table.columns)}", error.hint)
        if counted is None:
            _refuse_impossible(cells, stated_complement(cells, metric) or metric)
        if counted is None or stated is None:
            continue
        # Where the counts say "undefined", a library's 0 is no contradiction.
        if not np.allclose(counted, np.where(np.isnan(counted), np.nan, stated), equal_nan=True):
            raise DataError(
                f"the frame's `{metric.name}` does not agree with the counts beside it",
                f"sample weights must reach every function; {BUILD_FRAME} takes sample_weight",
            )


def _refuse_impossible(cells: Cells, metric: Metric) -> None:
    """A rate in percent, or its complement, would meet any limit on one side."""
    values, (low, high) = cells.stated.by_cell[metric.name], metric.kind.bounds
    outside = values[(values < low - 1e-9) | (values > high + 1e-9)]
    if (outside := outside[np.isfinite(outside)]).size:
        raise DataError(
            f"the frame's `{metric.name}` is {outside[0]:g} for a group, which it cannot be",
            "give a rate as a share from 0 to 1, and another metric another name",
        )


def _is_weighted(sums: dict[Statistic, Floats]) -> bool:
    tallies = [values for statistic, values in sums.items() if statistic.name.startswith("n_")]
    return WEIGHT in sums and bool(
        sums.get(MAX_WEIGHT, np.ones(1)).max() != 1
        or (sums[WEIGHT] != sums[SIZE]).any()
        or any((values != values.round()).any() for values in tallies)
    )


def _overall(
    frame: Any,
    table: pd.DataFrame,
    control: Sequence[str],
    policy: TypedPolicy,
    metrics: Sequence[Metric],
    settings: Settings,
) -> FrameOverall | None:
    overall = frame.overall
    if not control:
        overall = pd.DataFrame([np.atleast_1d(overall)], columns=table.columns)
    elif isinstance(overall, pd.Series):
        overall = overall.to_frame(table.columns[0])
    _, given = _sort_columns(overall, metrics, settings)
    levels = []
    for level, name in enumerate(control):
        values = list(overall.index.get_level_values(level))
        coder = _coder(name, values, np.ones(len(overall)), policy)
        levels.append([match_key((*coder.attribute.labels, "")[code]) for code in coder.codes])
    keys = list(zip(*levels, strict=True)) if control else [()]
    if len(set(keys)) < len(keys):
        return None  # the frame has no value for strata that bands or spellings merge
    rows = [{name: float(given[name][row]) for name in given} for row in range(len(keys))]
    return FrameOverall(tuple(control), dict(zip(keys, rows, strict=True)))


def _coder(name: str, values: Sequence[Any], people: Floats, policy: TypedPolicy) -> GroupCoder:
    try:
        return GroupCoder(name, values, people, Treatment.of(policy, name))
    except BadValues as bad:
        shown = quoted(sorted({as_text(value) for value in bad.values}))
        message = f"the frame's feature {quoted([name])} holds {shown}, which is {bad.problem}"
        raise DataError(message, bad.hint) from None


def _regrouped(
    dataset: Dataset, names: Sequence[str], values: Sequence[Sequence[Any]], policy: TypedPolicy
) -> Dataset:
    """Applies the policy's bands and expected values. Rows that then coincide stay apart."""
    cells = dataset.cells
    people = cells.sums.get(SIZE, np.ones(len(cells.codes)))
    coders = [
        _coder(name, column, people, policy) for name, column in zip(names, values, strict=True)
    ]
    codes = np.column_stack([coder.codes for coder in coders])
    if (codes == UNKNOWN).any() and SIZE not in cells.sums:
        raise DataError(
            "the frame has a blank group, and no sizes to count its people as unknown",
            f'add "count": fairlearn.metrics.count to its metrics, or use {BUILD_FRAME}',
        )
    attributes = tuple(coder.attribute for coder in coders)
    regrouped = dataset.map_cells(lambda cells: replace(cells, attributes=attributes, codes=codes))
    return regrouped.with_notes(*(note for coder in coders for note in coder.notes))
