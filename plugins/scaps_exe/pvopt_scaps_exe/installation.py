"""The user's SCAPS installation, and the private copies that launches run in."""

import os
import re
import shlex
import shutil
import stat
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

import pvopt_core as pv

LAUNCHER_VARIABLE = "PVOPT_SCAPS_LAUNCHER"
LOG = "SCAPSErrorLogFile.log"
MAX_BYTES = 4 * 2**30

_PROGRAM = re.compile(r"scaps(\d*)\.exe", re.IGNORECASE)


@dataclass(frozen=True)
class Installation:
    """A folder that holds SCAPS. It is only ever read."""

    program: Path

    @classmethod
    def at(cls, home: Path) -> "Installation":
        """The newest program in the folder `home`, or `home` itself if it names the program."""
        if not home.exists():
            raise pv.PvoptError(f"{home}: no such folder. Name the one that SCAPS is installed in.")
        candidates = home.iterdir() if home.is_dir() else [home]
        versions = {
            candidate: int(m[1] or 0)
            for candidate in candidates
            if (m := _PROGRAM.fullmatch(candidate.name))
        }
        if not versions:
            raise pv.PvoptError(f"{home}: holds no SCAPS program, such as scaps3312.exe.")
        return cls(max(versions, key=versions.__getitem__))

    @property
    def home(self) -> Path:
        """The installation's folder."""
        return self.program.parent

    @contextmanager
    def borrowed(self) -> Iterator["Copy"]:
        """A copy that no other launch is using. It is kept for reuse until Python exits."""
        idle = _idle_copies[self]
        try:
            copy = idle.get_nowait()
        except Empty:
            copy = Copy(self)
        try:
            yield copy
        finally:
            idle.put(copy)


class Copy:
    """A temporary copy of an installation and, under Wine, of its prefix."""

    def __init__(self, installation: Installation) -> None:
        self.command = [*_launcher()]
        self.uses_wine = any(Path(word).name.startswith("wine") for word in self.command)
        self.has_worked = False
        self._scratch = tempfile.TemporaryDirectory(prefix="pvopt-", ignore_cleanup_errors=True)
        self.root = Path(self._scratch.name)
        self.home = self.root / "scaps"
        self.command.append(str(self.home / installation.program.name))
        self.environment = dict(os.environ)
        try:
            _copy_installation(installation.home, self.home)
            if self.uses_wine:
                self._copy_prefix(installation.home)
        except OSError as error:
            raise pv.PvoptError(f"cannot make a working copy of SCAPS: {error!s:.300}") from None

    def folder(self, name: str) -> Path:
        """One of SCAPS's folders, in whatever letter case the installation has it."""
        found = (
            path for path in self.home.iterdir() if path.name.lower() == name and path.is_dir()
        )
        folder = next(found, self.home / name)
        folder.mkdir(exist_ok=True)
        return folder

    def _copy_prefix(self, home: Path) -> None:
        """The user's prefix holds the run-time libraries that SCAPS's installer put there."""
        enclosing = (parent for parent in home.parents if (parent / "drive_c").is_dir())
        theirs = next(enclosing, None) or Path(
            os.environ.get("WINEPREFIX") or Path.home() / ".wine"
        )
        ours = self.root / "wine"
        self.environment |= {"WINEPREFIX": str(ours), "WINEDEBUG": "-all"}
        if (theirs / "drive_c").is_dir():
            shutil.copytree(theirs, ours, symlinks=True)


_idle_copies: defaultdict[Installation, SimpleQueue[Copy]] = defaultdict(SimpleQueue)


def _launcher() -> list[str]:
    """The command that starts a Windows program. Not an option, so no run's record can set it."""
    if typed := os.environ.get(LAUNCHER_VARIABLE):
        try:
            words = [word.strip('"') for word in shlex.split(typed, posix=os.name != "nt")]
        except ValueError as error:
            raise pv.PvoptError(f"{LAUNCHER_VARIABLE}: {error}.") from None
    elif sys.platform == "win32":
        words = []
    else:
        needs_screen = sys.platform == "linux" and (
            not os.environ.get("DISPLAY") or shutil.which("xvfb-run")
        )
        words = ["xvfb-run", "-a", "wine"] if needs_screen else ["wine"]
    for tool in words[:1] if typed else {*words} - {"-a"}:
        if not shutil.which(tool):
            raise pv.PvoptError(
                f'SCAPS cannot be started: "{tool}" is not installed. Install Wine (and Xvfb on '
                f"Linux), or set {LAUNCHER_VARIABLE} to the command that runs Windows programs."
            )
    return words


def _copy_installation(source: Path, target: Path) -> None:
    """Copy all but old results. Links are followed, so that no write can reach the original."""
    copied = 0

    def copy_file(original: str, copy: str) -> None:
        nonlocal copied
        copied += Path(original).stat().st_size
        if copied > MAX_BYTES:
            raise pv.PvoptError(f"{source}: holds more than {MAX_BYTES >> 30} GB besides results.")
        shutil.copy(original, copy)

    def left_out(folder: str, names: list[str]) -> list[str]:
        is_old = (name for name in names if name.lower() in ("results", LOG.lower()))
        return [*is_old, *(name for name in names if Path(folder, name) == target.parent)]

    shutil.copytree(
        source, target, ignore=left_out, copy_function=copy_file, ignore_dangling_symlinks=True
    )
    for path in (target, *target.rglob("*")):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
