#!/usr/bin/env python3
"""Run clang-tidy over the project, a folder at a time, skipping folders that passed before.

Parsing library headers takes much of the time, so a folder's files are checked as one unit.
Names in anonymous namespaces must therefore differ within a folder, as the unity build needs too.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jobctl-lint"
# A deep analysis spends minutes inside the JSON and test libraries.
SHALLOW_ANALYSIS = ["-Xclang", "-analyzer-config", "-Xclang", "mode=shallow"]
# These define macros or templates that must come before any other use of their library.
CHECKED_ALONE = {"catch_main.cpp", "fmt_library.cpp"}
PLUGIN_SOURCE = ROOT / "scripts" / "own_code_only.cpp"
CLANG_HEADERS = "-isystem/usr/lib/llvm-19/include"


@dataclass
class Batch:
    name: str
    sources: list[Path] = field(default_factory=list)
    flags: dict[str, None] = field(default_factory=dict)  # a set that keeps its order


def batches(build: Path) -> list[Batch]:
    found = {"scripts": Batch("scripts", [PLUGIN_SOURCE], {CLANG_HEADERS: None})}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if build in source.parents:
            continue
        unit = source if source.name in CHECKED_ALONE else source.parent
        name = str(unit.relative_to(ROOT))
        batch = found.setdefault(name, Batch(name))
        if source not in batch.sources:  # a program may be built with a stand-in too
            batch.sources.append(source)
        words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        kept = ("-D", "-I", "-isystem")
        batch.flags.update({word: None for word in words if word.startswith(kept)})
    return sorted(found.values(), key=lambda batch: -len(batch.sources))


def linter_version() -> bytes:
    return subprocess.check_output([TIDY, "--version"]).split(b"Host")[0]


def built_plugin() -> Path:
    key = hashlib.sha256(linter_version() + PLUGIN_SOURCE.read_bytes()).hexdigest()
    plugin = PASSED / f"{key}.so"
    if not plugin.exists():
        draft = plugin.with_suffix(f".{os.getpid()}")
        options = ["-std=c++17", "-shared", "-fPIC", "-fno-rtti", CLANG_HEADERS]
        subprocess.run(["c++", *options, str(PLUGIN_SOURCE), "-o", str(draft)], check=True)
        draft.rename(plugin)
    return plugin


def content_key(unit: Path, flags: list[str], config: Path) -> str:
    """Hash the linter, its settings and every file of ours that the unit includes."""
    rule = subprocess.check_output(["c++", "-MM", *flags, str(unit)], text=True)
    digest = hashlib.sha256(linter_version())
    digest.update(" ".join(flag for flag in flags if not flag.startswith("-I")).encode())
    included = shlex.split(rule.replace("\\\n", " "))[2:]
    for file in [Path(__file__), PLUGIN_SOURCE, config, *map(Path, included)]:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def check(batch: Batch, build: Path, plugin: Path) -> bool:
    # The analyser looks into included .cpp files only when the unit is named UnifiedSource.
    unit = build / "lint" / f"UnifiedSource-{batch.name.replace('/', '-')}.cpp"
    unit.parent.mkdir(exist_ok=True)
    unit.write_text(
        "".join(
            f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n'
            for source in sorted(batch.sources)
        )
    )
    flags = ["-std=c++20", *batch.flags]
    config = ROOT / ".clang-tidy"
    stamp = PASSED / content_key(unit, flags, config)
    if stamp.exists():
        return True
    # Catch2's assertions expand to `a <= b == c`.
    relaxed = ["--checks=-bugprone-chained-comparison"] if batch.name.startswith("tests") else []
    options = ["--quiet", f"--load={plugin}", f"--config-file={config}", *relaxed]
    command = [TIDY, *options, str(unit), "--", *flags]
    result = subprocess.run([*command, *SHALLOW_ANALYSIS], capture_output=True, text=True)
    if result.returncode != 0:
        print(f"{batch.name}: failed\n{result.stdout or result.stderr}", flush=True)
        return False
    print(f"{batch.name}: clean", flush=True)
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder configured without unity")
    parser.add_argument("folders", nargs="*", help="check only these, such as common/base")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    build = options.build.resolve()
    chosen = [b for b in batches(build) if not options.folders or b.name in options.folders]
    if not chosen:
        parser.error("there is nothing to check in those folders")
    PASSED.mkdir(parents=True, exist_ok=True)
    plugin = built_plugin()
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda batch: check(batch, build, plugin), chosen))
    print(f"clang-tidy: {sum(results)} of {len(results)} units clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
