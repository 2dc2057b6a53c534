"""Which files the pages show. A request picks among these by name, and never supplies a path."""

import os
from collections.abc import Iterator
from pathlib import Path

from fairpolicy.governance.history import History, history_folder, read_signed_history
from fairpolicy.register.models import Model, Register, read_register
from fairpolicy.web.site import site


def current_register() -> Register:
    """The register as it is now. It may be empty, as a board may have policies before models."""
    file = site().register_file
    return read_register(file) if file.exists() else Register(file, ())


def histories(register: Register) -> dict[str, Path]:
    """The folder of each history, by a name such as `policies/credit`.

    They are the histories of the register's policies, and those in its folder or one below, which
    no model may use yet.
    """
    root = register.path.parent.resolve()
    nearby = [*root.glob("*.history"), *root.glob("[!.]*/*.history")]
    folders = [folder for folder in nearby if folder.parent.resolve().is_relative_to(root)]
    policies = {written for model in register.models for written in model.policies}
    folders += [history_folder(register.policy_path(written)) for written in policies]
    return {name_of(register, folder): folder for folder in sorted(folders) if folder.is_dir()}


def name_of(register: Register, history: Path) -> str:
    """A history's place in the register's folder, without its suffix."""
    place = history.parent.resolve() / history.stem
    return Path(os.path.relpath(place, register.path.parent.resolve())).as_posix()


def read_history(register: Register, folder: Path) -> History:
    if links := list(_links_in_history(register, folder)):
        return History(folder, damage=links)
    return read_signed_history(folder, register.namesakes)


def reason_to_withhold(register: Register, model: Model) -> str | None:
    """Why a model is not shown, if its files could lead out of the register's folder.

    An error might quote what it found there.
    """
    root = register.path.parent.resolve()
    folder = register.folder_of(model)
    reasons = list(_links(folder))
    if folder.parent.is_symlink():
        reasons.append(_link(folder.parent))
    for written in model.policies:
        path = register.policy_path(written)
        target = Path(os.path.realpath(path))
        if target.suffix != ".fair" and not target.is_relative_to(root):
            reasons.append(f"{written} lies outside the register's folder, and is no .fair file")
        reasons += _links_in_history(register, history_folder(path))
    return f'the model "{model.name}" is not shown: {reasons[0]}' if reasons else None


def _links_in_history(register: Register, folder: Path) -> Iterator[str]:
    for part in (folder, *register.namesakes.of(folder)):
        yield from _links(part)


def _links(folder: Path) -> Iterator[str]:
    """A sentence for each symbolic link at or below the folder."""
    if folder.is_symlink():
        yield _link(folder)
    elif folder.is_dir():
        for entry in list(os.scandir(folder)):
            if entry.is_symlink() or entry.is_dir():
                yield from _links(Path(entry))


def _link(path: Path) -> str:
    return f"{path} is a link, which these pages do not follow"
