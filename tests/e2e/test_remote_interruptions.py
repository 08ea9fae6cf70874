"""What a cloud does to a job by itself: preemptions, restarts and dead nodes."""

from harness import eventually
from test_conformance import FOREVER

# Counts its starts in a checkpoint, and finishes at the given one. What it has saved, it has
# printed.
RESUMING = """
cd "$JOBCTL_CHECKPOINT_DIR"; step=$(($(cat step 2>/dev/null || echo 0) + 1))
echo "step=$step loss=$step"; echo $step > step
[ $step = {last} ] || while :; do sleep 0.1; done
"""


def await_checkpoint(user, run, step):
    file = user.home / "runs" / run / "checkpoints" / "step"

    def has_arrived():
        try:
            return file.read_text() == f"{step}\n"
        except FileNotFoundError:
            return False

    eventually(has_arrived)


def test_preempted_attempts_resume_and_use_no_retry(user, cloud):
    user.use(cloud)
    run = user.shell(RESUMING.format(last=5), "--provider", "cloud", "--spot")
    for step in range(1, 5):
        await_checkpoint(user, run, step)
        cloud.jobs[-1].preempt()
    user.run("wait", run)
    assert [a["preempted"] for a in user.show(run)["attempts"]] == [True] * 4 + [False]
    assert [point["value"] for point in user.json("metrics", run)["loss"]] == [1, 2, 3, 4, 5]
    assert not any(job.alive for job in cloud.jobs)


def test_a_preempted_run_goes_on_at_another_provider(user, google):
    user.use(google)
    gate = user.gate()
    user.until(user.shell(gate.wait, "--cpus", 2), "running")
    run = user.shell(RESUMING.format(last=2), "--provider", "local,cloud", "--spot")
    await_checkpoint(user, run, 1)
    gate.open()
    eventually(lambda: user.json("list")[0]["state"] == "succeeded")
    google.jobs[0].preempt()
    user.run("wait", run)
    assert [a["provider"] for a in user.show(run)["attempts"]] == ["cloud", "local"]
    assert user.show(run)["metrics"] == {"loss": 2}


def test_three_preemptions_without_a_checkpoint_fail_the_run(user, cloud):
    user.use(cloud)
    run = user.shell(FOREVER, "--provider", "cloud", "--spot", "--retries", 5)
    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: user.log(run).count("begun") == attempt)
        cloud.jobs[-1].preempt()
    shown = user.until(run, "failed")
    assert "preempted 3 times with no new checkpoint" in shown["reason"]
    assert (len(shown["attempts"]), len(cloud.jobs)) == (3, 3)


def test_a_restart_by_the_service_resumes_and_is_on_record(user, cloud):
    user.use(cloud)
    run = user.shell(RESUMING.format(last=2), "--provider", "cloud")
    await_checkpoint(user, run, 1)
    user.first_line(run)
    cloud.jobs[0].restart()
    user.run("wait", run)
    shown = user.show(run)
    assert [attempt["restarts"] for attempt in shown["attempts"]] == [1]
    assert shown["warning_codes"] == ["restarted"]
    assert [point["value"] for point in user.json("metrics", run)["loss"]] == [1, 2]


def test_a_dead_node_ends_the_attempt_on_all(user, cloud):
    user.use(cloud)
    script = f'[ "$NODE_RANK" = 2 ] && echo loss=7; {FOREVER}'
    run = user.shell(script, "--provider", "cloud", "--nodes", 3)
    for rank in range(3):
        eventually(lambda rank=rank: "begun" in user.run("logs", run, "--rank", rank).stdout)
    eventually(lambda: user.show(run)["metrics"] == {"loss": 7})
    assert "from 0 to 2" in user.refused("logs", run, "--rank", 3)
    cloud.jobs[0].kill_node(1)
    user.run("wait", run, status=1)
    assert not cloud.jobs[0].alive
    eventually(lambda: not cloud.jobs[0].running)


def test_a_spot_job_that_only_seemed_to_run_is_not_preempted(user, azure):
    user.use(azure)
    azure.hold = True
    run = user.shell("true", "--provider", "cloud", "--spot")
    user.waiting_because(run, "waiting for a machine")
    azure.jobs[0].state = "Running"
    eventually(lambda: "waiting" not in (user.show(run)["reason"] or ""))
    azure.jobs[0].state = "Queued"
    user.waiting_because(run, "Azure ML says Queued")
    azure.hold = False
    user.run("wait", run)
    assert (len(azure.jobs), azure.requests_for("cancel")) == (1, [])
