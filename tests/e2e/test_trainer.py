"""jobctl-train as one worker: its bits, its output, its files and its errors."""

import gzip
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT
from training import SMALL, TRAIN, read_safetensors, running, saved_step, train, write_images

FASHION = Path("/usr/share/datasets/fashion-mnist")
TORCH = os.environ.get("JOBCTL_TEST_TORCH")
needs_torch = pytest.mark.skipif(not TORCH, reason="JOBCTL_TEST_TORCH names no Python with torch")
RUN = [*SMALL, "--steps", 30]


@pytest.mark.parametrize("kernels", ["scalar", "avx2", "avx512"])
def test_every_machine_gets_these_bits(kernels):
    """A change of these hashes is a change of the arithmetic, and old results no longer compare."""
    if kernels != "scalar" and kernels not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this processor has no {kernels}")
    cnn = ["--data", "synthetic", "--steps", 3, "--batch-size", 37, "--test-examples", 20]
    result = train(*cnn, "--kernels", kernels)
    assert result.lines[0]["kernels"] == kernels
    assert result.bits[0].startswith("defcfeee38d35867991bb1019468e5e6")
    adamw = train(*RUN, "--optimizer", "adamw", "--kernels", kernels)
    assert adamw.bits[0].startswith("1c01dba6162c7331e9e90012784c989c")


def test_threads_do_not_change_the_bits():
    assert len({train(*RUN, "--threads", threads).bits for threads in (1, 2, 3, 20)}) == 1


@pytest.mark.parametrize("change", [("--shards", 8), ("--seed", 1), ("--lr", 0.0500001)])
def test_control_these_do_change_the_bits(change):
    assert train(*RUN, *change).bits[0] != train(*RUN).bits[0]


@pytest.mark.parametrize(("rule", "lr"), [("none", 0.01), ("linear", 0.04), ("sqrt", 0.02)])
def test_the_scaled_rate_is_printed_and_used(rule, lr):
    batch = [*RUN, "--batch-size", 64]
    scaled = train(*batch, "--lr", 0.01, "--lr-scaling", rule, "--base-batch", 16)
    assert (scaled.lines[0]["lr"], scaled.lines[0]["lr_scaling"]) == (str(lr), rule)
    assert scaled.bits == train(*batch, "--lr", lr).bits


@pytest.mark.skipif(not FASHION.exists(), reason="dataset-fashion-mnist is not installed")
def test_it_learns_fashion_mnist():
    last = train("--data", FASHION, "--model", "mlp", "--epochs", 1).last
    assert float(last["test_acc"]) > 0.83
    assert last["eval_count"] == "10000"


def test_the_hash_is_that_of_the_saved_weights(tmp_path):
    result = train(*RUN, env={"JOBCTL_OUTPUT_DIR": str(tmp_path)})
    _, tensors, data = read_safetensors(tmp_path / "model.safetensors")
    assert hashlib.sha256(data).hexdigest() == result.bits[0]
    assert (tensors["3.weight"].shape, tensors["8.weight"].shape) == ((8, 12, 3, 3), (16, 32))


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_resumes_to_the_same_bits(tmp_path, optimizer, stop):
    long = [*SMALL, "--steps", 1500, "--optimizer", optimizer]
    env = {"JOBCTL_CHECKPOINT_DIR": str(tmp_path)}
    often = ["--checkpoint-every", 2] if stop == signal.SIGKILL else []
    with running(*long, *often, env=env) as process:
        process.send_signal(stop)
        assert "weights_sha256" not in process.communicate()[0]
        assert process.returncode == (143 if stop == signal.SIGTERM else -9)
    step = saved_step(tmp_path)
    assert 4 <= step < 1500
    resumed = train(*long, "--threads", 1, "--log-every", 1, env=env)
    assert int(resumed.lines[1]["step"]) == step + 1
    assert resumed.bits == train(*long, "--threads", 1).bits


def test_a_finished_run_repeats_its_result_and_a_constant_rate_can_go_on(tmp_path):
    constant = [*SMALL, "--schedule", "constant"]
    saving = [*constant, "--checkpoint-dir", tmp_path]
    assert train(*saving, "--steps", 10).bits == train(*saving, "--steps", 10).bits
    assert train(*saving, "--steps", 20).bits == train(*constant, "--steps", 20).bits
    assert "is at step 20, but this run ends at 5" in train(*saving, "--steps", 5, status=2).errors


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("--lr", 0.1), "--lr was 0.05 and is 0.1"),
        (("--steps", 31), "--steps was 30 and is 31"),
        (("--data-seed", 1), "--data was"),
        (("--model", "mlp"), "--model was conv:12:3"),
        (("--optimizer", "adamw"), "--optimizer was sgd and is adamw"),
    ],
)
def test_a_checkpoint_of_another_configuration_is_refused_and_kept(tmp_path, change, words):
    train(*RUN, "--checkpoint-dir", tmp_path, "--stop-after", 7)
    assert words in train(*RUN, "--checkpoint-dir", tmp_path, *change, status=2).errors
    assert saved_step(tmp_path) == 7


def test_a_damaged_checkpoint_is_refused(tmp_path):
    train(*RUN, "--checkpoint-dir", tmp_path, "--stop-after", 7)
    file = tmp_path / "checkpoint.safetensors"
    whole = file.read_bytes()
    flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    other_step = whole.replace(b'"step":"7"', b'"step":"8"')
    for content in (b"", whole[:5], whole[:100], whole[:-1], flipped, other_step):
        file.write_bytes(content)
        errors = train(*RUN, "--checkpoint-dir", tmp_path, status=2).errors
        assert f"cannot resume from {file}" in errors


def test_divergence_ends_the_run_and_spares_the_checkpoint(tmp_path):
    result = train(
        *RUN, "--lr", 1e9, "--checkpoint-dir", tmp_path, "--checkpoint-every", 1, status=1
    )
    assert "training diverged" in result.errors and "lower --lr" in result.errors
    tensors = read_safetensors(tmp_path / "checkpoint.safetensors")[1]
    assert all(np.isfinite(tensor).all() for tensor in tensors.values())
    result = train(*RUN, "--lr", 1e9, status=1)
    assert f"the loss is NaN at step {result.last['step']}" in result.errors


@pytest.mark.parametrize(
    "convert",
    [
        lambda images: images.astype("<f2"),
        lambda images: images.astype(">f8"),
        lambda images: images.astype("i1"),
        lambda images: np.asfortranarray(images.astype("i8")),
        lambda images: images.transpose(0, 3, 1, 2).copy(),
    ],
)
def test_any_npy_layout_gives_the_same_bits(tmp_path, convert):
    plain, other = write_images(tmp_path / "plain"), write_images(tmp_path / "other", convert)
    np.save(other / "y_train.npy", np.eye(3)[np.load(other / "y_train.npy")])
    assert train("--data", other, "--steps", 3).bits == train("--data", plain, "--steps", 3).bits


def test_csv_and_gzipped_idx_give_the_bits_of_npy(tmp_path):
    npy = write_images(tmp_path / "npy", lambda images: images[:, :6, :, 0])
    (csv := tmp_path / "csv").mkdir()
    (idx := tmp_path / "idx").mkdir()
    for use in ("train", "test"):
        images, labels = np.load(npy / f"x_{use}.npy"), np.load(npy / f"y_{use}.npy")
        table = np.column_stack([labels, images.reshape(len(images), -1)])
        np.savetxt(csv / f"mnist_{use}.csv", table, fmt="%d", delimiter=",")
        for kind, array in (("images", images), ("labels", labels.astype(np.uint8))):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            packed = gzip.compress(header + array.tobytes())
            (idx / f"{use}-{kind}-idx{array.ndim}-ubyte.gz").write_bytes(packed)
    short = ["--model", "cnn", "--steps", 3]
    assert len({train("--data", folder, *short).bits for folder in (npy, csv, idx)}) == 1

    file = idx / "train-images-idx3-ubyte.gz"
    file.write_bytes(file.read_bytes()[:500])
    errors = train("--data", idx, status=2).errors
    assert f"{file}: the gzip data is truncated at byte 500" in errors


def test_bad_npy_values_are_refused_with_their_place(tmp_path):
    images = np.load(write_images(tmp_path) / "x_train.npy").astype("f4")
    images[4, 0, 0, 1] = np.nan
    np.save(tmp_path / "x_train.npy", images)
    assert "x_train.npy: example 5, value 2" in train("--data", tmp_path, status=2).errors
    np.save(tmp_path / "x_train.npy", np.array(["a", None]))
    assert "not plain numbers" in train("--data", tmp_path, status=2).errors


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--batchsize 3", "did you mean '--batch-size'"),
        ("--batch-size 0", "expected a whole number from 1"),
        ("--lr nan", "--lr nan: expected a number"),
        ("--epochs 1", "excludes"),
        ("--shards 12", "a power of two"),
        ("--lr-scaling linear", "needs --base-batch"),
        ("--mode fast --device cpu", "only on a GPU"),
        ("--data /no/such/file", "cannot open /no/such/file"),
        ("--checkpoint-dir /dev/null/x", "cannot write to the folder"),
    ],
)
def test_bad_options_are_refused(arguments, words):
    assert words in train(*RUN, *arguments.split(), status=2).errors


def test_alone_it_trains_but_never_falls_back(tmp_path):
    program = shutil.copy(TRAIN, tmp_path)
    assert train(*RUN, program=program).lines[0]["device"] == "cpu"
    for wish in (("--device", "cuda"), ("--mode", "fast")):
        assert "needs a GPU" in train(*RUN, *wish, program=program, status=1).errors
        assert "needs a GPU" in train(*RUN, *wish, status=1).errors
    two = {"OMPI_COMM_WORLD_SIZE": "2"}
    assert "jobctl-train-mpi is missing" in train(*RUN, program=program, env=two, status=1).errors


def test_as_a_job_its_metrics_and_model_are_kept(user):
    run = user.submit(
        "--wait", "--seed", 4, "--", TRAIN, *RUN, "--log-every", 10, "--device", "cpu"
    )
    alone = train(*RUN, "--seed", 4)
    assert alone.bits[0] in user.log(run)
    metrics = user.json("metrics", run)
    assert [point["step"] for point in metrics["loss"]] == [10, 20, 30]
    assert [point["value"] for point in metrics["test_acc"]] == [float(alone.last["test_acc"])]
    measured = {"epoch", "loss", "lr", "ms_per_step", "test_loss", "test_acc", "eval_count"}
    assert set(metrics) == measured
    user.run("fetch", run, "fetched")
    assert list((user.project / "fetched").rglob("model.safetensors"))


def torch_twin(*arguments):
    words = [TORCH, ROOT / "tests/support/torch_twin.py", *map(str, arguments)]
    return json.loads(subprocess.check_output(words))


@needs_torch
@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_pytorch_loads_the_model_and_trains_it_alike(tmp_path, optimizer):
    data = write_images(tmp_path / "data")
    options = ["--data", data, "--model", "conv:12,relu,conv:5:5,relu,pool:2,linear:9,relu,linear"]
    options += ["--optimizer", optimizer, "--lr", 0.01, "--weight-decay", 0.1, "--batch-size", 60]
    train(*options, "--steps", 0, "--output-dir", tmp_path / "start")
    last = train(*options, "--steps", 8, "--output-dir", tmp_path / "end").last
    start, end = (tmp_path / name / "model.safetensors" for name in ("start", "end"))
    theirs = torch_twin("evaluate", end, data)
    assert theirs["loss"] == pytest.approx(float(last["test_loss"]), rel=1e-5)
    assert theirs["acc"] == pytest.approx(float(last["test_acc"]), abs=1e-4)
    distances = torch_twin("train", start, end, data, optimizer, 8)
    assert distances["apart"] < 1e-4 * distances["moved"]


@pytest.mark.skipif(not FASHION.exists(), reason="dataset-fashion-mnist is not installed")
def test_the_quick_start_ranks_its_runs_and_repeats_the_winner(user):
    example = ROOT / "examples/fashion/run.sh"
    output = subprocess.check_output(example, env=user.env, text=True)
    group = re.search(r"--group (\S+)", output)[1]
    rows = user.json("rank", "--group", group, "--metric", "test_acc")["rows"]
    assert [row["n"] for row in rows] == [2] * 3
    assert rows[0]["mean"] > 0.75 > rows[-1]["mean"]
    first, again = re.findall(r"weights_sha256=(\w+)", output)
    assert first == again
    assert "threads=2" in user.log("last")
