"""Checking many workspaces, in worker processes where that repays their start."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from cfgcheck.core.files import Files
from cfgcheck.engine.results.outcome import Outcome
from cfgcheck.wrappers.workspace import Workspace

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

_BYTES_A_WORKER = 150_000


def worker_count(asked: int, size: int) -> int:
    if not hasattr(os, "fork"):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return asked or min(cores, size // _BYTES_A_WORKER)


class Pool:
    """A forked worker has the rules already, and keeps what it loads for the next batch."""

    def __init__(self, checker: Callable[[Workspace], Outcome], workers: int, files: Files) -> None:
        self._files = files
        self._checker = checker
        self._workers = workers
        self._processes: list[BaseProcess] = []
        self._idle: list[Connection] = []
        self._busy: dict[Connection, Workspace] = {}

    def check(self, workspaces: Sequence[Workspace]) -> Iterator[tuple[Workspace, Outcome]]:
        """In the order in which they end. A worker that dies costs only the workspace that it held."""
        if min(self._workers, len(workspaces)) < 2:
            yield from ((workspace, self._checker(workspace)) for workspace in workspaces)
            return
        from multiprocessing.connection import wait  # most runs are over before it would pay

        waiting = list(reversed(workspaces))
        while waiting or self._busy:
            while waiting and len(self._busy) < self._workers:
                pipe = self._idle.pop() if self._idle else self._start()
                self._busy[pipe] = waiting.pop()
                with suppress(OSError):  # a death shows when its answer is read
                    pipe.send(self._busy[pipe])
            ready = wait(list(self._busy))
            yield from [self._answer(pipe) for pipe in list(self._busy) if pipe in ready]

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.join()

    def _answer(self, pipe: Connection) -> tuple[Workspace, Outcome]:
        workspace = self._busy.pop(pipe)
        try:
            outcome = pipe.recv()
        except (EOFError, OSError):
            lost = f"{self._files.name(workspace.path)}: the worker that was checking it died"
            return workspace, Outcome(errors=[lost])
        self._idle.append(pipe)
        return workspace, outcome

    def _start(self) -> Connection:
        from multiprocessing import get_context

        context = get_context("fork")
        ours, theirs = context.Pipe()
        self._processes.append(context.Process(target=self._serve, args=(theirs, ours), daemon=True))
        self._processes[-1].start()
        theirs.close()
        return ours

    def _serve(self, pipe: Connection, parent_end: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for end in (parent_end, *self._idle, *self._busy):
            end.close()
        with suppress(EOFError, OSError):
            while True:
                pipe.send(self._checker(pipe.recv()))
