"""Class folders of images as a data set."""

import hashlib

import numpy as np
import polars as pl

from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import Findings, counted, listed, quoted
from taskloom.core.data.folders import Placed, place_images
from taskloom.core.data.images import IMAGE_FILE, Decoder
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import in_natural_order, index_names
from taskloom.core.data.packed import Files
from taskloom.spec.data import Roles, Schema, Tones
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

DEFAULT_SIZE = 32


def read_archive(files: Files, roles: Roles, limits: Limits, findings: Findings) -> Dataset:
    placed = place_images(image_paths(files, findings), roles, findings)
    size, files = roles.image_size or DEFAULT_SIZE, {path: files[path] for path in placed}
    limits.check("unpacked_bytes", len(placed) * size * size * 3, f"the zip at {size} pixels")
    decoder = Decoder((size, size), Tones(scale=(0, 1)), limits)
    x, kept = _collect(placed, files, decoder, found := Findings())
    if (tones := decoder.fitting_tones()) != Tones():
        x, kept = _collect(placed, files, Decoder((size, size), tones, limits), found := Findings())
    findings.warnings += found.warnings
    findings.dropped |= found.dropped
    if tones.scale:
        findings.warn("Pixels run from {:g} for black to {:g} for white.".format(*tones.scale))
    if not kept:
        raise InputError(f"no image could be read, not even {quoted(min(placed))}", "file")
    unit_names, unit = index_names(pl.Series([image.label for image in kept]))
    if lost := in_natural_order({image.label for image in placed.values()} - set(unit_names)):
        findings.warn(f"No image is left in these classes: {listed(lost)}.")
    domain_names, domain = index_names(pl.Series([i.domain for i in kept], dtype=pl.String))
    schema = Schema(problem="classification", shape=list(x.shape[1:]), tones=tones)
    domains, sides = domain if domain_names else None, _sides(kept, findings)
    return Dataset(schema, x, None, unit, unit_names, None, domains, domain_names, sides)


def image_paths(files: Files, findings: Findings) -> list[str]:
    findings.drop("not an image", "file", others := [n for n in files if not IMAGE_FILE.search(n)])
    if len(others) == len(files):
        only = f", only {listed(others)}" * bool(others)
        raise InputError(f"it has no JPEG, PNG, WebP, AVIF, GIF, BMP or TIFF images{only}", "file")
    return list(filter(IMAGE_FILE.search, files))


def _collect(
    placed: dict[str, Placed], files: Files, decoder: Decoder, findings: Findings
) -> tuple[Array, list[Placed]]:
    x = np.empty((len(placed), *decoder.size, 3), np.uint8)
    kept: list[Placed] = []
    first_seen: dict[bytes, str] = {}
    corrupt, repeats, conflicts = [], [], []
    grey = True
    for path, pixels in zip(placed, decoder.decode_all(files), strict=True):
        if pixels is None:
            corrupt.append(path)
            continue
        x[len(kept)] = pixels
        first = first_seen.setdefault(hashlib.sha256(x[len(kept)]).digest(), path)
        if placed[first].label != placed[path].label:
            # One picture on two sides of the split would flatter the score.
            conflicts.append(f"{path} = {first}")
            continue
        if first != path:
            repeats.append(f"{path} = {first}")
        grey = grey and bool((pixels == pixels[..., :1]).all())
        kept.append(placed[path])
    findings.drop("corrupt", "file", corrupt)
    findings.drop("duplicate across classes", "file", conflicts)
    if repeats:
        findings.warn(f"Kept {counted(len(repeats), 'repeat')} within a class: {listed(repeats)}.")
    return np.ascontiguousarray(x[: len(kept), ..., : 1 if grey else 3]), kept


def _sides(images: list[Placed], findings: Findings) -> dict[str, list[str]]:
    sides: dict[str, set[str]] = {}
    for image in images:
        if image.side:
            sides.setdefault(image.side, set()).add(image.label)
    if len(sides) < 2:
        return {}
    if sum(map(len, sides.values())) > len(set().union(*sides.values())):
        findings.warn("The split's folders share classes and are merged, as classes stay whole.")
        return {}
    findings.warn("The split's folders share no class, and are the default split.")
    if len(sides) == 2:
        # Validation classes must then come out of the training folder.
        sides = {"test": sides.get("test") or sides["validation"]}
    return {side: in_natural_order(labels) for side, labels in sides.items()}
