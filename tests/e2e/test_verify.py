"""`explain A B --verify`, on little jobs with a planted cause among irrelevant differences."""

import json
import os
import shutil
import signal

import pytest
from harness import eventually
from test_explain import on_results
from test_remote_submit import on_terminal

# It reads settings of all kinds, and only the test's own line gives some of them an effect.
SCRIPT = """\
    lr=1 depth=2 rows=/dev/null
    while [ $# -gt 0 ]; do
      case $1 in --lr) lr=$2 ;; --depth) depth=$2 ;; --rows) rows=$2 ;; --seed) seed=$2 ;; esac
      shift
    done
    . ./model.sh
    {}
    """


def project(user, line):
    user.write("train.sh", SCRIPT.replace("{}", line))
    user.write("model.sh", "width=3\n")
    user.write("plot.sh", "colour=red\n")


def run_a(user, *options, flags=(), env=None):
    command = ["sh", "train.sh", "--tag", "a", *flags]
    return user.submit("--wait", "--name", "a", *options, "--", *command, env=env)


def run_b(user, *options, flags=(), env=None):
    """With seven differences that have no effect."""
    user.write("plot.sh", "colour=blue\n")
    user.write("NOTES.md", "second try\n")
    options = ["--env", "OWNER=b", "--env", "MKL_VERBOSE=0", *options]
    command = ["sh", "train.sh", "--verbose", *flags, "--tag", "b"]
    shell = {"NCCL_DEBUG": "WARN", **(env or {})}
    return user.submit("--wait", "--name", "b", *options, "--", *command, env=shell)


def verify(user, a, b, *options, **more):
    answer = user.json("explain", a, b, "--verify", *options, **more)
    return answer, answer["verification"]


def keys_with(verification, status):
    return [each["key"] for each in verification["candidates"] if each["status"] == status]


def confirmed(answer):
    return [each["cause"] for each in answer["findings"] if each["confidence"] == "confirmed"]


def experiments(user, a, b):
    runs = user.json("list", "--all")
    return [run["id"] for run in runs if run["group"] == f"verify-{a}-{b}"]


def expect_cause(user, a, b, key, cause, *options, **more):
    answer, verification = verify(user, a, b, *options, **more)
    assert verification["outcome"] == "confirmed", verification
    assert keys_with(verification, "cause") == [key]
    assert confirmed(answer) == [cause] == [answer["findings"][0]["cause"]]
    assert len(verification["experiments"]) <= verification["most_runs"]
    return answer


def test_one_file_is_confirmed_and_later_explains_show_it(user):
    project(user, "echo loss=$width")
    a = run_a(user)
    user.write("model.sh", "width=4\n")
    b = run_b(user)
    assert user.json("explain", a, b)["verification"] is None
    shutil.rmtree(user.project)
    answer = expect_cause(user, a, b, "file model.sh", "code", cwd=user.root)
    user.project.mkdir()
    assert "the change:\n-width=3\n+width=4" in answer["findings"][0]["evidence"]
    assert len(keys_with(answer["verification"], "cleared")) == 7
    assert not {"params", "env-var"} & {finding["cause"] for finding in answer["findings"]}

    later = user.json("explain", "a", "last")
    assert (later["a"], later["b"]) == (a, b)
    assert later["findings"] == answer["findings"]
    assert "the change to model.sh reproduces the gap in loss" in user.run("explain", a, b).stdout
    ranked = user.json("rank", "--metric", "loss")["rows"]
    assert [row["runs"] for row in ranked] == [[a], [b]]


@pytest.mark.parametrize(
    ("line", "of_a", "of_b", "key", "cause"),
    [
        ("$lr", {"flags": ["--lr", "1"]}, {"flags": ["--lr", "2"]}, "param lr", "params"),
        ("$lr", {}, {"flags": ["--lr", "2"]}, "param lr", "params"),
        ("$depth", {"flags": ["--depth", "5"]}, {}, "param depth", "params"),
        ("$seed", {"flags": ["--seed", "1"]}, {"flags": ["--seed", "2"]}, "seed", "seed"),
        ("$JOBCTL_SEED", {"with": ["--seed", "1"]}, {"with": ["--seed", "2"]}, "seed", "seed"),
        (
            "$lr",
            {"with": ["--param", "rate=1"], "flags": ["--lr", "{rate}"]},
            {"with": ["--param", "rate=2"], "flags": ["--lr", "{rate}"]},
            "param rate",
            "params",
        ),
        ("${SCALE:-1}", {}, {"with": ["--env", "SCALE=2"]}, "variable SCALE", "env-var"),
        ("${SCALE:-1}", {"with": ["--env", "SCALE=2"]}, {}, "variable SCALE", "env-var"),
        (
            "${OMP_NUM_THREADS:-8}",
            {"env": {"OMP_NUM_THREADS": "1"}},
            {},
            "variable OMP_NUM_THREADS",
            "threads",
        ),
        ("${OMP_NUM_THREADS:-8}", {}, {"with": ["--cpus", "2"]}, "cpus", "threads"),
    ],
)
def test_each_setting_is_swapped_by_itself(user, line, of_a, of_b, key, cause):
    project(user, f"echo loss={line}")
    a, b = (
        run(user, *given.get("with", []), flags=given.get("flags", []), env=given.get("env"))
        for run, given in ((run_a, of_a), (run_b, of_b))
    )
    # The shell that asks has no say in what a run has recorded.
    expect_cause(user, a, b, key, cause, env={"OMP_NUM_THREADS": "5"})


def test_flags_are_swapped_within_a_shell_script(user):
    project(user, "echo loss=$depth")
    a = user.finished(
        "mkdir -p out && sh train.sh --lr 1 --note 'a b' --depth 2 2>&1 | tee out/log"
    )
    b = user.finished("mkdir -p out && nice sh train.sh --depth 3 --lr 5 -v 2>&1 | tee out/log")
    answer = expect_cause(user, a, b, "param depth", "params")
    assert len(keys_with(answer["verification"], "cleared")) == 4
    cause_alone = answer["verification"]["experiments"][-1]["run"]
    script = user.show(cause_alone)["command"][2]
    assert sorted(script.split()) == sorted(
        user.show(a)["command"][2].replace("--depth 2", "--depth 3").split()
    )


def test_the_search_path_chooses_another_program(user):
    project(user, "solver")
    paths = []
    for version in (1, 2):
        program = user.write(f"../v{version}/solver", f"#!/bin/sh\necho loss={version}\n")
        program.chmod(0o755)
        paths.append({"PATH": f"{program.parent.resolve()}:{user.env['PATH']}"})
    a, b = run_a(user, env=paths[0]), run_b(user, env=paths[1])
    expect_cause(user, a, b, "variable PATH", "env-var")


def test_data_in_the_project_is_swapped_from_the_record(user):
    project(user, "echo loss=$(cat $rows/*)")
    user.write("rows/labels.csv", "1\n")
    a = run_a(user, flags=["--rows", "rows"])
    user.write("rows/labels.csv", "2\n")
    b = run_b(user, flags=["--rows", "rows"])
    user.write("rows/labels.csv", "3\n")
    expect_cause(user, a, b, "data rows", "data")


def test_runs_from_two_checkouts_can_be_mixed(user):
    project(user, "echo loss=$(cat $rows/*)")
    user.write(".jobctlignore", "rows/\n")
    user.write("rows/labels.csv", "1\n")
    a = run_a(user, flags=["--rows", "rows"])
    other = shutil.copytree(user.project, user.root / "other")
    (other / "rows/labels.csv").write_text("2\n")
    b = run_b(user, "--workdir", other, flags=["--rows", "rows"])
    expect_cause(user, a, b, "data rows", "data")


def outside_data(user):
    project(user, "echo loss=$(cat $rows)")
    files = [user.write(f"../v{n}.csv", f"{n}\n").resolve() for n in (1, 2)]
    extras = [user.write(f"../extra{n}.csv", f"{n}\n").resolve() for n in (1, 2)]
    runs = [
        run(user, f"--data=train={file}", f"--data=extra={extra}", flags=["--rows", "{train}"])
        for run, file, extra in zip((run_a, run_b), files, extras, strict=True)
    ]
    return runs, files


def test_each_input_is_swapped_by_itself(user):
    (a, b), _ = outside_data(user)
    answer = expect_cause(user, a, b, "data train", "data")
    assert "data extra" in keys_with(answer["verification"], "cleared")


def test_data_that_has_changed_or_gone_is_not_swapped(user):
    (a, b), (of_a, of_b) = outside_data(user)
    of_b.write_text("7\n")
    answer, verification = verify(user, a, b)
    assert verification["outcome"] == "unexplained"
    assert f"B's data 'train' ({of_b} has changed since B read it)" in answer["verdict"]
    assert confirmed(answer) == []
    assert "data" in [finding["cause"] for finding in answer["findings"]]

    of_b.unlink()
    assert f"its data 'train' is gone; put {of_b} back" in user.refused("explain", b, a, "--verify")


def test_labels_that_were_edited_where_they_lie_are_likely_and_not_confirmed(user):
    project(user, "echo loss=$(cat $rows)")
    labels = user.write("../labels.csv", "1\n").resolve()
    a = run_a(user, flags=["--rows", labels])
    labels.write_text("2\n")
    b = run_b(user, flags=["--rows", labels])
    answer, verification = verify(user, a, b)
    assert verification["outcome"] == "unreproducible"
    assert "its repeats give 2, as B did" in answer["verdict"]
    assert "so every experiment gets what B read" in answer["verdict"]
    assert (confirmed(answer), answer["findings"][0]["cause"]) == ([], "data")


@pytest.mark.parametrize(
    ("formula", "shares", "words"),
    [
        ("lr * width / 8", [0, 0], "They act together"),
        ("3 * lr + width", [0.25, 0.75], "Each has a part"),
    ],
)
def test_two_causes(user, formula, shares, words):
    project(user, f"echo loss=$(({formula}))")
    a = run_a(user)
    user.write("model.sh", "width=4\n")
    b = run_b(user, flags=["--lr", "2"])
    answer, verification = verify(user, a, b)
    found = {
        c["key"]: c["share_alone"] for c in verification["candidates"] if c["status"] == "cause"
    }
    assert found == dict(zip(["file model.sh", "param lr"], shares, strict=True))
    assert sorted(confirmed(answer)) == ["code", "params"]
    assert words in answer["verdict"]


def noisy(user, effect):
    """Each run takes the next of some numbers, as if by chance."""
    user.write("../draws", "\n".join("360815274" * 9))
    turn = f"n=1; until mkdir {user.root}/turn$n 2>/dev/null; do n=$((n + 1)); done"
    project(
        user, f"{turn}; echo loss=$((100 + {effect} * lr + $(sed -n ${{n}}p {user.root}/draws)))"
    )
    return run_a(user), run_b(user, flags=["--lr", "2"])


def test_a_gap_within_the_spread_is_noise(user):
    answer, verification = verify(user, *noisy(user, 0), "--repeats", "5")
    assert [run["swapped"] for run in verification["experiments"]] == [[]] * 5
    assert confirmed(answer) == ["noise"] == [answer["findings"][0]["cause"]]
    assert {finding["confidence"] for finding in on_results(answer)[1:]} == {"possible"}


def test_a_cause_is_found_in_a_noisy_job(user):
    expect_cause(user, *noisy(user, 60), "param lr", "params")


def test_it_says_so_when_nothing_explains_the_gap(user):
    project(user, "echo loss=${UNRECORDED:-1}")
    a, b = run_a(user), run_b(user, env={"UNRECORDED": "2"})
    printed = user.run("explain", a, b, "--verify")
    assert "Nothing that can be swapped explains the gap in loss" in " ".join(
        printed.stdout.split()
    )
    answer = user.json("explain", a, b)
    assert len(keys_with(answer["verification"], "cleared")) == 7
    assert on_results(answer) == []


def test_a_swap_that_fails_is_neither_blamed_nor_cleared(user):
    project(user, f"[ -z $KEY ] || [ -e {user.root}/key ] || exit 3; echo loss=${{KEY:-1}}")
    key = user.write("../key", "")
    a, b = run_a(user), run_b(user, "--env", "KEY=2")
    key.unlink()
    answer, verification = verify(user, a, b)
    assert verification["outcome"] == "unexplained"
    assert keys_with(verification, "fails") == ["variable KEY"]
    failed = answer["verdict"].split("`jobctl logs ")[1][:8]
    assert user.show(failed)["exit_code"] == 3


def test_files_that_need_each_other_are_confirmed_together(user):
    project(user, "echo loss=$width")
    a = run_a(user)
    user.write("model.sh", ". ./wide.sh\n")
    user.write("wide.sh", "width=9\n")
    answer, verification = verify(user, a, run_b(user))
    assert keys_with(verification, "cause") == ["file model.sh", "file wide.sh"]
    assert "file model.sh does not run" in answer["verdict"]


def test_a_speed_gap_is_verified_one_run_at_a_time(user):
    alone = f"mkdir {user.root}/busy || exit 9; sleep ${{PAUSE:-0}}; rmdir {user.root}/busy"
    project(user, f"{alone}; echo loss=1")
    a, b = run_a(user), run_a(user, "--env", "PAUSE=3", "--env", "OWNER=b")
    answer = expect_cause(user, a, b, "variable PAUSE", "env-var")
    assert (answer["verification"]["metric"], answer["findings"][0]["affects"]) == (
        "duration",
        "speed",
    )
    assert {run["state"] for run in answer["verification"]["experiments"]} == {"succeeded"}


def test_it_resumes_after_an_interrupt_a_crash_and_a_cancel(user):
    gate = user.gate()
    gate.open()
    project(user, f"{gate.wait}; echo loss=$lr")
    a, b = run_a(user), run_b(user, flags=["--lr", "2"])
    planned = user.run("explain", a, b, "--verify", "--dry-run")
    assert "8 differences to swap" in planned.stderr and "at most 22" in planned.stderr
    assert "the param lr (not given in A, 2 in B)" in planned.stdout
    assert experiments(user, a, b) == []

    gate.path.unlink()
    default_interrupt = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with user.start("explain", a, b, "--verify", **default_interrupt) as process:
        repeats = eventually(lambda: experiments(user, a, b))
        process.send_signal(signal.SIGINT)
        assert "the same command resumes" in process.communicate()[1]
    assert "are not finished" in user.run("explain", a, b).stdout
    user.kill_daemon()
    with user.start("explain", a, b, "--verify") as process:
        eventually(lambda: "going on from 2 runs" in process.stderr.readline())
        user.run("cancel", repeats[0], "--wait")
        gate.open()
        assert f"the experiment {repeats[0]} was cancelled" in process.communicate()[1]
        assert process.returncode == 1

    _, capped = verify(user, a, b, "--max-runs", "3")
    assert (capped["outcome"], len(capped["experiments"])) == ("out_of_runs", 3)
    done = expect_cause(user, a, b, "param lr", "params", "--max-runs", "20")["verification"]
    assert [run["swapped"] for run in done["experiments"]].count([]) == 2
    assert verify(user, a, b)[1] == done
    assert len(experiments(user, a, b)) == len(done["experiments"]) + 1


def test_two_commands_at_once_share_the_experiments(user):
    project(user, "echo loss=$lr")
    a, b = run_a(user), run_b(user, flags=["--lr", "2"])
    both = [user.start("explain", a, b, "--verify", "--json") for _ in range(2)]
    first, second = (json.loads(process.communicate()[0])["verification"] for process in both)
    assert first == second
    assert [run["swapped"] for run in first["experiments"]].count([]) == 2


def test_a_paid_place_is_confirmed_only_with_leave(user, example):
    user.use(example, price_per_hour=2)
    project(user, "echo loss=$((${ONLY_HERE:-0} + ${OMP_NUM_THREADS:-0}))")
    user.env["ONLY_HERE"] = "1"
    a = run_a(user, env={"OMP_NUM_THREADS": "4"})
    user.write("plot.sh", "colour=green\n")
    b = run_a(user, "--provider", "cloud", "--timeout", "1h", "--env", "OMP_NUM_THREADS=4")
    (bill,) = user.json("explain", a, b, "--verify", "--dry-run")["worst_case"]
    assert (bill["provider"], bill["runs"]) == ("cloud", 11)
    assert bill["cost"] == pytest.approx(11 * 2 * bill["time_limit"] / 3600)
    refusal = user.refused("explain", a, b, "--verify")
    assert "worst case on cloud: 11 attempts" in refusal and "add --yes" in refusal
    status, shown = on_terminal(user, "explain", a, b, "--verify", answer="n\n")
    assert status == 1 and "can cost money. Go ahead?" in shown
    assert experiments(user, a, b) == []

    answer = expect_cause(user, a, b, "provider", "provider", "--yes")
    assert "the provider (local in A, cloud in B)" in answer["verdict"]


def test_a_provider_that_is_gone_is_named(user, example):
    user.use(example)
    project(user, "echo loss=${ONLY_HERE:-0}")
    user.env["ONLY_HERE"] = "1"
    a, b = run_a(user), run_a(user, "--provider", "cloud")
    del user.providers["cloud"]
    user.write_settings()
    eventually(lambda: len(user.json("providers")) == 1)
    answer, verification = verify(user, a, b)
    assert verification["outcome"] == "unexplained"
    assert "cannot be swapped: the provider (local in A, cloud in B)" in answer["verdict"]
    assert f"run {b} cannot be repeated" in user.refused("explain", b, a, "--verify")


def test_runs_in_place_are_verified_in_copies(user):
    project(user, "echo loss=$width; echo $JOBCTL_RUN_ID > last.log")
    a = run_a(user, "--in-place")
    user.write("model.sh", "width=4\n")
    b = run_b(user, "--in-place")
    expect_cause(user, a, b, "file model.sh", "code")
    assert (user.project / "last.log").read_text() == f"{b}\n"


def test_what_cannot_be_verified_is_refused(user):
    project(user, "echo loss=$lr")
    a = run_a(user)
    secret = {"HF_TOKEN": "hf_" + os.urandom(12).hex()}
    b = run_b(user, "--secret", "HF_TOKEN", flags=["--lr", "2"], env=secret)
    failed = user.shell("echo loss=5; exit 1")
    user.until(failed, "failed")
    running = user.shell(f"echo loss=5; {user.gate().wait}")
    user.until(running, "running")
    imported = user.run("import", user.write("../old.log", "step 1 loss 0.5\n")).stdout.strip()
    for arguments, words in [
        ([a, b, "--verify"], "HF_TOKEN"),
        ([a, failed, "--verify"], "ended as failed"),
        ([running, a, "--verify"], "is still running"),
        ([a, imported, "--verify"], "was imported from a log"),
        ([a, a, "--verify"], "the same run"),
        ([a, "--verify"], "needs two runs"),
        ([a, b, "--yes"], "--yes goes with --verify"),
        ([a, b, "--verify", "--repeats", "1"], "repeats"),
        ([a, b, "--verify", "--metric", "los"], "loss"),
    ]:
        assert words in user.refused("explain", *arguments)
    assert experiments(user, a, b) == []

    expect_cause(user, a, b, "param lr", "params", env=secret)
    eventually(lambda: len(user.private_files_in_use()) == 1)  # that of the running job
    assert user.files_holding(secret["HF_TOKEN"]) == []
    assert verify(user, a, run_a(user), "--metric", "loss")[1]["outcome"] == "no_gap"


def test_the_loss_is_verified_where_the_accuracy_agrees(user):
    project(user, "echo step=1 loss=$lr; echo step=1 acc=0.9")
    answer = expect_cause(user, run_a(user), run_b(user, flags=["--lr", "2"]), "param lr", "params")
    assert answer["verification"]["metric"] == "loss"


def test_results_outside_the_project_are_not_overwritten_unasked(user):
    of_a, of_b = user.root / "a.txt", user.root / "b.txt"
    project(user, "echo loss=$lr")
    a = run_a(user, flags=["--output", of_a])
    b = run_b(user, flags=["--output", of_b, "--save-dir", of_b, "--lr", 2])
    assert f"write to {of_a}, over what A has left" in user.refused("explain", a, b, "--verify")
    assert len(user.json("list")) == 2
    _, verification = verify(user, a, b, "--yes")
    assert verification["outcome"] == "confirmed"
    assert str(of_b) not in json.dumps(verification["candidates"])

    own = user.submit("--wait", "--group", "verify-tokenizer-changes", "--", "true")
    assert user.show("last")["id"] == own
    again = user.run("rerun", verification["experiments"][0]["run"], "--wait").stdout.strip()
    assert user.show("last")["id"] == again


def test_a_cleared_param_is_no_longer_suspected_as_a_precision(user):
    project(user, "echo loss=$lr")
    a, b = run_a(user, flags=["--lr", 1, "--amp"]), run_b(user, flags=["--lr", 2])
    suspected = user.json("explain", a, b)["findings"]
    assert ("precision", "likely") in [(each["cause"], each["confidence"]) for each in suspected]
    answer = expect_cause(user, a, b, "param lr", "params")
    assert "likely" not in [each["confidence"] for each in answer["findings"]]
