"""Jobs that print too much. tests/bench/flood.py has the large sizes."""

import re
from pathlib import Path

import pytest
from harness import SANITIZER_OPTIONS, eventually

MIB = 1 << 20


@pytest.fixture
def growth(user):
    """Tells by how many bytes the daemon's peak memory has grown."""
    user.finished("echo loss=1")
    process = Path(f"/proc/{user.daemon_pid()}")

    def peak():
        return int(re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]) * 1024

    before = peak()
    return lambda: 0 if SANITIZER_OPTIONS else peak() - before  # sanitizers hoard memory


def test_a_flood_costs_no_memory_and_holds_up_no_other_job(user, growth):
    gate = user.gate()
    line = "." * 1023
    flood = user.shell(f"yes {line} | head -c {32 * MIB}; {gate.wait}; echo loss=7")
    assert user.show(user.finished("echo loss=2"))["metrics"] == {"loss": 2}
    gate.open()
    user.run("wait", flood)
    shown = user.show(flood)
    assert shown["metrics"] == {"loss": 7}
    assert Path(shown["folder"], "attempt-1", "log").stat().st_size == 32 * MIB + 7
    assert user.run("logs", flood, "--tail", 2).stdout == f"{line}\nloss=7\n"
    assert growth() < 24 * MIB
    user.run("rm", flood)


def test_an_endless_line_costs_no_memory_and_what_follows_it_counts(user, growth):
    gate = user.gate()
    endless = f"head -c {32 * MIB} /dev/zero | tr '\\0' ."
    run = user.shell(
        f'{endless} | tee -a "$JOBCTL_METRICS_FILE"; touch {user.root}/printed; {gate.wait}; '
        """printf '\\nloss=7\\n'; printf '\\n{"acc": 1}\\n' >> "$JOBCTL_METRICS_FILE" """
    )
    eventually((user.root / "printed").exists)
    assert len(user.run("logs", run, "--tail", 1).stdout) >= 31 * MIB
    gate.open()
    user.run("wait", run)
    assert user.show(run)["metrics"] == {"loss": 7, "acc": 1}
    assert growth() < 24 * MIB
    user.run("rm", run)


@pytest.mark.parametrize(
    "printer", ["seq -f 'm%.0f=1' 1000000", """seq -f '{"m%.0f": 1}' 1000000 >> $file"""]
)
def test_of_a_million_metric_names_a_thousand_are_kept(user, growth, printer):
    run = user.finished(
        f"""file=$JOBCTL_METRICS_FILE; echo '{{"loss": 1}}' >> $file; echo loss=1
        {printer}; echo '{{"loss": 2}}' >> $file"""
    )
    shown = user.show(run)
    assert (len(shown["metrics"]), shown["metrics"]["loss"]) == (1000, 2)
    assert shown["warning_codes"] == ["metric-names"]
    assert growth() < 24 * MIB
