"""Whatever `check` is given, to a dataset."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

from narwhals.dependencies import is_ibis_table

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.layout import Layout, layout_of, recorded, unused_features
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, UnreachableError, listing, option, quoted
from fairpolicy.inputs.columns import wanted_columns
from fairpolicy.inputs.headings import heading_key
from fairpolicy.inputs.roles import refuse_overriding, roles_of
from fairpolicy.inputs.settings import FLAGS, Settings
from fairpolicy.inputs.sources.databases import is_database, open_database
from fairpolicy.inputs.sources.source import FrameSource, Source
from fairpolicy.inputs.tabulate.pipeline import tabulate
from fairpolicy.inputs.tabulate.score_counts import MAX_EXACT_ROWS
from fairpolicy.language.expressions import metric_named
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key

# When a table is read once more, for the scores of ROC curves. For a small file that costs little,
# and it lets a stored result be shown as a whole page.
Curves = Literal["always", "for a small file", "never"]
_FOR_FRAMES = {"columns", "sensitive_features"}
_FOR_FILES = {"sheet", "encoding", "decimal"}


def is_metric_frame(data: object) -> bool:
    """Whoever holds a MetricFrame has imported fairlearn; nobody else should pay for it."""
    module = sys.modules.get("fairlearn.metrics")
    return module is not None and isinstance(data, module.MetricFrame)


def read(
    data: Any,
    policy: TypedPolicy,
    settings: Settings,
    sizes: Any = None,
    curves: Curves = "never",
    prepare: Callable[[Source], TypedPolicy] | None = None,
) -> tuple[Dataset, Layout]:
    """`prepare` sees a table first, and gives the policy with bands added."""
    if is_metric_frame(data):
        from fairpolicy.inputs.adapters.frames import read_frame

        _refuse_settings(settings, FLAGS.keys() - _FOR_FRAMES, "MetricFrame")
        return read_frame(data, policy, settings, sizes)
    if sizes is not None:
        raise DataError("sizes= is for a MetricFrame", "in a table of counts, name count=")
    features = [*settings.sensitive_features, *settings.control_features]
    layout = layout_for(policy, settings)
    needs = Needs(policy.metrics, policy.reads_spread)
    roles = roles_of(policy, needs, settings)
    wanted = wanted_columns(recorded(policy, layout), needs, roles)
    with open_source(data, wanted, settings) as source:
        policy = prepare(source) if prepare else policy
        dataset = tabulate(source, policy, layout, needs, roles)
        cells = dataset.cells
        # A check of a frame is often one of many, so it reads scores only for calibration.
        is_worth_it = source.is_file or (policy.reads_chances and isinstance(source, FrameSource))
        is_small = is_worth_it and (cells.people or 0) + cells.excluded <= MAX_EXACT_ROWS
        wants_curves = curves == "always" or (curves == "for a small file" and is_small)
        if wants_curves and cells.scores is None and not (policy.estimate or policy.classes):
            dataset = _with_curves(dataset, source, policy, layout, settings)
    stated = [policy.weight or "", *(when.column for when in policy.whens.values())]
    named = [*layout.attributes, *needs.own_columns, *roles.named, *stated]
    notes = [*unused_features(layout, features), *_unused_renames(named, settings)]
    return dataset.with_notes(*notes), layout


def layout_for(policy: TypedPolicy, settings: Settings) -> Layout:
    refuse_overriding(policy, "groups", settings, "sensitive_features", "control_features")
    refuse_overriding(policy, "within", settings, "control_features")
    return layout_of(policy, settings.sensitive_features, settings.control_features)


@contextmanager
def open_table(
    data: Any, policy: TypedPolicy, settings: Settings, purpose: str
) -> Iterator[Source]:
    """For a `purpose` that reads more of a table than a check does."""
    if is_metric_frame(data):
        raise DataError(
            f"{purpose} reads a table's rows, and a MetricFrame keeps none",
            "pass the table that the frame was made from",
        )
    needs = Needs(policy.metrics, policy.reads_spread)
    attributes = recorded(policy, layout_for(policy, settings))
    wanted = wanted_columns(attributes, needs, roles_of(policy, needs, settings))
    with open_source(data, wanted, settings) as source:
        yield source


def has_column(source: Source, name: str) -> bool:
    return heading_key(name) in map(heading_key, source.columns)


def try_reading(source: Source, policy: TypedPolicy, settings: Settings) -> None:
    """Raises what `read` would, on a source that is open already and may be a pipe."""
    needs = Needs(policy.metrics, policy.reads_spread)
    tabulate(source, policy, layout_of(policy, (), ()), needs, roles_of(policy, needs, settings))


def _with_curves(
    dataset: Dataset, source: Source, policy: TypedPolicy, layout: Layout, settings: Settings
) -> Dataset:
    """Adds score counts that the policy does not read, for ROC curves. No verdict may change."""
    needs = Needs((*policy.metrics, metric_named("auc")), spread=False)
    try:
        roles = roles_of(policy, needs, settings)
        wanted = {
            heading_key(getattr(roles.settings, role) or role) for role in ("y_true", "y_score")
        }
        if not wanted <= set(map(heading_key, source.columns)):
            return dataset
        source.needs_screening &= bool(settings.count)  # Its shape has been looked at already.
        scored = tabulate(source, policy, layout, needs, roles).cells
        if scored.dropped == dataset.cells.dropped:
            return dataset.map_cells(lambda cells: replace(cells, scores=scored.scores))
        problem = "some rows have no score or no label"
    except UnreachableError:
        raise
    except DataError as error:
        problem = error.message
    return replace(dataset, no_curves=f"There are no ROC curves: {problem}.")


@contextmanager
def open_source(data: Any, wanted: Sequence[str], settings: Settings) -> Iterator[Source]:
    if is_database(data):
        _refuse_settings(settings, _FOR_FILES, "database")
        with open_database(data, settings.table) as source:
            yield source
    elif settings.table is not None:
        raise DataError(
            f"{option('table')} names a table in a database, and no database's address was given",
            "write it as sqlite:///loans.db, duckdb:///loans.duckdb or postgresql://USER@HOST/NAME",
        )
    elif isinstance(data, Source):
        yield data
    elif isinstance(data, str | os.PathLike):
        from fairpolicy.inputs.sources.files import open_file

        with open_file(os.fspath(data), wanted, settings) as source:
            yield source
    else:
        _refuse_settings(settings, _FOR_FILES, "table in memory")
        if is_ibis_table(data):
            from fairpolicy.inputs.sources.ibis_source import IbisSource

            yield IbisSource(data)
        else:
            yield FrameSource(data)


def _refuse_settings(settings: Settings, names: set[str], kind: str) -> None:
    if given := sorted(names.intersection(settings.given())):
        hint = "leave it out"
        if kind == "MetricFrame":
            hint += ", or pass it to policy.frame(…)"
        keywords = listing([f"{name}=" for name in given])
        raise DataError(f"{keywords} would have no effect on a {kind}", hint)


def _unused_renames(named: Sequence[str], settings: Settings) -> Iterator[str]:
    if unused := [name for name in settings.columns if match_key(name) not in grouping_key(named)]:
        yield f"The policy does not read {quoted(unused)}, so renaming had no effect."
