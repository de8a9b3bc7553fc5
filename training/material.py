"""Gathers what training renders from: the system's fonts and words, and licensed real photos."""

import csv
import hashlib
import io
import re
import string
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Annotated
from zipfile import ZIP_DEFLATED, ZipFile

import cv2
import numpy as np
import typer

from edge_ocr.errors import EdgeOcrError
from edge_ocr.inference.charsets import LATIN_CHARACTERS
from edge_ocr.simulation.assets import ATLASES, Assets, WheelPhotos
from edge_ocr.simulation.grammar import CHINESE_CHARACTERS, TEXT_CHARSET
from edge_ocr.simulation.typeface import Typeface
from training import fonts

FONT_ROOT = Path("/usr/share/fonts")
WORD_LIST = Path("/usr/share/dict/american-english")
PROSE = Path("/usr/share/games/fortunes")
ARCHIVE = "material.zip"

Font = tuple[str, int, str]
"""File name, face index and the characters to take from it."""

_SHIPPED_ATLASES = {
    "latin-1-roboto": ("Roboto-Regular.ttf", 0, LATIN_CHARACTERS),
    "latin-2-roboto-condensed": ("RobotoCondensed-Bold.ttf", 0, LATIN_CHARACTERS),
    "latin-3-inter": ("Inter-Medium.otf", 0, LATIN_CHARACTERS),
    "latin-4-open-sans": ("OpenSans-Semibold.ttf", 0, LATIN_CHARACTERS),
    "latin-5-noto-serif": ("NotoSerifCJK-Regular.ttc", 2, LATIN_CHARACTERS),
    "chinese-noto-sans": ("NotoSansCJK-Regular.ttc", 2, CHINESE_CHARACTERS + "①②√№Ω"),
}


def _latin_font(name: str) -> Font:
    misleading = "".join(
        glyphs for start, glyphs in fonts.MISLEADING_GLYPHS.items() if name.startswith(start)
    )
    return name, 0, "".join(character for character in LATIN_CHARACTERS if character not in misleading)


_FONTS = {
    **{name: _latin_font(name) for name in fonts.COMMON + fonts.UPRIGHT + fonts.DISPLAY},
    **{f"{name}#{index}": (name, index, TEXT_CHARSET) for name, index in fonts.CHINESE},
}
_FINGERPRINT = hashlib.sha256(repr(_FONTS).encode()).hexdigest().encode()


@cache
def _installed_fonts() -> dict[str, Path]:
    return {path.name: path for path in sorted(FONT_ROOT.rglob("*"))}


def _typeface(name: str, index: int, characters: str) -> Typeface:
    if name not in _installed_fonts():
        raise EdgeOcrError(f"The font {name} is not under {FONT_ROOT}. Run `make fonts` in the checkout.")
    return Typeface.from_font(_installed_fonts()[name], characters, index)


def _system_words() -> list[str]:
    """The dictionary, with the words that are common in prose repeated."""
    if not (WORD_LIST.is_file() and PROSE.is_dir()):
        raise EdgeOcrError(f"{WORD_LIST} or {PROSE} is missing. Run `make fonts` in the checkout.")
    words = [
        word for word in WORD_LIST.read_text(encoding="utf-8").split() if word.isascii() and word.isalpha()
    ]
    prose = " ".join(path.read_text(encoding="latin-1") for path in sorted(PROSE.glob("*.u8")))
    uses = Counter(re.findall("[a-z]{2,}", prose.lower()))
    return [word for word in words for _ in range(1 + int(uses[word.lower()] ** 0.65))]


def write_archive(folder: Path) -> Path:
    """Store the glyphs and words, for machines without the fonts and for a quick start."""
    contents = io.BytesIO()
    with ZipFile(contents, "w", ZIP_DEFLATED) as archive:
        archive.comment = _FINGERPRINT
        archive.writestr("words.txt", "\n".join(_system_words()))
        for key, font in _FONTS.items():
            atlas = io.BytesIO()
            _typeface(*font).save(atlas)
            archive.writestr(key, atlas.getvalue())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ARCHIVE).write_bytes(contents.getvalue())
    return folder / ARCHIVE


def _faces_and_words(folder: Path) -> tuple[dict[str, Typeface], list[str]]:
    if not (folder / ARCHIVE).exists():
        return {key: _typeface(*font) for key, font in _FONTS.items()}, _system_words()
    with ZipFile(folder / ARCHIVE) as archive:
        if archive.comment != _FINGERPRINT:
            raise EdgeOcrError(
                f"{folder / ARCHIVE} is out of date. Run `python -m training.material {folder}`."
            )
        faces = {key: Typeface.load(io.BytesIO(archive.read(key))) for key in _FONTS}
        return faces, archive.read("words.txt").decode().split()


def _wheel_photos(folder: Path) -> list[WheelPhotos]:
    """Counters of which every digit was photographed standing still."""
    sheet = np.asarray(cv2.imdecode(np.fromfile(folder / "sheet.jpg", np.uint8), cv2.IMREAD_COLOR))
    groups: dict[str, WheelPhotos] = defaultdict(dict)
    with (folder / "labels.csv").open(encoding="utf-8") as labels:
        for tile, row in enumerate(csv.DictReader(labels)):
            if row["kind"] == "wheel":
                top, left = tile // 128 * 32, tile % 128 * 24 + 2
                photos = groups[row["group"]].setdefault(round(float(row["position"]) * 10) % 100, [])
                photos.append(sheet[top : top + 32, left : left + 20])
    return [
        group
        for group in groups.values()
        if all(any((10 * digit + off) % 100 in group for off in range(-2, 3)) for digit in range(10))
    ]


def training_assets(photos: Path) -> Assets:
    """`photos` is the checkout's `assets` folder. An archive in its `atlases` replaces the system's fonts."""
    if not (photos / "counter-digits").is_dir():
        raise EdgeOcrError(f"{photos} is not the checkout's assets folder. Name that with --assets.")
    faces, words = _faces_and_words(photos / "atlases")
    common, upright, display = (
        [faces[name] for name in names] for names in (fonts.COMMON, fonts.UPRIGHT, fonts.DISPLAY)
    )
    chinese = [faces[f"{name}#{index}"] for name, index in fonts.CHINESE]
    # Chinese plates often set their Latin letters in another font.
    mixed = [chinese[index % len(chinese)].with_glyphs_of(latin) for index, latin in enumerate(common[::-1])]
    complete = [face for face in display if face.can_set(string.ascii_letters + string.digits)]
    return Assets(
        latin=common * 7 + upright * 2 + complete,
        chinese=chinese * 2 + chinese[:4] * 2 + mixed,
        wheel_faces=common * 4 + upright + chinese[:4],
        sign_faces=common * 2 + upright + display * 2,
        words=words,
        backgrounds=[
            np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR))
            for path in sorted((photos / "backgrounds").glob("*.jpg"))
        ],
        wheel_photos=_wheel_photos(photos / "counter-digits"),
    )


def main(
    folder: Annotated[Path | None, typer.Argument(help="Where to write training's archive.")] = None,
) -> None:
    """Write the archive that training can use in place of fonts or, with no folder, the shipped atlases."""
    if folder:
        typer.echo(write_archive(folder))
        return
    for name, font in _SHIPPED_ATLASES.items():
        _typeface(*font).save(ATLASES / f"{name}.npz")


if __name__ == "__main__":
    typer.run(main)
