"""The dashboard in Chromium. The scenes are the Node.js scripts in client/web/tests."""

import os
import shutil
import subprocess

import pytest
from harness import ROOT


def play(user, script):
    node, chromium = shutil.which("node"), os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert node and chromium, "these tests need Node.js and Chromium, which scripts/test installs"
    user.configure(slots=4)
    user.set_gpus([{}])
    page = {name: os.environ.get(name, "") for name in ("JOBCTL_TEST_PAGE", "JOBCTL_TEST_PICTURES")}
    scenes = subprocess.run(
        [node, "--test-reporter=spec", ROOT / "client/web/tests" / f"{script}.mjs"],
        cwd=user.project,
        env={**user.env, **page, "CHROMIUM": chromium},
    )
    assert scenes.returncode == 0


@pytest.mark.parametrize("script", ["live", "results", "extremes", "explain"])
def test_the_page(user, script):
    play(user, script)


def test_the_page_with_other_machines(user, example, start_service):
    box = start_service("ssh")
    box.set_gpus([{"uuid": "GPU-far", "name": "Tesla T4", "utilization.gpu": 64}, {}])
    user.use(box, "box")
    user.use(example, "cloud", max_running=2, price_per_hour=3600)
    user.providers["absent"] = {"type": "absent"}
    play(user, "elsewhere")
