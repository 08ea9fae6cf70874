import signal

import pytest
from harness import PYTHON, eventually, is_alive


def test_arguments_and_output_are_bytes(user):
    words = ["two words", "", "$HOME", "a'b\"c", "line\nbreak", "*", "{other}", "é", "\udce9\udcff"]
    run = user.submit("--wait", "--", "printf", "[%s]", *words)
    assert user.log(run) == "".join(f"[{word}]" for word in words)


def test_a_job_gets_the_submitters_environment_and_umask_not_the_daemons(user):
    user.run("daemon", "start", env={"ONLY_DAEMON": "1"})
    script = 'echo "$MINE ${ONLY_DAEMON-unset} $SET $JOBCTL_SEED $JOBCTL_RUN_ID $(umask)"'
    run = user.finished(script, "--env", "SET=b", "--seed", 7, env={"MINE": "a"}, umask=0o027)
    assert user.log(run) == f"a unset b 7 {run} 0027\n"


def test_cpus_sets_the_thread_variables_that_the_user_has_not(user):
    script = 'echo "${OMP_NUM_THREADS-unset}"'
    assert user.log(user.finished(script)) == "unset\n"
    assert user.log(user.finished(script, "--cpus", 2)) == "2\n"
    assert user.log(user.finished(script, "--cpus", 2, env={"OMP_NUM_THREADS": "5"})) == "5\n"


def test_pythons_log_and_metrics_are_live(user):
    gate = user.gate()
    user.write(
        "slow.py",
        f"""
        import os, time
        print("loss=0.5")
        while not os.path.exists("{gate.path}"):
            time.sleep(0.01)
        print("loss=0.25")
        """,
    )
    run = user.submit("--", PYTHON, "slow.py")
    with user.start("logs", run, "-f") as follower:
        assert follower.stdout.readline() == "loss=0.5\n"
        eventually(lambda: user.show(run)["metrics"] == {"loss": 0.5})
        user.until(run, "running")
        gate.open()
        assert follower.stdout.read() == "loss=0.25\n"


def test_tail_and_a_log_of_many_pieces(user):
    run = user.finished("seq 600000")
    assert user.log(run) == "".join(f"{n}\n" for n in range(1, 600001))
    assert user.run("logs", run, "--tail", 2).stdout == "599999\n600000\n"
    assert user.run("logs", run, "--tail", 0).stdout == ""
    assert len(user.run("logs", run, "--tail", 500000).stdout.splitlines()) == 500000


@pytest.mark.parametrize(
    ("command", "status", "reason"),
    [
        (["sh", "-c", "exit 3"], 3, "exit code 3"),
        (["sh", "-c", "kill -SEGV $$"], 139, "SIGSEGV"),
        (["no-such-program"], 127, "command not found"),
        ([PYTHON, "-c", "raise ValueError('bad shape')"], 1, "ValueError: bad shape"),
        ([PYTHON, "-c", "bytearray(1 << 60)"], 1, "out of memory"),
    ],
)
def test_a_failure_has_its_status_and_a_reason(user, command, status, reason):
    result = user.run("submit", "--wait", "--", *command, status=status)
    shown = user.show(result.stdout.strip())
    assert (shown["state"], shown["exit_code"]) == ("failed", status)
    assert reason in shown["reason"]
    assert reason in result.stderr


def test_cancel_sends_term_first_and_reaches_every_descendant(user):
    run = user.shell(
        "trap 'echo saved; exit 1' TERM; (setsid sleep 600 & echo $!); while :; do sleep 0.05; done"
    )
    orphan = int(user.first_line(run))
    user.run("cancel", run, "--wait")
    assert not is_alive(orphan)
    assert user.show(run)["state"] == "cancelled"
    assert "saved" in user.log(run)


def test_a_cancel_right_after_the_submit_is_never_missed(user):
    for _ in range(20):
        user.run("cancel", user.submit("--", "sleep", 600))
    user.run("wait", "--all", status=1)
    assert {run["state"] for run in user.json("list")} == {"cancelled"}


def test_a_timeout_ends_a_job_that_ignores_term(user):
    run = user.shell("trap '' TERM; sleep 600", "--timeout", "0.3s", "--kill-grace", "0.3s")
    user.run("wait", run, status=1)
    assert user.show(run)["state"] == "failed"
    assert "timed out" in user.show(run)["reason"]


def test_interrupting_the_command_leaves_the_job_running(user):
    gate = user.gate()
    command = ["submit", "--follow", "--", "sh", "-c", f"echo on; {gate.wait}"]
    # Tests that a script starts in the background inherit an ignored SIGINT.
    with user.start(
        *command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as client:
        run = client.stdout.readline().strip()
        assert client.stdout.readline() == "on\n"
        client.send_signal(signal.SIGINT)
        assert "goes on" in client.stderr.read()
    gate.open()
    user.run("wait", run)


def test_a_job_file_with_seeds_params_and_data(user):
    user.write("sub/rows.csv", "a,b\n")
    user.write(
        "sub/job.yaml",
        """
        name: base
        command: echo {lr} {seed} {note} "$(cat {rows})" ${HOME:+home}
        params: {lr: 1e-3, note: "it's; $(fine)"}
        data: {rows: rows.csv}
        seeds: 2
        """,
    )
    plans = user.json("submit", "sub/job.yaml", "--dry-run")["plans"]
    assert [plan["seed"] for plan in plans] == [0, 1]
    assert "1e-3" in user.run("submit", "sub/job.yaml", "--dry-run").stdout
    assert user.json("list") == []

    runs = user.run("submit", "sub/job.yaml", "--wait").stdout.split()
    assert [user.log(run) for run in runs] == [f"1e-3 {n} it's; $(fine) a,b home\n" for n in (0, 1)]
    changed = user.submit("sub/job.yaml", "--wait", "--param", "lr=0.5", "--seed", 9)
    assert user.log(changed).startswith("0.5 9 ")
    assert user.show("base")["id"] == user.show("last")["id"] == changed
    assert "never" in user.run("submit", "--seeds", 2, "--", "true").stderr
