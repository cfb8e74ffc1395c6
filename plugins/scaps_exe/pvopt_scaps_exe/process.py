"""Run the program under a time limit, and leave nothing of it running."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

import pvopt_core as pv
from pvopt_scaps_exe.installation import Copy

_POLL = 0.25  # s


def run_script(copy: Copy, script: str, timeout: float, progress: Callable[[], int]) -> bool:
    """Run a script. False if `progress` did not rise for `timeout` seconds, so it was ended.

    The exit code is ignored: successful runs of SCAPS end with a non-zero one.
    """
    with (copy.root / "output.txt").open("wb") as output:
        try:
            process = psutil.Popen(
                [*copy.command, script],
                cwd=copy.home,
                env=copy.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            raise pv.PvoptError(f"SCAPS cannot be started: {error}.") from None
    # Collect child processes while the parent runs. They cannot be found after it ends.
    process_tree = {process}
    try:
        done, deadline = 0, time.monotonic() + timeout
        while time.monotonic() < deadline:
            with suppress(psutil.Error):
                process_tree.update(process.children(recursive=True))
            with suppress(psutil.TimeoutExpired):
                process.wait(_POLL)
                return True
            if (now := progress()) > done:
                done, deadline = now, time.monotonic() + timeout
        return False
    finally:
        _end(process, process_tree, copy)


def last_output(copy: Copy) -> str:
    """The end of what the last launch printed."""
    return " ".join((copy.root / "output.txt").read_text(errors="replace").split())[-300:]


def _end(process: psutil.Popen, process_tree: set[psutil.Process], copy: Copy) -> None:
    with suppress(psutil.Error):
        process_tree.update(process.children(recursive=True))
    # Terminate before killing, so that Xvfb removes its lock file.
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for member in process_tree:
            with suppress(psutil.Error):
                stop(member)
        psutil.wait_procs([member for member in process_tree if _is_alive(member)], timeout=0.2)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    if copy.uses_wine and (server := shutil.which("wineserver")):
        # Wine's server detaches itself. This ends the one that serves the copy's own prefix.
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([server, "-k"], env=copy.environment, capture_output=True, timeout=20)
    process.poll()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False
