"""Which files the pages show. A request picks among these by name, and never supplies a path."""

import os
from collections.abc import Iterator
from pathlib import Path

from fairpolicy.governance.history import History, history_folder, read_signed_history
from fairpolicy.register.models import Model, Register, read_register
from fairpolicy.web.site import site


def register() -> Register:
    """A board may have policies before it has models."""
    file = site().register_file
    return read_register(file) if file.exists() else Register(file, ())


def histories(listed: Register) -> dict[str, Path]:
    """Those of the register's policies, and those in its folder or one below, which no model may
    use yet. A name is a place in that folder, such as `policies/credit`."""
    root = listed.path.parent.resolve()
    nearby = [*root.glob("*.history"), *root.glob("[!.]*/*.history")]
    folders = [folder for folder in nearby if folder.parent.resolve().is_relative_to(root)]
    written = {own for model in listed.models for own in model.policies}
    folders += [history_folder(listed.policy_path(own)) for own in written]
    return {name_of(listed, own): own for own in sorted(folders) if own.is_dir()}


def name_of(listed: Register, history: Path) -> str:
    place = history.parent.resolve() / history.stem
    return Path(os.path.relpath(place, listed.path.parent.resolve())).as_posix()


def read_history(listed: Register, folder: Path) -> History:
    links = list(_links_in_history(listed, folder))
    return History(folder, damage=links) if links else read_signed_history(folder, listed.namesakes)


def reason_to_withhold(listed: Register, model: Model) -> str | None:
    """The model's files could lead out of the register, and an error quote what is there."""
    root, folder = listed.path.parent.resolve(), listed.folder_of(model)
    reasons = [*_links(folder), *([_link(folder.parent)] if folder.parent.is_symlink() else [])]
    for written in model.policies:
        path = listed.policy_path(written)
        target = Path(os.path.realpath(path))
        if target.suffix != ".fair" and not target.is_relative_to(root):
            reasons.append(f"{written} lies outside the register's folder, and is no .fair file")
        reasons += _links_in_history(listed, history_folder(path))
    return f'the model "{model.name}" is not shown: {reasons[0]}' if reasons else None


def _links_in_history(listed: Register, folder: Path) -> Iterator[str]:
    for part in (folder, *listed.namesakes.of(folder)):
        yield from _links(part)


def _links(folder: Path) -> Iterator[str]:
    if folder.is_symlink():
        yield _link(folder)
    elif folder.is_dir():
        for entry in list(os.scandir(folder)):
            if entry.is_symlink() or entry.is_dir():
                yield from _links(Path(entry))


def _link(path: Path) -> str:
    return f"{path} is a link, which these pages do not follow"
