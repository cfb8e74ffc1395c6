"""A table that is being simulated. Its pieces are kept in `<out>.partial/` until the end."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from pvopt_core.errors import PvoptError, located
from pvopt_core.files import export
from pvopt_core.files.retries import remove
from pvopt_core.files.stored import Record, read_json, write_json
from pvopt_core.files.table_records import (
    DIGESTS,
    file_digest,
    outdated_with,
    record_beside,
    refuse_orphan_record,
    stored_record,
)
from pvopt_core.files.writing import Drafts, discard, refuse_overwrite, replacing, writing
from pvopt_core.study.record import check_same

log = logging.getLogger("pvopt")


class PartialTable:
    """`paths` has the main table under "", and tables of curves under their suffixes.

    A piece is named by its last design. The caller holds the table's lock.
    """

    def __init__(self, paths: dict[str, Path], record: Record, overwrite: bool) -> None:
        self._paths, self._record, self._overwrite = paths, record, overwrite
        self._out = paths[""]
        self._folder = self._out.with_name(f"{self._out.name}.partial")
        self._record_file = self._folder / "record.json"
        self._replaceable_file = self._folder / "replaces.json"
        self._replaceable: list[str] = []
        self._stops: list[int] = []
        self._rows = dict.fromkeys(paths, 0)
        self._columns: dict[str, list[str]] = {}

    @property
    def begun(self) -> bool:
        """Whether a stopped study has left finished pieces."""
        return self._record_file.is_file() and bool(self._stored_stops())

    @property
    def designs(self) -> int:
        """How many designs are finished."""
        return self._rows[""]

    @contextmanager
    def opened(self, resume: bool) -> Iterator[None]:
        """Load the stored pieces or start again, unless the result would replace a file."""
        if resume and self.begun:
            self._load_pieces()
        self._check_targets()
        try:
            if not self._stops:
                self._clear()
                write_json(self._record_file, self._record)
            self._allow_replacing([*self._paths.values(), record_beside(self._out)])
            yield
        except BaseException:
            if not self._stored_stops():  # a refused study leaves no empty folder
                self._discard()
            raise

    def add(self, frames: dict[str, pl.DataFrame], total: int) -> None:
        """Store the next designs of `total`."""
        stop = self.designs + frames[""].height
        for suffix, frame in frames.items():
            path = self._paths[suffix]
            # A curve that ends at its own Voc has no length in advance, so this is an estimate.
            export.check_table_path(path, (self._rows[suffix] + frame.height) * total // stop)
            export.check_table_cells(path, frame)
            if frame.columns != self._columns.get(suffix, frame.columns):
                raise PvoptError(
                    f"{path}: cannot resume: it began with other columns. "
                    "Pass --overwrite in place of --resume."
                )
        for suffix in reversed(self._paths):  # the main piece last: it marks the rows as done
            with replacing(self._piece(stop, suffix)) as scratch:
                export.write_piece(frames[suffix], scratch)
        self._count(stop, frames)

    def frames(self) -> Iterator[pl.DataFrame]:
        """The main table, piece by piece."""
        return (export.read_piece(self._piece(stop, "")) for stop in self._stops)

    def finish(self) -> None:
        """Join the pieces. They, and the files that they replace, stay until that has worked."""
        with Drafts() as drafts:
            for suffix, path in reversed(self._paths.items()):
                with drafts.of(path) as scratch:
                    export.join_pieces([self._piece(stop, suffix) for stop in self._stops], scratch)
            digests = {
                suffix: file_digest(drafts.scratch[path])
                for suffix, path in self._paths.items()
                if suffix
            }
            self._check_targets()
            self._allow_replacing(
                list(drafts.scratch.values())
            )  # in case this stops before its end
            drafts.publish(outdated=outdated_with(self._out))
        write_json(record_beside(self._out), self._record | ({DIGESTS: digests} if digests else {}))
        self._discard()

    def _piece(self, stop: int, suffix: str) -> Path:
        return self._folder / f"{stop}{suffix}.arrow"

    def _stored_stops(self) -> list[int]:
        return sorted(
            int(path.stem) for path in self._folder.glob("*.arrow") if path.stem.isdecimal()
        )

    def _count(self, stop: int, frames: dict[str, pl.DataFrame]) -> None:
        self._stops.append(stop)
        for suffix, frame in frames.items():
            self._rows[suffix] += frame.height
            self._columns[suffix] = frame.columns

    def _load_pieces(self) -> None:
        """Keep the pieces that are whole and leave no gap."""
        with located(self._out):
            recorded = read_json(self._record_file)
            check_same(recorded, self._record)
        if self._replaceable_file.is_file():
            self._replaceable = read_json(self._replaceable_file).get("files", [])
        if recorded.get("format") != self._record["format"]:
            log.info("An earlier pvopt began %s, so it is simulated from the start.", self._out)
            return
        for stop in self._stored_stops():
            with suppress(OSError):
                frames = {
                    suffix: export.read_piece(self._piece(stop, suffix)) for suffix in self._paths
                }
                if self.designs + frames[""].height == stop:
                    self._count(stop, frames)
            if self.designs != stop:
                remove(self._piece(stop, ""))

    def _check_targets(self) -> None:
        """Refuse to replace files, except those that an earlier --overwrite allowed."""
        for path in self._paths.values():
            refuse_overwrite(path, self._may_replace(path))
        record = record_beside(self._out)
        stored = stored_record(self._out) or {}
        is_same = {key: value for key, value in stored.items() if key != DIGESTS} == self._record
        if not (is_same or self._may_replace(record)):
            refuse_orphan_record(self._out)
            refuse_overwrite(record, overwrite=False)

    def _may_replace(self, path: Path) -> bool:
        return self._overwrite or (path.exists() and _file_identity(path) in self._replaceable)

    def _allow_replacing(self, paths: list[Path]) -> None:
        if stamps := [_file_identity(path) for path in paths if path.exists()]:
            self._replaceable += stamps
            write_json(self._replaceable_file, {"files": self._replaceable})

    def _own_files(self) -> list[Path]:
        """This table's files, the record first: without it, any pieces that remain are ignored."""
        scratch = [*self._folder.glob("*.arrow"), *self._folder.glob(".*.tmp.json")]
        return [self._record_file, self._replaceable_file, self._folder / ".lock", *scratch]

    def _clear(self) -> None:
        for path in self._own_files():
            with writing(path):
                remove(path)

    def _discard(self) -> None:
        for path in self._own_files():
            discard(path)
        if self._folder.is_dir() and not any(self._folder.iterdir()):
            discard(self._folder)


def _file_identity(path: Path) -> str:
    """Text that distinguishes a file from a later one of its name. Renaming does not change it."""
    status = path.stat()
    return f"{status.st_size} bytes at {status.st_mtime_ns}"
