"""Convert devices and tables between file formats."""

from pathlib import Path

from pvopt_core.errors import PvoptError
from pvopt_core.files.export import TABLE_SUFFIXES, write_table
from pvopt_core.study.loading.devices import DeviceLike, save_device
from pvopt_core.study.loading.files import read_table


def convert(
    source: DeviceLike,
    target: str | Path,
    *,
    sheet: str | int | None = None,
    header_row: int | None = None,
    overwrite: bool = False,
) -> None:
    """Write a device, a run's best design or a table in the format that `target`'s suffix names.

    `sheet` and `header_row` are as in `read_table`.
    """
    if Path(target).suffix.lower() in TABLE_SUFFIXES:
        table = read_table(source, sheet=sheet, header_row=header_row).without_summaries()
        write_table(target, table.to_pandas(), overwrite=overwrite)
    elif sheet is not None or header_row is not None:
        raise PvoptError("--sheet and --header-row go with a table, not a device.")
    else:
        save_device(source, target, overwrite=overwrite)
