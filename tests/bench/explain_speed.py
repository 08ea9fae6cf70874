#!/usr/bin/python3
"""Times `jobctl explain` on two runs with a million points a curve, and 3 or 300 files of code."""

import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

POINTS = 10**6
# name -> a step's lines, given its number and its loss
LOGS = {
    "one curve": "step={0} loss={1:.9g}\n",
    "two curves": "step={0} loss={1:.9g} acc=0.{0}\n",
    "two workers in one log": "[rank0]: step={0} loss={1:.9g}\n[rank1]: step={0} loss=1{1:.9f}\n",
}


def write_project(user, rate, files):
    """Every file is imported, and every tenth depends on `rate`."""
    user.write("train.py", "".join(f"import package.module{n}\n" for n in range(files)))
    for n in range(files):
        body = "".join(f"def function_{n}_{i}(x):\n    return x * {i}\n" for i in range(100))
        user.write(f"package/module{n}.py", f"RATE = {rate if n % 10 == 0 else 1}\n{body}")


def make_run(user, lines, rate, files):
    """The curves part only near their end, so that nearly all points are compared."""
    write_project(user, rate, files)
    steps = POINTS // lines.count("\n")
    with open(user.root / "long.log", "w") as log:
        log.writelines(
            lines.format(n, (rate if n > steps - 9 else 1) / (n + 1)) for n in range(steps)
        )
    return user.finished("cd; cat long.log # train.py")


def main():
    from harness import User

    medians = []
    for files, (name, lines) in itertools.product((3, 300), LOGS.items()):
        with tempfile.TemporaryDirectory() as folder:
            user = User(Path(folder), "user")
            try:
                runs = [make_run(user, lines, rate, files) for rate in (1, 2)]
                times = []
                for _ in range(11):
                    began = time.perf_counter()
                    answer = user.json("explain", *runs)
                    times.append(1000 * (time.perf_counter() - began))
            finally:
                user.clean_up()
        assert answer["findings"][0]["cause"] == "code", answer
        medians.append(statistics.median(times))
        spread = f"from {min(times):.0f} to {max(times):.0f}"
        print(f"{name}, {files} files: {medians[-1]:.0f} ms, {spread}", flush=True)
    return 0 if max(medians) <= 200 else 1


if __name__ == "__main__":
    sys.exit(main())
