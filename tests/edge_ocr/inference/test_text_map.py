import numpy as np
import pytest

from calibration.geometry import box_quad
from edge_ocr.inference.text_area import TextArea
from edge_ocr.inference.text_map import line_quads


def rows_found(*bars):
    cores = np.zeros((60, 200), np.float32)
    for left, top, right, bottom in bars:
        cores[top:bottom, left:right] = 0.9
    return sorted(round(float(quad[:, 1].mean()) / 2) for quad in line_quads(cores, np.zeros_like(cores)))


def test_a_logo_is_parted_from_the_two_rows_beside_it():
    assert rows_found((10, 20, 80, 30), (80, 20, 150, 24), (80, 26, 170, 30)) == [22, 25, 28]
    assert rows_found((100, 20, 170, 30), (30, 20, 100, 24), (10, 26, 100, 30)) == [22, 25, 28]


def test_a_notch_does_not_part_a_line():
    assert rows_found((10, 20, 80, 30), (80, 20, 84, 24), (80, 26, 84, 30)) == [25]


def test_the_text_area_holds_its_lines_and_gives_back_the_photos_pixels():
    photo = np.zeros((3000, 4000, 3), np.uint8)
    lines = [box_quad(2000, top, 2600, top + 32) for top in range(1000, 1500, 100)]
    photo[1000, 2000] = 255
    area = TextArea.around(photo, lines)
    assert area.picture.size < photo.size / 10
    assert area.side_for(20) == pytest.approx(max(area.picture.shape) * 20 / 32, abs=1)
    (found,) = area.search(lambda picture, _: [np.argwhere(picture[..., 0])[:, ::-1]], 20)
    assert found.tolist() == [[2000, 1000]]
    assert TextArea.around(photo, lines[:1]).picture.shape == photo.shape
