"""A zip of class folders as a data set."""

import hashlib
import lzma
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import Findings, counted, listed, quoted
from taskloom.core.data.folders import Placed, place_images
from taskloom.core.data.images import decode_image, is_image
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import in_natural_order, index_names
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

SYSTEM_FILE = re.compile(r"(?i)(^|/)(\.[^/]|__MACOSX/|thumbs\.db$|desktop\.ini$)")
ESCAPE = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)")
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)
ENCRYPTED, UTF8_NAME = 0x1, 0x800
MOST_BYTES_A_PIXEL = 8
THREADS = min(os.cpu_count() or 1, 4)
LARGE_FILE = 20_000
BATCH = 32


def read_archive(path: Path, size: int, limits: Limits, findings: Findings) -> Dataset:
    with open_images(path, limits, findings) as (archive, members):
        placed = place_images(list(members), findings)
        limits.check("unpacked_bytes", len(placed) * size * size * 3, f"the zip at {size} pixels")
        files = [(image.path, members[image.path]) for image in placed]
        x, kept = _collect(placed, decode_all(archive, files, (size, size), limits), size, findings)
    if not kept:
        raise InputError(f"no image could be read, not even {quoted(placed[0].path)}", "file")
    unit_names, unit = index_names(pl.Series([image.label for image in kept]))
    if lost := in_natural_order({image.label for image in placed} - set(unit_names)):
        findings.warn(f"No image is left in these classes: {listed(lost)}.")
    domain_names, domain = index_names(pl.Series([i.domain for i in kept], dtype=pl.String))
    return Dataset(
        Schema(problem="classification", shape=list(x.shape[1:])),
        x,
        None,
        unit,
        unit_names,
        domain=domain if domain_names else None,
        domain_names=domain_names,
        sides=_sides(kept),
    )


@contextmanager
def open_images(
    path: Path, limits: Limits, findings: Findings
) -> Iterator[tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]]:
    """The zip and its images by path, in natural order. Nothing is unpacked to disk."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(f"the file is not a whole zip ({error}); zip it again", "file") from None
    with archive:
        limits.check("unpacked_bytes", sum(member.file_size for member in archive.infolist()))
        limits.check("rows", len(archive.infolist()))
        files: dict[str, zipfile.ZipInfo] = {}
        left_out: dict[str, list[str]] = {"system file": [], "not an image": [], "path reused": []}
        for member in archive.infolist():
            if (name := _checked_path(member)).endswith("/") or not name:
                continue
            if SYSTEM_FILE.search(name):
                left_out["system file"].append(name)
            elif not is_image(name):
                left_out["not an image"].append(name)
            elif files.setdefault(name, member) is not member:
                left_out["path reused"].append(name)
        for reason, names in left_out.items():
            findings.drop(reason, "file", names)
        if not files:
            others = f", only {listed(left_out['not an image'])}" * bool(left_out["not an image"])
            raise InputError(
                f"the zip has no JPEG, PNG, WebP, AVIF, GIF, BMP or TIFF images{others}; zip one "
                "folder of images for each class, and upload a table unzipped",
                "file",
            )
        yield archive, {name: files[name] for name in in_natural_order(files)}


def decode_all(
    archive: zipfile.ZipFile,
    files: list[tuple[str, zipfile.ZipInfo]],
    size: tuple[int, int],
    limits: Limits,
) -> Iterator[Array | None]:
    """Each file's pixels, or None if it is corrupt."""

    def decode(name: str, member: zipfile.ZipInfo) -> Array | None:
        limits.check("pixels", member.file_size // MOST_BYTES_A_PIXEL, quoted(name))
        try:
            with archive.open(member) as file:
                # With a size, no more is inflated than the zip declared and the limits allowed.
                data = file.read(member.file_size)
        except NotImplementedError as error:
            raise InputError(f"{quoted(name)}: {error}; zip with Deflate", "file") from None
        except ZIP_DAMAGE:
            return None
        return decode_image(data, name, size, limits)

    def decode_batch(start: int) -> list[Array | None]:
        return [decode(*file) for file in files[start : start + BATCH]]

    # Small files spend their time in Python, where threads only get in each other's way.
    large = sum(member.file_size for _, member in files) > len(files) * LARGE_FILE
    with ThreadPoolExecutor(THREADS if large else 1) as pool:
        for batch in pool.map(decode_batch, range(0, len(files), BATCH)):
            yield from batch


def _checked_path(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    if not member.flag_bits & UTF8_NAME:
        # macOS and Linux write UTF-8 without saying so. Other bytes stay distinct, as escapes.
        name = name.encode("cp437", "backslashreplace").decode(errors="backslashreplace")
    if ESCAPE.search(name):
        raise InputError(f"the path {quoted(name)} escapes the zip's folder", "file")
    if member.flag_bits & ENCRYPTED:
        raise InputError(f"{quoted(name)} has a password; zip the folders without one", "file")
    return unicodedata.normalize("NFC", re.sub(r"(^|(?<=/))\.?/", "", name))


def _collect(
    placed: list[Placed], decoded: Iterator[Array | None], size: int, findings: Findings
) -> tuple[Array, list[Placed]]:
    x = np.empty((len(placed), size, size, 3), np.uint8)
    kept: list[Placed] = []
    first_seen: dict[bytes, Placed] = {}
    corrupt, repeats, conflicts = [], [], []
    grey = True
    for image, pixels in zip(placed, decoded, strict=True):
        if pixels is None:
            corrupt.append(image.path)
            continue
        x[len(kept)] = pixels
        first = first_seen.setdefault(hashlib.sha256(x[len(kept)]).digest(), image)
        if first.label != image.label:
            # One picture on two sides of the split would flatter the score.
            conflicts.append(f"{image.path} = {first.path}")
            continue
        if first is not image:
            repeats.append(f"{image.path} = {first.path}")
        grey = grey and bool((pixels == pixels[..., :1]).all())
        kept.append(image)
    findings.drop("corrupt", "file", corrupt)
    findings.drop("duplicate across classes", "file", conflicts)
    if repeats:
        findings.warn(f"Kept {counted(len(repeats), 'repeat')} within a class: {listed(repeats)}.")
    return np.ascontiguousarray(x[: len(kept), ..., : 1 if grey else 3]), kept


def _sides(images: list[Placed]) -> dict[str, list[str]]:
    sides: dict[str, set[str]] = {}
    for image in images:
        if image.side:
            sides.setdefault(image.side, set()).add(image.label)
    if len(sides) == 2:
        # Validation classes must then come out of the training folder.
        sides = {"test": sides.get("test") or sides["validation"]}
    return {side: in_natural_order(labels) for side, labels in sides.items()}
