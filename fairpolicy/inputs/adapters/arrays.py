"""Arrays, as fairlearn and scikit-learn pass them, to cells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats, Ints, combinations
from fairpolicy.cells.dataset import Cells, Dataset
from fairpolicy.cells.layout import Layout, layout_of, recorded, unused_features
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.columns import purpose_of
from fairpolicy.inputs.headings import find_column, find_heading, heading_key
from fairpolicy.inputs.roles import (
    model_columns,
    named_columns,
    roles_of,
    stated_columns,
    tested_columns,
)
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import FrameSource
from fairpolicy.inputs.tabulate.groups import GroupCoder, Treatment
from fairpolicy.inputs.tabulate.pipeline import tabulate
from fairpolicy.language.expressions import own_columns
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key

_STATEMENTS = {
    "y_true": "`positive outcome`, and no labels were given",
    "y_pred": "`positive decision`, and no y_pred was given",
    "y_score": "`positive decision`, and no y_score was given",
    "y_baseline": "`positive baseline`, and no y_baseline was given",
    "sample_weight": "`weigh rows by`, and no sample_weight was given",
}


@dataclass(frozen=True)
class Arrays:
    """Arrays of one length as one table, and the settings that name its columns."""

    table: pd.DataFrame
    settings: Settings

    def layout(self, policy: TypedPolicy) -> Layout:
        return layout_of(policy, self.settings.sensitive_features, self.settings.control_features)

    def dataset(
        self,
        policy: TypedPolicy,
        layout: Layout,
        needs: Needs | None = None,
        whole_counts: bool = True,
    ) -> Dataset:
        """Without `whole_counts`, a row may stand for a fraction of a person."""
        needs = needs or Needs(policy.metrics, policy.reads_spread)
        for attribute in recorded(policy, layout):
            self._feature(attribute, policy.controls)
        arrays = self.with_tested(policy)
        source = FrameSource(arrays.table)
        source.name = "the input"
        source.needs_screening = False
        # The vectors stand for the columns that the policy names.
        stated = stated_columns(policy)
        given: Any = {role: role for role in stated if role in self.table}
        roles = roles_of(policy, needs, replace(self.settings, **given))
        for name, statement in roles.named.items():
            arrays.column(name, statement)
        if needs.reader_of("y_baseline") and "y_baseline" not in stated:
            arrays.column("y_baseline", "`baseline`")
        for role, name in stated.items():
            if role not in given and getattr(roles.settings, role):
                arrays.column(name, _STATEMENTS[role])
        dataset = tabulate(source, policy, layout, needs, roles, whole_counts)
        read = dataset.provenance["columns"].values()
        unused = unused_features(layout, [name for name in self._features if name not in read])
        return dataset.with_notes(*unused)

    def expected_dataset(
        self, policy: TypedPolicy, layout: Layout, needs: Needs, chance: Floats
    ) -> Dataset:
        """For a randomised model: each row is a positive decision with its `chance`.

        The table's labels must be 0 and 1.
        """
        selected = self.table.assign(y_pred=1, _count=chance)
        rejected = self.table.assign(y_pred=0, _count=1 - chance)
        table = pd.concat([selected, rejected])
        table = table[table["_count"] > 0].reset_index(drop=True)
        both = Arrays(table, replace(self.settings, count="_count"))
        return both.dataset(policy, layout, needs, whole_counts=False)

    def row_cells(self, policy: TypedPolicy, cells: Cells) -> Ints:
        """Numbers each row's combination of groups, in the order of `cells`.

        Rows that `cells` left out may hold any value, and have combinations of their own.
        """
        codes = [self.coded(policy, attribute.name).codes for attribute in cells.attributes]
        return combinations(np.column_stack(codes))[1]

    def coded(self, policy: TypedPolicy, attribute: str) -> GroupCoder:
        """Each row's value of the attribute, as the policy merges and splits it."""
        values = self.table[self._feature(attribute)].to_numpy()
        treatment = Treatment.of(policy, attribute)._replace(expect=None, lenient=True)
        return GroupCoder(attribute, list(values), np.ones(len(values)), treatment)

    def take(self, rows: Ints) -> "Arrays":
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True))

    def column(self, name: str, statement: str) -> str:
        """The table's name for a column that a statement of the policy reads."""
        wanted = self.settings.renamed(name)
        fix = f'pass it as values={{"{wanted}": …}}'
        return find_heading(list(self.table), wanted, "the input", f"the policy's {statement}", fix)

    def with_tested(self, policy: TypedPolicy) -> "Arrays":
        """A role's vector stands for its column, if an `exclude` reads that and it is lacking."""
        tested = grouping_key(tested_columns(policy))
        copies = {
            self.settings.renamed(name): self.table[role]
            for role, name in stated_columns(policy).items()
            if role in self.table and match_key(name) in tested and self._lacks(name)
        }
        return replace(self, table=self.table.assign(**copies)) if copies else self

    def found_in(
        self, X: Any, policy: TypedPolicy, given_otherwise: Iterable[str] = ()
    ) -> dict[str, Any]:
        """Those of X's columns that the policy's statements read, and that nothing else gives."""
        _refuse_stored_answers(policy)
        inputs = {
            role: name
            for role, name in stated_columns(policy).items()
            if role not in {"y_pred", "y_score"}
        }
        if any(metric.kind.of_model for metric in policy.metrics):
            inputs.setdefault("y_baseline", "y_baseline")
        given = grouping_key([name for role, name in inputs.items() if role in self.table])
        given |= grouping_key(given_otherwise)
        wanted = {
            heading_key(self.settings.renamed(name))
            for name in (*named_columns(policy), *own_columns(policy.metrics), *inputs.values())
            if match_key(name) not in given and self._lacks(name)
        }
        if not wanted:
            return {}
        if isinstance(X, pd.DataFrame):
            return {
                str(name): column for name, column in X.items() if heading_key(str(name)) in wanted
            }
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            return {}
        return {
            column.name: column.to_numpy()
            for column in frame.iter_columns()
            if heading_key(column.name) in wanted
        }

    def with_columns(self, columns: Mapping[str, Any], rows: Ints | None = None) -> "Arrays":
        """Adds columns that have a value for each of `rows`, by default all, and no other."""
        _refuse_repeats([*self.table, *columns])
        index = self.table.index if rows is None else pd.Index(rows)
        added = {name: _column(name, values) for name, values in columns.items()}
        _check_lengths({"the others": index.to_series(), **added})
        placed = {name: column.set_axis(index) for name, column in added.items()}
        return replace(self, table=self.table.assign(**placed)) if placed else self

    def features_among(self, columns: Iterable[object]) -> list[int]:
        """The positions of the columns that are named as a sensitive feature is."""
        keys = set(map(match_key, self.settings.sensitive_features))
        return [
            position for position, column in enumerate(columns) if match_key(str(column)) in keys
        ]

    @property
    def _features(self) -> tuple[str, ...]:
        return self.settings.sensitive_features + self.settings.control_features

    def _lacks(self, name: str) -> bool:
        return heading_key(self.settings.renamed(name)) not in map(heading_key, self.table)

    def _feature(self, attribute: str, controls: tuple[str, ...] = ()) -> str:
        return find_column(
            self._features,
            self.settings.renamed(attribute),
            "sensitive_features has no",
            purpose_of(attribute, controls),
            f'pass a DataFrame or a dict, as in sensitive_features={{"{attribute}": …}}',
        )


def gather(
    sensitive_features: Any,
    control_features: Any = None,
    settings: Settings | None = None,
    values: Any = None,
    **vectors: Any,
) -> Arrays:
    """`vectors` go by their roles, and `values` has other columns by name. None is left out."""
    sensitive = _features(sensitive_features, "sensitive_feature")
    control = _features(control_features, "control_feature")
    given = [*vectors.items(), *_features(values, "value")]
    others = [(name, vector) for name, vector in given if vector is not None]
    named = [*sensitive, *control, *others]
    _refuse_repeats([name for name, _ in named])
    columns = {name: _column(name, vector) for name, vector in named}
    _check_lengths(columns)
    check_indexes(dict(named))
    return Arrays(
        pd.DataFrame(columns, copy=False),
        replace(
            settings or Settings(),
            sensitive_features=tuple(name for name, _ in sensitive),
            control_features=tuple(name for name, _ in control),
            sample_weight="sample_weight" if "sample_weight" in dict(others) else None,
        ),
    )


def _refuse_repeats(names: list[str]) -> None:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise DataError(f"two inputs are named {quoted(repeated)}", "rename one of them")


def _features(features: Any, prefix: str) -> list[tuple[str, Any]]:
    """Gives each feature the name that MetricFrame would give it."""
    if features is None:
        return []
    if isinstance(features, Mapping | pd.DataFrame):
        return [
            (name if isinstance(name, str) else f"{prefix}_{position}", values)
            for position, (name, values) in enumerate(features.items())
        ]
    other = nw.from_native(features, eager_only=True, pass_through=True)
    if isinstance(other, nw.DataFrame):
        return [(series.name, series.to_list()) for series in other.iter_columns()]
    name = getattr(features, "name", None)
    if isinstance(name, str) and name:
        return [(name, features)]
    array = features if hasattr(features, "ndim") else np.array(features, dtype=object)
    if array.ndim == 2:
        return [(f"{prefix}_{position}", column) for position, column in enumerate(array.T)]
    return [(f"{prefix}_0", features)]


def _column(name: str, values: Any) -> pd.Series:
    if isinstance(values, pd.Series):
        return values.reset_index(drop=True)
    # numpy would turn a NaN in a list of texts into "nan", and show what a mask hides.
    kind = object if isinstance(values, list | tuple) else None
    array = values if np.ma.isMaskedArray(values) else np.asarray(values, kind)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise DataError(
            f"{name} must have one value a row, and its shape is {array.shape}",
            "pass the values themselves; of predict_proba, pass the positive class's column",
        )
    return pd.Series(array).infer_objects()


def _check_lengths(columns: Mapping[str, pd.Series]) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
        raise DataError(f"the inputs differ in length: {lengths}", "pass one value a row in each")


def is_by_name(data: object) -> bool:
    """Whether it is a dict of columns. One of SciPy's sparse matrices is a dict too."""
    return isinstance(data, Mapping) and not hasattr(data, "shape")


def check_indexes(inputs: Mapping[str, Any]) -> None:
    """Refuses pandas inputs whose indexes differ, also where they are the values of a dict."""
    flat = dict(inputs)
    for name, data in inputs.items():
        if is_by_name(data):
            flat |= {f"{name}[{key}]": data[key] for key in data}
    indexes = {
        name: data.index
        for name, data in flat.items()
        if isinstance(data, pd.Series | pd.DataFrame)
    }
    names = list(indexes)
    for name in names[1:]:
        if not indexes[name].equals(indexes[names[0]]):
            raise DataError(
                f"the indexes of {quoted([names[0], name])} differ, so it is not clear which "
                "rows belong together",
                "align them with .reindex(…) or .loc[…]; to pair rows by position, pass "
                ".to_numpy()",
            )


def _refuse_stored_answers(policy: TypedPolicy) -> None:
    """A column of that name in X would hold another model's answers."""
    for name in own_columns(policy.metrics):
        if role := model_columns(policy).get(match_key(name)):
            raise DataError(
                f"a metric reads the column {quoted([name])}, which stands for the model's answers",
                f"write {role} in its place, as in: metric m = mean({role})",
            )
