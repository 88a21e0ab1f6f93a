"""The files in a zip, a folder or a compressed file. Nothing is unpacked to disk."""

import bz2
import gzip
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from taskloom.core.data.findings import Findings, quoted
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import in_natural_order
from taskloom.spec.errors import InputError

SYSTEM_FILE = re.compile(r"(?i)(^|/)(\.[^/]|__MACOSX/|thumbs\.db$|desktop\.ini$)")
ESCAPE = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)")
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)
COMPRESSED = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


class File(NamedTuple):
    size: int
    read: Callable[[], bytes]
    """Raises one of `ZIP_DAMAGE` if the file is damaged."""


type Files = dict[str, File]


@contextmanager
def open_files(
    path: Path, encoding: str | None, limits: Limits, findings: Findings
) -> Iterator[Files]:
    """By path, in natural order. A file that is not packed gives just itself."""
    if path.is_dir():
        found = {f.relative_to(path).as_posix(): _plain(f) for f in path.rglob("*") if f.is_file()}
        yield _in_order(found, findings)
    elif not path.is_file():
        raise InputError(f"{quoted(str(path))} is not a file", "file")
    elif path.suffix.lower() in COMPRESSED:
        name = path.stem if "." in path.stem else f"{path.stem}.csv"
        yield {name: File(0, partial(_inflated, path, limits))}
    elif path.suffix.lower() != ".zip":
        yield {path.name: _plain(path)}
    else:
        with _open_zip(path, encoding) as archive:
            members = [(_checked_path(member), member) for member in archive.infolist()]
            limits.check("unpacked_bytes", sum(member.file_size for _, member in members))
            limits.check("rows", len(members))
            first = {name: member for name, member in members[::-1] if name[-1:] not in "/"}
            reused = [name for name, member in members if first.get(name, member) is not member]
            findings.drop("path reused", "file", reused)
            files = {n: File(m.file_size, partial(_member, archive, m)) for n, m in first.items()}
            yield _in_order(files, findings)


def _plain(path: Path) -> File:
    return File(path.stat().st_size, path.read_bytes)


def _in_order(files: Files, findings: Findings) -> Files:
    findings.drop("system file", "file", sorted(filter(SYSTEM_FILE.search, files)))
    return {name: files[name] for name in in_natural_order(files) if not SYSTEM_FILE.search(name)}


def _inflated(path: Path, limits: Limits) -> bytes:
    data = bytearray()
    with COMPRESSED[path.suffix.lower()].open(path) as file:
        while chunk := file.read(2**20):
            data += chunk
            limits.check("unpacked_bytes", len(data))
    return bytes(data)


def _open_zip(path: Path, encoding: str | None) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding=encoding or "utf-8")
    except UnicodeDecodeError, LookupError:
        remedy = "give that of the computer that made it, such as cp850 for western Windows"
        raise InputError(
            f"the zip's names are not {encoding or 'UTF-8'}; {remedy}", "encoding"
        ) from None
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"the file is not a whole zip ({error}); zip it again", "file") from None


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            # With a size, no more is inflated than the zip declared and the limits allowed.
            return file.read(member.file_size)
    except NotImplementedError as error:
        raise InputError(f"{quoted(member.filename)}: {error}; zip with Deflate", "file") from None


def _checked_path(member: zipfile.ZipInfo) -> str:
    if ESCAPE.search(name := member.filename.replace("\\", "/")):
        raise InputError(f"the path {quoted(name)} escapes the zip's folder", "file")
    if member.flag_bits & 1:
        raise InputError(f"{quoted(name)} has a password; zip the folders without one", "file")
    return unicodedata.normalize("NFC", re.sub(r"(^|(?<=/))\.?/", "", name))
