"""What is particular to `slurm`, against real Slurm."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import started
from harness import BIN, eventually, is_alive, parent_of
from plugin_driver import PluginDriver, PluginError

# Its first attempt saves a checkpoint and stays; the next one finds it. Like many trainers, it
# takes SIGTERM for a reason to exit with 0.
RESUMING = """
cd "$JOBCTL_CHECKPOINT_DIR"
if [ -e state ]; then echo "resumed from $(cat state)"; exit; fi
trap 'exit 0' TERM; echo 7 > state; echo "$SLURMD_NODENAME"
sleep 200 & wait"""


@pytest.fixture
def cluster(request):
    return started("slurm", request)


@pytest.fixture
def on_cluster(cluster, user):
    user.use(cluster, "hpc")
    return ("--provider", "hpc")


@pytest.fixture
def plugin(cluster, services, tmp_path):
    cluster.install_tools(tmp_path)
    env = {**cluster.env, "PATH": f"{tmp_path}:/usr/bin:/bin"}

    def start(**settings):
        settings = {**cluster.settings(), **settings}
        driver = PluginDriver(BIN / "jobctl-provider-slurm", settings, tmp_path, env)
        return services.enter_context(driver)

    return start


def job_of(driver, script, **needs):
    """A job whose runner is this script."""
    name = f"job-{os.urandom(4).hex()}"
    driver.stage(f"content/{name}", f"#!/bin/sh\n{script}\n".encode())
    return {"id": name, "runner": f"content/{name}", "order": "order", "needs": needs}


def until_phase(driver, job, *phases, words=""):
    def status():
        time.sleep(0.05)
        for found in driver.call("poll", jobs=[{"id": job["id"]}])["jobs"]:
            return found["phase"] in phases and words in found["message"] and found

    return eventually(status)


def error_of(call, *arguments, **members):
    with pytest.raises(PluginError) as raised:
        call(*arguments, **members)
    return raised.value


def test_a_job_gets_what_it_and_the_settings_ask_for(cluster, user):
    root = cluster.folder / 'it\'s 100%j "odd" $(touch ran)\né'
    options = ["--nodelist=n2", "--mem-per-cpu=1M", "--mail-user=a b $(c)"]
    settings = {"account": "lab", "gpu_types": {"T4": "t4"}, "options": options}
    user.use(cluster, "hpc", dir=str(root), partition="urgent", **settings)
    user.env |= {"SBATCH_PARTITION": "main", "SQUEUE_PARTITION": "main", "SBATCH_WAIT": "1"}
    job = ["--provider", "hpc", "--gpus", "T4:2", "--cpus", 3, "--memory", "1G", "--timeout", "1h"]
    planned = user.run("submit", *job, "--dry-run", "--", "true").stdout
    assert "--gres=gpu:t4:2" in planned and "#!/bin/sh" in planned
    run = user.finished('echo "$SLURM_JOB_ID $CUDA_VISIBLE_DEVICES"', *job, "--name", "my model")
    number, cards = user.log(run).split()
    assert cards == "0,1"
    fields = ("Name", "Partition", "Account", "NodeList", "NumCPUs", "MinMemory", "TimeLimit")
    asked = [cluster.field(number, name) for name in fields]
    assert asked == [f"my_model.{run}-1", "urgent", "lab", "n2", "3", "1G", "1:15:00"]
    assert list((root / "jobs").iterdir()) == []


def test_it_works_through_ssh_to_a_login_node(cluster, request):
    login = started("ssh", request)
    user = request.getfixturevalue("user")
    # As on many clusters, only a login shell's profile sets Slurm up.
    subprocess.run(["busybox", "--install", "-s", login.tools], check=True)
    (login.tools / "bash").symlink_to("/bin/bash")
    login.set_login(path="/nonexistent")
    profile = f"echo Hi; export PATH=/usr/bin SLURM_CONF={cluster.env['SLURM_CONF']}\n"
    (login.home / ".bash_profile").write_text(profile)
    user.use(login, "hpc", type="slurm", slots=None, squeue_interval="1s")
    user.run("providers", "check", "hpc")
    gate = user.gate()
    run = user.shell(f'echo "$HOME $SLURM_JOB_PARTITION"; {gate.wait}', "--provider", "hpc")
    assert user.first_line(run) == f"{login.home} main"
    login.drop_connections()
    gate.open()
    user.run("wait", run)


def test_refusals_come_at_once_with_their_remedy(cluster, user, on_cluster):
    for options, words in [
        (["--gpus", 3], "sinfo -o"),
        (["--machine", "nowhere"], "`sinfo -s` lists the partitions"),
    ]:
        run = user.shell("true", *on_cluster, "--retries", 2, *options)
        shown = user.until(run, "failed")
        assert words in shown["reason"] and len(shown["attempts"]) == 1
    user.use(cluster, "hpc", partition="nowhere")
    assert "Invalid partition" in user.run("providers", "check", "hpc", status=1).stdout


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"options": ["-C", "a100"]}, "long options, each with its value"),
        ({"options": "--constraint a100"}, "long options, each with its value"),
        ({"options": ["--output=x"]}, "cannot have --output"),
        ({"time_limit": 30}, "a duration with its unit"),
        ({"gpu_types": ["a100"]}, "maps models to Slurm's names"),
        ({"partiton": "gpu"}, "did you mean 'partition'"),
    ],
)
def test_bad_settings_are_refused(tmp_path, settings, words):
    error = error_of(PluginDriver, BIN / "jobctl-provider-slurm", settings, tmp_path, {})
    assert (error.kind, words in error.message) == ("invalid", True), error.message


def test_a_waiting_run_says_why_and_can_be_cancelled(cluster, user, on_cluster):
    cluster.occupy("main")
    reasons = {
        user.shell("true", *on_cluster): "the nodes that it needs are busy (Resources)",
        user.shell("true", *on_cluster, "--timeout", "2d"): "more time than the partition allows",
    }
    for run, words in reasons.items():
        eventually(lambda run=run, words=words: words in user.run("show", run).stdout)
    user.run("cancel", "--wait", *reasons)
    for run in reasons:
        assert list(cluster.jobs_with(f"{run}-1").values()) == ["CANCELLED"]


def test_all_runs_share_one_squeue_at_a_modest_rate(cluster, plugin):
    calls = cluster.folder / "calls"
    cluster.wrap("squeue", f'echo >> {calls}; real "$@"')
    driver = plugin(squeue_interval=None)
    job = job_of(driver, "exec sleep 60")
    jobs = [{**job, "id": f"{job['id']}-{number}"} for number in range(12)]
    names = [driver.call("launch", job=job) for job in jobs]
    began = time.monotonic()

    def running():
        return [status["phase"] for status in driver.call("poll", jobs=names)["jobs"]].count(
            "running"
        )

    eventually(lambda: running() == 8)
    assert [running() for _ in range(10)] == [8] * 10
    assert len(calls.read_text()) <= 1 + (time.monotonic() - began) // 10


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_lost_reply_of_sbatch_never_runs_the_job_twice(cluster, plugin, is_listed):
    runs = cluster.folder / "runs"
    blocker = cluster.occupy("main")
    driver = plugin()
    job = job_of(driver, f"echo x >> {runs}")
    cluster.wrap("sbatch", 'real "$@" > /dev/null; echo "Socket timed out on send" >&2; exit 1')
    assert error_of(driver.call, "launch", job=job).kind == "transient"
    cluster.wrap("sbatch", 'real "$@"')
    cluster.wrap("squeue", 'real "$@"' if is_listed else "true")
    status = plugin().call("launch", job=job, repeated=True)
    assert status["handle"] == max(cluster.jobs_with(job["id"]), key=int)
    cluster.command("scancel", blocker)
    ends = ["COMPLETED"] * (1 if is_listed else 2)
    eventually(lambda: list(cluster.jobs_with(job["id"]).values()) == ends)
    assert runs.read_text() == "x\n"


def test_a_job_without_a_handle_is_found_and_cancelled(cluster, plugin):
    cluster.occupy("main")
    driver = plugin()
    job = job_of(driver, "true")
    cluster.wrap("sbatch", 'real "$@" > /dev/null; echo "Socket timed out on send" >&2; exit 1')
    error_of(driver.call, "launch", job=job)
    driver.call("cancel", job={"id": job["id"]})
    until_phase(driver, job, "cancelled")
    assert list(cluster.jobs_with(job["id"]).values()) == ["CANCELLED"]


def test_a_forgotten_job_is_judged_by_sacct_then_by_its_own_file(cluster, plugin):
    driver = plugin()
    up = cluster.folder / "up"
    good, bad, stopped = (job_of(driver, s) for s in ("true", "exit 3", f": > {up}; exec sleep 60"))
    numbers = [driver.call("launch", job=job)["handle"] for job in (good, bad, stopped)]
    until_phase(driver, stopped, "running")
    eventually(up.exists)
    cluster.command("scancel", numbers[2])
    ends = ["COMPLETED", "FAILED", "CANCELLED"]
    eventually(lambda: [cluster.field(number, "State") for number in numbers] == ends)

    def verdicts():
        statuses = plugin().call("poll", jobs=[good, bad, stopped])["jobs"]
        return [(status["phase"], status["message"]) for status in statuses]

    sure = [("succeeded", ""), ("failed", "a runner exited with 3")]
    assert verdicts() == [*sure, ("cancelled", "")]
    cluster.wrap("squeue", "true")
    assert verdicts() == [*sure, ("cancelled", "")]
    cluster.wrap("sacct", "exit 1")
    assert verdicts() == [*sure, ("failed", "Slurm stopped it, and no longer says why")]
    for file in cluster.dir.glob("jobs/*/exit"):
        file.unlink()
    assert verdicts() == [("missing", "")] * 3


def test_a_folder_that_the_nodes_do_not_see_is_named(cluster, plugin):
    driver = plugin(options=["--hold"])
    job = job_of(driver, "true")
    number = driver.call("launch", job=job)["handle"]
    until_phase(driver, job, "waiting", words="`scontrol release`")
    (cluster.dir / "jobs" / job["id"] / "jobctl-runner").unlink()
    cluster.command("scontrol", "release", number)
    until_phase(driver, job, "failed", words="a folder that the compute nodes see")
    assert "cannot run" in driver.call("service_log", job=job)["text"]


def test_an_absent_controller_loses_no_job(cluster, user, on_cluster):
    gate = user.gate()
    run = user.shell(f"echo begun; {gate.wait}; echo more; {user.gate().wait}", *on_cluster)
    user.first_line(run)
    user.until(run, "running")
    cluster.daemons.stop("controller")
    eventually(lambda: "controller does not answer" in user.run("show", run).stdout)
    gate.open()
    eventually(lambda: user.log(run) == "begun\nmore\n")
    assert user.show(run)["state"] == "running"
    cluster.daemons.start_controller()
    user.gates[-1].open()
    user.run("wait", run)
    assert len(user.show(run)["attempts"]) == 1


@pytest.mark.parametrize(
    "event, nodes", [("preemption", 1), ("preemption", 2), ("warning", 2), ("node failure", 1)]
)
def test_a_run_that_loses_its_node_resumes_without_a_retry(cluster, user, on_cluster, event, nodes):
    partition = "lenient" if event == "warning" else "main"
    run = user.shell(RESUMING, *on_cluster, "--machine", partition, "--nodes", nodes)
    node = user.first_line(run)
    eventually(lambda: user.run("logs", run, "--rank", nodes - 1).stdout)
    eventually(lambda: list(user.home.glob("runs/*/checkpoints/state")))
    if event == "node failure":
        cluster.command("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    else:
        urgent = cluster.occupy("urgent")
        eventually(lambda: cluster.field(urgent, "State") == "RUNNING")
        cluster.command("scancel", urgent)
    user.run("wait", run)
    assert user.log(run).endswith("resumed from 7\n")
    first, second = user.show(run)["attempts"]
    assert (first["preempted"], second["state"]) == (True, "succeeded")


@pytest.mark.parametrize("victim", ["command", "runner"])
def test_two_ranks_meet_and_killing_one_ends_both(cluster, user, on_cluster, victim):
    user.write(
        "meet.py",
        """
        import os, socket, time
        rank = os.environ["RANK"]
        master = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
        if rank == "0":
            peer, _ = socket.create_server(master).accept()
        else:
            while (peer := socket.socket()).connect_ex(master):
                time.sleep(0.05)
        peer.send(rank.encode())
        print(peer.recv(1).decode(), os.environ["SLURMD_NODENAME"], os.getpid())
        time.sleep(200)
        """,
    )
    run = user.submit(*on_cluster, "--nodes", 2, "--", "/usr/bin/python3", "meet.py")

    def said(rank):
        log = user.run("logs", run, "--rank", rank).stdout
        return log.endswith("\n") and log.split()

    user.first_line(run)
    ranks = [eventually(lambda rank=rank: said(rank)) for rank in (0, 1)]
    assert [words[:2] for words in ranks] == [["1", "n1"], ["0", "n2"]]
    pids = [int(words[2]) for words in ranks]
    target = pids[1]
    while victim == "runner" and "runner" in Path(f"/proc/{parent_of(target)}/comm").read_text():
        target = parent_of(target)
    os.kill(target, signal.SIGKILL)
    user.run("wait", run, status=1)
    state, words = {"command": ("failed", "node 1"), "runner": ("lost", "signal 9")}[victim]
    assert user.show(run)["state"] == state and words in user.show(run)["reason"]
    eventually(lambda: not any(map(is_alive, pids)))
