"""Moves a site to a spare unit: profile, history, pictures, push cursors and installed packs.

A backup is a ZIP file with `site/`, `packs/` and a manifest that lists every other member.
"""

import fcntl
import hashlib
import io
import itertools
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from edge_ocr.clock import Clock
from edge_ocr.credentials import Credentials, Role
from edge_ocr.errors import EdgeOcrError
from edge_ocr.files import hand_over
from edge_ocr.inference.catalog import UPDATES
from edge_ocr.profile.site import Site
from edge_ocr.store.database import TABLES, Database
from edge_ocr.store.records import Event

ID_GAP = 10_000_000
"""The old unit went on giving ids after its backup, and terminals drop an id that they have seen."""

_MANIFEST = "manifest.json"
_NOT_IN_FORCE = f"packs/{UPDATES}/."
_MAX_MANIFEST_BYTES = 500_000_000
_CHUNK_BYTES = 1 << 20
UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError)


class _Member(BaseModel):
    sha256: str
    mtime_ns: Annotated[int, Field(ge=0, lt=2**63)]
    """A watched folder's files count as read only while this stays the same."""


class _Manifest(BaseModel):
    edge_ocr_backup: Literal[1]
    members: dict[str, _Member]


@dataclass
class Summary:
    readings: int = 0
    packs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _own_credentials(site: Site) -> list[Path]:
    credentials = Credentials(site)
    return [*map(credentials.token_path, Role), credentials.key_path, credentials.certificate_path]


def _stays_with_unit(site: Site, path: Path) -> bool:
    """Its credentials, and its working files: the lock, the database's log and copies, unfinished writes."""
    top = path.relative_to(site.folder).parts[0]
    return (
        any(path.is_relative_to(own) or path == own.parent for own in _own_credentials(site))
        or path == site.lock_path
        or (top.startswith(f"{site.database_path.stem}.") and path != site.database_path)
        or path.suffix == ".partial"
    )


def _copy(source: IO[bytes], target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(_CHUNK_BYTES):
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()


def _count_sound_readings(database: sqlite3.Connection) -> int:
    (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict)
    return int(database.execute("SELECT count(*) FROM readings").fetchone()[0])


def _snapshot(database: Path, copy: Path) -> int:
    """One moment of the database, while the service goes on writing. Returns the number of readings."""
    try:
        with closing(sqlite3.connect(database)) as live, closing(sqlite3.connect(copy)) as target:
            # `backup` would wait for ever on a locked file, where a query gives up.
            live.execute("PRAGMA user_version")
            live.backup(target)
            return _count_sound_readings(target)
    except sqlite3.Error as error:
        raise EdgeOcrError(f"cannot copy {database}: {error}") from error


def _files(folder: Path, notes: list[str]) -> Iterator[Path]:
    def unless_pruned(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    for parent, folders, names in os.walk(folder, onerror=unless_pruned):
        for path in (Path(parent, name) for name in sorted(folders + names)):
            if path.is_symlink():
                notes.append(f"{path} is a link, and is left out")
            elif path.is_file():
                yield path


def _add(archive: zipfile.ZipFile, name: str, path: Path) -> _Member:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o600 << 16
    entry.compress_type = zipfile.ZIP_STORED if path.suffix == ".jpg" else zipfile.ZIP_DEFLATED
    with path.open("rb") as source:
        status = os.fstat(source.fileno())
        entry.file_size = status.st_size
        with archive.open(entry, "w") as target:
            return _Member(sha256=_copy(source, target), mtime_ns=max(status.st_mtime_ns, 0))


def _pack_names(members: Iterable[str]) -> list[str]:
    inside = (name.removeprefix("packs/") for name in members if name.startswith("packs/"))
    return sorted({name.removeprefix(f"{UPDATES}/").split("/")[0] for name in inside})


def back_up(site: Site, packs: Path, out: Path) -> Summary:
    """`packs` is the folder of installed packs. Only the owner may read `out`: profiles hold passwords."""
    if not site.profile_path.is_file() or site.profile_path.is_symlink():
        raise EdgeOcrError(f"{site.folder} is no site: it has no {site.profile_path.name} of its own")
    if os.path.lexists(out):
        raise EdgeOcrError(f"{out} exists already; choose another name")
    if not out.parent.is_dir() or any(
        out.resolve().is_relative_to(f.resolve()) for f in (site.folder, packs)
    ):
        raise EdgeOcrError(f"{out.parent} must be a folder outside the site and the packs")
    summary, members = Summary(), {}
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=out.parent) as scratch:
        partial, database = Path(scratch, "archive"), Path(scratch, "database")
        partial.touch(0o600)
        with zipfile.ZipFile(partial, "w") as archive:
            # The database goes first, so the pictures that it knows of are there to be found.
            if site.database_path.exists():
                summary.readings = _snapshot(site.database_path, database)
                name = f"site/{site.database_path.name}"
                members[name] = _add(archive, name, database)
            for top, folder in (("site", site.folder), ("packs", packs)):
                for path in _files(folder, summary.notes):
                    name = f"{top}/{path.relative_to(folder)}"
                    stays = _stays_with_unit(site, path) if top == "site" else name.startswith(_NOT_IN_FORCE)
                    if name not in members and not stays:
                        with suppress(FileNotFoundError):  # The service prunes meanwhile.
                            members[name] = _add(archive, name, path)
            manifest = _Manifest(edge_ocr_backup=1, members=members).model_dump_json()
            archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest, zipfile.ZIP_DEFLATED)
        os.sync()
        partial.rename(out)
    os.sync()
    summary.packs = _pack_names(members)
    return summary


def _read_manifest(archive: zipfile.ZipFile) -> _Manifest:
    if any(one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in archive.infolist()):
        raise ValueError("it uses another kind of compression")
    with archive.open(_MANIFEST) as file:
        try:
            manifest = _Manifest.model_validate_json(file.read(_MAX_MANIFEST_BYTES))
        except ValidationError:
            raise ValueError("its manifest is not one that this release reads") from None
    if sorted(archive.namelist()) != sorted([_MANIFEST, *manifest.members]):
        raise ValueError("its files are not those that its manifest lists")
    return manifest


def _place_of(name: str, site: Site, packs: Path) -> Path:
    top, *parts = name.split("/")
    if top in ("site", "packs") and parts and not {"", ".", ".."} & set(parts):
        path = (packs if top == "packs" else site.folder).joinpath(*parts)
        if top == "packs" or not _stays_with_unit(site, path):
            return path
    raise ValueError(f"no backup holds a file named {name!r}")


def _extract(archive: zipfile.ZipFile, name: str, member: _Member, target: IO[bytes]) -> None:
    with archive.open(name) as source:
        if _copy(source, target) != member.sha256:
            raise ValueError(f"{name!r} does not match its hash")


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except UNREADABLE_ZIP as error:
        raise EdgeOcrError(f"{path} is no sound backup: {error}") from error


def _unpack(archive: zipfile.ZipFile, site: Site, packs: Path) -> _Manifest:
    """Into empty folders. Only bytes are taken from the archive: no links, owners or permissions."""
    manifest = _read_manifest(archive)
    places = {name: _place_of(name, site, packs) for name in manifest.members}
    if site.profile_path not in places.values():
        raise ValueError("it holds no profile")
    needed = sum(member.file_size for member in archive.infolist())
    if needed > (free := shutil.disk_usage(site.folder).free):
        raise EdgeOcrError(f"the backup holds {needed / 1e6:.0f} MB, and only {free / 1e6:.0f} MB are free")
    for name, member in manifest.members.items():
        places[name].parent.mkdir(parents=True, exist_ok=True)
        with places[name].open("xb") as target:
            _extract(archive, name, member, target)
        os.utime(places[name], ns=(member.mtime_ns, member.mtime_ns))
    return manifest


@contextmanager
def opened_backup(path: Path) -> Iterator[tuple[Site, Callable[[Path], bytes]]]:
    """A copy of its profile and database, and a way to read any other file of that site with no unpacking."""

    def extract(file: Path, target: IO[bytes]) -> None:
        if (name := f"site/{file.relative_to(site.folder)}") not in manifest.members:
            raise FileNotFoundError(name)
        with _naming_faults(path):
            _extract(archive, name, manifest.members[name], target)

    def read(file: Path) -> bytes:
        extract(file, content := io.BytesIO())
        return content.getvalue()

    with tempfile.TemporaryDirectory(prefix="edge-ocr-backup-") as scratch, path.open("rb") as source:
        site = Site(Path(scratch))
        with _naming_faults(path):
            manifest = _read_manifest(archive := zipfile.ZipFile(source))
        for needed in (site.profile_path, site.database_path):
            if f"site/{needed.name}" in manifest.members:
                with needed.open("wb") as copy:
                    extract(needed, copy)
        yield site, read


def _last_ids(database: Path) -> dict[str, int]:
    if database.exists():
        with suppress(sqlite3.Error), closing(sqlite3.connect(database)) as connection:
            return dict(connection.execute("SELECT name, seq FROM sqlite_sequence"))
    return {}


def _carry_on(database: Path, replaced: Path, clock: Clock) -> int:
    """Check the history, and move its ids past any given since. Returns the number of readings."""
    if not database.exists():
        Database(database).close()
    with closing(sqlite3.connect(database)) as connection:
        count = _count_sound_readings(connection)
    ours, theirs = _last_ids(database), _last_ids(replaced)
    with closing(Database(database)) as history, history.transaction():
        for table in TABLES.values():
            last_id = max(ours.get(table, 0), theirs.get(table, 0)) + ID_GAP
            history.execute("DELETE FROM sqlite_sequence WHERE name = ?", table)
            history.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", table, last_id)
        message = f"restored from a backup of {count} readings; ids jump by {ID_GAP} or more"
        history.add(Event(at=clock.now(), kind="restored", message=message))
    return count


@contextmanager
def _service_stopped(site: Site) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(FileNotFoundError):
            lock = stack.enter_context(site.lock_path.open())
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise EdgeOcrError(
                    f"a service is reading {site.folder}; first run: sudo systemctl stop edge-ocr"
                ) from None
        yield


def _has_data(site: Site) -> bool:
    return any(
        not path.is_dir() and path != site.lock_path and path not in _own_credentials(site)
        for path in site.folder.rglob("*")
    )


def _contents(folder: Path) -> dict[Path, bytes]:
    """Without hidden folders, which hold what was undone or never installed."""
    names = (path.relative_to(folder) for path in _files(folder, []))
    return {name: (folder / name).read_bytes() for name in names if not name.parts[0].startswith(".")}


def _swap(new: Path, folder: Path, keep: bool, notes: list[str]) -> None:
    """`new` lies in a scratch folder, which takes the old one unless that is to be kept."""
    if folder.exists():
        names = (folder.with_name(f"{folder.name}.replaced-{number}") for number in itertools.count(1))
        aside = next(name for name in names if not name.exists()) if keep else new.with_name("unused")
        folder.rename(aside)
        if keep:
            notes.append(f"what {folder} held is kept in {aside}")
    new.rename(folder)


def _scratch_beside(folder: Path, stack: ExitStack) -> Path:
    """An empty folder on the same file system, which nobody else can reach."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    new = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".restore-", dir=folder.parent)), "new")
    new.mkdir()
    return new


def restore(path: Path, site: Site, packs: Path, clock: Clock, replace: bool = False) -> Summary:
    """Nothing changes until the whole backup has proved sound. What `replace` displaces is kept."""
    site, summary = Site(site.folder.resolve()), Summary()
    with _service_stopped(site), ExitStack() as stack:
        if (has_data := _has_data(site)) and not replace:
            raise EdgeOcrError(f"{site.folder} is not empty; --replace sets what it holds aside")
        new, new_packs = Site(_scratch_beside(site.folder, stack)), _scratch_beside(packs, stack)
        file = stack.enter_context(path.open("rb"))
        try:
            summary.packs = _pack_names(_unpack(zipfile.ZipFile(file), new, new_packs).members)
            summary.readings = _carry_on(new.database_path, site.database_path, clock)
        except (*UNREADABLE_ZIP, sqlite3.Error, EdgeOcrError, OSError) as error:
            raise EdgeOcrError(f"cannot restore {path}, and nothing was changed: {error}") from error

        # The updates count as one, and also if there are none: the spare's were never judged on this site.
        brought = sorted({UPDATES, *(pack.name for pack in new_packs.iterdir())})
        clashing = [
            name for name in brought if _contents(packs / name) not in ({}, _contents(new_packs / name))
        ]
        if clashing and not replace:
            other = "other model updates" if clashing[0] == UPDATES else f"another {clashing[0]} pack"
            raise EdgeOcrError(f"this unit has {other}; --replace sets what differs aside")
        if changes_packs := summary.packs or clashing:
            for own in packs.glob("*/"):
                if own.is_dir() and own.name not in brought:
                    shutil.copytree(own, new_packs / own.name)
        for own, place in zip(_own_credentials(site), _own_credentials(new), strict=True):
            if own.is_file() and not own.is_symlink():
                place.parent.mkdir(exist_ok=True)
                shutil.copyfile(own, place)
        hand_over(new_packs, packs, 0o644)
        hand_over(new.folder, site.folder, 0o600)
        os.sync()
        # The site comes last, because its profile's arrival starts the service.
        if changes_packs:
            _swap(new_packs, packs, bool(clashing), summary.notes)
        _swap(new.folder, site.folder, has_data, summary.notes)
    os.sync()
    return summary
