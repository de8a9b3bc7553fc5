"""Puts a pack in force, and takes it out again. Each is one rename, which a power cut cannot split."""

import fcntl
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from edge_ocr.backup import UNREADABLE_ZIP
from edge_ocr.errors import EdgeOcrError, ModelError
from edge_ocr.files import hand_over, sync_folder, write_atomically
from edge_ocr.inference.catalog import UPDATES, find_pack, install_folder, packs_by_role, update_folders
from edge_ocr.inference.pack import MANIFEST, Pack

_MOST_BYTES = 500_000_000
_LONGEST_NAME = 40

_Opener = Callable[[str], IO[bytes]]


class DamagedPackError(ModelError):
    """What was handed in is no whole pack."""


@contextmanager
def _sole_installer() -> Iterator[Path]:
    """The folder of updates, locked, and cleared of what a power cut left."""
    folder = install_folder(UPDATES)
    for level in (folder.parent, folder):
        if not level.is_dir():
            level.mkdir(parents=True, exist_ok=True)
            hand_over(level, level.parent, 0o644)
            sync_folder(level.parent)
    with ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EdgeOcrError("another pack is being installed; try again when that has ended") from None
        shutil.rmtree(folder / ".incoming", ignore_errors=True)
        stack.callback(shutil.rmtree, folder / ".incoming", ignore_errors=True)
        yield folder


def _zip_opener(archive: zipfile.ZipFile) -> _Opener:
    """The pack may lie at the top or, as file managers zip it, in a folder."""
    tops = [name.removesuffix(MANIFEST) for name in archive.namelist() if name.split("/")[-1] == MANIFEST]
    if len(tops) != 1:
        raise ValueError(f"it must hold one {MANIFEST}, and holds {len(tops)}")
    if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
        raise ValueError(f"it is larger than the limit of {_MOST_BYTES // 10**6} MB")
    return lambda name: archive.open(tops[0] + name)


def _copy(open_member: _Opener, folder: Path) -> Pack:
    """Only what the manifest lists, checked against its hashes."""
    room = _MOST_BYTES

    def take(name: str) -> None:
        nonlocal room
        with open_member(name) as file:
            content = file.read(room + 1)
        if (room := room - len(content)) < 0:
            raise ValueError(f"it is larger than the limit of {_MOST_BYTES // 10**6} MB")
        write_atomically(folder / name, content)

    take(MANIFEST)
    pack = Pack.load(folder)
    for file in (file for role in pack.roles.values() for file in role.files):
        take(file.file)
        pack.read(file)
    return pack


def _fetch(source: str, folder: Path) -> Pack:
    path = Path(source) if Path(source).exists() else find_pack(source).folder
    try:
        if path.is_dir():
            return _copy(lambda name: (path / name).open("rb"), folder)
        with zipfile.ZipFile(path) as archive:
            return _copy(_zip_opener(archive), folder)
    except (*UNREADABLE_ZIP, FileNotFoundError, IsADirectoryError, ModelError) as error:
        raise DamagedPackError(f"{path} is no whole pack: {str(error).replace(f'{folder}/', '')}") from error


def _update_name(pack: Pack) -> str:
    own = re.sub(r"[^\w.]+", "-", re.sub(r"^update-\d+-", "", str(pack.name)))
    return f"update-{max(update_folders(), default=0) + 1}-{own[:_LONGEST_NAME].strip('-') or 'pack'}"


@contextmanager
def staged(source: str) -> Iterator[Pack]:
    """A copy of a folder, ZIP file or named pack, to judge and then to `put_in_force`."""
    with _sole_installer() as folder:
        pack = _fetch(source, folder / ".incoming")
        pack = replace(pack, name=_update_name(pack))
        pack.save()
        yield pack


def is_in_force(pack: Pack) -> bool:
    """Whether these very roles are installed already, in files that are still whole."""
    holders = packs_by_role(None)
    try:
        # The last update's roles count even where the plate reader serves in their place.
        for last in map(Pack.load, list(update_folders().values())[-1:]):
            holders |= dict.fromkeys(last.roles, last)
        for name, role in pack.roles.items():
            if name not in holders or holders[name].roles[name] != role:
                return False
            for file in role.files:
                holders[name].read(file)
    except ModelError:
        return False
    return bool(pack.roles)


def put_in_force(pack: Pack) -> Path:
    updates = pack.folder.parent
    hand_over(pack.folder, updates, 0o644)
    folder = pack.folder.rename(updates / pack.name)
    sync_folder(updates)
    return folder


def undo() -> tuple[str, Path]:
    """Take out the newest update. Gives its name, and where it lies until the next is undone."""
    with _sole_installer() as updates:
        if not (folders := list(update_folders().values())):
            raise EdgeOcrError("no update is installed, so there is nothing to undo")
        shutil.rmtree(aside := updates / ".undone", ignore_errors=True)
        folders[-1].rename(aside)
        sync_folder(updates)
    return folders[-1].name, aside
