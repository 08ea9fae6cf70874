"""What `cmake --install` and the Debian package give, used outside the checkout without root."""

import json
import os
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest
from harness import BIN, PYTHON, ROOT

BUILD = BIN.parent
pytestmark = pytest.mark.skipif(
    not (BUILD / "cmake_install.cmake").exists(), reason="the programs are not in a build folder"
)
WITHOUT_ROOT = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.fixture
def place():
    """Unlike pytest's own folders, another user can enter it."""
    with tempfile.TemporaryDirectory(prefix="jobctl é ") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def use_installed(place, prefix):
    home = place / "home"
    project = home / "project"
    project.mkdir(parents=True)
    shutil.copy(ROOT / "tests/support/stand_ins/nvidia-smi", home)
    (home / "nvidia-smi.json").write_text('{"gpus": []}')
    for path in (home, project) if WITHOUT_ROOT else ():
        os.chown(path, WITHOUT_ROOT["user"], WITHOUT_ROOT["group"])
    env = {"HOME": str(home), "PATH": f"{home}:{prefix}/bin:/usr/bin:/bin"}

    def run(*command, **variables):
        result = subprocess.run(
            command,
            env=env | variables,
            cwd=project,
            capture_output=True,
            text=True,
            **WITHOUT_ROOT,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    try:
        assert run("jobctl", "--version").startswith("jobctl 0.")
        assert "FIX" not in run("jobctl", "doctor")
        for plugin in ("gcp", "azure", "ssh", "slurm", "jupyter", "colab"):
            assert "0." in run(f"jobctl-provider-{plugin}", "--version")
        training = ("jobctl-train", "--data=synthetic", "--model=mlp", "--steps=3", "--device=cpu")
        run("jobctl", "submit", "--wait", "--", *training)
        script = "import jobctl; print(jobctl.Client().show('last').metrics['eval_count'])"
        assert (
            float(run(PYTHON, "-c", script, PYTHONPATH=f"{prefix}/lib/python3/dist-packages")) > 0
        )
        port = json.loads(run("jobctl", "dashboard", "--no-open", "--json"))["port"]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"<script" in opener.open(f"http://127.0.0.1:{port}/").read()
    finally:
        run("jobctl", "daemon", "stop")
    assert "Apache License" in (prefix / "share/doc/jobctl/LICENSE").read_text()
    assert os.access(prefix / "share/doc/jobctl/examples/fashion/run.sh", os.X_OK)
    assert "_jobctl" in (prefix / "share/bash-completion/completions/jobctl").read_text()


def test_cmake_install(place):
    prefix = place / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, umask=0o022)
    unit = (prefix / "share/systemd/user/jobctl.service").read_text()
    assert f'ExecStart="{prefix}/bin/jobctl" daemon run\n' in unit
    use_installed(place, prefix)


def test_the_debian_package(place, tmp_path):
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path], check=True)
    (package,) = tmp_path.glob("jobctl_*.deb")
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert "libsqlite3" in depends
    assert "libcurl" in depends
    subprocess.run(["dpkg-deb", "--extract", package, place / "root"], check=True)
    unit = (place / "root/usr/share/systemd/user/jobctl.service").read_text()
    assert 'ExecStart="/usr/bin/jobctl" daemon run\n' in unit
    use_installed(place, place / "root/usr")
