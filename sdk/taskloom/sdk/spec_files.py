"""Specs on disk, and the local files that they name."""

from os import PathLike
from pathlib import Path
from typing import Any

from taskloom.spec.errors import InputError
from taskloom.spec.text import parse_text


def load_spec(path: str | PathLike[str]) -> dict[str, Any]:
    """An experiment or a comparison. A relative path is looked for beside the file first."""
    file = Path(path).expanduser()
    try:
        spec = parse_text(file.read_bytes(), is_json=file.suffix.lower() == ".json")
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}", "spec") from None
    for source in local_sources(spec.get("base", spec)).values():
        if (beside := file.parent / source["path"]).exists():
            source["path"] = str(beside)
    base = spec.get("base", spec)
    train = base.get("train") if isinstance(base, dict) else None
    if isinstance(train, dict) and (beside := file.parent / str(train.get("init"))).is_file():
        train["init"] = str(beside)
    return spec


def local_sources(experiment: Any) -> dict[str, dict[str, Any]]:
    """The sections of a spec that name a local file, by field."""

    def section(parent: Any, key: str) -> Any:
        return parent.get(key) if isinstance(parent, dict) else None

    sources = {
        "data": section(experiment, "data"),
        "evaluate.data": section(section(experiment, "evaluate"), "data"),
    }
    return {
        field: source
        for field, source in sources.items()
        if isinstance(section(source, "path"), str)
    }
