"""Connect to a Dask scheduler."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from typing import Any

from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError

import pvopt_core as pv
from pvopt_core.sources import source_digests

CONNECT_SECONDS = 5
_REFUSAL = "{} {}. Install the same pvopt on every worker, and start it again."

log = logging.getLogger("pvopt")


@contextmanager
def connect(address: str) -> Iterator[pv.Cluster]:
    """The cluster behind a scheduler's address, such as `tcp://head-node:8786`."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise pv.PvoptError(
            f'cannot reach a Dask scheduler at "{address}": {str(error).rstrip(".")}. '
            "Is `dask scheduler` running there?"
        ) from None
    with client:
        if not client.nthreads():
            log.info("Waiting for a worker to join %s.", address)
            client.wait_for_workers(1)
        difference = _comparison(source_digests())
        for worker, found in client.run(difference).items():
            if found:
                raise pv.PvoptError(_REFUSAL.format(f"the worker {worker}", found))
        executor = _CheckedExecutor(client, difference)
        try:
            yield pv.Cluster(executor, sum(client.nthreads().values()))
        except (CancelledError, KilledWorker, CommClosedError) as error:
            raise pv.PvoptError(
                f"the cluster at {address} lost its scheduler or its workers "
                f"({type(error).__name__}). Finished work is kept: continue with --resume."
            ) from None


def _comparison(ours: dict[str, str]) -> Callable[[], str]:
    """A function that says how a worker's source differs, which could silently change results.

    The functions that workers run are nested, so that they need no part of this plugin there.
    """

    def difference() -> str:
        try:
            from pvopt_core.sources import source_digests as theirs
        except ImportError:
            return "has no pvopt, or an older one"
        changed = [name for name, digest in theirs().items() if ours.get(name, digest) != digest]
        return f"has another source of {', '.join(changed)}" if changed else ""

    return difference


class _CheckedExecutor(Executor):
    """Compares the source before each task too, since a worker can join at any time.

    Dask's own executor waits for ever if a result is lost with its worker and the task then fails.
    """

    def __init__(self, client: Any, difference: Callable[[], str]) -> None:
        self._client, self._difference = client, difference

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        difference = self._difference

        def checked(*arguments: Any) -> Any:
            if found := difference():
                raise pv.PvoptError(_REFUSAL.format("a worker that joined later", found))
            return task(*arguments, **keywords)

        remote = self._client.submit(checked, *arguments, pure=False)

        async def outcome() -> Any:
            return await remote

        return asyncio.run_coroutine_threadsafe(outcome(), self._client.loop.asyncio_loop)
