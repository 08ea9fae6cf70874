"""The part of jobctl's hook that reports the settings of PyTorch, TensorFlow and JAX.

sitecustomize.py executes it once a job imports one of them, and its rules hold here too. The
readers take what is already in memory, and call no function that imports, warns or starts anything.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

# Programs that import a framework only to start or serve those that train.
HELPERS = ("/torchrun", "/accelerate", "/deepspeed", "/tensorboard")
HELPER_FOLDERS = ("/torch/distributed/", "/torch/_inductor/", "/deepspeed/launcher/")


def quietly(step, *arguments):
    # type: (Any, *Any) -> Any
    try:
        return step(*arguments)
    except Exception:
        return None


def read_each(readers):
    # type: (dict[str, Any]) -> dict[str, Any]
    """Leaves out what this version of the framework does not have."""
    values = {name: quietly(readers[name]) for name in readers}
    return {name: values[name] for name in values if values[name] is not None}


class Torch:
    # `at_end` have their value only in the main thread, or keep the one that they had when first
    # asked, so they are not read while the job goes on. The other frameworks have such too.
    def __init__(self, module):
        # type: (Any) -> None
        self.module = module
        self.first_seed = None  # type: Any

    def seed(self):
        # type: () -> Any
        return self.module("torch._C")["default_generator"].initial_seed()

    def note_import(self):
        # type: () -> None
        # An unseeded generator has a random seed, which only its start tells from a chosen one.
        if self.first_seed is None and "default_generator" in self.module("torch._C"):
            self.first_seed = self.seed()

    def precision(self):
        # type: () -> dict[str, Any]
        native = self.module("torch._C")
        precision_of = native.get("_get_fp32_precision_getter")
        if not precision_of:
            return {
                "matmul_tf32": native.get("_get_cublas_allow_tf32"),
                "cudnn_tf32": native.get("_get_cudnn_allow_tf32"),
                "matmul_precision": native.get("_get_float32_matmul_precision"),
            }
        # Where this one exists, the older getters may warn or refuse.
        is_tf32 = quietly(precision_of, "cuda", "matmul") == "tf32"
        is_bf16 = quietly(precision_of, "mkldnn", "matmul") == "bf16"
        return {
            "matmul_tf32": lambda: is_tf32,
            "cudnn_tf32": lambda: precision_of("cuda", "conv") == "tf32",
            "matmul_precision": lambda: "medium" if is_bf16 else "high" if is_tf32 else "highest",
        }

    def while_running(self):
        # type: () -> dict[str, Any]
        native = self.module("torch._C")
        seed = quietly(self.seed)
        seeded = None if self.first_seed is None else seed != self.first_seed
        return dict(
            self.precision(),
            version=lambda: str(self.module("torch")["__version__"]),
            cudnn_enabled=native.get("_get_cudnn_enabled"),
            cudnn_benchmark=native.get("_get_cudnn_benchmark"),
            cudnn_deterministic=native.get("_get_cudnn_deterministic"),
            deterministic=native.get("_get_deterministic_algorithms"),
            default_dtype=lambda: str(native["get_default_dtype"]()).rpartition(".")[2],
            seeded=lambda: seeded,
            seed=lambda: str(seed) if seeded else None,
            cuda_initialized=lambda: bool(self.module("torch.cuda")["_initialized"]),
            cuda_version=lambda: self.module("torch.version")["cuda"],
        )

    def at_end(self):
        # type: () -> dict[str, Any]
        native = self.module("torch._C")
        return {
            "threads": native.get("get_num_threads"),
            "interop_threads": native.get("get_num_interop_threads"),
            "cpu_capability": native.get("_get_cpu_capability"),
        }


class TensorFlow:
    def __init__(self, module):
        # type: (Any) -> None
        self.module = module

    def context(self):
        # type: () -> dict[str, Any]
        """Empty until something is set or run; context() would make one."""
        context = self.module("tensorflow.python.eager.context")["_context"]
        return dict(vars(context)) if context is not None else {}

    def is_enabled(self, switch):
        # type: (str) -> Any
        return self.module("tensorflow.python.util._pywrap_" + switch)["is_enabled"]()

    def uses_gpu(self):
        # type: () -> bool
        return any(":GPU:" in name for name in self.context().get("_context_devices") or ())

    def mixed_precision(self):
        # type: () -> Any
        for package in ("tf_keras.src", "keras.src", "keras", "tensorflow.python.keras"):
            policy = self.module(package + ".mixed_precision.policy").get("_global_policy")
            if policy is not None:
                return policy.name
        state = self.module("keras.src.backend.common.global_state").get("GLOBAL_STATE_TRACKER")
        policy = getattr(state, "dtype_policy", None)
        return "float32" if policy is None else policy.name

    def while_running(self):
        # type: () -> dict[str, Any]
        seed = quietly(lambda: self.context().get("_seed"))
        return {
            "version": lambda: str(self.module("tensorflow")["__version__"]),
            "tf32": lambda: self.is_enabled("tensor_float_32_execution"),
            "threads": lambda: self.context().get("_intra_op_parallelism_threads") or 0,
            "interop_threads": lambda: self.context().get("_inter_op_parallelism_threads") or 0,
            # A graph's own seed is out of sight, so without eager execution nothing is known.
            "seeded": lambda: seed is not None or (None if self.uses_graphs() else False),
            "seed": lambda: None if seed is None else str(seed),
            "gpu_initialized": lambda: self.uses_gpu() or (None if self.uses_graphs() else False),
        }

    def uses_graphs(self):
        # type: () -> bool
        return not self.module("tensorflow.python.eager.context").get("default_execution_mode")

    def at_end(self):
        # type: () -> dict[str, Any]
        return {
            "deterministic": lambda: self.is_enabled("determinism"),
            "mixed_precision": self.mixed_precision,
        }


class Jax:
    def __init__(self, module):
        # type: (Any) -> None
        self.module = module

    def option(self, name):
        # type: (str) -> Any
        return getattr(self.module("jax._src.config")["config"], "jax_" + name)

    def backend(self):
        # type: () -> Any
        """None until JAX has computed something, and again once it has tidied up."""
        return self.module("jax._src.xla_bridge")["_default_backend"].platform

    def while_running(self):
        # type: () -> dict[str, Any]
        return {
            "version": lambda: str(self.module("jax")["__version__"]),
            "backend": self.backend,
            "x64": lambda: bool(self.option("enable_x64")),
            "matmul_precision": lambda: self.option("default_matmul_precision") or "default",
            "prng": lambda: self.option("default_prng_impl"),
            "threefry_partitionable": lambda: bool(self.option("threefry_partitionable")),
        }

    def at_end(self):
        # type: () -> dict[str, Any]
        return {}


class Timer:
    """Calls `look` at growing intervals, for a job that never reaches its end.

    Its thread is unknown to `threading`, takes no signals, and is stopped for every fork.
    """

    def __init__(self, look):
        # type: (Any) -> None
        self.look = look
        self.age = 0.0
        self.running = []  # type: list[Any]
        self.thread = sys.modules.get("_thread")  # type: Any
        has_real_threads = "gevent" not in sys.modules and "eventlet" not in sys.modules
        self.allowed = has_real_threads and hasattr(self.thread, "get_native_id")

    def start(self):
        # type: () -> None
        if self.allowed and not self.running:
            stop, done, folder = self.thread.allocate_lock(), self.thread.allocate_lock(), [""]
            stop.acquire()
            done.acquire()
            self.allowed = False  # if there is no thread to be had, there is no second try
            self.thread.start_new_thread(self.run, (stop, done, folder))
            self.allowed = True
            self.running.append((stop, done, folder))

    def run(self, stop, done, folder):
        # type: (Any, Any, list[str]) -> None
        signals = sys.modules.get("_signal")  # type: Any
        quietly(lambda: signals.pthread_sigmask(signals.SIG_BLOCK, signals.valid_signals()))
        folder[0] = "/proc/self/task/%d" % self.thread.get_native_id()
        while not stop.acquire(True, self.pause()):
            self.age += self.pause()
            quietly(self.look)
        done.release()

    def pause(self):
        # type: () -> float
        return min(max(self.age / 20, 0.25), 10)

    def stop(self):
        # type: () -> None
        while self.running:
            stop, done, folder = self.running.pop()
            stop.release()
            if done.acquire(True, 1):
                for _ in range(1000):  # the system's thread outlives Python's by a moment
                    if not os.path.exists(folder[0]):
                        break
                    done.acquire(True, 0.0002)


class FrameworkWatch:
    def __init__(self, report, imported, module):
        # type: (Any, Any, Any) -> None
        self.report, self.imported, self.module = report, imported, module
        self.torch = Torch(module)
        self.frameworks = {
            "torch": self.torch,
            "tensorflow": TensorFlow(module),
            "jax": Jax(module),
        }  # type: dict[str, Any]
        self.settings = {}  # type: dict[str, Any]
        self.reported = {}  # type: dict[str, Any]
        self.group = {}  # type: dict[str, int]
        self.is_forked = False
        self.is_finished = False
        self.timer = Timer(self.look)
        self.wanted_hooks = {
            "atexit": "register",
            "threading": "_register_atexit",
            "torch.distributed.distributed_c10d": "_update_default_pg",
        }
        self.watch_hard_exit()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=lambda: quietly(self.before_fork),
                after_in_parent=lambda: quietly(self.after_fork),
                after_in_child=lambda: quietly(self.start_as_child),
            )
        self.look()

    def note_import(self):
        # type: () -> None
        self.torch.note_import()
        for name in list(self.wanted_hooks):
            function = self.module(name).get(self.wanted_hooks[name])
            if function is not None:
                del self.wanted_hooks[name]
                if name == "atexit":
                    function(quietly, self.finish)
                elif name == "threading":  # these run first, before JAX forgets its backend
                    function(quietly, self.look)
                else:
                    self.watch_process_group(self.module(name), function)
        if not self.is_finished and (self.group or not self.is_forked):
            self.timer.start()

    def watch_hard_exit(self):
        # type: () -> None
        hard_exit = os._exit

        def _exit(status):
            # type: (int) -> None
            try:
                quietly(self.finish)
            finally:
                hard_exit(status)

        _exit.__module__, _exit.__qualname__ = "os", "_exit"  # so that it can still be pickled
        vars(os)["_exit"] = _exit

    def watch_process_group(self, attributes, update):
        # type: (dict[str, Any], Any) -> None
        """A group leaves no trace once it is destroyed."""

        def _update_default_pg(pg):
            # type: (Any) -> Any
            quietly(self.note_group, pg)
            return update(pg)

        attributes["_update_default_pg"] = _update_default_pg

    def note_group(self, group):
        # type: (Any) -> None
        self.group = {"size": group.size(), "rank": group.rank()}
        self.look()

    def before_fork(self):
        # type: () -> None
        self.timer.stop()
        self.look()

    def after_fork(self):
        # type: () -> None
        # From 3.12 on Python may count the threads after this, and warn if there are several.
        is_safe = sys.version_info < (3, 12) or len(os.listdir("/proc/self/task")) > 1
        if is_safe and not self.is_finished and not self.is_forked:
            self.timer.start()

    def start_as_child(self):
        # type: () -> None
        self.is_forked = True
        self.group = {}
        self.timer = Timer(self.look)

    def finish(self):
        # type: () -> None
        if not self.is_finished:
            self.is_finished = True
            self.timer.stop()
            self.look(at_end=True)

    def is_helper(self):
        # type: () -> bool
        program = "/" + str(self.module("__main__").get("__file__"))
        return (
            program.endswith(HELPERS)
            or any(folder in program for folder in HELPER_FOLDERS)
            or self.module("torch.utils.data._utils.worker").get("_worker_info") is not None
        )

    def read(self, name, at_end):
        # type: (str, bool) -> dict[str, Any]
        if getattr(self.module(name).get("__spec__"), "_initializing", False):
            return {}
        framework = self.frameworks[name]
        values = read_each(framework.while_running())
        if at_end:
            values.update(read_each(framework.at_end()))
        else:  # of a job that goes on, false would only mean "not yet"
            for key in ("seeded", "cuda_initialized", "gpu_initialized"):
                if not values.get(key, True):
                    del values[key]
        if name == "torch" and self.group:
            values["world_size"] = self.group["size"]
        return values

    def look(self, at_end=False):
        # type: (bool) -> None
        is_helper = self.is_helper()
        if is_helper and self.is_forked:
            return
        self.imported.report_new()
        self.settings = {
            name: dict(self.settings.get(name, {}), **self.read(name, at_end))
            for name in self.frameworks
            if self.module(name)
        }
        parent = self.module("multiprocessing.process").get("_parent_process")
        rank = os.environ.get("RANK") or os.environ.get("OMPI_COMM_WORLD_RANK") or ""
        notes = {
            "process": os.getpid(),
            "is_helper": is_helper,
            "is_child": self.is_forked or parent is not None,
            "rank": self.group.get("rank", int(rank) if rank.isdigit() else 0),
            "frameworks": self.settings,
        }
        if at_end or notes != self.reported:
            self.reported = notes
            self.report.note(notes)
