"""Requests to the daemon, which is started when there is none."""

from __future__ import annotations

import http.client
import io
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode

from . import _wire
from ._errors import BadInput, Conflict, Error, NotFound

_ERRORS = {400: BadInput, 404: NotFound, 409: Conflict}
_MOST_FAILURES = 20
_LONG_REQUEST_SECONDS = 5


def default_home() -> Path:
    if own := os.environ.get("JOBCTL_HOME"):
        return Path(own)
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (state if state.is_absolute() else Path("~/.local/state")) / "jobctl"


class Daemon:
    """Each request has a connection of its own, so threads and forked processes may share this."""

    def __init__(self, home: Path, program: str) -> None:
        self.home = Path(os.path.abspath(home.expanduser()))
        self.program = program

    def get(self, *path: str, **query: object) -> Any:
        return _wire.decode(self.read(*path, **query))

    def read(self, *path: str, **query: object) -> bytes:
        answer = io.BytesIO()
        self.exchange(path, query, None, answer)
        return answer.getvalue()

    def post(self, route: str, **arguments: object) -> Any:
        answer = io.BytesIO()
        self.exchange([route], {}, _wire.encode(arguments), answer)
        return _wire.decode(answer.getvalue())

    def exchange(
        self, path: Sequence[str], query: Mapping[str, object], body: bytes | None, sink: BinaryIO
    ) -> None:
        """The request must be safe to repeat, as it is sent again if the daemon goes away."""
        if "" in path:
            raise BadInput("a run's id or name cannot be empty")
        target = "/api/v1/" + "/".join(quote(_wire.to_bytes(part), safe="") for part in path)
        if given := {k: _wire.to_bytes(str(v)) for k, v in query.items() if v is not None}:
            target += "?" + urlencode(given, quote_via=quote)
        failures = 0
        while True:
            sent_at = time.monotonic()
            try:
                return self._exchange_once(target, body, sink)
            except (ConnectionError, http.client.HTTPException) as lost:
                # Only quick failures in a row count, so a long wait outlasts any number of them.
                failures = 1 if time.monotonic() - sent_at > _LONG_REQUEST_SECONDS else failures + 1
                if failures == _MOST_FAILURES:
                    log = self.home / "daemon.log"
                    raise Error(f"the daemon went away ({lost}); {log} may say why") from lost
            sink.seek(0)
            sink.truncate()
            time.sleep(0.01 * failures)

    def _exchange_once(self, target: str, body: bytes | None, sink: BinaryIO) -> None:
        connection = http.client.HTTPConnection("localhost")
        connection.sock = self._connect() or self._start()
        try:
            with suppress(BrokenPipeError):  # a refusal may come before all is sent
                connection.request("GET" if body is None else "POST", target, body)
            with connection.getresponse() as response:
                if response.status != 200:
                    message = _wire.decode(response.read())["error"]
                    if message.startswith("there is no route"):
                        raise Error(f"{message}; after an upgrade, run `jobctl daemon stop`")
                    raise _ERRORS.get(response.status, Error)(message)
                shutil.copyfileobj(response, sink, 1 << 20)
                if response.length:
                    raise ConnectionResetError("its answer broke off")
        finally:
            connection.close()

    def _connect(self) -> socket.socket | None:
        try:
            folder = os.open(self.home, os.O_PATH | os.O_DIRECTORY)
        except OSError:
            return None  # the command makes the folder, or says why it cannot
        connection = socket.socket(socket.AF_UNIX)
        try:
            # Requests carry the caller's environment, so they go to no other user's daemon.
            if os.fstat(folder).st_uid != os.geteuid():
                raise Error(
                    f"{self.home} belongs to another user; set JOBCTL_HOME to a folder of your own"
                )
            connection.settimeout(None)  # whatever default another library has set
            # A socket's path is limited to 107 bytes, and the home folder's is not.
            connection.connect(f"/proc/self/fd/{folder}/daemon.sock")
            return connection
        except (FileNotFoundError, ConnectionRefusedError):
            connection.close()
            return None
        except BaseException:
            connection.close()
            raise
        finally:
            os.close(folder)

    def _start(self) -> socket.socket:
        try:
            start = subprocess.run(
                [self.program, "daemon", "start"],
                env={**os.environ, "JOBCTL_HOME": str(self.home)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except OSError as error:
            raise Error(
                f"the daemon is not running, and {self.program} cannot be run to start it "
                f"({error.strerror}); put jobctl on PATH, or give Client(program=...)"
            ) from None
        if start.returncode != 0:
            raise Error(_wire.to_text(start.stderr).strip() or "the daemon did not start")
        if connection := self._connect():
            return connection
        raise ConnectionResetError("it ended as soon as it had started")
