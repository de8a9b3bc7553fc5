"""The one image loader, for the command line, the service, calibration and evaluation alike."""

import io
import os
import re
import warnings
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image as PillowImage
from PIL import ImageOps, UnidentifiedImageError

from calibration.geometry import Image
from edge_ocr.errors import ImageError

MAX_PIXELS = 120_000_000
# OpenCV 4 warps no picture with a side past 32,766, and the barcode reader takes none past 65,535.
_MAX_SIDE_PX = 32_000
_STRIP_PIXELS = 2**17
SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | Image

# Pillow's warning starts below our limit; past twice that it raises, which is handled below.
warnings.filterwarnings("ignore", category=PillowImage.DecompressionBombWarning)


def _too_large(max_pixels: int) -> ImageError:
    return ImageError(f"the picture has more than the limit of {max_pixels // 10**6} megapixels")


def _check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise _too_large(max_pixels)
    if max(width, height) > _MAX_SIDE_PX:
        raise ImageError(f"the picture has a side longer than the limit of {_MAX_SIDE_PX:,} pixels")


def load_image(source: ImageSource, max_pixels: int = MAX_PIXELS) -> Image:
    """An upright 8-bit BGR picture from a path, a file's bytes, or a grey, BGR or BGRA array."""
    if isinstance(source, np.ndarray):
        return _from_array(source, max_pixels)
    try:
        with PillowImage.open(
            io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS
        ) as file:
            _check_size(file.width, file.height, max_pixels)
            ImageOps.exif_transpose(file, in_place=True)
            return _pixels(file)
    except PillowImage.DecompressionBombError as error:
        raise _too_large(max_pixels) from error
    except UnidentifiedImageError as error:
        raise ImageError(
            "not a JPEG, PNG, BMP, TIFF or WebP picture; convert HEIC and others first"
        ) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise ImageError(getattr(error, "strerror", None) or f"the picture is damaged: {error}") from error


def _pixels(file: PillowImage.Image) -> Image:
    if file.mode.startswith("I"):
        return _as_bgr(np.asarray(file).clip(0, 65535).astype(np.uint16))
    mode, order = ("RGBA", "BGRA") if file.has_transparency_data else ("RGB", "BGR")
    pixels, rows = np.empty((file.height, file.width, 3), np.uint8), _STRIP_PIXELS // file.width
    # In strips, since each step of the conversion makes a copy.
    for top in range(0, file.height, rows):
        strip = file.crop((0, top, file.width, min(top + rows, file.height)))
        data = (strip if strip.mode == mode else strip.convert(mode)).tobytes("raw", order)
        pixels[top : top + rows] = _as_bgr(np.frombuffer(data, np.uint8).reshape(-1, file.width, len(mode)))
    return pixels


def _from_array(pixels: Image, max_pixels: int) -> Image:
    shaped = pixels.ndim >= 2 and pixels.shape[2:] in ((), (1,), (3,), (4,)) and pixels.size
    if not shaped or pixels.dtype not in (np.uint8, np.uint16):
        raise ImageError(
            f"expected uint8 or uint16 grey, BGR or BGRA pixels, got {pixels.dtype} {pixels.shape}"
        )
    _check_size(pixels.shape[1], pixels.shape[0], max_pixels)
    return _as_bgr(pixels)


def _as_bgr(pixels: Image) -> Image:
    if pixels.dtype == np.uint16:
        # Cameras put 10 or 12 bits in a 16-bit file, so drop only the bits in excess of eight.
        pixels = (pixels >> max(0, int(pixels.max()).bit_length() - 8)).astype(np.uint8)
    if pixels.shape[2:] == (4,):
        opacity = cv2.cvtColor(pixels[..., 3], cv2.COLOR_GRAY2BGR)
        return cv2.add(cv2.multiply(pixels[..., :3], opacity, scale=1 / 255), cv2.bitwise_not(opacity))
    return (
        np.ascontiguousarray(pixels) if pixels.shape[2:] == (3,) else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    )


def encode_jpeg(image: Image, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def name_order(path: Path) -> tuple[str, str]:
    """A sort key that puts frame9 before frame10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(24), path.as_posix()), path.name


def images_in(folder: Path, recursive: bool = False) -> list[Path]:
    """The pictures of a folder in name order, without hidden files such as macOS's `._` twins."""
    paths = folder.rglob("*") if recursive else folder.iterdir()
    pictures = (path for path in paths if path.suffix.lower() in SUFFIXES and not path.name.startswith("."))
    return sorted(pictures, key=name_order)
