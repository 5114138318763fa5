"""Checking many workspaces, in worker processes where that repays their start."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator, Sequence

from cfgcheck.engine.check import Outcome
from cfgcheck.engine.discovery import Workspace
from cfgcheck.text.reading import display_path

Checker = Callable[[Workspace], Outcome]

_BYTES_A_WORKER = 150_000


def worker_count(asked: int, size: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return (asked or min(cores, size // _BYTES_A_WORKER)) if hasattr(os, "fork") else 1


def check_all(checker: Checker, workspaces: Sequence[Workspace], workers: int) -> Iterator[Outcome]:
    """The outcomes in the order of the workspaces, however many workers there are."""
    return _in_workers(checker, workers, workspaces) if min(workers, len(workspaces)) > 1 else map(checker, workspaces)


def _in_workers(checker: Checker, workers: int, workspaces: Sequence[Workspace]) -> Iterator[Outcome]:
    """A forked worker has the rules and tables already. One that dies costs only the workspace that it held."""
    from multiprocessing import get_context
    from multiprocessing.connection import Connection, wait

    context = get_context("fork")
    waiting = list(reversed(range(len(workspaces))))
    holding: dict[Connection, int] = {}
    done: dict[int, Outcome] = {}
    processes = []

    def serve(pipe: Connection, parent_ends: list[Connection]) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for end in parent_ends:
            end.close()
        try:
            while True:
                pipe.send(checker(workspaces[pipe.recv()]))
        except (EOFError, OSError):
            return

    def hand_out(pipe: Connection | None) -> None:
        if pipe is None:
            pipe, theirs = context.Pipe()
            processes.append(context.Process(target=serve, args=(theirs, [pipe, *holding]), daemon=True))
            processes[-1].start()
            theirs.close()
        holding[pipe] = waiting.pop()
        pipe.send(holding[pipe])

    try:
        for index in range(len(workspaces)):
            while index not in done:
                while waiting and len(holding) < workers:
                    hand_out(None)
                for pipe in [each for ready in [wait(list(holding))] for each in holding if each in ready]:
                    held = holding.pop(pipe)
                    try:
                        done[held] = pipe.recv()
                        if waiting:
                            hand_out(pipe)
                    except (EOFError, OSError):
                        lost = f"{display_path(workspaces[held].path)}: the worker that was checking it died"
                        done.setdefault(held, Outcome([], {}, [], [lost], [], []))
            yield done.pop(index)
    finally:
        for process in processes:
            process.kill()
            process.join()
