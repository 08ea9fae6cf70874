"""Who gets in through the dashboard's port."""

import json
import os
import re
import resource
import select
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from harness import PYTHON, eventually
from hosts.ssh import SshHost
from port import Port, events


@pytest.fixture
def port(user):
    return Port(user)


def listening(pid):
    """The TCP addresses on which the process listens, as the kernel writes them."""
    held = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(descriptor))
    tables = [table for table in map(Path, ["/proc/net/tcp", "/proc/net/tcp6"]) if table.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in held]


def test_the_port_opens_on_request_survives_restarts_and_closes(user):
    assert listening(user.daemon_pid()) == []
    url = user.run("dashboard", "--no-open").stdout
    number, token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\?token=(\w{40})\n", url).groups()
    assert listening(user.daemon_pid()) == [f"0100007F:{int(number):04X}"]
    port = Port(user)
    cookie = port.cookie()
    assert user.files_holding(token) == ["dashboard.json"]
    assert (user.home / "dashboard.json").stat().st_mode & 0o777 == 0o600

    user.kill_daemon()
    user.daemon_pid()
    assert port.send("/api/v1/runs", cookie).json() == port.get("runs") == []
    assert user.run("dashboard", "--no-open").stdout == url

    assert "closed" in user.run("dashboard", "--close").stderr
    assert listening(user.daemon_pid()) == []
    user.kill_daemon()
    assert listening(user.daemon_pid()) == []
    assert "not open" in user.run("dashboard", "--close").stderr
    assert Port(user, "--port", number).token != token
    assert port.answer("runs").status == 401


def test_a_new_token_ends_cookies_streams_and_open_connections(user, port):
    cookie = port.cookie()
    with port.connection() as watching, port.connection() as kept:
        watching.request("GET", "/api/v1/events", headers=cookie)
        stream = events(watching.getresponse())
        assert next(stream)[0] == "change"
        kept.request("GET", "/api/v1/runs", headers=port.bearer)
        assert kept.getresponse().read() == b"[]"
        renewed = Port(user, "--new-token")
        assert len(list(stream)) < 10
        assert kept.sock.recv(1) == b""
    assert renewed.number == port.number
    assert port.answer("runs").status == port.send("/api/v1/runs", cookie).status == 401
    assert renewed.get("runs") == []


def test_a_port_that_is_taken_changes_nothing_or_voids_the_token(user, port):
    with socket.create_server(("127.0.0.1", 0)) as other:
        number = other.getsockname()[1]
        assert f"port {number}" in user.run("dashboard", "--port", number, status=1).stderr
    assert port.get("runs") == []
    assert "65535" in user.refused("dashboard", "--port", 70000)
    assert "neither" in user.refused("dashboard", "--close", "--new-token")
    moved = Port(user, "--port", number)
    assert listening(user.daemon_pid()) == [f"0100007F:{number:04X}"]
    assert moved.get("runs") == []

    user.run("daemon", "stop")
    with socket.create_server(("127.0.0.1", number)):
        fresh = Port(user)
    assert fresh.number != number and fresh.token != moved.token

    user.run("daemon", "stop")
    (user.home / "dashboard.json").write_text(json.dumps({"port": number, "token": ""}))
    assert listening(user.daemon_pid()) == []


def test_the_browser_gets_no_token_on_its_command_line(user):
    noted = user.root / "opened"
    opener = user.tools / "xdg-open"
    opener.write_text(f'#!/bin/sh\necho "$@" > {noted}.draft; mv {noted}.draft {noted}\n')
    opener.chmod(0o755)
    assert "ssh -L" in user.run("dashboard").stderr
    user.run("dashboard", "--no-open", env={"DISPLAY": ":7"})
    assert not (user.home / "dashboard.html").exists()
    url = user.run("dashboard", env={"DISPLAY": ":7"}).stdout.strip()
    eventually(noted.exists)
    page = user.home / "dashboard.html"
    assert noted.read_text() == f"{page}\n"
    assert f'content="0;url={url}"' in page.read_text()
    assert page.stat().st_mode & 0o777 == 0o600


def test_every_route_needs_the_token(port):
    routes = [(r["method"], "/api/v1/" + r["path"].format(id="last")) for r in port.get("routes")]
    assert len(routes) >= 40
    spellings = ["/metrics", "//api//v1/runs", "/%61pi/v1/runs", "/api%2Fv1%2Fruns", "/metrics/"]
    for method, path in [*routes, *(("GET", path) for path in spellings)]:
        assert port.send(path, method=method).status == 401, path
    value = port.cookie()["Cookie"].split("=")[1]
    for wrong in ("", port.token[:-1], port.token + "b", port.token.upper()):
        assert port.send("/api/v1/runs", {"Authorization": f"Bearer {wrong}"}).status == 401
        assert port.send("/api/v1/runs", {"Cookie": f"jobctl_1={wrong}"}).status == 401
        answer = port.send(f"/?token={wrong}")
        assert (answer.status, answer.headers["set-cookie"]) == (401, None)
    assert port.send(f"/api/v1/runs?token={port.token}").status == 401
    assert port.send("/api/v1/runs", {"Authorization": f"Bearer {value}"}).status == 401


def test_the_token_in_an_address_is_swapped_for_a_strict_cookie(port):
    answer = port.send(f"/runs/a%20b?tab=log&token={port.token}")
    assert (answer.status, answer.headers["location"]) == (303, "/runs/a%20b?tab=log")
    cookie, *attributes = answer.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes) and port.token not in cookie
    planted = f"other=1; jobctl_{port.number}=planted; {cookie}"
    assert port.send("/api/v1/runs", {"Cookie": planted}).status == 200
    for target, location in [
        ("/?", "/"),
        ("//example.org?", "/example.org"),
        ("/%5Cexample.org?", "/%5Cexample.org"),
        ("/?a%0D%0Ab:=c&", "/?a%0D%0Ab%3A=c"),
    ]:
        assert port.send(f"{target}token={port.token}").headers["location"] == location


def test_foreign_hosts_and_pages_are_refused_and_tunnels_are_not(user, port):
    cookie = port.cookie()

    def pause(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return port.send("/api/v1/pause", {**cookie, **named}, "POST").status

    for host in ("example.org", "localhost.example.org:80", "127.0.0.1:1@example.org", ""):
        assert port.send("/", {"Host": host}).status == 403
        assert port.send("/api/v1/runs", {**port.bearer, "Host": host}).status == 403
        assert pause(Host=host, Origin=f"http://{host}") == 403
    for origin in ("http://example.org", "null", "http://127.0.0.1:1", port.origin + "0"):
        assert pause(Origin=origin) == 403
        assert port.send("/api/v1/runs", {**port.bearer, "Origin": origin}).status == 403
    assert pause() == 403
    for site in ("same-site", "cross-site"):
        assert port.send("/api/v1/runs", {**cookie, "Sec-Fetch-Site": site}).status == 403
    assert not user.json("daemon", "status")["paused"]

    for host in (f"127.0.0.1:{port.number}", "localhost:8123", "[::1]:8123", "localhost"):
        assert pause(Host=host, Origin=f"http://{host}", Sec_Fetch_Site="same-origin") == 200
    assert user.json("daemon", "status")["paused"]
    tunnelled = port.send(f"/?token={port.token}", {"Host": "localhost:8123"})
    assert tunnelled.headers["set-cookie"].startswith("jobctl_8123=")


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be another user")
def test_a_cookie_that_another_user_has_caught_is_of_no_use_to_them(port):
    def status_for_nobody(headers, family="AF_INET", host="127.0.0.1"):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        request = f"GET /api/v1/runs HTTP/1.1\r\nHost: localhost\r\n{lines}\r\n".encode()
        script = (
            f"import socket; s = socket.socket(socket.{family}); s.connect({(host, port.number)});"
            f"s.sendall({request}); print(int(s.recv(12).split()[1]))"
        )
        return int(subprocess.check_output([PYTHON, "-ISc", script], user=65534, cwd="/"))

    assert status_for_nobody(port.cookie()) == 403
    if Path("/proc/net/tcp6").exists():
        assert status_for_nobody(port.cookie(), "AF_INET6", "::ffff:127.0.0.1") == 403
    assert status_for_nobody(port.bearer) == 200


def test_the_page_is_built_in_and_every_answer_is_protected(port):
    index = port.send("/")
    assert b"/app.js" in index.body and port.send("/runs/abc").body == index.body
    kinds = {"/": "text/html", "/app.js": "text/javascript", "/app.css": "text/css"}
    for path, kind in {**kinds, "/icon.svg": "image/svg+xml"}.items():
        answer = port.send(path)
        assert answer.body and answer.headers.get_content_type() == kind
    assert port.send("/", method="HEAD").headers["content-length"] == str(len(index.body))
    assert port.send("/../dashboard.json").body == index.body
    for answer in (index, port.send("/api/v1/runs"), port.answer("runs"), port.send("/%")):
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["x-content-type-options"] == "nosniff"
        assert answer.headers["cache-control"] == "no-store"
        assert answer.headers["access-control-allow-origin"] is None


def test_artifacts_are_never_rendered_and_no_path_leaves_the_run(user, port):
    files = {
        "a.png": (b"\x89PNG\r\n\x1a\n....", "image/png"),
        "b.dat": (b"\xff\xd8\xff\xe0", "image/jpeg"),
        "c.gif": (b"GIF89a..", "image/gif"),
        "d.webp": (b"RIFF....WEBPVP8 ", "image/webp"),
        "e.svg": (b"<svg><script>alert(1)</script></svg>", None),
        "f.png": (b"<html><script>alert(1)</script>", None),
        'g"\r\nx: y.html': (b"<html>", None),
    }
    (user.project / "made").mkdir()
    for name, (content, _) in files.items():
        (user.project / "made" / name).write_bytes(content)
    run = user.finished(
        f'cp made/* "$JOBCTL_OUTPUT_DIR"; cd "$JOBCTL_OUTPUT_DIR"; ln -s {user.home} home;'
        f"ln -s {user.home}/dashboard.json link; mkfifo pipe"
    )
    paths = {a["name"]: a["path"] for a in port.get(f"runs/{run}/artifacts")["artifacts"]}
    for name, (content, image) in files.items():
        for inline in (True, False):
            answer = port.answer(f"runs/{run}/file", path=paths[name], inline=int(inline))
            shown = inline and image
            assert answer.body == content and answer.headers["x"] is None
            assert answer.headers["content-type"] == (shown or "application/octet-stream")
            assert answer.headers.get_content_disposition() == ("inline" if shown else "attachment")
            assert answer.headers.get_filename() == name
            assert "sandbox" in answer.headers["content-security-policy"]
    for path in (
        "../../dashboard.json",
        "..\0/..\0/dashboard.json",
        f"{user.home}/dashboard.json",
        f"/{user.home}/dashboard.json",
        paths["link"],
        paths["home"] + "/dashboard.json",
        "attempt-1/output/pipe",
    ):
        assert port.answer(f"runs/{run}/file", path=path).status == 404, path


def test_sizes_have_limits_and_a_stranger_s_body_is_not_awaited(port):
    def first_words(head):
        with port.socket() as client:
            client.settimeout(5)
            client.sendall(
                f"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode()
            )
            return client.recv(4096).decode()

    answer = first_words("Content-Length: 1000000")
    assert answer.startswith("HTTP/1.1 401") and "Connection: close" in answer
    signed = f"Authorization: Bearer {port.token}\r\n"
    assert "larger than 128" in first_words(f"{signed}Content-Length: {200 << 20}")
    assert first_words(f"{signed}Filler: {'x' * 66000}").startswith("HTTP/1.1 400")
    assert port.get("runs") == []


def test_a_head_has_one_limit_however_it_is_cut(port):
    # Each piece ends just after a whole field, which the parser then no longer counts.
    with port.socket() as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nF")
        with suppress(ConnectionError):
            for _ in range(20):
                time.sleep(0.05)
                client.sendall(b"iller: " + b"x" * 10_000 + b"\r\nF")
            client.sendall(b"iller: x\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 400"


def test_slow_and_many_strangers_keep_nobody_out(user):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    port = Port(user, preexec_fn=few_descriptors)
    descriptors = Path(f"/proc/{user.daemon_pid()}/fd")
    with ExitStack() as stack:
        watching = stack.enter_context(port.connection())
        watching.request("GET", "/api/v1/events", headers=port.bearer)
        stream = events(watching.getresponse())
        before = len(list(descriptors.iterdir()))
        strangers = [stack.enter_context(port.socket()) for _ in range(400)]
        began = time.monotonic()
        strangers[-1].sendall(b"GET / HTTP/1.1\r\nFiller: ")
        assert port.get("runs") == []
        assert len(list(descriptors.iterdir())) < before + 30
        assert user.log(user.finished("echo served")) == "served\n"
        assert ("change", {"finished": True}) in stream
        # It keeps sending, so only a limit on the whole head ends it.
        while not select.select([strangers[-1]], [], [], 0.5)[0]:
            strangers[-1].sendall(b"x")
            assert time.monotonic() - began < 30
        assert time.monotonic() - began > 5
        assert ("ping", {}) in stream


def test_it_works_through_a_real_tunnel(user, port, services, tmp_path):
    if reason := SshHost.why_unavailable():
        pytest.skip(reason)
    host = services.enter_context(SshHost(tmp_path, forwards=True))
    with socket.create_server(("127.0.0.1", 0)) as free:
        near = free.getsockname()[1]
    forward = ["-N", "-L", f"127.0.0.1:{near}:127.0.0.1:{port.number}", "box"]
    with subprocess.Popen(["ssh", "-F", host.config, *forward], env=user.env) as tunnel:
        try:
            eventually(lambda: listening(tunnel.pid), timeout=20)
            port.number = near
            headers = {**port.cookie(), "Origin": f"http://127.0.0.1:{near}"}
            assert port.send("/api/v1/pause", headers, "POST").json()["queue_paused"]
        finally:
            tunnel.kill()


def test_a_log_is_not_reached_through_a_linked_folder(user):
    run = user.finished("echo its own")
    attempt = Path(user.show(run)["folder"]) / "attempt-1"
    assert user.log(run) == "its own\n"
    attempt.rename(user.root / "elsewhere")
    attempt.symlink_to(user.root / "elsewhere")
    assert user.log(run) == ""
    assert "log" in [unknown["what"] for unknown in user.json("explain", run)["unknown"]]
