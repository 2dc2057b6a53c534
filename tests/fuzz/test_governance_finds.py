"""Keeps the fuzzing targets in working order, on inputs of the kinds that the fuzzer makes."""

import pytest

from tests.fuzz import governance_targets as targets


@pytest.mark.parametrize("data", [b"", b"\xff", b"members = [[]]", b"[minimum_version.a]"])
def test_a_board(tmp_path, data):
    targets.board(tmp_path, data)


@pytest.mark.parametrize("file", range(len(targets.HISTORY_FILES)))
def test_a_history(tmp_path, file):
    targets.copy_samples(tmp_path)
    whole = (tmp_path / targets.HISTORY_FILES[file]).read_bytes()
    for data in (whole, whole[:-20], whole.replace(b"approve", b"reject"), b'{"format": 1}'):
        targets.history(tmp_path, bytes([file]) + data)
