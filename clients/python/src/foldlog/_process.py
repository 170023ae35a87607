"""The `foldlog record --stdin` process, which is started when it is needed and again if it dies."""

import contextlib
import json
import os
import subprocess
import threading
from typing import Any

from ._errors import FoldlogError, NoReply, error_of

_ATTEMPTS = 3


class Process:
    """Sends one request at a time, from any thread."""

    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._owner = os.getpid()

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def ask(self, request: dict[str, object], *, repeatable: bool) -> dict[str, Any]:
        """Returns the reply to a request, or raises its refusal."""
        line = json.dumps(request, allow_nan=False, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
        self._leave_parent()
        with self._lock:
            reply = json.loads(self._exchange(line, _ATTEMPTS if repeatable else 1))
        if "error" in reply and "code" in reply:
            raise error_of(reply)
        return dict(reply)

    def close(self) -> None:
        self._leave_parent()
        with self._lock:
            self._stop()

    def _leave_parent(self) -> None:
        """After a fork, the child process and the lock are still the parent's."""
        if self._owner != os.getpid():
            self._child, self._lock, self._owner = None, threading.Lock(), os.getpid()

    def _exchange(self, line: bytes, attempts: int) -> bytes:
        code = 0
        for _ in range(attempts):
            reply = self._try(line)
            if reply.endswith(b"\n"):
                return reply
            code = self._stop()
            if code > 1:  # it refused to start, and would again
                raise error_of({"error": f"foldlog exited with {code}; its stderr says why", "code": code})
        raise NoReply(f"foldlog ended with {code} before it replied")

    def _try(self, line: bytes) -> bytes:
        child = self._running()
        assert child.stdin and child.stdout
        try:
            child.stdin.write(line)
            child.stdin.flush()
            return bytes(child.stdout.readline())
        except OSError:
            return b""
        except BaseException:  # interrupted: the next request must not get this one's reply
            child.kill()
            self._stop()
            raise

    def _running(self) -> "subprocess.Popen[bytes]":
        if self._child and self._child.poll() is None:
            return self._child
        self._stop()
        try:
            self._child = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as cause:
            raise FoldlogError(f"cannot start {self._command[0]}: {cause.strerror}") from cause
        return self._child

    def _stop(self) -> int:
        child, self._child = self._child, None
        if not child:
            return 0
        assert child.stdin and child.stdout
        with contextlib.suppress(OSError):
            child.stdin.close()
        child.stdout.close()
        try:
            return child.wait(timeout=5)
        except subprocess.TimeoutExpired:  # a forked process still has its stdin open
            child.terminate()
            return child.wait()
