import os
import pty
import select
import subprocess

import pytest
from harness import eventually


def offers(user, *words):
    return user.run("completion", "words", "--", *words).stdout.split()


def test_commands_options_and_actions_need_no_daemon(user):
    assert offers(user, "ex") == ["explain"]
    assert offers(user, "logs", "--ta") == ["--tail"]
    assert offers(user, "daemon", "st") == ["start", "status", "stop"]
    assert offers(user, "list", "--state", "f") == ["failed"]
    assert offers(user, "submit", "--provider", "") == ["local"]
    assert offers(user, "providers", "check", "") == ["local"]
    assert offers(user, "show", "") == ["last"]
    assert not user.home.exists()


def test_files_are_left_to_the_shell(user):
    user.write("search.yaml", "")
    assert offers(user, "submit", "") == []
    assert offers(user, "submit", "--", "python3", "--") == []
    assert offers(user, "fetch", "last", "") == []
    assert offers(user, "sweep", "s") == ["search.yaml", "status"]


def test_runs_groups_and_metrics_come_from_the_daemon(user):
    run = user.finished("echo loss=1", "--name", "baseline", "--group", "first")
    odd = user.finished("true", "--name", "$(touch made)")
    assert set(offers(user, "explain", "--metric", "loss", run, "")) == {
        run,
        odd,
        "baseline",
        "last",
    }
    assert offers(user, "rank", "--group", "=", "") == ["first"]
    assert offers(user, "rank", "--metric", "") == ["loss"]


def test_an_unknown_shell_is_refused(user):
    assert "bash, zsh and fish" in user.refused("completion", "tcsh")


@pytest.mark.parametrize(
    ("shell", "set_up"),
    [
        (["bash", "--norc"], "source <(jobctl completion bash)"),
        (["zsh", "-f"], "autoload compinit; compinit -u -D; source <(jobctl completion zsh)"),
    ],
)
def test_tab_completes_in_a_real_shell(user, shell, set_up):
    run = user.finished("echo printed-by-the-job", "--name", "baseline")
    user.write("job.yaml", "name: from-the-file\ncommand: 'true'\n")
    ours, theirs = pty.openpty()
    seen = bytearray()

    def type_until(keys, expected):
        os.write(ours, keys.encode())

        def has_appeared():
            while select.select([ours], [], [], 0)[0]:
                seen.extend(os.read(ours, 4096))
            return expected.encode() in seen

        eventually(has_appeared)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = {**user.env, "TERM": "vt100"}
    with subprocess.Popen(
        ["setsid", "-wc", *shell], env=env, cwd=user.project, **streams
    ) as process:
        try:
            type_until(f"{set_up}; echo ready$((1+1))\n", "ready2")
            type_until("jobctl log\tbasel\t\n", "printed-by-the-job")
            type_until("jobctl submit --wai\tjob.y\t; echo ready$((1+2))\n", "ready3")
        finally:
            os.close(ours)
            os.close(theirs)
            process.kill()
    assert [(r["id"] == run, r["name"]) for r in user.json("list")] == [
        (True, "baseline"),
        (False, "from-the-file"),
    ]


def test_fish_completes(user):
    user.write("job.yaml", "")
    script = (
        "jobctl completion fish | source; complete -C 'jobctl expl'; complete -C 'jobctl submit jo'"
    )
    output = subprocess.check_output(
        ["fish", "--no-config", "-c", script], env=user.env, cwd=user.project, text=True
    )
    assert [line.split("\t")[0] for line in output.splitlines()] == ["explain", "job.yaml"]
