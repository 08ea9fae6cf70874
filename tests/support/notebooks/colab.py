"""The service behind the stand-in for the `colab` command, which describes its state and faults."""

import json
import os
import signal
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .processes import switch_off

COMMAND = Path(__file__).resolve().parents[1] / "stand_ins" / "colab"


class ColabService:
    env = {}
    proxy_token = "proxy-token-0123456789"

    @staticmethod
    def why_unavailable():
        return None

    def __init__(self, folder):
        self.folder = folder
        self.unassigned = []  # the machines that gave themselves back
        for name in ("machines", "faults"):
            (folder / name).mkdir()

    def settings(self):
        return {"type": "colab"}

    def install_tools(self, folder):
        for name, target in (("colab", COMMAND), ("colab.service", self.folder)):
            (folder / name).unlink(missing_ok=True)
            (folder / name).symlink_to(target)

    def configure(self, **changes):
        self.state = {**self.state, **changes}
        (self.folder / "draft").write_text(json.dumps(self.state))
        (self.folder / "draft").rename(self.folder / "service.json")

    def fail_once(self, command, fault):
        (self.folder / "faults" / f"{command}.{fault}").touch()

    def unused_faults(self):
        return os.listdir(self.folder / "faults")

    def calls(self, command=None):
        """The arguments after the global flags."""
        lines = (self.folder / "calls").read_text().splitlines()
        return [call for call in map(json.loads, lines) if command in (None, call[0])]

    def history(self):
        """The code and the output of every `exec`, as `colab` keeps them."""
        return (self.folder / "history").read_text()

    def machines(self):
        """The endpoints of those that bill."""
        return sorted(file.parent.name for file in self.folder.glob("machines/*/assigned"))

    def open_in_browser(self, hardware):
        (self.folder / "machines" / "m-browser").mkdir()
        (self.folder / "machines" / "m-browser" / "assigned").write_text(hardware)

    def take_back(self, endpoint):
        (self.folder / "machines" / endpoint / "assigned").unlink(missing_ok=True)
        switch_off(self.folder / "machines" / endpoint)

    def keepers(self):
        """The live processes that have called this service's command as a machine's keeper."""
        found = set()
        *whole_lines, _ = (self.folder / "callers").read_text().split("\n")
        for pid, ticket in map(json.loads, whole_lines):
            with suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_text().split("\0")[1:3] == ["--keep", ticket]:
                    found.add(pid)
        return sorted(found)

    def __enter__(self):
        service = self

        class Unassign(BaseHTTPRequestHandler):
            def do_POST(self):
                assert self.path == "/unassign"
                # Colab knows a machine by its address. Here all have one, so there may be only one.
                (endpoint,) = service.machines()
                service.unassigned.append(endpoint)
                service.take_back(endpoint)

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Unassign)
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        for name in ("calls", "history", "callers"):
            (self.folder / name).touch()
        self.state = {}
        self.configure(port=self.server.server_port, token=self.proxy_token)
        return self

    def __exit__(self, *_):
        for keeper in self.keepers():
            with suppress(ProcessLookupError):
                os.kill(keeper, signal.SIGKILL)
        for machine in os.listdir(self.folder / "machines"):
            self.take_back(machine)
        self.server.shutdown()
        self.server.server_close()
