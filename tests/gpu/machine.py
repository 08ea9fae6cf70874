"""The programs under test, and what this machine has for them."""

import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # There may be no network, and a container may forbid reading another process's memory.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


class Skipped(Exception):
    pass


def with_libraries(env, *folders):
    path = [*map(str, folders), *filter(None, [env.get("LD_LIBRARY_PATH")])]
    return {**env, "LD_LIBRARY_PATH": ":".join(path)}


def wheel_libraries():
    """The folders of the cuDNN and cuBLAS that came with PyTorch."""
    package = importlib.util.find_spec("nvidia")
    places = package.submodule_search_locations if package else []
    return [folder for place in places for folder in sorted(Path(place).glob("*/lib"))]


class Machine:
    def __init__(self, build, is_small):
        self.build = build
        self.bin = build / "bin"
        self.is_small = is_small
        self.env = {name: text for name, text in os.environ.items() if "JOBCTL" not in name}
        self.env.update(MPI_SETTINGS)
        # The toolkit may lie elsewhere than on the machine that built them.
        fast = self.bin / "jobctl-train-fast"
        if fast.exists() and "not found" in self.run("ldd", fast).stdout:
            self.env = with_libraries(self.env, *wheel_libraries(), "/usr/local/cuda/lib64")

    def run(self, *words, env=None, status=0, timeout=240):
        words = [str(word) for word in words]
        done = subprocess.run(
            words, env=env or self.env, capture_output=True, text=True, timeout=timeout
        )
        assert status in (None, done.returncode), (
            f"{' '.join(words)} ended with {done.returncode}:\n"
            f"{done.stdout[:-3000][:500]}{done.stdout[-3000:]}{done.stderr[-3000:]}"
        )
        return done

    def program(self, name):
        if not (self.bin / name).exists():
            raise Skipped(f"{name} was not built")
        return self.bin / name

    def tool(self, name):
        found = shutil.which(name, path=f"{self.env['PATH']}:/usr/local/cuda/bin")
        if not found:
            raise Skipped(f"{name} is not installed")
        return found

    def cards(self):
        """As nvidia-smi lists them: (UUID, name, compute capability)."""
        if not shutil.which("nvidia-smi"):
            return []
        query = ["--query-gpu=uuid,name,compute_cap", "--format=csv,noheader"]
        done = self.run("nvidia-smi", *query, status=None)
        lines = done.stdout.splitlines() if done.returncode == 0 else []
        return [tuple(line.split(", ")) for line in lines]

    def need_fast_mode(self):
        self.program("jobctl-train-fast")
        if float(self.cards()[0][2]) < 8:
            raise Skipped("the card has no bf16")

    def need_full_size(self):
        if self.is_small:
            raise Skipped("not with --small")

    def fashion_mnist(self):
        for folder in (self.build / "fashion-mnist", Path("/usr/share/datasets/fashion-mnist")):
            if folder.is_dir():
                return folder
        raise Skipped("Fashion-MNIST is neither packed nor installed")

    def training(self, *options, workers=1):
        launcher = []
        if workers > 1:
            self.program("jobctl-train-cuda-mpi")
            launcher = [self.tool("mpirun"), "-n", workers]
        return [str(word) for word in (*launcher, self.program("jobctl-train"), *options)]

    def train(self, *options, workers=1, env=None):
        """The last value of each key that the trainer prints."""
        done = self.run(*self.training(*options, workers=workers), env=env)
        return dict(pair.split("=") for pair in done.stdout.split() if "=" in pair)
