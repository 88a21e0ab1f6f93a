"""What the folders of a zip mean: classes, domains, sides of a split, or only wrapping."""

import re
from collections import Counter
from typing import NamedTuple

from taskloom.core.data.findings import Findings, counted, listed, quoted
from taskloom.core.data.names import in_natural_order
from taskloom.spec.errors import InputError

SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
LAYOUTS = "lay images out as <class>/<image> or <domain>/<class>/<image>"
Folder = tuple[str, ...]


class Placed(NamedTuple):
    path: str
    label: str
    domain: str | None
    side: str | None


def place_images(paths: list[str], findings: Findings) -> list[Placed]:
    """The depth at which most images lie decides the layout."""
    folder_of = {path: tuple(path.split("/")[:-1]) for path in paths}
    depths = Counter(len(folder) for folder in folder_of.values() if folder)
    depth = max(depths, key=lambda depth: (depths[depth], -depth), default=1)
    findings.drop(
        "outside the class folders", "file", [p for p in paths if len(folder_of[p]) < depth]
    )
    if deeper := [path for path in paths if len(folder_of[path]) > depth]:
        findings.warn(f"Images in subfolders join the class above them: {listed(deeper)}.")
    inside = {path: folder[:depth] for path, folder in folder_of.items() if len(folder) >= depth}
    meaning = _read_folders(sorted(set(inside.values())), findings)
    return [Placed(path, *meaning[folder]) for path, folder in inside.items()]


def _read_folders(
    folders: list[Folder], findings: Findings
) -> dict[Folder, tuple[str, str | None, str | None]]:
    levels = [level for level in zip(*folders, strict=True) if len(set(level)) > 1]
    split = next((level for level in levels if all(n.lower() in SIDES for n in level)), None)
    levels = [level for level in levels if level is not split]
    if not levels:
        raise InputError(f"the zip needs at least two class folders; {LAYOUTS}", "file")
    if len(levels) > 2:
        schema = quoted("/".join(folders[0]))
        raise InputError(f"folders such as {schema} are nested too deep; {LAYOUTS}", "file")
    nothing = (None,) * len(folders)
    labels, domains = _two_levels(levels, findings) if len(levels) == 2 else (levels[0], None)
    sides = _sides(split, labels, findings) if split else None
    meanings = zip(labels, domains or nothing, sides or nothing, strict=True)
    return dict(zip(folders, meanings, strict=True))


def _two_levels(levels: list[Folder], findings: Findings) -> tuple[Folder, Folder | None]:
    """The class of each folder, and its domain if the outer level is one."""
    outer, inner = levels
    tops = in_natural_order(set(outer))
    homes = Counter(name for _, name in set(zip(outer, inner, strict=True)))
    if max(homes.values()) == 1:
        findings.warn(
            f"The folders {listed(tops)} share no class, so they are not domains; the classes are "
            f"the {len(homes):,} folders inside them."
        )
        return inner, None
    # Such as Omniglot's <alphabet>/character01, where equal names are different classes.
    numbered = len({re.sub(r"\d+$", "", name) for name in homes}) == 1
    everywhere = sum(count == len(tops) for count in homes.values())
    if numbered and 2 * everywhere < len(homes):
        labels = tuple(f"{top}/{name}" for top, name in zip(outer, inner, strict=True))
        findings.warn(f"Each numbered folder, such as {quoted(labels[0])}, is a class of its own.")
        return labels, None
    findings.warn(f"Read as <domain>/<class>, with {counted(len(tops), 'domain')}: {listed(tops)}.")
    return inner, outer


def _sides(split: Folder, labels: Folder, findings: Findings) -> Folder | None:
    sides = tuple(SIDES[name.lower()] for name in split)
    names = listed(sorted(set(split)))
    if len(set(zip(sides, labels, strict=True))) == len(set(labels)):
        findings.warn(f"The folders {names} share no class, and are the default split.")
        return sides
    findings.warn(f"The folders {names} share classes and are merged, as whole classes are split.")
    return None
