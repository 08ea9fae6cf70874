"""What the Python hook sees inside a job. JOBCTL_TEST_TORCH names a Python with PyTorch."""

import os

import framework_stand_ins
import pytest
from harness import PYTHON, eventually


@pytest.fixture
def python(user):
    """One with the stand-ins."""
    site_folder = user.root / "site-packages"
    framework_stand_ins.install(site_folder)
    user.env["PYTHONPATH"] = str(site_folder)
    return PYTHON


@pytest.fixture(params=["stand-in", "real"])
def torch_python(request):
    if request.param == "stand-in":
        return request.getfixturevalue("python")
    return os.environ.get("JOBCTL_TEST_TORCH") or pytest.skip("JOBCTL_TEST_TORCH is not set")


def run_script(user, python, script, *arguments):
    user.write("train.py", script)
    return user.submit("--wait", "--", python, "-W", "always", "train.py", *arguments)


def test_torch_settings_are_recorded_silently_and_alike_for_like_runs(user, torch_python):
    script = """
        import os, sys, torch
        if sys.argv[1:]:
            torch.manual_seed(2**62)
            torch.set_float32_matmul_precision("high")
            torch.set_num_threads(1)
            os._exit(0)
    """
    plain, again, tuned = (run_script(user, torch_python, script, *a) for a in ([], [], ["x"]))
    first, second, third = (user.show(run)["fingerprint"] for run in (plain, again, tuned))
    assert "torch" in first["imported"]
    assert "seed" not in first["frameworks"]["torch"]
    defaults = {
        "seeded": False,
        "matmul_tf32": False,
        "cudnn_tf32": True,
        "cuda_initialized": False,
    }
    assert defaults.items() <= first["frameworks"]["torch"].items()
    for section in ("imported", "frameworks", "workers", "undeclared_data"):
        assert first[section] == second[section]
    changed = {"seed": str(2**62), "matmul_tf32": True, "matmul_precision": "high", "threads": 1}
    assert changed.items() <= third["frameworks"]["torch"].items()
    assert user.log(plain) == user.log(tuned) == ""

    assert "matmul_tf32=true" in user.run("fingerprint", tuned).stdout
    assert "frameworks.torch.matmul_tf32" in user.run("diff", plain, tuned).stdout
    assert "drift" not in user.run("rerun", tuned, "--dry-run").stderr


def test_the_first_worker_speaks_for_a_group_that_is_gone(user, torch_python):
    script = """
        import os, subprocess, sys, torch, torch.distributed as dist
        if len(sys.argv) == 1:
            workers = [subprocess.Popen([sys.executable, "train.py", rank]) for rank in "01"]
            sys.exit(max(worker.wait() for worker in workers))
        rank = int(sys.argv[1])
        store = "file://" + os.path.abspath("store")
        dist.init_process_group("gloo", store, rank=rank, world_size=2)
        torch.manual_seed(100 + rank)
        dist.destroy_process_group()
    """
    user.env["GLOO_SOCKET_IFNAME"] = "lo"
    fingerprint = user.show(run_script(user, torch_python, script))["fingerprint"]
    assert {"world_size": 2, "seed": "100"}.items() <= fingerprint["frameworks"]["torch"].items()
    assert fingerprint["workers"] == {"count": 2}


def test_a_job_that_never_ends_reports_too(user, torch_python):
    user.write("train.py", "import time, torch; torch.manual_seed(7); time.sleep(120)")
    run = user.submit("--", torch_python, "train.py")

    def settings():
        return user.show(run)["fingerprint"].get("frameworks", {}).get("torch", {})

    eventually(lambda: settings().get("seed") == "7")
    user.run("cancel", run, "--wait")
    assert settings()["seed"] == "7"
    assert "cuda_initialized" not in settings()


def test_a_fork_finds_no_thread_of_the_hook_and_its_child_does_not_speak(user, python):
    script = """
        import os
        threads = lambda: len(os.listdir("/proc/self/task"))
        os.register_at_fork(before=lambda: print(threads()))  # it runs after the hook's
        import threading, torch
        torch.manual_seed(1)
        print(threading.active_count(), threads())
        if os.fork() == 0:
            torch.manual_seed(2)
            os._exit(0)
        os.wait()
    """
    run = run_script(user, python, script)
    assert user.log(run) == "1 2\n1\n"
    assert user.show(run)["fingerprint"]["frameworks"]["torch"]["seed"] == "1"


def test_tensorflow_and_jax_are_read_without_a_further_import(user, python):
    script = """
        import sys, tensorflow, jax
        jax.config.jax_enable_x64 = True
        jax.compute()
        print(sorted(sys.modules))
    """
    run = run_script(user, python, script)
    frameworks = user.show(run)["fingerprint"]["frameworks"]
    assert set(frameworks) == {"tensorflow", "jax"}
    assert {"tf32": True, "seeded": False}.items() <= frameworks["tensorflow"].items()
    assert {"backend": "cpu", "x64": True}.items() <= frameworks["jax"].items()

    unhooked = user.submit("--wait", "--no-python-hook", "--", *user.show(run)["command"])
    assert user.log(run) == user.log(unhooked)
