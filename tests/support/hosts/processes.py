"""What the servers' fixtures share."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


def missing_program(packages):
    """A reason to skip, from a map of programs to their Debian packages."""
    absent = (p for program, p in packages.items() if not shutil.which(program, path=SYSTEM_PATH))
    return next((f"the package {package} is not installed" for package in absent), None)


def reserve_port(address="127.0.0.1"):
    """While this socket is open, its port is given to nobody else, but a server can name it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((address, 0))
    return holder


def port_of(holder):
    return holder.getsockname()[1]


def wait_until(condition, complaint, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, complaint()
        time.sleep(0.05)


def start_server(argv, log, env=None):
    """It ends with this process, also if that is killed."""
    with open(log, "ab") as output:
        return subprocess.Popen(
            ["setpriv", "--pdeathsig", "TERM", *argv],
            env={"PATH": SYSTEM_PATH, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def stop_server(process):
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def read_processes(file):
    """Each process's id, with the bytes of one of its files in /proc."""
    found = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with suppress(OSError):
            found[pid] = Path(f"/proc/{pid}/{file}").read_bytes()
    return found


def signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def write_script(file, text):
    draft = file.with_suffix(".draft")
    draft.write_text(f"#!/bin/sh\n{text}\n")
    draft.chmod(0o755)
    draft.rename(file)
