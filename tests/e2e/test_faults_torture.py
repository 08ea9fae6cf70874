"""The short form of tests/torture."""

import json
import subprocess
import sys

from harness import ROOT


def test_random_kills_break_no_promise_and_each_check_notices_sabotage():
    command = [sys.executable, ROOT / "tests/torture/torture.py", "--kills", "40"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    counts = json.loads(result.stdout)
    assert counts["checks that noticed sabotage"] == 7
    assert counts["kills of a daemon"] > 0 and counts["attempts succeeded"] > 0
