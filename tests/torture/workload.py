"""Jobs and sweeps on four providers, and what their user knows of them without asking jobctl."""

import collections
import itertools
import json
import time

STEPS = 60
TRIALS = 6
PROVIDERS = ["local", "gcp", "azure", "example"]

# It leaves a process behind, in a session of its own, which only jobctl can end.
JOB = """
    echo "$JOBCTL_ATTEMPT began" >> {ledger}
    setsid sleep 9999 > /dev/null 2>&1 &
    for step in $(seq 0 {last}); do
      echo "step=$step loss=$step"
      printf '{{"step": %d, "filed": %d}}\\n' $step $step >> "$JOBCTL_METRICS_FILE"
      case $step in *5) sleep 0.1; esac
    done
    echo "$JOBCTL_ATTEMPT finished" >> {ledger}
"""


class Workload:
    def __init__(self, user, clouds):
        self.user, self.clouds = user, clouds
        self.ledger = user.root / "ledger"
        self.ledger.touch()
        self.acknowledged, self.sweeps = [], []
        self.unanswered = []  # the messages of commands that failed
        self.killed_runners = []  # their command lines, which name their runs
        self.names = (f"job-{number}" for number in itertools.count())
        user.write("job.sh", JOB.format(ledger=self.ledger, last=STEPS - 1))
        sweep = {
            "method": "grid",
            "command": ["sh", "job.sh", "${args}"],
            "metric": {"name": "loss"},
            "parameters": {"x": {"min": 1, "max": TRIALS}},
            "providers": PROVIDERS,
            "job": {"retries": 3},
        }
        user.write("sweep.yaml", json.dumps(sweep))

    def ask(self, *arguments):
        """The output of a command, unless it fails, which promises nothing."""
        with self.user.start(*arguments) as command:
            output, errors = command.communicate()
        if command.returncode == 0:
            return output.strip()
        self.unanswered.append(f"{arguments[0]}: {errors.strip()}")
        return None

    def submit(self, provider, retries=0):
        options = ["--name", next(self.names), "--provider", provider, "--retries", retries]
        if run := self.ask("submit", *options, "--", "sh", "job.sh"):
            self.acknowledged.append(run)
        return run

    def keep_busy(self, chance, is_over):
        """Keeps a sweep and a few single jobs under way, and starts the daemon when it is dead."""
        while not is_over():
            listed = self.ask("list", "--json", "--all", "--state", "queued,starting,running")
            runs = json.loads(listed or "[]")
            if listed and not any(run["group"] for run in runs) and not self.is_sweeping():
                self.sweeps += filter(None, [self.ask("sweep", "sweep.yaml")])
            waiting = sum(not run["group"] and run["state"] == "queued" for run in runs)
            if waiting < 4:
                self.submit(chance.choice([*PROVIDERS, "local", "local"]), chance.randrange(2))
            time.sleep(0.1)

    def is_sweeping(self):
        shown = self.sweeps and self.ask("sweep", "status", self.sweeps[-1], "--json")
        return bool(shown) and json.loads(shown)["state"] == "running"

    def settle(self):
        for sweep in self.sweeps:
            self.user.start("sweep", "status", sweep, "--wait").communicate(timeout=600)
        self.user.start("wait", "--all").communicate(timeout=600)

    def runs(self):
        return self.user.json("list", "--all")

    def attempts(self):
        """(run, number, attempt)"""
        return [
            (run["id"], number, attempt)
            for run in self.runs()
            for number, attempt in enumerate(self.user.show(run["id"])["attempts"], start=1)
        ]

    def entries(self):
        """How often each line is in the ledger."""
        return collections.Counter(self.ledger.read_text().splitlines())
