"""Runs a Python program a line of input at a time, where nothing can wait for input.

A read that would wait unwinds instead. When there is more input, the top-level statement that was
reading runs again. For a loop over sys.stdin that is the same as waiting. The statements before it
have run once and the globals live on, as in a real process.
"""

import __future__

import ast
import io
import linecache
import sys
import traceback
from collections import deque
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, Protocol


class Listener(Protocol):
    stderr: Callable[[str], None]
    exit: Callable[[int], None]
    exception: Callable[[int | None, str], None]


class Waiting(BaseException):
    """The program has read all the input that there is so far."""


class Stdin(io.RawIOBase):
    unread = b""
    # A bare `except` would hide the exception.
    is_waiting = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.unread:
            self.is_waiting = True
            raise Waiting
        size = min(len(buffer), len(self.unread))
        buffer[:size], self.unread = self.unread[:size], self.unread[size:]
        return size


class Stderr(io.TextIOBase):
    def __init__(self, listener: Listener) -> None:
        self.listener = listener

    def write(self, text: str) -> int:
        self.listener.stderr(text)
        return len(text)


def statements(file: str, source: str) -> deque[CodeType]:
    """Each top-level statement, compiled by itself with its own line numbers."""
    futures = compile(source, file, "exec").co_flags & __future__.annotations.compiler_flag
    modules = (ast.Module([each], []) for each in ast.parse(source, file).body)
    return deque(compile(module, file, "exec", futures) for module in modules)


class Process:
    def __init__(self, file: str, source: str, listener: Listener) -> None:
        self.file, self.source, self.listener = file, source, listener
        self.remaining: deque[CodeType] | None = None
        self.module = ModuleType("__main__")
        self.module.__file__ = file
        self.stdin, self.flushed = Stdin(), io.BytesIO()
        # Buffered as on a pipe, so that a program which forgets to flush fails here too.
        self.stdout = io.TextIOWrapper(io.BufferedWriter(self.flushed), "utf-8")
        self.reader = io.TextIOWrapper(io.BufferedReader(self.stdin), "utf-8")
        self.streams: tuple[Any, Any, Any] = (self.reader, self.stdout, Stderr(listener))

    def feed(self, text: str) -> str:
        """Gives the program this input, and returns what it flushes before it waits for more."""
        self.stdin.unread += text.encode()
        self.stdin.is_waiting = False
        # Several processes take turns in one interpreter.
        sys.stdin, sys.stdout, sys.stderr = self.streams
        sys.modules["__main__"], sys.argv = self.module, [self.file]
        try:
            self.resume()
        except BaseException as error:  # noqa: BLE001
            if not self.stdin.is_waiting:
                self.end(error)
        self.streams = (sys.stdin, sys.stdout, sys.stderr)

        answer = self.flushed.getvalue()
        self.flushed.seek(0)
        self.flushed.truncate()
        return answer.decode(errors="replace")

    def resume(self) -> None:
        if self.remaining is None:
            # It must be imported anew, or it would keep an earlier process's settings and stderr.
            for name in ("logging", "logging.config", "logging.handlers"):
                sys.modules.pop(name, None)
            self.remaining = statements(self.file, self.source)
        while self.remaining:
            exec(self.remaining[0], self.module.__dict__)  # noqa: S102
            if self.stdin.is_waiting:
                return
            self.remaining.popleft()
        raise SystemExit

    def end(self, error: BaseException) -> None:
        self.stdout.flush()
        if not isinstance(error, SystemExit):
            self.report(error)
            self.listener.exit(1)
        elif isinstance(error.code, int | None):
            self.listener.exit(error.code or 0)
        else:
            self.listener.stderr(f"{error.code}\n")
            self.listener.exit(1)

    def report(self, error: BaseException) -> None:
        """Prints the traceback without the frames of this module, and tells of the program's last line in it."""
        linecache.cache[self.file] = (len(self.source), None, self.source.splitlines(True), self.file)
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != self.file:
            frames = frames.tb_next
        told = traceback.TracebackException(type(error), error, frames)
        self.listener.stderr("".join(told.format()))
        lines = [frame.lineno for frame in told.stack if frame.filename == self.file]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        self.listener.exception(line, list(told.format_exception_only())[-1].strip())
