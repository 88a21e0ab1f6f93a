"""A user's file as a data set, with an account of what it held."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from taskloom.core.data.archive import read_archive
from taskloom.core.data.arrays import read_tasks
from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import Findings, quoted
from taskloom.core.data.grid import TABLE_SUFFIXES, read_grid
from taskloom.core.data.images import DEFAULT_SIZE
from taskloom.core.data.limits import Limits
from taskloom.core.data.table import named_columns, to_dataset
from taskloom.spec.data import Roles, Summary
from taskloom.spec.errors import InputError

SUFFIXES = (*TABLE_SUFFIXES, ".zip", ".safetensors")
LISTED_UNITS = 200


@dataclass(frozen=True)
class Upload:
    dataset: Dataset | None
    """None for a table that has no task, target or label yet."""
    summary: Summary
    warnings: list[str]


def read_dataset(path: Path, roles: Roles, limits: Limits = Limits()) -> Upload:  # noqa: B008
    """Read a table, a zip of class folders or ready-made tasks; the suffix tells which."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"a file ending in {quoted(suffix)} cannot be read; give a table (.csv, .tsv, "
            ".parquet, .xlsx), a .zip of class folders, or tasks as .safetensors",
            "file",
        )
    if not path.is_file():
        raise InputError(f"{quoted(str(path))} is not a file", "file")
    limits.check("upload_bytes", path.stat().st_size)
    findings = Findings()
    if suffix in TABLE_SUFFIXES:
        return _read_table(path, roles, limits, findings)
    for role in (*named_columns(roles), *(r for r in ("features", "ignore") if getattr(roles, r))):
        raise InputError(f"names a column, but a {suffix} file has none; leave it out", role)
    if suffix == ".zip":
        dataset = read_archive(path, roles.image_size or DEFAULT_SIZE, limits, findings)
    else:
        dataset = read_tasks(path, limits, findings)
    return Upload(dataset, _summary(dataset, [], findings), findings.warnings)


def _read_table(path: Path, roles: Roles, limits: Limits, findings: Findings) -> Upload:
    wanted = list(named_columns(roles).values())
    grid = read_grid(path, wanted, roles.encoding, limits, findings)
    header = list(grid.columns)
    if not (roles.task or roles.target or roles.label):
        summary = Summary(rows=len(grid.rows), header=header, dropped=findings.dropped)
        return Upload(None, summary, findings.warnings)
    dataset = to_dataset(grid, roles, findings)
    return Upload(dataset, _summary(dataset, header, findings), findings.warnings)


def _summary(dataset: Dataset, header: list[str], findings: Findings) -> Summary:
    sizes = np.bincount(dataset.unit).tolist()
    problem = dataset.schema.problem
    return Summary(
        rows=len(dataset.x),
        example=dataset.schema,
        header=header,
        tasks=len(sizes) if problem == "regression" else None,
        classes=len(sizes) if problem == "classification" else None,
        groups=len(set(dataset.unit_groups)) if dataset.unit_groups else None,
        domains=dataset.domain_names,
        sizes=dict(zip(dataset.unit_names[:LISTED_UNITS], sizes, strict=False)),
        smallest=min(sizes),
        largest=max(sizes),
        dropped=findings.dropped,
    )
