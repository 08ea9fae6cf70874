"""The real Jupyter server on loopback, with a token and a base path."""

import json
import os
import secrets
import shutil
import subprocess
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from hosts.processes import port_of, reserve_port

from .processes import MARK, processes_on, switch_off

NVIDIA_SMI = Path(__file__).resolve().parents[1] / "stand_ins" / "nvidia-smi"
SYSTEM_PATH = "/usr/bin:/bin"


class JupyterServer:
    base_path = "/user/ada/"
    is_shared = True  # it takes seconds to start, and tests do not disturb each other on it

    @staticmethod
    def why_unavailable():
        kernel = Path("/usr/share/jupyter/kernels/python3")
        if not shutil.which("jupyter-server", path=SYSTEM_PATH) or not kernel.exists():
            return "needs the packages jupyter-server and python3-ipykernel"
        return None

    def __init__(self, folder, token=None):
        self.folder, self.root, self.tools = folder, folder / "root", folder / "tools"
        self.token = secrets.token_hex(24) if token is None else token
        self.env = {"LAB_TOKEN": self.token}
        self.reservation = reserve_port()
        self.port = port_of(self.reservation)
        for made in (self.root, self.tools, folder / "tmp"):
            made.mkdir()
        (self.tools / "nvidia-smi").symlink_to(NVIDIA_SMI)
        self.set_gpus([])

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{self.base_path}"

    def settings(self):
        return {"type": "jupyter", "url": self.url, "token_env": "LAB_TOKEN"}

    def install_tools(self, folder):
        pass

    def set_gpus(self, gpus, **more):
        (self.tools / "draft").write_text(json.dumps({"gpus": gpus, **more}))
        (self.tools / "draft").rename(self.tools / "nvidia-smi.json")

    def keys(self, prefix="", folder="jobctl-store"):
        store = self.root / folder / "store"
        return [str(f.relative_to(store)) for f in (store / prefix).rglob("*") if f.is_file()]

    def api(self, route, method="GET"):
        headers = {"Authorization": f"token {self.token}"}
        request = urllib.request.Request(f"{self.url}api/{route}", None, headers, method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def kernel_pids(self):
        def is_kernel(pid):
            with suppress(OSError):
                return b"ipykernel" in Path(f"/proc/{pid}/cmdline").read_bytes()

        return [pid for pid in processes_on(self.folder) if is_kernel(pid)]

    def start(self, *options):
        """Again on the same port, if it has run before."""
        if not self.launch(options):
            raise RuntimeError((self.folder / "log").read_text())

    def launch(self, options):
        settings = {
            "ip": "127.0.0.1",
            "port": self.port,
            "port_retries": 0,
            "base_url": self.base_path,
            "root_dir": self.root,
            "allow_root": True,
            "terminals_enabled": False,
            **({} if self.token else {"token": ""}),
        }
        env = {
            "PATH": f"{self.tools}:{SYSTEM_PATH}",
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder / "tmp"),
            "LANG": "C.UTF-8",
            "JUPYTER_TOKEN": self.token,
            "JUPYTERHUB_API_TOKEN": self.token,
            MARK: str(self.folder),
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        argv = ["jupyter-server", *(f"--ServerApp.{k}={v}" for k, v in settings.items()), *options]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                argv, env=env, cwd=self.tools, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        while self.process.poll() is None:
            with suppress(OSError):
                return self.api("status")
            time.sleep(0.05)
        return None

    def stop(self):
        """Only the server and its kernels."""
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.process.kill()
        self.process.wait()

    def switch_off(self):
        """The whole machine, as when a hub stops the container."""
        switch_off(self.folder)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.switch_off()
        self.reservation.close()
