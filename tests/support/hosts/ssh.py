"""OpenSSH's server as a GPU box: a home folder, a login shell and an nvidia-smi of its own."""

import getpass
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from hosts.processes import (
    SYSTEM_PATH,
    missing_program,
    port_of,
    read_processes,
    reserve_port,
    signal_all,
    start_server,
    stop_server,
    wait_until,
    write_script,
)

STAND_INS = Path(__file__).resolve().parents[1] / "stand_ins"


class SshHost:
    @staticmethod
    def why_unavailable():
        return missing_program({"sshd": "openssh-server", "ssh": "openssh-client"})

    def __init__(self, folder, forwards=False):
        self.folder, self.forwards = Path(folder), forwards
        self.home, self.tools = self.folder / "home", self.folder / "tools"
        self.dir = self.home / ".local/state/jobctl-jobs"
        self.key, self.known_hosts = self.folder / "key", self.folder / "known_hosts"
        self.config, self.log = self.folder / "ssh_config", self.folder / "sshd.log"
        self.env = {}
        self.server = None

    def settings(self):
        return {"type": "ssh", "host": "box", "ssh_config": str(self.config), "slots": 4}

    def install_tools(self, folder):
        pass

    def __enter__(self):
        for folder in (self.home, self.tools, self.folder / "tmp"):
            folder.mkdir()
        for key in (self.key, self.folder / "host_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        self.trust(self.folder / "host_key.pub")
        (self.tools / "nvidia-smi").symlink_to(STAND_INS / "nvidia-smi")
        self.set_gpus([])
        self.set_login()
        self.reservation = reserve_port()
        self.port = port_of(self.reservation)
        self.configure_client()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.signal_everything(signal.SIGKILL)
        self.reservation.close()

    def trust(self, public_key):
        self.known_hosts.write_text("box " + public_key.read_text())

    def configure_client(self, *lines):
        """The user's ~/.ssh/config. The first value of an option counts."""
        own = [
            "HostName 127.0.0.1",
            f"Port {self.port}",
            f"User {getpass.getuser()}",
            f"IdentityFile {self.key}",
            "HostKeyAlias box",
            f"UserKnownHostsFile {self.known_hosts}",
            "GlobalKnownHostsFile /dev/null",
            "KexAlgorithms curve25519-sha256",  # the default takes ten times as long
        ]
        self.config.write_text("\n".join(["Host box", *lines, *own, ""]))

    def set_login(self, shell="/bin/sh", profile="", path="/usr/bin:/bin"):
        """The account's login shell, and what its start-up files do."""
        command = f'PATH={self.tools}:{path} exec {shell} -c "$SSH_ORIGINAL_COMMAND"'
        write_script(self.folder / "login", f"cd\n{profile}\n{command}")

    def set_gpus(self, gpus, **more):
        (self.tools / "draft").write_text(json.dumps({"gpus": gpus, **more}))
        (self.tools / "draft").rename(self.tools / "nvidia-smi.json")

    def start(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # its service would make it
        lines = [
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {self.folder}/host_key",
            f"AuthorizedKeysFile {self.key}.pub",
            "AuthenticationMethods publickey",
            "PidFile none",
            "StrictModes no",
            "PermitUserRC no",
            f"DisableForwarding {'no' if self.forwards else 'yes'}",
            "LogLevel VERBOSE",
            f"SetEnv HOME={self.home} TMPDIR={self.folder}/tmp",
            f"ForceCommand {shlex.quote(str(self.folder / 'login'))}",
        ]
        (self.folder / "sshd_config").write_text("\n".join([*lines, ""]))
        sshd = shutil.which("sshd", path=SYSTEM_PATH)
        self.server = start_server([sshd, "-D", "-e", "-f", self.folder / "sshd_config"], self.log)
        wait_until(self.is_listening, self.log.read_text)

    def is_listening(self):
        assert self.server.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        """The host is off the network, and its jobs go on."""
        if self.server:
            self.server.send_signal(signal.SIGSTOP)  # so that it takes no new connection
            self.drop_connections()
            self.server.kill()
            stop_server(self.server)
            self.server = None

    def drop_connections(self):
        stats = read_processes("stat")
        family = [self.server.pid]
        for member in family:
            family += [
                pid
                for pid, stat in stats.items()
                if b"(sshd" in stat and int(stat.rpartition(b")")[2].split()[1]) == member
            ]
        signal_all(family[1:], signal.SIGKILL)

    def processes(self):
        """All that runs on the host."""
        mark = f"HOME={self.home}".encode()
        return [pid for pid, env in read_processes("environ").items() if mark in env.split(b"\0")]

    def signal_everything(self, number):
        signal_all(self.processes(), number)

    def lose_power(self):
        self.stop()
        for number in (signal.SIGSTOP, signal.SIGKILL):  # none may see another's end
            self.signal_everything(number)

    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def sessions(self):
        return self.log.read_text().count("Starting session")
