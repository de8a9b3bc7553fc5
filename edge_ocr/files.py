"""Reading the files that people write, and writing files that survive a power cut."""

import codecs
import os
import re
from contextlib import suppress
from pathlib import Path

from edge_ocr.errors import EdgeOcrError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise EdgeOcrError(f"{path} is not UTF-8 text; save it again as UTF-8") from error


def decode_saved_text(content: bytes, path: Path) -> str:
    """Text in any encoding that Excel or Notepad saves it in, on a Chinese or a Western Windows."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in content:
        raise EdgeOcrError(f"{path} is not text; save it as CSV or as UTF-8 text")
    else:
        # A Chinese character is two high bytes. GBK would take a lone umlaut with the letter after it.
        encodings = ["utf-8-sig", *["gbk"] * bool(re.search(rb"[\x81-\xfe]{2}", content)), "cp1252"]
    for encoding in encodings:
        with suppress(UnicodeDecodeError):
            return content.decode(encoding)
    raise EdgeOcrError(f"{path} is in an unknown encoding; save it again as UTF-8")


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Make a rename in it last."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def hand_over(folder: Path, like: Path, file_mode: int) -> None:
    """What is written under sudo must belong to the service, as `like` or its nearest parent does."""
    owner = next(path for path in (like, *like.parents) if path.exists()).stat()
    # The top comes last, so that the new owner cannot put links in our way.
    for path in (*folder.rglob("*"), folder):
        path.chmod(file_mode | (file_mode & 0o444) >> 2 if path.is_dir() else file_mode)
        if os.geteuid() == 0:
            os.chown(path, owner.st_uid, owner.st_gid)
