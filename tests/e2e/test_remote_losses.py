"""Files and secrets when a sign-in expires, settings change or a run's folder goes."""

import math
import os
import shutil
import signal

import pytest
from harness import eventually
from test_conformance import FOREVER, fetched
from test_remote_faults import alive, attempt_objects

SECRET = {"KEY": "sesame-0123456789"}
WITH_SECRET = ["--provider", "cloud", "--secret", "KEY"]


def has_secrets(cloud):
    return any(name.endswith("secrets.json") for name in cloud.objects())


@pytest.mark.parametrize("step", ["download", "list"])  # of the files, and of the clean-up
def test_a_sign_in_that_expires_at_the_end_is_waited_for(user, google, step):
    user.use(google, poll_interval=0.05)
    gate = user.gate()
    run = user.shell(f"echo up; {gate.wait}; echo kept > model", "--provider", "cloud")
    user.first_line(run)
    user.kill_daemon()
    gate.open()
    eventually(lambda: not alive(google))

    def expire(request):
        if "artifacts" in request.path or "jobctl_id" in request.query.get("filter", ""):
            google.fail("token", math.inf, status=400, body={"error": "invalid_grant"})
            google.sign_in.expire_tokens()

    google.on(step, before=expire, times=math.inf)
    user.waiting_because(run, "refused the sign-in")
    eventually(lambda: len(google.requests_for("token")) > 20 or user.show(run)["ended_at"])
    google.heal()
    user.run("wait", run)
    assert (fetched(user, run), user.show(run)["warnings"]) == ({"model": "kept\n"}, [])
    assert attempt_objects(google) == []


def test_files_that_may_not_be_read_stay_in_the_store_and_the_run_says_so(user, google):
    user.use(google, poll_interval=0.05)

    def refuse_artifacts(request):
        if "artifacts" in request.path:
            google.fail("download", status=403)

    google.on("download", before=refuse_artifacts, times=math.inf)
    run = user.finished("echo kept > model", "--provider", "cloud")
    assert user.show(run)["warning_codes"] == ["not-fetched"]
    assert any("/artifacts-0/" in name for name in attempt_objects(google))


def test_a_run_ends_with_its_job_even_if_the_bucket_is_gone(user, google):
    user.use(google, poll_interval=0.05)
    run = user.shell(FOREVER, "--provider", "cloud")
    user.first_line(run)
    gone = {"error": {"message": "The specified bucket does not exist."}}
    for operation in ("list_objects", "download", "upload", "delete"):
        google.fail(operation, math.inf, status=404, body=gone)
    user.waiting_because(run, "bucket does not exist")
    user.run("cancel", run)
    google.jobs[0].cancel()
    assert "not-fetched" in user.until(run, "cancelled")["warning_codes"]


def test_secrets_go_when_the_job_ends_even_if_no_daemon_runs(user, cloud):
    user.use(cloud)
    gate = user.gate()
    run = user.shell(f"echo up; {gate.wait}", *WITH_SECRET, env=SECRET)
    user.first_line(run)
    user.kill_daemon()
    assert has_secrets(cloud)
    gate.open()
    eventually(lambda: not alive(cloud))
    assert not has_secrets(cloud)


def test_secrets_are_not_left_in_a_store_that_the_settings_no_longer_name(user, google):
    user.use(google)
    user.run("pause")
    run = user.shell("true", *WITH_SECRET, env=SECRET)
    daemon, killed = user.daemon_pid(), []

    def kill_once_they_are_there():
        if has_secrets(google) and not killed:
            os.kill(daemon, signal.SIGKILL)
            killed.append(daemon)

    google.on("upload", after=kill_once_they_are_there, times=math.inf)
    user.run("resume")
    eventually(lambda: killed)
    user.use(google, prefix="elsewhere/")
    user.run("wait", run)
    assert (len(google.jobs), attempt_objects(google)) == (1, [])


@pytest.mark.parametrize("daemon_is_away", [False, True])
def test_a_job_whose_run_folder_is_deleted_runs_once_and_is_followed(user, cloud, daemon_is_away):
    user.use(cloud)
    gate = user.gate()
    run = user.shell(
        f"echo one; {gate.wait}; echo loss=2; echo kept > model", "--provider", "cloud"
    )
    user.first_line(run)
    user.until(run, "running")
    if daemon_is_away:
        user.kill_daemon()
    (user.home / "runs" / run).rename(user.root / "deleted")
    shutil.rmtree(user.root / "deleted", ignore_errors=True)
    gate.open()
    user.run("wait", run)
    assert user.log(run).endswith("loss=2\n")
    assert fetched(user, run) == {"model": "kept\n"}
    assert (len(cloud.jobs), attempt_objects(cloud)) == (1, [])


def test_two_daemons_share_a_store_and_leave_each_others_jobs_alone(new_user, cloud):
    users = [new_user(), new_user()]
    for each in users:
        each.use(cloud)
    runs = [each.shell(FOREVER, "--provider", "cloud") for each in users]
    for each, run in zip(users, runs, strict=True):
        each.first_line(run)
    users[0].run("cancel", "--all", "--wait")
    assert len(alive(cloud)) == 1
    assert {name.split("/")[2] for name in attempt_objects(cloud)} == {f"{runs[1]}-1"}


def test_a_waiting_job_is_cancelled_though_its_run_folder_is_gone(user, google):
    user.use(google)
    google.hold = True
    run = user.shell(FOREVER, "--provider", "cloud")
    eventually(lambda: any(attempt["job"] for attempt in user.show(run)["attempts"]))
    google.offline = True
    user.run("cancel", run)
    user.kill_daemon()
    shutil.rmtree(user.home / "runs" / run)
    google.offline = False
    user.until(run, "cancelled")
    assert (len(google.jobs), alive(google)) == (1, [])
