"""The benchmark's pairs. Each function plants its cause in two places that are otherwise alike."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

T4 = {"name": "Tesla T4", "memory.total": 15360, "compute_cap": "7.5"}
V100 = {"name": "Tesla V100-SXM2-16GB", "memory.total": 16384, "compute_cap": "7.0"}
A100 = {"name": "NVIDIA A100-SXM4-40GB", "memory.total": 40960, "compute_cap": "8.0"}
CORES = sorted(os.sched_getaffinity(0))


@dataclass
class Pair:
    name: str
    plant: Callable
    cause: str | None  # None: the pair is clean
    unused_packages: int | None = 12  # None: B has no irrelevant differences either
    is_timed: bool = False  # its runs need a quiet machine
    is_possible: bool = True


PAIRS = []


def pair(cause, **options):
    def add(plant):
        PAIRS.append(Pair(plant.__name__, plant, cause, **options))

    return add


@pair("code")
def constant_edited(a, b):
    b.edit("model.py", "WEIGHT_DECAY = 0.001", "WEIGHT_DECAY = 0.01")


@pair("code", unused_packages=150)
def activation_edited(a, b):
    b.edit("model.py", "np.tanh(self.multiply(", "np.sin(self.multiply(")


@pair("code")
def settings_file_edited(a, b):
    b.write("settings.json", '{"hidden": 4}\n')


@pair("code")
def wrapper_script_edited(a, b):
    for place, momentum in ((a, 0.5), (b, 0.9)):
        place.write("go.sh", f'exec python train.py --momentum {momentum} "$@"\n')
        place.command = ["sh", "go.sh"]


@pair("code")
def sum_rewritten(a, b):
    b.edit("model.py", "fastsum.total(gradients[0] ** 2)", "float((gradients[0] ** 2).sum())")


@pair("params")
def learning_rate(a, b):
    b.flags["--lr"] = 0.02


@pair("params", unused_packages=150)
def flag_on_one_side(a, b):
    b.flags["--momentum"] = 0.9


@pair("params")
def fewer_steps(a, b):
    a.flags["--steps"], b.flags["--steps"] = 200, 50


@pair("params")
def learning_rate_among_seeds(a, b):
    for place in (a, b):
        place.options += ["--seeds", 3]
        place.flags |= {"--seed": "{seed}"}
    b.flags["--lr"] = 0.001


@pair("seed")
def another_seed(a, b):
    b.flags["--seed"] = 2


@pair("seed")
def seed_on_one_side(a, b):
    del b.flags["--seed"]


@pair("data", unused_packages=150)
def labels_edited(a, b):
    b.flip_labels(5, 20)


@pair("data")
def one_more_shard(a, b):
    b.write_shards([8])


@pair("data")
def labels_edited_inside_the_project(a, b):
    for place in (a, b):
        place.data = Path(shutil.move(place.data, place.project / "data"))
        place.is_data_declared = False
        del place.flags["--data"]
    b.flip_labels(4, 30)


@pair("data", is_timed=True)
def undeclared_labels_edited(a, b):
    for place in (a, b):
        place.is_data_declared = False
        place.flags["--data"] = place.data
        place.hardware = {"job": {"step_seconds": 0.005}}
        place.edit(
            "train.py", "    peers = P", '    _ = open(args.data + "/part-4.csv")\n    peers = P'
        )
    b.flip_labels(4, 30)


def list_in_another_order(a, b):
    """A tmpfs lists a folder by the order in which its files were made."""
    folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
    for place, shards in ((a, range(8)), (b, reversed(range(8)))):
        place.data = folder / place.root.name
        place.write_shards(shards)
    assert os.listdir(a.data) != os.listdir(b.data)
    return lambda: shutil.rmtree(folder)


@pair("data-order")
def directory_order(a, b):
    for place in (a, b):
        place.edit("train.py", "sorted(os.listdir(args.data))", "os.listdir(args.data)")
    return list_in_another_order(a, b)


@pair("packages", unused_packages=150)
def default_changed(a, b):
    b.install("featurekit", "1.5.0", "clip=3.0", "clip=1.0")


@pair("packages")
def dependency_changed(a, b):
    b.install("statkit", "0.9.3", "ddof=0", "ddof=1")


@pair("native-libs")
def library_replaced(a, b):
    b.build_library(b.venv / "lib", "1.3.0", backwards=True)


@pair("native-libs", unused_packages=150)
def library_path(a, b):
    b.build_library(b.root / "opt", "1.3.0", backwards=True)
    b.env["LD_LIBRARY_PATH"] = str(b.root / "opt")


@pair("env-var")
def hash_seed(a, b):
    for place in (a, b):
        place.edit(
            "train.py", "sorted(os.listdir(args.data))", "set(sorted(os.listdir(args.data)))"
        )
    b.env["PYTHONHASHSEED"] = "1"


@pair("env-var")
def own_variable(a, b):
    b.options += ["--env", "INPUT_GAIN=0.5"]


@pair("threads", unused_packages=150)
def thread_variable(a, b):
    b.env["OMP_NUM_THREADS"] = "3"


@pair("threads")
def cpus_option(a, b):
    for place, cpus in ((a, 1), (b, 2)):
        del place.env["OMP_NUM_THREADS"]
        place.options += ["--cpus", cpus]


@pair("threads", is_possible=len(CORES) > 1)
def threads_follow_affinity(a, b):
    for place, cores in ((a, CORES[:2]), (b, CORES[:1])):
        del place.env["OMP_NUM_THREADS"]
        lasting = ["sh", "-c", 'sleep 2; exec "$@"', "sh"]  # affinity is first sampled after 1 s
        place.command = ["taskset", "-c", ",".join(map(str, cores)), *lasting, *place.command]


@pair("cpu-isa", is_possible=" avx2 " in Path("/proc/cpuinfo").read_text())
def without_avx(a, b):
    b.env["NPY_DISABLE_CPU_FEATURES"] = "AVX2 FMA3 AVX512F AVX512CD AVX512_SKX"


@pair("precision")
def half_precision(a, b):
    a.flags["--dtype"], b.flags["--dtype"] = "float32", "float16"


@pair("precision", is_timed=True)
def tf32_on_one_card(a, b):
    a.use_card(V100, step_seconds=0.008)
    notice = "TensorFloat-32 will be used for the matrix multiplication."
    b.use_card(A100, step_seconds=0.008, tf32=True, prints=[notice])


@pair("global-batch")
def four_workers(a, b):
    a.use_workers(1)
    b.use_workers(4)


@pair("loss-scale")
def losses_added_up(a, b):
    for place, workers in ((a, 1), (b, 2)):
        place.edit("train.py", "total / peers.count for", "total for")
        place.edit("train.py", "args.batch_size))[", "args.batch_size // peers.count))[")
        place.edit("train.py", '"--batch-size"', '"--global-batch-size", dest="batch_size"')
        place.flags["--global-batch-size"] = place.flags.pop("--batch-size")
        place.use_workers(workers)


@pair("step-stride")
def updates_counted_twice(a, b):
    b.install("trainloop", "2.2.0", "count_per_update=1", "count_per_update=2")


@pair("repeated-steps")
def two_gradients_a_step(a, b):
    a.use_workers(2)
    b.use_workers(2)
    b.install("trainloop", "2.2.0", "yield step, ", "yield from 2 * [(step, update % 10 == 0)]  # ")


@pair("straggler")
def worker_dies(a, b):
    for place in (a, b):
        place.use_workers(2)
        place.edit("train.py", "peers.add_up([loss, *gradients])", "[loss, *gradients]")
        place.edit("train.py", "is_logged and peers.rank == 0", "is_logged")
        place.edit("train.py", 'print(f"step=', 'print(end=f"[rank{peers.rank}]: step=')
        place.edit("train.py", "else ''}\"", "else ''}\\n\"")
        place.edit("train.py", "device.finish_step()", "device.finish_step(step)")
    for place, fate in ((a, "pass"), (b, 'step < 60 or os.environ["RANK"] == "0" or os._exit(9)')):
        place.edit(
            place.site / "machine.py",
            "finish_step(self):",
            f"finish_step(self, step):\n        {fate}",
        )


@pair("eval-set")
def last_batch_dropped(a, b):
    a.flags["--eval-batch"], b.flags["--eval-batch"] = 50, 64


@pair("gpu-unused", is_timed=True)
def silent_fall_back(a, b):
    a.use_card(T4, step_seconds=0.008)
    b.use_card(T4 | {"utilization.gpu": 0}, step_seconds=0.04, falls_back=True)


@pair("gpu-model", is_timed=True)
def slower_card(a, b):
    a.use_card(A100, step_seconds=0.01)
    b.use_card(T4, step_seconds=0.024)


@pair("gpu-contention", is_timed=True)
def card_shared(a, b):
    a.use_card(T4, step_seconds=0.01)
    b.use_card(T4, step_seconds=0.025)
    arrival = '[{"pid": 1, "used_memory": 9000}]'
    b.edit(b.site / "machine.py", 'state.get("processes", [])', arrival)


@pair("gpu-throttled", is_timed=True)
def card_too_hot(a, b):
    a.use_card(T4 | {"clocks_throttle_reasons.active": "0x0000000000000004"}, step_seconds=0.01)
    hot = {"clocks_throttle_reasons.active": "0x0000000000000060", "clocks.sm": 800}
    b.use_card(T4 | hot | {"temperature.gpu": 91}, step_seconds=0.025)


@pair("cpu-quota", is_timed=True, is_possible=len(CORES) > 1)
def one_core_for_two_processes(a, b):
    for place, cores in ((a, CORES[:2]), (b, CORES[:1])):
        place.write("go.sh", 'exec taskset -c "$ALLOWED" python crunch.py\n')
        place.command, place.env["ALLOWED"] = ["sh", "go.sh"], ",".join(map(str, cores))


@pair("slow-storage", is_timed=True)
def waiting_for_data(a, b):
    a.hardware = {"job": {"step_seconds": 0.008, "fetch_seconds": 0.0005}}
    b.hardware = {"job": {"step_seconds": 0.008, "fetch_seconds": 0.02}}


@pair("shm")
def loader_killed(a, b):
    death = "DataLoader worker (pid 412) is killed by signal: Bus error."
    b.hardware = {"job": {"dies_of": death}}


@pair("interconnect", is_timed=True)
def no_peer_to_peer(a, b):
    for place in (a, b):
        place.use_workers(2)
    line = "node:71:71 [0] NCCL INFO "
    a.hardware = {
        "job": {"step_seconds": 0.008, "prints": [line + "Channel 00 : 0 -> 1 via P2P/IPC"]}
    }
    prints = [line + "P2P is disabled between connected GPUs 1 and 0", line + "0 -> 1 via SHM"]
    b.hardware = {"job": {"step_seconds": 0.025, "prints": prints}}


@pair(None, unused_packages=None)
def identical(a, b):
    pass


@pair(None)
def irrelevant_differences(a, b):
    pass


@pair(None, unused_packages=150)
def many_irrelevant_differences(a, b):
    pass


def without_seed(a, b):
    del a.flags["--seed"], b.flags["--seed"]


@pair(None, unused_packages=None)
def unseeded(a, b):
    without_seed(a, b)


@pair(None)
def unseeded_among_differences(a, b):
    without_seed(a, b)


@pair(None)
def unseeded_with_repeats(a, b):
    without_seed(a, b)
    for _ in range(3):
        a.run()


@pair(None)
def seeds_with_repeats(a, b):
    for place in (a, b):
        place.flags["--seed"] = "{seed}"
    b.options += ["--seed", 2]
    a.options += ["--seeds", 5]


@pair(None)
def order_that_the_job_sorts(a, b):
    return list_in_another_order(a, b)


@pair(None)
def harmless_upgrade(a, b):
    b.install("featurekit", "1.4.1")
    b.build_library(b.venv / "lib", "1.2.1")


@pair(None)
def harmless_variables(a, b):
    b.env |= {"MKL_NUM_THREADS": "4", "PYTHONHASHSEED": "5", "CUBLAS_WORKSPACE_CONFIG": ":4096:8"}


@pair(None)
def harmless_refactoring(a, b):
    b.edit("model.py", "WEIGHT_DECAY", "DECAY")
    b.flags["--momentum"] = 0.0


@pair(None)
def logged_less_often(a, b):
    for place, every in ((a, 10), (b, 20)):
        place.edit("train.py", "if is_logged and", "if step % args.log_every == 0 and")
        place.edit(
            "train.py", "args, _ =", 'parser.add_argument("--log-every", type=int)\nargs, _ ='
        )
        place.flags["--log-every"] = every


@pair(None)
def ordinary_notices(a, b):
    for place in (a, b):
        place.use_workers(2)
    notices = [
        "oneDNN custom operations are on. You may see slightly different numerical results",
        "Gradient overflow.  Skipping step, loss scaler 0 reducing loss scale to 32768.0",
        "node:71:71 [0] NCCL INFO NET/Socket : Using [0]lo:127.0.0.1<0>",
        "node:71:71 [0] NCCL INFO Using network Socket",
    ]
    b.hardware = {"job": {"prints": notices}}


@pair(None, is_timed=True)
def false_fall_back_message_and_power_cap(a, b):
    a.use_card(T4, step_seconds=0.01)
    capped = T4 | {"clocks_throttle_reasons.active": "0x0000000000000004"}
    b.use_card(capped, step_seconds=0.01, prints=["Could not find cuda drivers on your machine"])
