"""Runs the notebook in argv[1] in this process, with the other arguments as its parameters.

What its cells print is the job's log at once, and the executed copy goes to the output folder.
It needs only the standard library, and uses IPython if that is there.
"""

from __future__ import annotations

import ast
import base64
import importlib
import json
import linecache
import math
import os
import re
import signal
import sys
import traceback
import types
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

MOST_KEPT_OF_A_STREAM = 1_000_000
# What %time prints would be read as metrics, each in a unit that changes from run to run.
TIMING = re.compile(r"(CPU times|Wall time): (.*)")


def literal_of(text: str) -> str:
    """As `papermill -p` reads a value."""
    if text in ("True", "False", "None", "true", "false"):
        return text.capitalize()
    with suppress(ValueError):
        return repr(int(text))
    with suppress(ValueError):
        return repr(float(text)) if math.isfinite(float(text)) else f"float({text!r})"
    return repr(text)


def parameters_of(words: list[str]) -> dict[str, str]:
    parameters = {}
    while words:
        word, *words = words
        name, sign, value = word.lstrip("-+").partition("=")
        if not sign and words and not re.match(r"--?[A-Za-z_]|\+*[A-Za-z_][\w.-]*=", words[0]):
            value, *words = words
        elif not sign:
            value = "True"
        name = name.replace("-", "_")
        if not name.isidentifier():
            sys.exit(
                f"ValueError: the param {name!r} is no Python name, so no notebook can take it"
            )
        parameters[name] = value
    return parameters


def inject(notebook: dict[str, Any], parameters: dict[str, str]) -> None:
    """After the cell that is tagged `parameters`, in place of an earlier injection, or first."""
    cells = notebook["cells"]

    def tagged(tag: str) -> list[int]:
        return [
            i for i, cell in enumerate(cells) if tag in cell.get("metadata", {}).get("tags", [])
        ]

    lines = "".join(f"{name} = {literal_of(value)}\n" for name, value in parameters.items())
    metadata = {"tags": ["injected-parameters"]}
    cell = {"cell_type": "code", "metadata": metadata, "source": "# Parameters\n" + lines}
    if notebook.get("nbformat_minor", 0) >= 5:
        cell["id"] = "injected-parameters"
    if tagged("injected-parameters"):
        cells[tagged("injected-parameters")[0]] = cell
    elif tagged("parameters"):
        cells.insert(tagged("parameters")[0] + 1, cell)
    else:
        print("jobctl: no cell has the tag `parameters`, so the notebook may override its params")
        cells.insert(0, cell)


class Recorder:
    """Stands for stdout or stderr, and copies what passes into the present cell's outputs."""

    def __init__(self, name: str, stream: TextIO, outputs: list[Any]) -> None:
        self.kind, self.stream, self.outputs = name, stream, outputs
        self.room = MOST_KEPT_OF_A_STREAM

    def write(self, text: str) -> int:
        if self.room > 0:
            self.room -= len(text)
            if not self.outputs or self.outputs[-1].get("name") != self.kind:
                self.outputs.append({"output_type": "stream", "name": self.kind, "text": []})
            self.outputs[-1]["text"].append(
                text if self.room > 0 else "\n[the rest is in the log]\n"
            )
        timing = TIMING.fullmatch(text)
        self.stream.write(f"{timing[1]} ({timing[2].replace(':', '')})" if timing else text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class PlainPython:
    def __init__(self) -> None:
        self.own_module = sys.modules["__main__"]
        self.module = sys.modules["__main__"] = types.ModuleType("__main__")

    def run(self, source: str, number: int) -> BaseException | None:
        name = f"<cell {number}>"
        linecache.cache[name] = (len(source), None, source.splitlines(True), name)
        try:
            exec(compile(ast.parse(source, name), name, "exec"), vars(self.module))
        except BaseException as error:
            if isinstance(error, SyntaxError) and (error.text or "").lstrip()[:1] in ("%", "!"):
                return RuntimeError(f"{(error.text or '').strip()} needs IPython; install it there")
            return error
        return None


class WithIPython:
    def __init__(self, outputs: list[Any]) -> None:
        core = importlib.import_module("IPython.core.interactiveshell").InteractiveShell
        settings = importlib.import_module("traitlets.config").Config()
        settings.HistoryManager.enabled = False
        settings.InteractiveShell.colors = "nocolor"
        self.own_module = sys.modules["__main__"]
        self.outputs = outputs
        self.shell = core.instance(config=settings)
        self.shown_error: BaseException | None = None
        self.shell.enable_gui = lambda *_, **__: None
        self.shell.showtraceback = self.shell.showsyntaxerror = self.note_error
        warnings.filterwarnings("ignore", "To exit: use")
        self.shell.display_formatter.active_types = self.shell.display_formatter.format_types
        self.shell.display_pub.publish = self.keep
        self.shell.display_pub.clear_output = lambda *_, **__: None
        self.shell.displayhook.write_output_prompt = lambda: None
        self.shell.displayhook.write_format_data = self.keep
        with suppress(ImportError):
            if importlib.import_module("importlib.util").find_spec("matplotlib_inline"):
                os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")

    def note_error(self, *_: Any, **__: Any) -> None:
        """Magics such as %run and %%capture only show an error, and let their cell succeed."""
        self.shown_error = self.shown_error or sys.exc_info()[1]

    def keep(self, data: dict[str, Any], metadata: Any = None, *_: Any, **__: Any) -> None:
        data = {
            kind: base64.b64encode(value).decode() if isinstance(value, bytes) else value
            for kind, value in data.items()
        }
        self.outputs.append(
            {"output_type": "display_data", "data": data, "metadata": metadata or {}}
        )
        if sys.__stdout__ and not any(kind.startswith("image/") for kind in data):
            print(data.get("text/plain", ""), file=sys.__stdout__)

    def run(self, source: str, _number: int) -> BaseException | None:
        self.shown_error = None
        result = self.shell.run_cell(source, store_history=True)
        error: BaseException | None = result.error_before_exec or result.error_in_exec
        return error or self.shown_error


def read_notebook(file: str) -> dict[str, Any]:
    try:
        with open(file, "rb") as opened:
            notebook: dict[str, Any] = json.load(opened)
        language = notebook["metadata"].get("kernelspec", {}).get("language", "python")
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
    except UnicodeError:
        sys.exit(f"ValueError: {file} is not in UTF-8; save it again from Jupyter")
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        sys.exit(f"ValueError: {file} is no notebook of format 4: {error!r}")
    if language.lower() != "python":
        sys.exit(f"ValueError: {file} is in {language}, not Python; run it with papermill")
    return notebook


def run_cells(notebook: dict[str, Any]) -> BaseException | None:
    outputs: list[Any] = []
    interpreter: WithIPython | PlainPython
    try:
        interpreter = WithIPython(outputs)
    except ImportError:
        interpreter = PlainPython()
    out, err = Recorder("stdout", sys.stdout, outputs), Recorder("stderr", sys.stderr, outputs)
    code_cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for number, cell in enumerate(code_cells, 1):
        out.room = err.room = MOST_KEPT_OF_A_STREAM
        cell.update(execution_count=number, outputs=outputs)  # at once, since a signal may end it
        with redirect_stdout(out), redirect_stderr(err):  # type: ignore[type-var]
            error = interpreter.run("".join(cell["source"]), number)
        cell["outputs"] = outputs[:]
        outputs.clear()
        if isinstance(error, SystemExit):
            return error
        if error:
            frames = error.__traceback__.tb_next if error.__traceback__ else None
            lines = traceback.format_exception(type(error), error, frames)
            about = {"output_type": "error", "ename": type(error).__name__, "evalue": str(error)}
            cell["outputs"].append(dict(about, traceback=lines))
            print(f"in code cell {number}:\n{''.join(lines)}", end="", file=sys.stderr)
            if "raises-exception" not in cell.get("metadata", {}).get("tags", []):
                return SystemExit(1)
    return None


def exit_on_sigterm() -> None:
    """In this process alone: a pool ends its workers with SIGTERM, and waits for them."""

    def leave(*_: Any) -> None:
        sys.exit(128 + signal.SIGTERM)

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def restore_default() -> None:
        if signal.getsignal(signal.SIGTERM) is leave:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        unblock()

    signal.signal(signal.SIGTERM, leave)
    # Blocked meanwhile, since Python forgets a signal that it caught just after a fork.
    os.register_at_fork(
        before=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]),
        after_in_parent=unblock,
        after_in_child=restore_default,
    )


def main() -> None:
    file, *words = sys.argv[1:]
    notebook, own_process = read_notebook(file), os.getpid()
    if words:
        inject(notebook, parameters_of(words))
        notebook["cells"] = [
            {"outputs": [], "execution_count": None, **cell}
            if cell["cell_type"] == "code"
            else cell
            for cell in notebook["cells"]
        ]
    sys.argv = [file]
    sys.path.insert(0, os.path.dirname(os.path.abspath(file)))
    exit_on_sigterm()
    copy = os.path.join(os.environ["JOBCTL_OUTPUT_DIR"], os.path.basename(file))
    try:
        if end := run_cells(notebook):
            raise end
    finally:
        if os.getpid() == own_process:
            with open(copy, "w") as executed:
                json.dump(notebook, executed, indent=1, default=repr)


main()
