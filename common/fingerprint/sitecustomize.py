"""jobctl's hook: says which Python runs and what it imports, and points editable installs at the
run's working copy.

It runs before every Python program of a job, so it must not fail, print or import anything new,
and it keeps to syntax that Python 2.7 reads.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401


FRAMEWORKS = ("torch", "tensorflow", "jax")
WORKER_VARIABLES = (
    "WORLD_SIZE LOCAL_WORLD_SIZE OMPI_COMM_WORLD_SIZE PMI_SIZE SLURM_NTASKS SLURM_STEP_NUM_TASKS "
    "SLURM_STEP_ID"
)


def as_json(value):
    # type: (Any) -> str
    if isinstance(value, dict):
        return "{%s}" % ",".join(as_json(key) + ":" + as_json(value[key]) for key in sorted(value))
    if isinstance(value, int):
        return str(value).lower()
    return '"%s"' % str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


class Report:
    """Appends a record to the report now, and one with the mapped libraries when Python ends.

    A record is CPU seconds, executable, prefix, version, sys.path, lines of /proc/self/maps and
    a JSON object of notes, each ended by a zero byte, and then a newline.

    The end is noticed by being deleted, because atexit would be an import; by then no global or
    built-in name can be relied on.
    """

    def __init__(self, path):
        # type: (str) -> None
        self.open, self.read, self.write, self.close = os.open, os.read, os.write, os.close
        self.fstat, self.times, self.any_error = os.fstat, os.times, BaseException
        encode = getattr(os, "fsencode", str)  # type: Any
        facts = [sys.executable, sys.prefix, sys.version.split()[0], ":".join(sys.path)]
        self.facts = [encode(fact) for fact in facts]
        self.path = encode(path)
        self.append_flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        self.encode = encode
        names = [name for name in WORKER_VARIABLES.split() if name in os.environ]
        self.note({"started_with": {name: os.environ[name] for name in names}})

    def note(self, notes):
        # type: (dict[str, Any]) -> None
        self.append(b"", self.encode(as_json(notes)))

    def append(self, maps, notes):
        # type: (bytes, bytes) -> None
        times = self.times()
        seconds = ("%.2f" % (times[0] + times[1])).encode()
        file = self.open(self.path, self.append_flags, 0o600)
        try:
            if self.fstat(file).st_size < 8 << 20:  # a job may start Python without end
                self.write(file, b"\0".join([seconds] + self.facts + [maps, notes, b"\n"]))
        finally:
            self.close(file)

    def mapped_files(self):
        # type: () -> bytes
        file = self.open(b"/proc/self/maps", 0)
        blocks = [self.read(file, 65536)]
        while blocks[-1]:
            blocks.append(self.read(file, 65536))
        self.close(file)
        paths = {line.partition(b"/")[2] for line in b"".join(blocks).split(b"\n")}
        return b"\n".join([b"/" + p for p in paths if b"/lib" in p or p.startswith(b"dev/")])

    def __del__(self):
        # type: () -> None
        try:  # noqa: SIM105
            self.append(self.mapped_files(), b"")
        except self.any_error:
            pass


def attributes_of(module_name):
    # type: (str) -> Any
    """Empty unless the module is imported. Unlike getattr, this wakes no lazy module."""
    try:
        return object.__getattribute__(sys.modules[module_name], "__dict__")
    except (KeyError, AttributeError):
        return {}


def file_of(module_name):
    # type: (str) -> str
    return str(attributes_of(module_name).get("__file__") or "")


class ImportedModules:
    """Reports the top modules of packages, each once. Those of namespace packages lie deeper."""

    def __init__(self, report):
        # type: (Report) -> None
        self.report = report
        self.known = set(sys.modules)
        self.standard_library = os.path.dirname(os.__file__) + "/"

    def report_new(self):
        # type: () -> None
        new = set(sys.modules) - self.known
        self.known.update(new)
        files = {}
        for name in new:
            top, parent = name.partition(".")[0], name.rpartition(".")[0]
            if not parent or not (file_of(top) or file_of(parent)):
                file = file_of(name)
                if file and ("-packages/" in file or not file.startswith(self.standard_library)):
                    files[name] = file
        if files:
            self.report.note({"modules": files})


class ImportWatch:
    """A finder that finds nothing. It hears of each import, and so of a framework's.

    When Python ends it deletes sys.meta_path before the modules, which is the last chance to look.
    """

    def __init__(self, report, this_module):
        # type: (Report, Any) -> None
        self.report = report
        self.this_module = this_module  # Python 2 empties a module that nothing refers to
        self.folder = os.path.dirname(os.path.abspath(__file__))
        self.imported = ImportedModules(report)
        self.last_name = ""
        self.frameworks = None  # type: Any

    def watch_frameworks(self):
        # type: () -> None
        self.frameworks = False  # one try
        path = os.path.join(self.folder, "framework_watch.py")
        names = {"__name__": "jobctl_framework_watch"}  # type: dict[str, Any]
        with open(path, "rb") as source:
            exec(compile(source.read(), path, "exec"), names)
        self.frameworks = names["FrameworkWatch"](self.report, self.imported, attributes_of)

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> None
        try:
            # Only now is it known whether the last name was imported, or just looked for.
            last_name, self.last_name = self.last_name, "" if path else name
            if last_name and "-packages/" in file_of(last_name):
                self.imported.report_new()
            if self.frameworks is None and last_name in FRAMEWORKS and last_name in sys.modules:
                self.watch_frameworks()
            if self.frameworks:
                self.frameworks.note_import()
        except Exception:
            pass

    if sys.version_info[0] == 2:
        find_module = find_spec

    def __del__(self):
        # type: () -> None
        try:
            self.imported.report_new()
            if self.frameworks is None and any(name in sys.modules for name in FRAMEWORKS):
                self.watch_frameworks()
            if self.frameworks:
                self.frameworks.finish()
        except self.report.any_error:
            pass


def is_within(path, folder):
    # type: (str, str) -> bool
    return (path + "/").startswith(folder.rstrip("/") + "/")


def in_copy(path, project, copy):
    # type: (str, str, str) -> str
    """The copy's counterpart of a path in the project, if the copy has its own; else the path."""
    if not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    if not is_within(real, project) or is_within(real, copy):
        return path
    below = real[len(project) :].strip("/")
    if {"site-packages", "dist-packages"} & set(below.split("/")):
        return path
    if is_within(real, os.path.realpath(os.path.dirname(os.__file__))):
        return path
    moved = os.path.normpath(os.path.join(copy, below))
    # setuptools names a single module without its extension.
    for candidate in (moved, moved + ".py"):
        if os.path.exists(candidate):
            return moved if is_within(os.path.realpath(candidate), copy) else path
    return path


def editable_tables():
    # type: () -> list[dict[Any, Any]]
    """The dictionaries in which the finders of editable installs keep their paths."""
    tables = []
    for finder in sys.meta_path:
        module = getattr(finder, "__module__", "")
        if "editable" in module:
            for owner in (finder, sys.modules.get(module)):
                for name, value in getattr(owner, "__dict__", {}).items():
                    if isinstance(value, dict) and not name.startswith("__"):
                        tables.append(value)
    return tables


def redirect_editable_installs():
    # type: () -> None
    project = os.environ.get("JOBCTL_PROJECT_ROOT", "")
    copy = os.environ.get("JOBCTL_COPY_ROOT", "")
    if not project or not copy:
        return

    def moved(value):
        # type: (Any) -> Any
        if type(value) in (list, set, tuple):
            return type(value)(moved(item) for item in value)
        return in_copy(value, project, copy) if isinstance(value, str) else value

    sys.path[:] = moved(sys.path)
    for table in editable_tables():
        for key in table:
            table[key] = moved(table[key])


def leave_search_path():
    # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    sys.path_importer_cache.pop(folder, None)


def start_report(this_module):
    # type: (Any) -> None
    # What sys holds is deleted last.
    report = vars(sys)["_jobctl_report"] = Report(os.environ["JOBCTL_PYTHON_REPORT"])
    watch = ImportWatch(report, this_module)  # type: Any
    # A new list, because Python 3.10 and 3.11 keep the first one alive for too long.
    sys.meta_path = [watch] + list(sys.meta_path)


def succeeds(step):
    # type: (Any) -> bool
    try:
        step()
    except Exception:
        return False
    return True


def main():
    # type: () -> None
    if not succeeds(leave_search_path):
        return
    succeeds(redirect_editable_installs)
    this_module = sys.modules.pop("sitecustomize")
    try:
        # The one that we hid takes our place. If it fails or there is none, Python hears of that
        # just as it would without us.
        __import__("sitecustomize")
    finally:
        succeeds(lambda: start_report(this_module))


if __name__ == "sitecustomize":
    main()
