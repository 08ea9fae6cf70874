"""The trainer on a card. A check may return a line to show."""

import importlib.util
import signal
import subprocess
import sys
import tempfile
import threading

from machine import ROOT, Skipped, wheel_libraries, with_libraries

EVERY_LAYER = "conv:12,relu,pool:2,conv:9:5,relu,dropout:0.2,linear:33,relu,linear"
ON_CARD = ("--device", "cuda")
ON_CPU = ("--device", "cpu")
FAST = ("--mode", "fast")


def cnn_run(machine):
    if machine.is_small:
        return awkward_run(machine, "conv:4,relu,pool:2,conv:8,relu,linear")
    return ["--data", "synthetic", "--model", "cnn", "--batch-size", 256, "--steps", 100]


def awkward_run(machine, model=EVERY_LAYER):
    """Neither shards nor tiles divide anything."""
    shape, batch, steps = ("6x5x3", 7, 4) if machine.is_small else ("27x30x3", 100, 70)
    data = ["--data", "synthetic", "--shape", shape, "--test-examples", 2 * batch + 1]
    recipe = ["--optimizer", "adamw", "--batch-size", batch, "--steps", steps]
    return [*data, "--train-examples", 5 * batch + 3, "--model", model, *recipe]


def bits(result):
    return result["weights_sha256"], result["test_loss"], result["eval_count"]


def kernel_tests(machine, tag, *tool, env=None, models=300):
    program = machine.build / "tests" / "test-on-card"
    if not program.exists():
        raise Skipped("test-on-card was not built")
    env = {**(env or machine.env), "JOBCTL_TEST_MODELS": str(models)}
    out = machine.run(*tool, program, tag, env=env).stdout
    assert "All tests passed" in out, out  # Catch2 also succeeds if no test has the tag
    return next(line for line in out.splitlines() if "All tests passed" in line)


def check_exact_kernels(machine):
    return kernel_tests(machine, "[exact]")


def check_exact_bits(machine):
    for options in (cnn_run(machine), awkward_run(machine)):
        on_card = machine.train(*options, *ON_CARD)
        assert on_card["device"] == "cuda"
        assert bits(on_card) == bits(machine.train(*options, *ON_CPU))
    assert bits(on_card) != bits(machine.train(*options, *ON_CARD, "--shards", 2))
    return f"the CPU's, on {on_card['kernels']}"


def check_exact_workers(machine):
    expected = bits(machine.train(*cnn_run(machine), *ON_CPU))
    for workers in [3] if machine.is_small else [2, 3, 4]:
        result = machine.train(*cnn_run(machine), *ON_CARD, workers=workers)
        assert (result["workers"], result["device"]) == (str(workers), "cuda")
        assert bits(result) == expected


def check_exact_resume(machine):
    """A run on the card gets SIGTERM; the CPU goes on, and then the card again."""
    endless = [*awkward_run(machine), "--steps", 10**9, "--warmup-steps", 3, "--eval-every", 0]
    with tempfile.TemporaryDirectory() as folder:
        saving = [*endless, "--checkpoint-dir", folder]
        command = machine.training(*saving, *ON_CARD, "--log-every", 1)
        with subprocess.Popen(
            command, env=machine.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            if_it_hangs = threading.Timer(120, process.kill)
            if_it_hangs.start()
            has_begun = any(line.startswith("step=2 ") for line in process.stdout)
            if_it_hangs.cancel()
            assert has_begun, process.stderr.read()
            process.terminate()
            errors = process.communicate(timeout=300)[1]
        assert process.returncode == 128 + signal.SIGTERM, errors
        step = int(errors.split("after step ")[1].split(";")[0])
        machine.train(*saving, *ON_CPU, "--stop-after", step + 2)
        resumed = machine.train(*saving, *ON_CARD, "--stop-after", step + 4)
    assert bits(resumed) == bits(machine.train(*endless, *ON_CPU, "--stop-after", step + 4))


def check_driver_compiled_bits(machine):
    """Cards that are newer than the build run what the driver compiles from the PTX."""
    env = {**machine.env, "CUDA_FORCE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1"}
    compiled = machine.train(*awkward_run(machine), *ON_CARD, env=env)
    assert bits(compiled) == bits(machine.train(*awkward_run(machine), *ON_CPU))


def check_hidden_card(machine):
    command = machine.training(*awkward_run(machine), *ON_CARD)
    done = machine.run(*command, env={**machine.env, "CUDA_VISIBLE_DEVICES": ""}, status=1)
    assert "no CUDA card is visible" in done.stderr and done.stdout == ""


def check_fast_kernels(machine):
    machine.need_fast_mode()
    return kernel_tests(machine, "[fast]")


def check_fast_with_pytorchs_libraries(machine):
    machine.need_fast_mode()
    if not wheel_libraries():
        raise Skipped("this Python has no NVIDIA wheels")
    return kernel_tests(machine, "[fast]", env=with_libraries(machine.env, *wheel_libraries()))


def check_fast_repeats(machine):
    machine.need_fast_mode()
    for options in (cnn_run(machine), awkward_run(machine)):
        whole = machine.train(*options, *FAST)
        with tempfile.TemporaryDirectory() as folder:
            machine.train(*options, *FAST, "--checkpoint-dir", folder, "--stop-after", 2)
            assert bits(machine.train(*options, *FAST, "--checkpoint-dir", folder)) == bits(whole)
        assert whole["mode"] == "fast" and bits(whole) != bits(machine.train(*options, *ON_CPU))


def check_fast_workers(machine):
    machine.need_fast_mode()
    gentle = [*awkward_run(machine), "--lr", 0.0001]
    exact = float(machine.train(*gentle, *ON_CPU)["test_loss"])
    fast = float(machine.train(*gentle, *FAST, workers=3)["test_loss"])
    assert abs(fast - exact) < 0.05 * max(exact, 1), f"the loss is {fast}, not {exact}"


def accuracy(machine, *options):
    machine.need_full_size()
    result = machine.train("--data", machine.fashion_mnist(), "--model", "cnn", *options)
    line = f"test_acc={result['test_acc']} ms_per_step={result['ms_per_step']}"
    assert result["eval_count"] == "10000" and float(result["test_acc"]) >= 0.91, line
    return line


def check_exact_accuracy(machine):
    return accuracy(machine, *ON_CARD)


def check_fast_accuracy(machine):
    machine.need_fast_mode()
    return accuracy(machine, *FAST)


def check_sanitizers(machine):
    machine.need_full_size()
    sanitizer = [machine.tool("compute-sanitizer"), "--error-exitcode", 9, "--tool"]
    for tool in ("memcheck", "racecheck", "initcheck", "synccheck"):
        try:
            kernel_tests(machine, "*each kind of kernel", *sanitizer, tool)
        except AssertionError as failure:
            if "Device not supported" in str(failure):
                raise Skipped("compute-sanitizer cannot reach this card") from failure
            raise


def check_speed(machine):
    machine.need_full_size()
    if not importlib.util.find_spec("torch"):
        raise Skipped(f"{sys.executable} has no PyTorch; set PYTHON to one that has")
    benchmark = [ROOT / "tests/bench/trainer.py", "--bin", machine.bin, "--only", "gpu"]
    return (
        "\n" + machine.run(sys.executable, *benchmark, "--rounds", 2, timeout=500).stdout.rstrip()
    )
