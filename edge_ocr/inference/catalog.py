"""Finds packs by name, and settles which pack serves each role."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path

from edge_ocr.errors import ModelError
from edge_ocr.inference.pack import MANIFEST, Pack

SHIPPED = Path(__file__).parent.parent / "models"
BUILTIN = "builtin"
PLATE_READER = "ppocr-v6-small"
"""The pack that reads plate text once it is installed."""
_PLATE_ROLES = ("line_finder", "text")
UPDATES = "updates"
"""Among the installed packs, the folder of those that `models install` has put in force."""
UPDATE_NAME = re.compile(r"update-(\d+)-.*")

log = logging.getLogger(__name__)


def data_home() -> Path:
    """Where installed packs and TensorRT engines live."""
    if chosen := os.environ.get("EDGE_OCR_HOME"):
        return Path(chosen)
    # Path.home() raises for an account that has none, as in some containers.
    shared = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")  # noqa: PTH111
    return Path(shared, "edge-ocr")


def install_folder(name: str) -> Path:
    return data_home() / "packs" / name


def update_folders() -> dict[int, Path]:
    """By number, oldest first. Being there is what puts one in force, so one rename installs or undoes it."""
    try:
        names = [path.name for path in install_folder(UPDATES).iterdir()]
    except OSError:
        return {}
    matches = filter(None, map(UPDATE_NAME.fullmatch, names))
    return dict(sorted((int(match[1]), install_folder(UPDATES) / match[0]) for match in matches))


def _pack_folders() -> dict[str, Path]:
    """By name. Nothing installed can stand in for what ships."""
    manifests = [*SHIPPED.glob(f"*/{MANIFEST}")]
    try:
        manifests += install_folder("").glob(f"*/{MANIFEST}")
    except OSError as error:
        log.warning("cannot look for installed packs: %s", error)
    manifests += [folder / MANIFEST for folder in update_folders().values()]
    return dict(sorted({path.parent.name: path.parent for path in reversed(manifests)}.items()))


def _unless_damaged(folder: Path) -> Pack | None:
    try:
        return Pack.load(folder)
    except ModelError as error:
        log.warning("%s; going on without that pack", error)
        return None


def available_packs() -> dict[str, Pack]:
    return {name: pack for name, folder in _pack_folders().items() if (pack := _unless_damaged(folder))}


def find_pack(name_or_folder: str | os.PathLike[str]) -> Pack:
    if name_or_folder == BUILTIN:
        return Pack.load(SHIPPED / BUILTIN)
    folders = _pack_folders()
    if isinstance(name_or_folder, str) and name_or_folder in folders:
        return Pack.load(folders[name_or_folder])
    if name_or_folder == PLATE_READER:
        raise ModelError(f"{PLATE_READER} is not installed; run: edge-ocr models pull {PLATE_READER}")
    if not Path(name_or_folder).is_dir():
        raise ModelError(f"{name_or_folder} is neither a folder nor one of the packs: {', '.join(folders)}")
    return Pack.load(Path(name_or_folder))


def _installed_layers() -> list[Pack]:
    folders = [_pack_folders().get(PLATE_READER), *update_folders().values()]
    packs = [pack for folder in folders if folder and (pack := _unless_damaged(folder))]
    # An update of every built-in role must not push out the better plate reader.
    return packs + [
        replace(pack, roles={name: role for name, role in pack.roles.items() if name in _PLATE_ROLES})
        for pack in packs
        if "line_finder" in pack.roles
    ]


def packs_by_role(choice: str | os.PathLike[str] | None) -> dict[str, Pack]:
    """The built-in pack, the updates, the plate reader, then the choice: each replaces the roles it has."""
    layers = [find_pack(BUILTIN)]
    if choice != BUILTIN:
        layers += _installed_layers()
        if choice:
            layers.append(find_pack(choice))
    packs: dict[str, Pack] = {}
    for pack in layers:
        # Finding lines is part of a detector's job, unless its own pack or a later one says otherwise.
        if "detector" in pack.roles:
            packs.pop("line_finder", None)
        packs |= dict.fromkeys(pack.roles, pack)
    return packs
