import json
import shutil
import subprocess

import pytest
from harness import BIN


def checks(user, status=0, **options):
    return user.json("doctor", status=status, **options)


def to_fix(found):
    return {check["subject"]: check["message"] for check in found if check["status"] == "fix"}


@pytest.fixture
def copied(user, tmp_path):
    """An installation of the test's own, and a way to run its doctor."""
    folder = tmp_path / "installed"
    folder.mkdir()
    for program in ("jobctl", "jobctld", "jobctl-runner"):
        shutil.copy(BIN / program, folder)

    def doctor():
        result = subprocess.run(
            [folder / "jobctl", "doctor", "--json"], env=user.env, capture_output=True, text=True
        )
        found = json.loads(result.stdout)
        assert result.returncode == (1 if to_fix(found) else 0)
        return found

    return folder, doctor


def test_a_sound_set_up_has_nothing_to_fix(user):
    found = checks(user)
    assert to_fix(found) == {}
    subjects = {check["subject"] for check in found if check["status"] == "ok"}
    assert {"settings", "jobctld", "jobctl-runner", "PATH", "home", "daemon", "local"} <= subjects
    assert user.json("list") == []


def test_bad_settings_are_named_by_their_line(user):
    user.configure(extra="min_free: plenty\n")
    assert "config.yaml:3" in to_fix(checks(user, 1))["settings"]


def test_a_provider_without_a_plugin(user):
    user.providers["far"] = {"type": "gpc"}
    user.write_settings()
    assert "jobctl-provider-gpc" in to_fix(checks(user, 1))["far"]


def test_a_home_that_cannot_be_made(user):
    file = user.write("file", "")
    found = checks(user, 1, env={"JOBCTL_HOME": str(file / "home")})
    assert "set JOBCTL_HOME" in to_fix(found)["home"]


def test_a_folder_that_only_seems_writable_to_root(user):
    user.configure(extra="runs_dir: /proc/runs\n")
    assert "set runs_dir" in to_fix(checks(user, 1))["runs_dir"]


def test_a_broken_driver(user):
    user.set_gpus([{}], fail="Failed to initialize NVML: Driver/library version mismatch")
    assert "version mismatch" in to_fix(checks(user, 1))["local"]


def test_a_daemon_with_other_settings_and_a_paused_queue(user):
    user.run("pause")
    found = checks(user, 1, env={"JOBCTL_CONFIG": str(user.root / "other.yaml")})
    assert "daemon stop" in to_fix(found)["daemon"]
    assert any("jobctl resume" in check["message"] for check in found)


def test_missing_programs(copied):
    folder, doctor = copied
    (folder / "jobctl-runner").unlink()
    found = doctor()
    assert list(to_fix(found)) == ["jobctl-runner"]
    notes = {check["subject"] for check in found if check["status"] == "note"}
    assert {"jobctl-train", "PATH"} <= notes


def test_a_daemon_from_before_an_upgrade(user, copied):
    folder, doctor = copied
    assert to_fix(doctor()) == {}
    (folder / "jobctld").unlink()
    shutil.copy(BIN / "jobctld", folder)
    assert "another build" in to_fix(doctor())["daemon"]
    user.run("daemon", "stop")
    assert to_fix(doctor()) == {}
