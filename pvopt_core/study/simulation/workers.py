"""Where simulations run: in this thread, in a pool, or on a cluster."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

from pvopt_core.capabilities import traits
from pvopt_core.errors import PvoptError
from pvopt_core.registry import load_target, plugins

T = TypeVar("T")
MAX_JOBS = 1024
_POLL = 0.2  # s
Progress = Callable[[int, int], None]
"""Called with the work done so far, and the total."""


@dataclass(frozen=True)
class Cluster:
    """An executor, and how many tasks it runs at once. Without one, tasks run in the caller."""

    executor: Executor | None = None
    size: int = 1

    def map(self, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Results in order. Few tasks are pending at a time, so memory stays bounded."""
        if self.executor is None:
            yield from (task(*task_arguments) for task_arguments in arguments)
            return
        pending: deque[Future[T]] = deque()
        try:
            for task_arguments in arguments:
                pending.append(self.executor.submit(task, *task_arguments))
                if len(pending) > 2 * self.size:
                    yield _result(pending.popleft())
            while pending:
                yield _result(pending.popleft())
        finally:
            for future in pending:
                future.cancel()

    def for_pieces(self, count: int) -> "Cluster":
        """This cluster, or the calling thread if there is one task and the workers are threads."""
        return Cluster() if count == 1 and isinstance(self.executor, ThreadPoolExecutor) else self

    def split(self, start: int, stop: int, chunk_size: int) -> list[slice]:
        """Even pieces of a range of designs: one for each worker, unless they would be tiny."""
        count = stop - start
        shares = min(self.size, count // max(chunk_size // 32, 1)) or 1
        pieces = math.ceil(count / (chunk_size * shares)) * shares
        edges = [start + count * piece // max(pieces, 1) for piece in range(pieces + 1)]
        return [slice(low, high) for low, high in pairwise(edges) if high > low]


def _result(future: Future[T]) -> T:
    while not future.done():  # on Windows, a wait with no timeout ignores Ctrl-C
        wait([future], timeout=_POLL)
    return future.result()


Jobs = int | str | Executor | Cluster | None
"""A number of threads, a scheduler's address, any executor, or None for the simulator's choice."""


def usable_cores() -> int:
    """The cores that this process may run on."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def process_pool(size: int) -> Executor:
    """A pool for optimisers. They run Python code, which threads cannot run in parallel."""
    from pvopt_core.processes import ProcessPool

    return ProcessPool(size)


@contextmanager
def workers(
    jobs: Jobs, simulator: object, pool: Callable[[int], Executor] = ThreadPoolExecutor
) -> Iterator[Cluster]:
    """The cluster that `jobs` stands for."""
    if jobs is None:
        jobs = usable_cores() if traits(simulator).parallel else 1
    if isinstance(jobs, Cluster):
        yield jobs
    elif isinstance(jobs, Executor):
        yield Cluster(jobs, usable_cores())
    elif isinstance(jobs, str):
        record = plugins().get("executor", jobs.partition("://")[0])
        with load_target((record or plugins().default("executor").record).target)(jobs) as cluster:
            yield cluster
    elif not 1 <= jobs <= MAX_JOBS:
        raise PvoptError(f"jobs is {jobs}, but must be from 1 to {MAX_JOBS}.")
    elif jobs == 1:
        yield Cluster()
    else:
        try:
            with pool(jobs) as executor:
                yield Cluster(executor, jobs)
        except BrokenExecutor:
            raise PvoptError(
                "a worker process was ended, perhaps for lack of memory. Finished work is kept: "
                "continue with --resume, and fewer --jobs."
            ) from None
