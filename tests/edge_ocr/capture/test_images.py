import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from edge_ocr import ImageError
from edge_ocr.capture.images import images_in, load_image

GREY = np.add.outer(np.arange(0, 120, 5), np.arange(0, 128, 4)).astype(np.uint8)
BGR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tiff", ".webp"])
def test_what_opencv_writes_under_a_chinese_name_is_read_back(tmp_path, suffix):
    path = tmp_path / f"一号 电表{suffix}"
    path.write_bytes(cv2.imencode(suffix, BGR)[1])
    assert np.array_equal(load_image(path), BGR)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_opencv_applies_it(orientation):
    exif = Image.Exif()
    exif[ImageOps.ExifTags.Base.Orientation] = orientation
    data = saved(Image.fromarray(BGR), "JPEG", exif=exif)
    assert np.abs(load_image(data) - cv2.imdecode(np.frombuffer(data, np.uint8), 1).astype(int)).max() < 8


@pytest.mark.parametrize(
    "source",
    [
        GREY,
        GREY.astype(np.uint16) * 257,
        saved(Image.fromarray(GREY)),
        saved(Image.fromarray(GREY).convert("LA")),
        saved(Image.fromarray(GREY).convert("P")),
        saved(Image.fromarray(GREY).convert("CMYK"), "TIFF"),
        saved(Image.fromarray(GREY.astype(np.uint16) * 257)),
        saved(Image.fromarray(GREY.astype(np.uint16) * 16), "TIFF"),
        cv2.imencode(".png", np.dstack([GREY.astype(np.uint16) * 257] * 3))[1].tobytes(),
    ],
    ids=["array", "array16", "grey", "alpha", "palette", "cmyk", "16 bits", "12 bits", "16-bit colour"],
)
def test_every_pixel_format_gives_the_same_picture(source):
    assert np.array_equal(load_image(source), np.dstack([GREY] * 3))


def test_transparent_parts_are_white_whatever_is_hidden_in_them():
    pixels = np.zeros((4, 4, 4), np.uint8)
    pixels[0, :, 3] = 255
    assert load_image(saved(Image.fromarray(pixels)))[:, 0, 0].tolist() == [0, 255, 255, 255]


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_an_oversized_picture_is_refused_from_its_header(side):
    data = bytearray(saved(Image.new("L", (1, 1))))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(ImageError, match="120 megapixels"):
        load_image(bytes(data))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "not a JPEG"),
        ("absent.jpg", "No such file"),
        (saved(Image.fromarray(BGR), "JPEG")[:-60], "damaged"),
        (np.zeros((4, 4), np.float32), "float32"),
        (np.zeros((0, 4), np.uint8), "expected"),
    ],
    ids=["empty", "absent", "cut short", "floats", "no pixels"],
)
def test_bad_input_names_its_cause(source, message):
    with pytest.raises(ImageError, match=message):
        load_image(source)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.sampled_from(["PNG", "JPEG", "TIFF", "BMP"]), st.integers(0, 400), st.binary(min_size=1, max_size=6)
)
def test_a_corrupted_file_is_a_picture_or_an_image_error(kind, position, junk):
    data = saved(Image.fromarray(BGR), kind)
    try:
        picture = load_image(data[:position] + junk + data[position + len(junk) :])
    except ImageError:
        return
    assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)


def test_a_folder_is_listed_in_counting_order_without_strays(tmp_path):
    for name in ("f10.jpg", "f9.JPG", "._f9.jpg", "labels.jsonl"):
        (tmp_path / name).touch()
    assert [path.name for path in images_in(tmp_path)] == ["f9.JPG", "f10.jpg"]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L", "1", "CMYK"])
def test_a_picture_of_many_strips_is_as_pillow_converts_it_whole(mode):
    noise = np.random.default_rng(0).integers(0, 256, (701, 613, 4), np.uint8)
    image = Image.fromarray(noise if mode == "RGBA" else noise[..., :3]).convert(mode)
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    difference = load_image(saved(image, "TIFF")) - np.asarray(on_white)[..., 2::-1].astype(int)
    assert np.abs(difference).max() <= (mode == "RGBA")
