"""What must hold for any stored file, starting from the frozen samples.

In each input the first byte picks one of the target's files, and the rest replaces it.
"""

import contextlib
import datetime
import json
import shutil
from pathlib import Path

import fairpolicy
from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.approval import verify_policy
from fairpolicy.governance.board import read_board
from fairpolicy.language.catalog import load_typed
from fairpolicy.packs.approvals import with_approvals
from fairpolicy.packs.archive import POLICY, RESULT, SUMS, Archive, read_archive, zipped
from fairpolicy.packs.pack import Pack
from fairpolicy.register.models import read_register
from fairpolicy.register.reports import render_status
from fairpolicy.register.standing import standings
from fairpolicy.result import result_of
from fairpolicy.tools.monitor.result import FORMATS, Monitoring, restored

SAMPLES = Path(__file__).parents[1] / "samples"
DAY = datetime.date(2027, 1, 15)
PACKS = {path: read_archive(path).parts for path in sorted(SAMPLES.glob("pack-*.zip"))}


def _compact(content):
    return json.dumps(json.loads(content)).encode()


def _files(*patterns):
    paths = sorted(path for pattern in patterns for path in SAMPLES.glob(pattern))
    return {path.relative_to(SAMPLES): path.read_bytes() for path in paths}


FILES = {
    "result": {
        path: _compact(content) for path, content in _files("result-1.*", "monitoring-1.*").items()
    }
    | {path: _compact(parts[RESULT]) for path, parts in PACKS.items()},
    "pack": {
        (path, part): parts[part] if part else path.read_bytes()
        for path, parts in PACKS.items()
        for part in (POLICY, SUMS, "")
    },
    "register": _files("register-1/models.toml", "register-1/models.submissions/**/*.json"),
    "passkey": _files("passkeys-1/**/decision-*.json"),
}


def seeds(target):
    return [bytes([at]) + content for at, content in enumerate(FILES[target].values())]


def copy_samples(folder):
    for name in ("register-1", "passkeys-1"):
        shutil.copytree(SAMPLES / name, folder / name)


def _picked(target, data):
    names = list(FILES[target])
    return names[data[0] % len(names) if data else 0], data[1:]


@contextlib.contextmanager
def _refusing():
    try:
        yield
    except FairPolicyError as error:
        assert str(error).encode()


@contextlib.contextmanager
def _replaced(folder, target, data):
    name, content = _picked(target, data)
    (folder / name).write_bytes(content)
    try:
        yield folder / name.parts[0]
    finally:
        shutil.copyfile(SAMPLES / name, folder / name)


def _show(found, forms=("text", "json", "markdown", "html", "junit")):
    assert all(map(found._render, forms))


def result(folder, data):
    """What is read can be shown in each format."""
    name, content = _picked("result", data)
    with _refusing():
        if name.stem.startswith("monitoring"):
            _show(Monitoring(restored(content, "result.json"), "result.json"), FORMATS)
        else:
            (folder / "result.json").write_bytes(content)
            _show(fairpolicy.load_result(folder / "result.json"))


def pack(folder, data):
    """A changed part gets its checksum, to reach the readers behind that. No verdict changes."""
    (path, part), content = _picked("pack", data)
    with _refusing():
        whole = zipped(PACKS[path] | {part: content}, "another build") if part else content
        found = Pack(Archive(whole, "pack.zip"))
        found.judged(DAY, charted=False)  # as a register does, with no confirmation
        outcome = with_approvals(found.confirmed(), found, None)
        assert outcome.verdict == json.loads(PACKS[path][RESULT])["verdict"]
        _show(result_of(outcome))


def register(folder, data):
    """The model that the board rejected is never accepted."""
    with _replaced(folder, "register", data) as root, _refusing():
        board = read_board(SAMPLES / root.name / "board.toml")
        found = standings(read_register(root / "models.toml"), board, DAY)
        accepted = [standing for standing in found if standing.state == "accepted"]
        assert all(standing.model.name == "Crédit scoring" for standing in accepted)
        for form in ("text", "json", "markdown", "html"):
            assert render_status(found, board, DAY, form)


def passkey(folder, data):
    """Nothing is raised, and an approval that stands names the same members."""
    with _replaced(folder, "passkey", data) as root:
        approval = _verified(root)
    assert str(approval).encode()
    assert not approval or approval.to_dict()["approvers"] == _APPROVERS


def _verified(root):
    return verify_policy(_SIGNED, root / "credit.fair", SAMPLES / root.name / "board.toml", DAY)


_SIGNED = load_typed(SAMPLES / "passkeys-1" / "credit.fair")
_APPROVERS = _verified(SAMPLES / "passkeys-1").to_dict()["approvers"]
