"""jobctl-train under mpirun."""

import os
import re
import signal
import subprocess

import pytest
from harness import eventually, is_alive
from training import (
    SMALL,
    TRAIN,
    command,
    needs_mpi,
    run,
    running,
    saved_step,
    train,
    workers_of,
)

pytestmark = needs_mpi
RUN = [*SMALL, "--steps", 30, "--optimizer", "adamw", "--threads", 1]
# The tests end these runs themselves, and then finish them with --stop-after.
ENDLESS = [*RUN, "--steps", 10**9, "--warmup-steps", 10]


@pytest.mark.parametrize("workers", [2, 3, 4])
def test_any_number_of_workers_prints_what_one_does(workers):
    options = [*RUN, "--log-every", 5, "--eval-every", 10]
    one, several = train(*options), train(*options, workers=workers)
    assert several.lines[0] == {**one.lines[0], "workers": str(workers)}
    for line in one.lines + several.lines:
        line.pop("ms_per_step", None)
    assert several.lines[1:] == one.lines[1:]
    assert several.last["eval_count"] == "101"


def test_workers_may_have_no_examples():
    tiny = [*RUN, "--batch-size", 2, "--test-examples", 1]
    assert train(*tiny, workers=3).bits == train(*tiny).bits


def check_that_it_resumes(folder, workers):
    ending = [*ENDLESS, "--stop-after", saved_step(folder) + 10]
    resumed = train(*ending, "--checkpoint-dir", folder, workers=workers)
    assert "resuming" in resumed.errors
    assert resumed.bits == train(*ending).bits


@pytest.mark.parametrize(("target", "workers_after"), [("mpirun", 2), ("one worker", 1)])
def test_sigterm_saves_and_other_workers_resume(tmp_path, target, workers_after):
    # mpirun's own second between SIGTERM and SIGKILL is too short for a loaded machine.
    patient = {"OMPI_MCA_odls_base_sigkill_timeout": "3"}
    with running(*ENDLESS, "--checkpoint-dir", tmp_path, workers=3, env=patient) as process:
        os.kill(process.pid if target == "mpirun" else workers_of(process)[2], signal.SIGTERM)
        process.communicate()
        assert process.returncode != 0
    assert saved_step(tmp_path) >= 5
    check_that_it_resumes(tmp_path, workers_after)


def test_a_dead_worker_ends_the_job(tmp_path):
    saving = ["--checkpoint-dir", tmp_path, "--checkpoint-every", 4]
    with running(*ENDLESS, *saving, workers=4) as process:
        workers = workers_of(process)
        os.kill(workers[1], signal.SIGKILL)
        assert "weights_sha256" not in process.communicate()[0]
        assert process.returncode != 0
        eventually(lambda: not any(map(is_alive, workers.values())))
    check_that_it_resumes(tmp_path, 3)


@pytest.mark.parametrize("slow", [0, 2])
def test_a_slow_worker_is_reported_and_waited_for(tmp_path, slow):
    options = [*ENDLESS, "--checkpoint-dir", tmp_path, "--slow-after", "0.3s"]
    # One pipe for both, since mpirun passes on no message while the steps' pipe is full.
    with running(*options, workers=3, stderr=subprocess.STDOUT) as process:
        workers = workers_of(process)
        os.kill(workers[slow], signal.SIGSTOP)
        # Stopped amid an exchange, it may hold up another worker, which is then named too.
        names_it = re.compile(rf"waiting for workers? (\d, )*{slow}[ ,]")
        assert any(map(names_it.search, process.stdout))
        os.kill(workers[slow], signal.SIGCONT)
        os.kill(workers[slow], signal.SIGTERM)
        assert "stopped by a signal" in process.stdout.read()
    check_that_it_resumes(tmp_path, 1)


def test_a_worker_that_never_answers_ends_the_job():
    with running(*ENDLESS, "--worker-timeout", "4s", workers=2) as process:
        os.kill(workers_of(process)[1], signal.SIGSTOP)
        assert "no word from worker 1" in process.communicate()[1]
        assert process.returncode == 1


def with_an_unlike_third(options, second, **expected):
    return run(
        [*command(*options, workers=2), ":", *map(str, ["-n", 1, TRAIN, *options, *second])],
        **expected,
    )


def test_workers_with_unlike_kernels_agree_and_the_slow_one_is_named():
    cnn = ["--data", "synthetic", "--steps", 12, "--batch-size", 64, "--test-examples", 3]
    result = with_an_unlike_third([*cnn, "--threads", 1], ["--kernels", "scalar"])
    assert result.bits == train(*cnn).bits
    assert "worker 2 was slow" in result.errors


@pytest.mark.parametrize(("change", "words"), [("--data-seed", "data"), ("--lr", "options")])
def test_workers_that_disagree_are_refused(change, words):
    errors = with_an_unlike_third(RUN, [change, 1], status=2).errors
    assert f"worker 2: the {words} differ from those of worker 0" in errors


def test_more_workers_than_shards_are_refused():
    assert "3 workers but 2 shards" in train(*RUN, "--shards", 2, workers=3, status=2).errors


def test_workers_that_mpi_does_not_join_never_train_alone():
    assert "MPI sees one" in train(*RUN, env={"WORLD_SIZE": "2"}, status=2).errors


def test_divergence_ends_all_workers():
    assert "the loss is NaN" in train(*RUN, "--lr", 1e30, workers=2, status=1).errors
