#!/usr/bin/env python3
"""Fail if one of the given C++ files includes a part of the project that its own may not use."""

import re
import sys
from pathlib import Path

# The first entry that a file's path starts with applies. docs/architecture.md gives the reasons.
MAY_USE: dict[str, list[str]] = {
    "common/base/": ["common/base/"],
    "common/": ["common/"],
    "config/": ["config/", "common/"],
    "providers/runner/": ["providers/runner/", "common/"],
    "providers/": ["providers/", "config/", "common/"],
    "scheduler/core/": ["scheduler/core/", "common/base/"],
    "scheduler/analysis/": ["scheduler/analysis/", "common/base/"],
    "scheduler/explain/": [
        "scheduler/explain/",
        "scheduler/analysis/",
        "scheduler/metrics/",
        "common/base/",
    ],
    "scheduler/bisect/": ["scheduler/bisect/", "scheduler/analysis/", "common/base/"],
    "scheduler/search/": ["scheduler/search/", "config/sweep/", "common/base/"],
    "scheduler/control/": [
        "scheduler/control/",
        "scheduler/search/",
        "scheduler/core/",
        "config/sweep/",
        "common/base/",
    ],
    "scheduler/": [
        "scheduler/",
        "providers/provider.hpp",
        "providers/runs_disk.hpp",
        "providers/local/",
        "providers/remote/",
        "config/",
        "common/",
    ],
    "client/": ["client/", "config/", "common/"],
    "trainer/": ["trainer/", "common/"],
    "scripts/": [],
    "tests/": [""],
}
INCLUDE = re.compile(r'\s*#\s*include "([^"]*/[^"]*)"')


def violations(file: str) -> list[str]:
    allowed = next((uses for part, uses in MAY_USE.items() if file.startswith(part)), None)
    if allowed is None:
        return [f"{file}: its folder has no entry in {Path(__file__).name}"]
    found = []
    for number, line in enumerate(Path(file).read_text().splitlines(), start=1):
        include = INCLUDE.match(line)
        if include and (".." in include[1] or not include[1].startswith(tuple(allowed))):
            found.append(f"{file}:{number}: may not include {include[1]}")
    return found


def main() -> int:
    found = [violation for file in sys.argv[1:] for violation in violations(file)]
    print("\n".join(found) or f"layers: {len(sys.argv) - 1} files clean")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
