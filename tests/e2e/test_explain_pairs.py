"""The pairs of tests/bench/explain_causes.py whose answer does not depend on timing."""

import sys

import pytest
from harness import ROOT

sys.path.append(str(ROOT / "tests/bench"))
from explain_causes import is_right, run_pair
from explain_pairs import PAIRS

STEADY = [pair for pair in PAIRS if pair.is_possible and not pair.is_timed]


@pytest.mark.parametrize("pair", STEADY, ids=lambda pair: pair.name)
def test_the_planted_cause_comes_first_and_none_is_made_up(user, pair):
    findings = user.json("explain", *run_pair(user, pair))["findings"]
    # A busy machine may slow either run, which is not these pairs' question.
    of_results = [finding for finding in findings if finding["affects"] != "speed"]
    assert is_right(pair, of_results), findings
