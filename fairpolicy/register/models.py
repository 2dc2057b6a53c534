"""The register's file, which lists the models."""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec

from fairpolicy._toml import TEXT, Table, read_toml, settings_of
from fairpolicy.errors import FairPolicyError, did_you_mean, placed, printable, quoted
from fairpolicy.governance.board import plain_name
from fairpolicy.governance.history import history_folder
from fairpolicy.governance.namesakes import Namesakes, histories_under
from fairpolicy.language.catalog import built_ins
from fairpolicy.language.names import match_key

DEFAULT, SUFFIX = "models.toml", ".submissions"
MAX_BYTES = 4 << 20
_MOST_DAYS = 36_500
_EXAMPLE = (
    'list each model under a line [[models]], with name = "credit", owner = "Retail risk", '
    'policies = ["credit.fair"] and review_every = 365, each on a line of its own'
)
_EXPECTED = {
    "models": ("a list of sections", _EXAMPLE),
    "name": TEXT,
    "owner": TEXT,
    "policies": ("a list of files", 'for example: policies = ["baseline.fair", "credit.fair"]'),
    "review_every": (
        f"a whole number of days from 1 to {_MOST_DAYS:,}",
        "write review_every = 365, unquoted",
    ),
}


class _File(msgspec.Struct):
    models: tuple[Table, ...] = ()


class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of the register. `policies` are as written, relative to the register's folder."""

    name: str
    owner: str
    policies: tuple[str, ...]
    review_every: Annotated[int, msgspec.Meta(ge=1, le=_MOST_DAYS)]


@dataclass(frozen=True)
class Register:
    path: Path
    models: tuple[Model, ...]

    def model(self, name: str) -> Model:
        for model in self.models:
            if match_key(model.name) == match_key(name):
                return model
        names = [model.name for model in self.models]
        raise FairPolicyError(
            printable(f"{self.path} lists no model named {quoted([name])}"),
            did_you_mean(name, names) or (f"it lists {quoted(names)}" if names else _EXAMPLE),
        )

    def policy_path(self, written: str) -> Path:
        path = self.path.parent / written
        return built_ins()[written] if not os.path.isfile(path) and written in built_ins() else path  # noqa: PTH113

    @cached_property
    def namesakes(self) -> Namesakes:
        """Searches the histories under its folder, and those of its policies anywhere."""
        written = sorted({policy for model in self.models for policy in model.policies})
        listed = (history_folder(self.policy_path(policy)) for policy in written)
        return Namesakes([*histories_under(self.path.parent), *listed])

    def folder_of(self, model: Model) -> Path:
        """The folder of its submissions. Any name gives one that every system can hold."""
        key = match_key(model.name)
        stem = "-".join(re.findall("[a-z0-9]+", key))[:40].rstrip("-") or "model"
        mark = hashlib.sha256(key.encode()).hexdigest()[:8]
        return self.path.with_suffix(SUFFIX) / f"{stem}-{mark}"


def read_register(path: str | os.PathLike[str] | None = None) -> Register:
    file = Path(DEFAULT if path is None else path)
    hint = f"name it with --register, or write it: {_EXAMPLE}"
    table = read_toml(file, "the register", MAX_BYTES, hint)
    with placed(printable(str(file))):
        sections = settings_of(table, _File, "the register", _EXPECTED).models
        models = tuple(_model(section, number) for number, section in enumerate(sections, 1))
        seen: set[str] = set()
        for model in models:
            if match_key(model.name) in seen:
                raise FairPolicyError(f"two models are named {quoted([model.name])}", "rename one")
            seen.add(match_key(model.name))
    return Register(file, models)


def _model(section: Table, number: int) -> Model:
    name = section.get("name")
    who = f"the model {quoted([name])}" if name and isinstance(name, str) else f"model {number}"
    entry = settings_of(section, Model, who, _EXPECTED)
    policies = tuple(plain_name(policy, f"a policy of {who}") for policy in entry.policies)
    if len(set(map(os.path.normpath, policies))) < len(policies):
        raise FairPolicyError(f"{who} lists a policy twice", "delete one")
    name = plain_name(entry.name, f"the `name` of {who}")
    owner = plain_name(entry.owner, f"the `owner` of {who}")
    return Model(name, owner, policies, entry.review_every)
