"""A place where the benchmark's job runs: a project, its data, a venv and a shell."""

import json
import random
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

JOB = Path(__file__).with_name("explain_job")
PACKAGES = {"featurekit": "1.4.0", "statkit": "0.9.2", "trainloop": "2.1.0", "fastsum": "3.0.0"}
# Installed but never imported. The first few do change results in jobs that use them.
UNUSED = ["torch", "tensorflow", "pillow", "pandas", "nvidia-cudnn-cu12", "black", "jedi", "rich"]


def examples(shard):
    draw = random.Random(shard)
    for _ in range(100):
        features = [draw.gauss(0, 1) for _ in range(6)]
        label = features[0] * features[1] + features[2] + draw.gauss(0, 0.3) > 0
        yield ",".join([str(int(label)), *(f"{value:.4f}" for value in features)])


class Place:
    def __init__(self, user, name):
        self.user, self.root = user, user.root / name
        self.project, self.venv = self.root / "project", self.root / "venv"
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": self.venv}))
        self.data = self.root / "shards"
        self.command = ["python", "train.py"]
        self.flags = {"--data": "{train}", "--lr": 0.2, "--batch-size": 32, "--seed": 1}
        self.options = ["--name", name]
        self.env = {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive", "PYTHONHASHSEED": "0"}
        self.cards, self.hardware = [], {}
        self.is_data_declared = True

        shutil.copytree(JOB / "project", self.project)
        self.write("settings.json", '{"hidden": 16}\n')
        self.write("README.md", "Run train.py.\n")
        self.write("plot.py", "WIDTH = 6\n")
        self.make_venv()
        self.write_shards(range(8))

    def make_venv(self):
        shutil.copytree(JOB / "site", self.site)
        (self.venv / "bin").mkdir()
        (self.venv / "bin/python").symlink_to(sys.executable)
        (self.venv / "pyvenv.cfg").write_text(
            f"home = {Path(sys.executable).parent}\ninclude-system-site-packages = true\n"
        )
        for name, version in (PACKAGES | dict.fromkeys(UNUSED, "1.0.0")).items():
            self.install(name, version)
        self.build_library(self.venv / "lib", "1.2.0")

    def install(self, name, version, old=None, new=None):
        module = name.replace("-", "_")
        for metadata in self.site.glob(f"{module}-*.dist-info"):
            shutil.rmtree(metadata)
        metadata = self.site / f"{module}-{version}.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        (metadata / "RECORD").write_text(f"{module}.py,,\n")
        (self.site / f"{module}.py").touch()
        if old:
            self.edit(self.site / f"{module}.py", old, new)

    def build_library(self, folder, version, backwards=False):
        built = self.user.root.parent.parent / f"libfastsum-{backwards}.so"
        if not built.exists():
            draft = self.root / "draft.so"
            flags = ["-shared", "-fPIC", "-fopenmp", f"-DBACKWARDS={int(backwards)}"]
            subprocess.run(["gcc", *flags, JOB / "fastsum.c", "-o", draft], check=True)
            draft.rename(built)
        folder.mkdir(exist_ok=True)
        (folder / "libfastsum.so").unlink(missing_ok=True)
        (folder / "libfastsum.so").symlink_to(
            shutil.copy(built, folder / f"libfastsum.so.{version}")
        )

    def write_shards(self, shards):
        self.data.mkdir(parents=True, exist_ok=True)
        for shard in shards:
            (self.data / f"part-{shard}.csv").write_text("\n".join(examples(shard)) + "\n")

    def flip_labels(self, shard, count):
        file = self.data / f"part-{shard}.csv"
        rows = file.read_text().splitlines(keepends=True)
        file.write_text("".join([str(1 - int(r[0])) + r[1:] for r in rows[:count]] + rows[count:]))

    def write(self, name, text):
        (self.project / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.project / name).read_text()
        assert old in text, f"{name} lacks {old!r}"
        (self.project / name).write_text(text.replace(old, new))

    def use_workers(self, count):
        self.command = ["python", "peers.py", str(count), "train.py"]

    def use_card(self, card, count=1, processes=(), **job):
        self.cards = [{"utilization.gpu": 95, **card}] * count
        self.hardware = {"job": job, "processes": list(processes)}
        self.options += ["--gpus", count]

    def drift(self, unused_packages):
        """Makes the differences that two people's set-ups always have, and that change nothing."""
        for name in UNUSED:
            self.install(name, "2.3.1")
        for number in range(unused_packages):
            self.install(f"tool{number}", f"0.{number}.0")
        self.write("README.md", "Run train.py, and then plot.py.\n")
        self.write("plot.py", "WIDTH = 9\n")
        self.write("notes.txt", "Try a lower rate next.\n")
        self.edit("train.py", "def main():\n", "# The entry point.\ndef main():\n")
        self.edit("model.py", "One hidden layer, and the softmax loss.", "The network.")
        self.flags |= {"--run-name": "second-try", "--log-dir": "logs/b", "--wandb-project": "x"}
        self.env |= {"EDITOR": "vi", "TZ": "Asia/Tokyo", "WANDB_MODE": "offline"}
        self.env |= {
            "TF_CPP_MIN_LOG_LEVEL": "2",
            "NCCL_DEBUG": "WARN",
            "CUDA_MODULE_LOADING": "LAZY",
        }

    def submit(self):
        self.user.set_gpus(self.cards, **self.hardware)
        if self.cards:  # a new daemon sees the new cards at once
            self.user.run("daemon", "start")
            self.user.run("daemon", "stop")
            time.sleep(0.1)
        data = ["--data", f"train={self.data}"] if self.is_data_declared else []
        flags = [word for flag in self.flags.items() for word in flag]
        env = self.env | {"PATH": f"{self.venv}/bin:{self.user.env['PATH']}"}
        arguments = [*self.options, *data, "--", *self.command, *flags]
        return self.user.run("submit", *arguments, env=env, cwd=self.project).stdout.split()

    def run(self):
        runs = self.submit()
        with self.user.start("wait", *runs) as waiting:
            waiting.communicate()
        shown = self.user.show(runs[0])
        expected = "failed" if "dies_of" in self.hardware.get("job", {}) else "succeeded"
        assert shown["state"] == expected, json.dumps(shown["reason"]) + self.user.log(runs[0])
        return runs[0]
