import os
from pathlib import Path
from typing import Any

import click

from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._exits import Exit
from fairpolicy.cli._options import (
    data_argument,
    file_option,
    format_option,
    only_value,
    policy_argument,
    single_option,
    verbose_option,
)
from fairpolicy.cli._output import emit, output_option
from fairpolicy.cli._printing import FORMATS, print_result, tell


def _zip_file(context: click.Context, flag: click.Parameter, given: tuple[Path, ...]) -> object:
    if any(path.suffix.lower() != ".zip" for path in given):
        raise click.UsageError("--pack writes a zip file; end its name in .zip")
    return only_value(context, flag, given)


@click.command("check")
@policy_argument
@data_argument
@data_options()
@file_option("--board", help="Demand this board's approval of the policy.")
@click.option("--curves", is_flag=True, help="Keep ROC curves in the JSON of a large file too.")
@single_option(
    "--pack",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="FILE.zip",
    callback=_zip_file,
    help="Also write an evidence pack, which `show` judges again without the data.",
)
@format_option(*FORMATS)
@verbose_option
@output_option
def command(
    policy: str, data: str, pack: Path | None, form: str, output: Path | None, **settings: Any
) -> Exit:
    """Judge predictions against a policy.

    POLICY is a file or a built-in's name. DATA is a CSV, TSV, Parquet, JSON Lines or xlsx file, a
    folder of Parquet files, - for standard input, or with --table a database: sqlite:///FILE,
    duckdb:///FILE or postgresql://USER@HOST/NAME.
    """
    settings["curves"] |= form == "html"
    if pack and output and os.path.realpath(pack) == os.path.realpath(output):
        raise click.UsageError("--pack would overwrite --output; name two files")
    from fairpolicy.checking import check_data, load_policy

    loaded = load_policy(policy)
    may_be_stored = pack is not None or form == "json"
    result = check_data(
        loaded, data, default_curves="for a small file" if may_be_stored else "never", **settings
    )
    if pack:
        from fairpolicy.packs.making import make_pack

        content, made = make_pack(result, loaded.path, str(pack))
        emit(content, pack)
        tell(f"wrote {pack} ({made.archive.digest}).", made.disclosure())
    return print_result(result, form, output)
