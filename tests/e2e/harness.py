"""Drives the real programs as a user would, in a home folder and project of the test's own."""

import json
import os
import signal
import subprocess
import textwrap
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("JOBCTL_TEST_BIN", ROOT / "build" / "bin"))
PYTHON = "/usr/bin/python3"
# Set by scripts/sanitize, and passed to every program.
SANITIZER_OPTIONS = {
    name: text for name, text in os.environ.items() if name.endswith("SAN_OPTIONS")
}


def eventually(condition, timeout=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def is_alive(pid):
    """A killed process has its sockets and locks until the last of its threads is gone."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        state, threads = fields[0], int(fields[17])
        return state != "Z" or threads > 1
    except (FileNotFoundError, ProcessLookupError):
        return False


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


class Gate:
    """Holds a job in the running state until the test lets it go."""

    def __init__(self, path):
        self.path = path
        # It also ends with the test's folder, so a failed test leaves no job behind.
        self.wait = f"while [ ! -e {path} ] && [ -d {path.parent} ]; do sleep 0.02; done"

    def open(self):
        self.path.touch()


class User:
    def __init__(self, machine, name):
        self.root = machine / name
        self.tools = machine / "tools"
        self.home = self.root / "state"
        self.project = self.root / "project"
        self.settings = self.root / "config" / "config.yaml"
        for folder in (self.project, self.settings.parent, self.tools):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": f"{self.tools}:{BIN}:/usr/bin:/bin",
            "HOME": str(self.root),
            "LANG": "C.UTF-8",
            "JOBCTL_HOME": str(self.home),
            "JOBCTL_CONFIG": str(self.settings),
            "JOBCTL_LOCK_DIR": str(machine),
            **SANITIZER_OPTIONS,
        }
        self.gates = []
        self.providers = {}
        self.configure(slots=2)
        # Always in place, so that no test sees the cards of the machine that it runs on.
        if not (self.tools / "nvidia-smi").exists():
            (self.tools / "nvidia-smi").symlink_to(ROOT / "tests/support/stand_ins/nvidia-smi")
            self.set_gpus([])

    def configure(self, extra="", **local):
        self.providers["local"], self.extra_settings = local, extra
        self.write_settings()

    def write_settings(self):
        lines = "".join(f"  {name}: {json.dumps(keys)}\n" for name, keys in self.providers.items())
        draft = self.settings.with_suffix(".draft")
        draft.write_text(f"providers:\n{lines}{self.extra_settings}")
        draft.rename(self.settings)

    def use(self, service, name="cloud", **settings):
        """Adds a provider for a stand-in or a server, with its sign-in and its programs."""
        service.install_tools(self.tools)
        self.env.update(service.env)
        self.providers[name] = {**service.settings(), "poll_interval": 0.2, **settings}
        self.write_settings()

    def set_gpus(self, gpus, **more):
        draft = self.tools / "draft"
        draft.write_text(json.dumps({"gpus": gpus, **more}))
        draft.rename(self.tools / "nvidia-smi.json")

    def write(self, name, text):
        file = self.project / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
        return file

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=self.project, env=self.env, text=True
        ).strip()

    def gate(self):
        self.gates.append(Gate(self.root / f"gate-{len(self.gates)}"))
        return self.gates[-1]

    def start(self, *arguments, env=None, cwd=None, **options):
        return subprocess.Popen(
            [BIN / "jobctl", *(a if isinstance(a, bytes) else str(a) for a in arguments)],
            env={**self.env, **(env or {})},
            cwd=cwd or self.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            **options,
        )

    def run(self, *arguments, status=0, stdin="", **options):
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=120)
            finally:
                process.kill()
        assert process.returncode == status, f"jobctl {arguments}:\n{out}\n{err}"
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, command, *arguments, **options):
        return json.loads(self.run(command, "--json", *arguments, **options).stdout)

    def refused(self, *arguments, **options):
        """The message of a command that must be turned down as bad input."""
        result = self.run(*arguments, status=2, **options)
        assert result.stdout == ""
        return result.stderr

    def submit(self, *arguments, **options):
        (run,) = self.run("submit", *arguments, **options).stdout.split()
        return run

    def shell(self, script, *arguments, **options):
        return self.submit(*arguments, "--", "sh", "-c", script, **options)

    def finished(self, script, *arguments, **options):
        return self.shell(script, "--wait", *arguments, **options)

    def batch(self, jobs, *arguments):
        lines = "".join(json.dumps(job) + "\n" for job in jobs)
        return self.run("submit", "--batch", "-", *arguments, stdin=lines).stdout.split()

    def show(self, run):
        return self.json("show", run)

    def log(self, run):
        return self.run("logs", run).stdout

    def until(self, run, state):
        return eventually(lambda: (shown := self.show(run))["state"] == state and shown)

    def waiting_because(self, run, words):
        return eventually(lambda: words in (self.show(run)["reason"] or ""))

    def first_line(self, run):
        return eventually(lambda: "\n" in (log := self.log(run)) and log).splitlines()[0]

    def daemon_pid(self):
        return self.json("daemon", "start")["pid"]

    def kill_daemon(self):
        pid = self.daemon_pid()
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not is_alive(pid))

    def private_files_in_use(self):
        def is_in_use(file):
            with suppress(FileNotFoundError):
                return bool(file.read_bytes().strip())

        return [file for file in (self.home / "private").iterdir() if is_in_use(file)]

    def files_holding(self, text):
        """Where in the home folder the text is to be found."""

        def holds_it(file):
            with suppress(FileNotFoundError):
                return (
                    file.is_file() and not file.is_symlink() and text.encode() in file.read_bytes()
                )

        # Unlike rglob, os.walk goes on past a folder that is being pruned.
        files = (Path(folder, name) for folder, _, names in os.walk(self.home) for name in names)
        return [str(file.relative_to(self.home)) for file in files if holds_it(file)]

    def clean_up(self):
        for gate in self.gates:
            gate.open()
        self.project.mkdir(exist_ok=True)
        for command in (["cancel", "--all", "--wait"], ["daemon", "stop"]):
            if (self.home / "daemon.sock").exists():
                self.start(*command).communicate(timeout=60)
        # Clients quietly replace a daemon that has crashed, so only its log would tell.
        log = self.home / "daemon.log"
        lines = log.read_text().splitlines() if log.exists() else []
        assert [line for line in lines if not line.startswith("[")] == []
