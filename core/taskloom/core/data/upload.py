"""A user's file as a data set, with an account of what it held."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from taskloom.core.data.archive import read_archive
from taskloom.core.data.arrays import read_tasks
from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.core.data.grid import TABLE_SUFFIXES, Grid, read_grid
from taskloom.core.data.images import IMAGE_FILE
from taskloom.core.data.limits import Limits
from taskloom.core.data.packed import COMPRESSED, ZIP_DAMAGE, Files, open_files
from taskloom.core.data.table import named_columns, to_dataset
from taskloom.core.data.wide import lengthened
from taskloom.spec.data import Roles, Summary
from taskloom.spec.errors import InputError

SUFFIXES = (*TABLE_SUFFIXES, *COMPRESSED, ".zip", ".safetensors")
ZIP_ROLES = ("ignore", "class_level", "image_size", "encoding")
LISTED_UNITS = 200


@dataclass(frozen=True)
class Upload:
    dataset: Dataset | None
    """None for a table that has no task, target or label yet."""
    summary: Summary
    warnings: list[str]


def read_dataset(path: Path, roles: Roles, limits: Limits = Limits()) -> Upload:  # noqa: B008
    """Read a table, a zip of class folders or ready-made tasks; the suffix tells which."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(
            f"a file ending in {quoted(suffix)} cannot be read; give a table (.csv, .tsv, "
            ".parquet, .xlsx), a .zip of class folders, or tasks as .safetensors",
            "file",
        )
    findings, header = Findings(), []
    with open_files(path, roles.encoding, limits, findings) as files:
        limits.check("upload_bytes", path.stat().st_size)
        if suffix in COMPRESSED or (_tables(files) and not any(map(IMAGE_FILE.search, files))):
            wanted = (roles.features or []) if roles.wide else [n for _, n in named_columns(roles)]
            header = (grid := read_table(files, wanted, roles, limits, findings)).header
            if not (roles.task or roles.target or roles.label):
                summary = Summary(rows=len(grid.rows), header=header, dropped=findings.dropped)
                return Upload(None, summary, findings.warnings)
            dataset = to_dataset(*lengthened(grid, roles, limits) if roles.wide else (grid, roles))
        elif given := [role for role, value in roles if value and role not in ZIP_ROLES]:
            raise InputError(f"is for a table, which this {suffix} file is not", given[0])
        elif suffix == ".zip":
            dataset = read_archive(files, roles, limits, findings)
        elif roles.ignore:
            raise InputError("names a column, but ready-made tasks have none", "ignore")
        else:
            dataset = read_tasks(path, limits, findings)
    return Upload(dataset, _summary(dataset, header, findings), findings.warnings)


def read_table(
    files: Files, wanted: Sequence[str], roles: Roles, limits: Limits, findings: Findings
) -> Grid:
    if len(tables := _tables(files)) != 1:
        found = listed(list(files))
        raise InputError(f"give one table (CSV, TSV, Parquet or Excel), not {found}", "file")
    findings.drop("not the table", "file", [name for name in files if name not in tables])
    try:
        data = files[tables[0]].read()
    except ZIP_DAMAGE as error:
        raise InputError(f"the file cannot be unpacked ({error}); pack it again", "file") from None
    return read_grid(data, Path(tables[0]).suffix.lower(), wanted, roles, limits, findings)


def _tables(files: Files) -> list[str]:
    """A text file beside another table is taken for its notes."""
    tables = [name for name in files if name.lower().endswith(TABLE_SUFFIXES)]
    return [name for name in tables if not name.lower().endswith(".txt")] or tables


def _summary(dataset: Dataset, header: list[str], findings: Findings) -> Summary:
    sizes = np.bincount(dataset.unit).tolist()
    return Summary(
        rows=len(dataset.x),
        example=dataset.schema,
        header=header,
        tasks=len(sizes) if dataset.y is not None else None,
        classes=len(sizes) if dataset.y is None else None,
        groups=len(set(dataset.unit_groups)) if dataset.unit_groups else None,
        domains=dataset.domain_names,
        sizes=dict(zip(dataset.unit_names[:LISTED_UNITS], sizes, strict=False)),
        smallest=min(sizes),
        largest=max(sizes),
        dropped=findings.dropped,
    )
