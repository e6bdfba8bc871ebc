# SPDX-License-Identifier: MIT
"""A run's variables in os.environ, where nested runs, marks and child processes look for it."""

import os
import sys
import threading
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import Task

_Variables = dict[str, str | None]
_JOB = "GPUCLOCK_JOB"


def _current_task() -> "Task[object] | None":
    # To import asyncio would slow every program that has no use for it.
    try:
        task: Task[object] | None = sys.modules["asyncio"].current_task()
    except (KeyError, AttributeError, RuntimeError):
        return None
    return task


class Layer:
    """The variables of one run. An entry is "NAME=value", or a name to remove."""

    def __init__(self, entries: list[str]) -> None:
        parts = (entry.partition("=") for entry in entries)
        self.variables = {name: value if equals else None for name, equals, value in parts}
        self.job = os.fsencode(self.variables[_JOB] or "")
        self.thread = threading.current_thread()
        self.is_on_main_thread = self.thread is threading.main_thread()
        self.task = _current_task()

    @property
    def is_in_task(self) -> bool:
        """A run that outlives its task, such as an async fixture's, passes to the thread."""
        return self.task is not None and not self.task.done()

    def environment(self) -> dict[str, str]:
        with _lock:
            merged = {**os.environ, **_found, **self.variables}
        return {name: value for name, value in merged.items() if value is not None}


# Runs on different threads need not end in the order in which they began, so what one found
# may be another's, and gone by then.
_found: _Variables = {}
_layers: list[Layer] = []
_lock = threading.RLock()
# Those that this thread or task is inside. A run may end elsewhere, so some may be gone.
_entered: ContextVar[tuple[Layer, ...]] = ContextVar("gpuclock_entered", default=())

os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def _update() -> None:
    wanted = dict(_found)
    for layer in _layers:
        wanted.update(layer.variables)
    for name, value in wanted.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value

    for name in _found.keys() - set().union(*(layer.variables for layer in _layers)):
        del _found[name]


def _own_layers() -> list[Layer]:
    return [layer for layer in _entered.get() if layer in _layers]


def _inherited_layers(only_marks: bool) -> list[Layer]:
    """The main thread's runs, for a thread or an older task, whose context lacks them."""
    thread = threading.current_thread()
    main = [
        layer
        for layer in _layers
        if layer.is_on_main_thread and (layer.thread is not thread or layer.task or _current_task())
    ]
    # A thread may work for any task, so it must override no task's pin. It may mark the only one.
    if only_marks and all(
        layer.thread is not thread and main[-1].job.startswith(layer.job) for layer in main
    ):
        return main
    return [layer for layer in main if not layer.is_in_task]


def enclosing_job(only_marks: bool = False) -> bytes:
    """The caller's innermost run, else the main thread's, else the process's."""
    with _lock:
        if layers := _own_layers() or _inherited_layers(only_marks):
            return layers[-1].job
        return os.fsencode(_found.get(_JOB, os.environ.get(_JOB)) or "")


def add(layer: Layer) -> None:
    with _lock:
        for name in layer.variables:
            _found.setdefault(name, os.environ.get(name))
        _entered.set((*_own_layers(), layer))
        _layers.append(layer)
        _update()


def remove(layer: Layer) -> None:
    with _lock:
        if layer in _layers:
            _layers.remove(layer)
        _update()
