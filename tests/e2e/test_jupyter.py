"""What is particular to the provider `jupyter`, against the real server."""

import itertools
import json
import os
import random
import signal
import socket

import pytest
from harness import BIN, eventually, is_alive
from hosts.processes import port_of, reserve_port
from notebooks.gateway import Gateway
from notebooks.jupyter import JupyterServer
from plugin_driver import PluginDriver, PluginError

PLUGIN = BIN / "jobctl-provider-jupyter"
MIB = 1 << 20


@pytest.fixture
def own_server(services, tmp_path_factory):
    """For a test that restarts the server, changes its cards or counts its kernels."""
    if reason := JupyterServer.why_unavailable():
        pytest.skip(reason)
    return services.enter_context(JupyterServer(tmp_path_factory.mktemp("jupyter")))


def gateway_to(server, services, folder):
    gateway = services.enter_context(Gateway(server.port, folder / "ca.pem"))
    gateway.settings = {
        "url": f"https://localhost:{gateway.port}{server.base_path}",
        "ca_file": str(folder / "ca.pem"),
    }
    return gateway


@pytest.fixture
def gateway(jupyter, services, tmp_path):
    return gateway_to(jupyter, services, tmp_path)


@pytest.fixture
def drive(services, tmp_path):
    """Starts the plugin, with a store of this test's own."""

    def start(server, env=None, queue="testqueue", **settings):
        settings = {**server.settings(), "dir": f"stores/{tmp_path.name}", **settings}
        env = server.env if env is None else env
        return services.enter_context(PluginDriver(PLUGIN, settings, tmp_path, env, queue=queue))

    return start


def reply(head):
    text = f"HTTP/1.1 {head}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
    return Gateway.Reply(text.encode())


def complaint(plugin):
    (finding,) = plugin.call("check")["findings"]
    assert not finding["ok"]
    assert plugin.call("describe")["unavailable"] == finding["message"]
    return finding["message"]


@pytest.mark.parametrize(
    "settings, words",
    [
        ({}, "'url' is missing"),
        ({"url": "localhost:8888"}, "must be like https://"),
        ({"url": "http://localhost:8888/lab?token=sesame"}, "name that in `token_env`"),
        ({"url": "https://ada:sesame@localhost/"}, "name that in `token_env`"),
        ({"url": "http://box.invalid:8888/"}, "`allow_http: true`"),
        ({"url": "http://localhost/", "token_env": "sesame-1"}, "the name of a variable"),
        ({"url": "http://localhost/", "dir": "../out"}, "below the server's root"),
        ({"url": "http://localhost/", "dir": "/scratch"}, "below the server's root"),
        ({"url": "http://localhost/", "slots": 0}, "'slots' must be from 1"),
        ({"url": "http://localhost/", "kernal": "x"}, "did you mean 'kernel'"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_secret(tmp_path, settings, words):
    with pytest.raises(PluginError) as refusal:
        PluginDriver(PLUGIN, settings, tmp_path, {})
    assert refusal.value.kind == "invalid"
    assert words in refusal.value.message and "sesame" not in refusal.value.message


def test_each_mistake_in_the_set_up_gets_its_remedy(jupyter, gateway, drive):
    assert "LAB_TOKEN is not set" in complaint(drive(jupyter, env={}))
    wrong = complaint(drive(jupyter, env={"LAB_TOKEN": "sesame"}))
    assert "refuses the token in LAB_TOKEN" in wrong and "sesame" not in wrong
    assert "wants a token" in complaint(drive(jupyter, token_env=None))
    assert "not with /lab" in complaint(drive(jupyter, url=jupyter.url + "lab"))
    assert "set `kernel` to python3" in complaint(drive(jupyter, kernel="ir"))
    assert "is not trusted" in complaint(drive(jupyter, url=gateway.settings["url"]))

    def answer(head):
        gateway.meddle = lambda block: reply(head)
        return drive(jupyter, **gateway.settings).call("describe")["unavailable"]

    assert "start it on the hub's page" in answer("424 Failed Dependency")
    assert "start it on the hub's page" in answer("302 Found\r\nLocation: /hub/user/ada/api")
    with socket.create_server(("127.0.0.1", 0)) as other:
        elsewhere = f"http://127.0.0.1:{other.getsockname()[1]}/"
        assert f"redirects to {elsewhere}" in answer(f"307 Moved\r\nLocation: {elsewhere}")
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    with reserve_port() as deaf:
        nowhere = f"http://127.0.0.1:{port_of(deaf)}/"
        assert "cannot reach" in drive(jupyter, url=nowhere).call("describe")["unavailable"]


def test_the_websocket_goes_through_the_proxy_and_tls_as_requests_do(jupyter, gateway, drive):
    heads = []
    gateway.meddle = lambda block: heads.append(block) or block
    env = {**jupyter.env, "https_proxy": f"http://127.0.0.1:{gateway.proxy_port}"}
    # Nothing listens on port 1, so only the proxy leads to the server.
    settings = {**gateway.settings, "url": f"https://localhost:1{jupyter.base_path}"}
    plugin = drive(jupyter, env=env, **settings)
    assert all(finding["ok"] for finding in plugin.call("check")["findings"])
    (upgrade,) = (head.decode() for head in heads if b"/channels?" in head)
    assert upgrade.startswith("GET ") and upgrade.endswith("\r\n\r\n")
    assert f"token {jupyter.token}" in upgrade and jupyter.token not in upgrade.splitlines()[0]
    assert gateway.tunnels and not any(jupyter.token in head for head in gateway.tunnels)


def test_an_open_server_on_plain_http_works_and_an_idle_kernel_goes(tmp_path_factory, drive):
    if reason := JupyterServer.why_unavailable():
        pytest.skip(reason)
    server = JupyterServer(tmp_path_factory.mktemp("open"), token="")
    try:
        server.start("--ServerApp.allow_remote_access=True")
        url = server.url.replace("127.0.0.1", "127.1")  # loopback, though not by its name
        plugin = drive(server, env={}, url=url, token_env=None, allow_http=True)
        plugin.stage("content/a", b"bytes")
        assert (plugin.read("content/a"), len(server.api("kernels"))) == (b"bytes", 1)
        eventually(lambda: server.api("kernels") == [])
        assert plugin.sizes("content/") == {"content/a": 5}
    finally:
        server.__exit__()


def test_an_upload_survives_lost_replies_damage_and_a_limit_on_its_size(jupyter, gateway, drive):
    plugin = drive(jupyter, dir="it's $HOME é?#%20/store", **gateway.settings)
    data = random.Random(1).randbytes(9 * MIB)
    puts = []

    def loses_second_reply(block):
        if block.startswith(b"PUT "):
            puts.append(int(block.split()[1].rpartition(b"/")[2]))
            return len(puts) == 2

    gateway.loses_reply_to = loses_second_reply
    plugin.stage("content/big", data)
    assert puts == [0, 4 * MIB, 4 * MIB, 8 * MIB]  # the part that came twice counts once
    assert plugin.read("content/big") == data
    plugin.stage("content/big", data)
    assert len(puts) == 4

    damages = iter([b"QUJE"])
    gateway.meddle = lambda b: b.replace(b"QUJD", next(damages, b"QUJD"), 1) if b"QUJD" in b else b
    gateway.loses_reply_to = lambda block: False
    plugin.stage("content/small", b"ABC" * 10)
    assert (plugin.read("content/small"), list(damages)) == (b"ABC" * 10, [])
    gateway.meddle = lambda block: block.replace(b"QUJD" * 8, b"QUJE" * 8)
    with pytest.raises(PluginError, match="did not arrive whole"):
        plugin.stage("content/never", b"ABC" * 10)

    def like_nginx(block):
        length = block.partition(b"Content-Length: ")[2].partition(b"\r")[0]
        if block.startswith(b"PUT ") and int(length) > MIB:
            return reply("413 Too Large")
        return block

    gateway.meddle = like_nginx
    plugin.stage("content/limited", data[: 2 * MIB])
    plugin.stage("content/empty", b"")
    assert plugin.read("content/limited") == data[: 2 * MIB]
    assert (plugin.read("content/empty"), plugin.read("content/never")) == (b"", None)
    plugin.call("remove", keys=["content/small", "content/never"])
    assert plugin.sizes("content/") == {
        "content/big": 9 * MIB,
        "content/limited": 2 * MIB,
        "content/empty": 0,
    }
    assert os.listdir(jupyter.root / "it's $HOME é?#%20/store/incoming") == []


def test_an_upload_that_was_cut_off_is_unlisted_and_goes_on_from_there(jupyter, gateway, drive):
    plugin, data = drive(jupyter, **gateway.settings), random.Random(2).randbytes(5 * MIB)
    gateway.meddle = lambda b: Gateway.Reply() if b"/4194304 HTTP" in b else b
    with pytest.raises(PluginError) as fault:
        plugin.stage("content/big", data)
    assert (fault.value.kind, plugin.sizes("")) == ("transient", {})
    plugin.kill()
    puts = []
    gateway.meddle = lambda b: puts.append(b.split()[1]) or b if b.startswith(b"PUT ") else b
    plugin = drive(jupyter, **gateway.settings)
    plugin.stage("content/big", data)
    assert [path.rpartition(b"/")[2] for path in puts] == [b"4194304"]
    assert plugin.read("content/big") == data

    gateway.meddle = lambda block: reply("404 Not Found") if b"/files/" in block else block
    with pytest.raises(PluginError, match="transient.*does not serve it"):
        plugin.read("content/big")
    for verb, members in [("remove", {"keys": ["../jobs"]}), ("list", {"prefix": "/"})]:
        with pytest.raises(PluginError, match="invalid"):
            plugin.call(verb, **members)


def test_a_run_loses_nothing_to_any_fault_and_leaves_no_kernel(user, own_server, services):
    gateway = gateway_to(own_server, services, user.root)
    user.use(own_server, **gateway.settings)
    gate, ticks = user.gate(), user.root / "ticks"
    step = f"echo >> {ticks}; i=$((i + 1)); echo $i; sleep 0.05"
    counting = f"i=0; until [ -e {gate.path} ]; do {step}; done"
    run = user.shell(counting, "--provider", "cloud")

    def goes_on():
        """Until lines arrive that the job has yet to print."""
        printed = ticks.stat().st_size
        eventually(lambda: user.log(run).count("\n") > printed + 20)

    def only(find):
        """A kernel that is going, or a child that it has just forked, is there for a moment."""
        return eventually(lambda: len(found := find()) == 1 and found)[0]

    def kill_kernel():
        os.kill(only(own_server.kernel_pids), signal.SIGKILL)

    def cull_kernel():
        (kernel,) = own_server.api("kernels")
        own_server.api(f"kernels/{kernel['id']}", "DELETE")

    def restart_server():
        own_server.stop()
        user.waiting_because(run, "no news from 'cloud'")
        own_server.start()

    user.first_line(run)
    for fault in gateway.cut_all, kill_kernel, cull_kernel, restart_server, user.kill_daemon:
        fault()
        goes_on()
        only(lambda: own_server.api("kernels"))
    gate.open()
    user.run("wait", run)
    lines = user.log(run).split()
    assert lines == [str(i + 1) for i in range(len(lines))]
    assert len(user.show(run)["attempts"]) == 1
    assert own_server.keys("attempts") == os.listdir(own_server.root / "jobctl-store/jobs") == []
    user.kill_daemon()
    eventually(lambda: own_server.api("kernels") == own_server.kernel_pids() == [])


def test_a_run_resumes_after_its_container_is_stopped(user, own_server):
    user.use(own_server)
    script = 'cd "$JOBCTL_CHECKPOINT_DIR"; cat state && exit; echo saved > state; sleep 600'
    run = user.shell(script, "--provider", "cloud")
    eventually(lambda: list(user.home.glob(f"runs/{run}/checkpoints/state")))
    own_server.switch_off()
    own_server.start()
    user.run("wait", run)
    first, _ = user.show(run)["attempts"]
    assert "preempted" in first["reason"] and user.log(run).endswith("saved\n")


def test_the_token_reaches_neither_the_job_nor_a_file_nor_a_log(user, jupyter):
    (jupyter.root / "it's $data").write_text("in place\n")
    user.use(jupyter)
    user.write(
        "job.yaml", json.dumps({"data": {"set": {"cloud": str(jupyter.root / "it's $data")}}})
    )
    script = 'cat "$1"; env; cat /proc/$PPID/environ'
    options = ["job.yaml", "--provider", "cloud", "--wait"]
    log = user.log(user.submit(*options, "--", "sh", "-c", script, "sh", "{set}"))
    assert log.startswith("in place\n") and "JOBCTL_RUN_ID=" in log
    assert not any(word in log for word in (jupyter.token, "JUPYTER", "JPY_", "MPLBACKEND"))
    assert "\nCUDA_VISIBLE_DEVICES=\n" in log
    eventually(lambda: user.files_holding(jupyter.token) == [])
    assert jupyter.token not in (jupyter.folder / "log").read_text()
    assert (jupyter.root / "jobctl-store/store").stat().st_mode & 0o077 == 0


def test_cards_are_booked_also_by_a_daemon_that_starts_without_the_token(user, own_server):
    cards = [{"name": "Tesla T4", "uuid": f"GPU-lab-{i}"} for i in range(2)]
    stranger = {"pid": 1, "gpu": 0, "used_memory": 900}
    own_server.set_gpus(cards, processes=[stranger])
    user.use(own_server, slots=4)
    user.run("daemon", "start", env={"LAB_TOKEN": ""})
    assert "can never run" in user.refused(
        "submit", "--provider", "cloud", "--gpus", 3, "--", "true"
    )
    gate = user.gate()
    job = ["--provider", "cloud", "--gpus", "T4:1"]
    first = user.shell(f"echo $CUDA_VISIBLE_DEVICES; {gate.wait}", *job)
    assert user.first_line(first) == "GPU-lab-1"
    own_server.set_gpus(cards, processes=[stranger, {"pid": 2, "gpu": 1, "used_memory": 900}])
    second = user.shell("echo $CUDA_VISIBLE_DEVICES", *job)
    (listed,) = (entry for entry in user.json("providers") if entry["name"] == "cloud")
    assert "GPU 0 is held by process 1" in json.dumps(listed)
    assert "process 2" not in json.dumps(listed) and user.show(second)["state"] == "queued"

    user.kill_daemon()
    del user.env["LAB_TOKEN"]
    user.run("providers")
    own_server.set_gpus(cards, processes=[stranger])
    gate.open()
    user.run("wait", first, second)
    assert user.log(second) == "GPU-lab-1\n"


def test_a_launch_that_comes_many_times_starts_one_runner(jupyter, drive, tmp_path):
    plugins = [drive(jupyter, queue=queue) for queue in ("one", "two")]  # so with two kernels
    starts = tmp_path / "starts"
    plugins[0].stage("content/runner", f"#!/bin/sh\necho $$ >> {starts}\nexec sleep 600\n".encode())
    plugins[1].call("describe")
    job = {"id": "run-1", "runner": "content/runner", "order": "order.json"}
    for plugin, _ in itertools.product(plugins, range(2)):
        plugin.send("launch", job=job)
    for plugin in plugins:
        assert plugin.call("launch", job=job, repeated=True)["phase"] == "running"

    def phase(id):
        return plugins[0].call("poll", jobs=[{"id": id}])["jobs"][0]["phase"]

    eventually(lambda: starts.exists() and starts.read_text())
    plugins[1].call("cancel", job={"id": "run-1"})
    eventually(lambda: phase("run-1") == "cancelled")
    (runner,) = starts.read_text().split()
    assert not is_alive(runner)
    plugins[0].call("clean_up", job={"id": "run-1"})
    assert phase("run-1") == "missing"

    plugins[0].call("launch", job={**job, "id": "run-2", "time_limit": 0.1})
    eventually(lambda: phase("run-2") == "timed_out")
    plugins[0].stage("content/broken", b"#!/bin/sh\necho no room >&2\nexit 3\n")
    plugins[0].call("launch", job={**job, "id": "run-3", "runner": "content/broken"})
    eventually(lambda: phase("run-3") == "failed")
    assert plugins[0].call("service_log", job={"id": "run-3"})["text"] == "no room\n"
