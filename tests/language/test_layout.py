"""The formatter and the digest."""

import hashlib
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairpolicy
from fairpolicy.syntax.formatter import format_text
from fairpolicy.syntax.parser import parse_document

SAMPLE = (Path(__file__).parents[1] / "samples" / "syntax-1.fair").read_text(encoding="utf-8")


def digest(text):
    return fairpolicy.parse(text).digest


def test_the_digest_is_that_of_the_documented_form():
    form = 'fairpolicy canonical form 1\nowner\n"é"\nrequire\n`tpr`\n>\n-\n125e-4\n+\n0\n*\n12e2\n'
    expected = "sha256:" + hashlib.sha256(form.encode()).hexdigest()
    assert digest('owner "é" require `tpr` > -1.25% + 0.0 * 1200 # why') == expected


def test_the_frozen_sample_keeps_its_digest():
    assert (
        digest(SAMPLE) == "sha256:76a4724d41a14d6e05affc51d1261e84e058b1e7973b3e6a7ca275ce8c7ca0db"
    )


@pytest.mark.parametrize("spelling", ["5%", "0.050", ".05", "5e-2", "5.0E0%"])
def test_the_spelling_of_a_number_leaves_the_digest_alone(spelling):
    assert digest(f"require tpr > {spelling}") == digest("\ufeffrequire  tpr>0.05\r\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.08", "0.0800000000000000000001"),
        ("<= 0.05", "< 0.05"),
        ("voluntary", "Voluntary"),
        ("min(tpr)", "min(recall)"),
        ("score <=", "(score) <="),
        ("groups sex, age", "groups age, sex"),
        ("1.2.0", "1.2.1"),
    ],
)
def test_any_other_edit_changes_it(old, new):
    assert digest(SAMPLE.replace(old, new)) != digest(SAMPLE)


def test_the_layout():
    messy = '\n\n#top\nx=-max( tpr ,1 )- -2 #why\n\n\n\nrequire r :x<=5%  because "a" groups a*b'
    assert format_text(messy) == (
        '#top\nx = -max(tpr, 1) - -2  #why\n\nrequire r: x <= 5%\n    because "a"\ngroups a * b\n'
    )
    assert format_text(SAMPLE) == SAMPLE


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_formatting_keeps_comments_and_meaning_and_is_idempotent(random):
    gaps = [" ", " ", " ", "\t", "\n", "\n\n\n", " # note {}\n", "\n# note {}\n"]
    tokens = parse_document(SAMPLE).tokens
    messy = "".join(token.text + random.choice(gaps).format(at) for at, token in enumerate(tokens))
    formatted = format_text(messy)
    assert format_text(formatted) == formatted
    assert digest(formatted) == digest(SAMPLE)
    assert re.findall("# note.*", formatted) == re.findall("# note.*", messy)
