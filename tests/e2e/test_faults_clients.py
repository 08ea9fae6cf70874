"""Clients that vanish, and clients that are newer than their daemon."""

import json
import socket
import socketserver
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from harness import eventually
from test_shortages import start_daemon_with_descriptors


def send(user, text):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(user.home / "daemon.sock"))
    client.sendall(text.encode())
    return client


def request(method, path, body="", length=None):
    head = f"{method} /api/v1/{path} HTTP/1.1\r\nHost: localhost\r\n"
    return f"{head}Content-Length: {length or len(body)}\r\n\r\n{body}"


def open_sockets(pid):
    def is_socket(descriptor):
        try:
            return descriptor.readlink().name.startswith("socket:")
        except FileNotFoundError:
            return False

    return sum(map(is_socket, Path(f"/proc/{pid}/fd").iterdir()))


def test_clients_that_vanish_while_they_wait_give_up_their_places(user):
    start_daemon_with_descriptors(user, 96)  # which is 42 places
    pid, gate = user.daemon_pid(), user.gate()
    run = user.shell(gate.wait)
    user.until(run, "running")
    waits = [
        request("POST", "wait", json.dumps({"runs": [run], "timeout": "30d"})),
        request("GET", f"runs/{run}/log?wait=30d"),
    ]
    with ExitStack() as clients:
        for wait in waits * 25:
            clients.enter_context(send(user, wait))
        eventually(lambda: open_sockets(pid) > 42)
    assert user.show(run)["state"] == "running"
    eventually(lambda: open_sockets(pid) == 1)


def test_a_client_that_vanishes_amid_a_request_or_an_answer_harms_nothing(user):
    pid, gate = user.daemon_pid(), user.gate()
    run = user.shell(f"yes {'.' * 999} | head -c 4000000; touch printed; {gate.wait}")
    eventually(Path(user.until(run, "running")["folder"], "attempt-1/work/project/printed").exists)
    jobs = json.dumps({"jobs": [{"command": "true"}], "cwd": str(user.project), "env": user.env})
    send(user, "POST /api/v1/ru").close()
    send(user, request("POST", "runs", jobs, length=len(jobs) + 1)).close()
    with send(user, request("GET", f"runs/{run}/log")) as stalled:
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert user.log(user.finished("echo served")) == "served\n"
    with user.start("logs", "--follow", run) as follower:
        follower.stdout.read(1)
        follower.kill()
    eventually(lambda: open_sockets(pid) == 1)
    assert [listed["state"] for listed in user.json("list")] == ["running", "succeeded"]
    assert user.daemon_pid() == pid


class FirstRelease(BaseHTTPRequestHandler):
    """Answers as the first released daemon does, which sends no version."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        status, answer = 404, {"error": f"there is no route GET {path}"}
        if path == "/api/v1/runs":
            status, answer = 200, []
        body = json.dumps(answer).encode()
        self.wfile.write(b"HTTP/1.1 %d \r\nContent-Length: %d\r\n\r\n" % (status, len(body)) + body)


@pytest.fixture
def older_daemon(user):
    user.home.mkdir()
    address = user.home / "daemon.sock"
    with socketserver.ThreadingUnixStreamServer(str(address), FirstRelease) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()
    address.unlink()


def test_an_older_daemon_still_serves_and_the_command_says_how_to_replace_it(user, older_daemon):
    advice = "the running daemon is older than this jobctl; run `jobctl daemon stop`"
    listed = user.run("list", "--json")
    assert (json.loads(listed.stdout), listed.stderr.count(advice)) == ([], 1)
    said = user.run("explain", "a", "b", status=1).stderr
    assert advice in said and "route" not in said


def test_a_current_daemon_gets_no_warning_and_refuses_an_argument_that_it_lacks(user):
    assert user.run("list", "--json").stderr == ""
    with send(user, request("POST", "gc", '{"only_future": true}')) as client:
        answer = client.recv(4096).decode()
    assert answer.startswith("HTTP/1.1 400") and "jobctl daemon stop" in answer
