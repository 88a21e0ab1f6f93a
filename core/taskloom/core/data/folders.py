"""What the folders of a zip mean: classes, domains, sides of a split, or only wrapping."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.core.data.names import in_natural_order
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError

SIDE_OF_FOLDER = {"train": "train", "val": "validation", "dev": "validation", "test": "test"}
SIDE = re.compile(r"(?i)(train|val|dev|test)(ing|id|idation)?([ _-]?(images?|imgs?|set|data))?")
CLASSES_A_DOMAIN = 8
type Folders = dict[str, list[str]]
"""Above each image, from the top."""


class Placed(NamedTuple):
    label: str
    domain: str | None
    side: str | None


def place_images(paths: list[str], roles: Roles, findings: Findings) -> dict[str, Placed]:
    folders = {path: path.split("/")[:-1] for path in paths}
    for name in set(roles.ignore).difference(*folders.values()):
        raise InputError(f"no folder of images is named {quoted(name)}", "ignore")

    def drop(reason: str, unwanted: list[str]) -> None:
        findings.drop(reason, "file", unwanted)
        for path in unwanted:
            del folders[path]

    drop("ignored", [path for path in paths if set(roles.ignore) & set(folders[path])])
    splits = [at for at, names in _levels(folders).items() if all(map(_side, names))][:1]
    drop("unlabelled", _unlabelled(folders, splits[0]) if splits else [])
    levels = {at: names for at, names in _levels(folders).items() if at not in splits}
    at = _class_level(folders, levels, roles.class_level)
    drop("outside the class folders", [path for path in folders if len(folders[path]) <= at])
    if deeper := [path for path in folders if len(folders[path]) > at + 1]:
        findings.warn(f"Images in subfolders join the class above them: {listed(deeper)}.")
    split = next((level for level in splits if level < at), None)
    above = max((level for level in levels if level < at), default=at)
    homes = Counter(name for _, name in {(own[above], own[at]) for own in folders.values()})
    is_shared = max(homes.values()) > 1
    # Such as Omniglot's <alphabet>/character01, where equal names are different classes.
    everywhere = sum(count == len(levels[above]) for count in homes.values())
    are_apart = is_shared and _are_numbered(list(homes)) and 2 * everywhere < len(homes)
    if is_shared:
        meaning = "each have classes of their own" if are_apart else "are domains"
        findings.warn(f"The folders {listed(levels[above])} {meaning}.")
    return {
        path: Placed(
            f"{own[above]}/{own[at]}" if are_apart else own[at],
            own[above] if is_shared and not are_apart else None,
            None if split is None else _side(own[split]),
        )
        for path, own in folders.items()
    }


def _side(name: str) -> str | None:
    return SIDE_OF_FOLDER[match[1].lower()] if (match := SIDE.fullmatch(name)) else None


def _levels(folders: Folders) -> dict[int, list[str]]:
    """The names at each level that has several."""
    names = defaultdict(set)
    for own in set(map(tuple, folders.values())):
        for at, name in enumerate(own):
            names[at].add(name)
    return {at: in_natural_order(names[at]) for at in sorted(names) if len(names[at]) > 1}


def _unlabelled(folders: Folders, split: int) -> list[str]:
    """The images of a held-out side whose folders do not tell them apart, such as test/images."""
    sides = {path: _side(own[split]) for path, own in folders.items() if len(own) > split}
    inside = defaultdict(set)
    for path, side in sides.items():
        inside[side].add(tuple(folders[path][split + 1 :]))
    bare = {side for side, own in inside.items() if len(own) == 1} - {"train"}
    return [p for p, side in sides.items() if side in bare and not inside[side] <= inside["train"]]


def _are_numbered(names: list[str]) -> bool:
    return len({re.sub(r"\d+", "", name) for name in names}) == 1


def _class_level(folders: Folders, levels: dict[int, list[str]], stated: int | None) -> int:
    if not levels:
        remedy = "put each class's images in a folder of its own, since no table of labels is read"
        raise InputError(f"it needs at least two class folders; {remedy}", "file")
    if (at := (stated or 0) - 1) in levels or (not stated and len(levels) == 1):
        return at if stated else min(levels)
    if not stated and len(levels) == 2:
        (top, outer), (at, inner) = levels.items()
        pairs = {(own[top], own[at]) for own in folders.values() if len(own) > at}
        # Many names that a few top folders share, and that are not days or specimens.
        is_shared = 2 * len(pairs) > 3 * len(inner) and not _are_numbered(inner)
        if is_shared and len(inner) >= CLASSES_A_DOMAIN * len(outer):
            return at
    choices = ", or ".join(f"{at + 1} for {listed(names, 3)}" for at, names in levels.items())
    remedy = "Name folders that hold no examples, such as masks, in ignore"
    raise InputError(f"which folders are the classes? Give {choices}. {remedy}", "class_level")
