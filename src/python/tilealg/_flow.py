"""A ta_flow with Python's manners: Ctrl-C, warnings, progress, the exceptions of callbacks, and forks."""
from __future__ import annotations

import operator
import os
import sys
import threading
import weakref
from typing import Any, Callable, TypeVar, Union

from ._c import options, text
from ._errors import ArgumentError, call, notify, warn
from ._native import ffi, lib

Progress = Union[bool, Callable[[int, int], object], None]
Message = tuple[Callable[[str], None], str]
T = TypeVar("T")


class _Bar:
    """Progress on the standard error, which a notebook shows too."""

    WIDTH = 30

    def __init__(self) -> None:
        self.percent = -1

    def __call__(self, done: int, total: int) -> None:
        percent = 100 * done // max(total, 1)
        if percent != self.percent:
            self.percent = percent
            filled = "#" * (self.WIDTH * percent // 100)
            print(f"\r[{filled:{self.WIDTH}}] {percent:3}%", end="", file=sys.stderr, flush=True)

    def end(self) -> None:
        if self.percent >= 0:
            self.percent = -1
            print(file=sys.stderr)


def _on_notice(message: Any, user: Any) -> None:
    ffi.from_handle(user)().hear(notify, text(message))


def _on_warning(message: Any, user: Any) -> None:
    ffi.from_handle(user)().hear(warn, text(message))


def _on_progress(done: int, total: int, user: Any) -> None:
    flow = ffi.from_handle(user)()
    flow.guard(flow.progress, done, total)


on_notice = ffi.callback("ta_notice_fn *", _on_notice)
on_warning = ffi.callback("ta_notice_fn *", _on_warning)
on_progress = ffi.callback(dict(ffi.typeof("ta_flow_options").fields)["progress"].type, _on_progress)


def positive(name: str, value: int | None) -> int:
    """An optional count as C takes it, with 0 for the default."""
    if value is not None and operator.index(value) < 1:
        raise ArgumentError(f"{name} must be at least 1, not {value}")
    return operator.index(value or 0)


class Flow:
    """
    Owns a ta_flow, or a scope of `parent`, until close(), the end of a `with`, or its own end. It allows the network
    and the plug-in. `user` goes with on_notice and on_warning in any other options.
    """

    def __init__(self, parent: Flow | None = None, *, threads: int | None = None, memory: int | None = None,
                 progress: Progress = None) -> None:
        self.pointer = ffi.NULL
        if progress and progress is not True and not callable(progress):
            raise TypeError(f"progress takes True or a function, not {progress!r}")
        self.progress = _Bar() if progress is True else progress or None
        self.user = ffi.new_handle(weakref.ref(self))
        self._process = os.getpid()
        self._parent = parent
        self._scopes: list[Any] = []
        self._kept: list[object] = []
        self.messages: list[Message] = []  # that are still to be passed on
        self._heard: set[str] = set()
        self._failures: list[BaseException] = []
        self._abandoned = False
        told = dict(notice=on_notice, warning=on_warning, progress=on_progress if self.progress else None,
                    user=self.user)
        out = ffi.new("ta_flow **")
        if parent:
            call(lib.ta_flow_new_scope, parent.pointer, options("ta_scope_options", **told), out)
            parent._scopes.append(out[0])
        else:
            call(lib.ta_flow_new, options("ta_flow_options", threads=positive("threads", threads), network=True,
                                          memory=positive("memory", memory), plugin=True, **told), out)
        self.pointer = out[0]

    @property
    def inherited(self) -> bool:
        """Whether it came through a fork. Its threads did not, so it can be neither used nor freed."""
        return self._process != os.getpid()

    def keep(self, value: T) -> T:
        """Keeps something that C points to alive for as long as the flow."""
        self._kept.append(value)
        return value

    def hear(self, tell: Callable[[str], None], message: str) -> None:
        if message not in self._heard:
            self._heard.add(message)
            self.messages.append((tell, message))

    def guard(self, function: Callable[..., object], *arguments: Any) -> int:
        """For a callback to run Python code by. It gives a ta_status; an exception ends the job, and is its outcome."""
        try:
            function(*arguments)
            return int(lib.TA_OK)
        except BaseException as failure:
            self._failures.append(failure)
            lib.ta_flow_cancel(self.pointer)
            return int(lib.TA_ERR_CALLBACK)

    def check(self) -> None:
        """Passes on the warnings and notices so far, and raises the first error of building."""
        try:
            call(lib.ta_flow_check, self.pointer)
        finally:
            self._report()

    def run(self) -> None:
        self.call(lib.ta_flow_run, self.pointer)

    def call(self, function: Any, *arguments: Any) -> None:
        """wait() for a C function that takes a ta_error after these arguments."""
        self.wait(call, function, *arguments)

    def wait(self, function: Callable[..., T], *arguments: Any) -> T:
        """Calls what may take long. Ctrl-C cancels the flow, which is of no more use then."""
        try:
            # Only the main thread sees signals, and only while it is not in C.
            if threading.current_thread() is threading.main_thread():
                return self._wait_aside(function, arguments)
            return function(*arguments)
        finally:
            if isinstance(self.progress, _Bar):
                self.progress.end()
            self._report()

    def _wait_aside(self, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        results: list[T] = []
        failures: list[BaseException] = []
        done = threading.Event()

        def work(flow: Flow) -> None:  # it holds the flow, in case that is abandoned
            try:
                results.append(function(*arguments))
            except BaseException as failure:
                failures.append(failure)
            done.set()

        thread = threading.Thread(target=work, args=(self,), name="tilealg", daemon=True)
        try:
            thread.start()
            while not done.wait(0.05):  # a signal that goes to another thread wakes nobody
                pass
        except BaseException:
            self._abandoned = True  # a second Ctrl-C leaves a callback that doesn't return to itself
            lib.ta_flow_cancel(self.pointer)
            if thread.ident:
                done.wait()
                self._abandoned = False
            raise
        if failures:
            raise failures.pop()
        return results[0]

    def _report(self) -> None:
        if self._failures:
            del self._failures[1:]
            try:
                raise self._failures[0]
            finally:
                self._failures.pop().__suppress_context__ = True  # that it cancelled the job is no news
        while self.messages:
            tell, message = self.messages.pop(0)
            tell(message)

    def _free(self) -> None:
        pointer, self.pointer = self.pointer, ffi.NULL
        if not pointer or self.inherited:
            return
        if self._parent:
            if pointer not in self._parent._scopes:
                return
            self._parent._scopes.remove(pointer)
        # The collector of cycles ends objects in any order, and scopes must go first.
        while self._scopes:
            lib.ta_flow_free(self._scopes.pop())
        lib.ta_flow_free(pointer)
        self._kept.clear()

    def close(self) -> None:
        if not self._abandoned:
            self._free()

    def __del__(self) -> None:
        if not sys.is_finalizing():
            self._free()

    def __enter__(self) -> Flow:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
