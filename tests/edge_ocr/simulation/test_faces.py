import cv2
import numpy as np
import pytest

from edge_ocr.simulation import canvas, printing
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.scenes import random_face

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
BLOCKS = [
    printing.table, printing.paragraph, printing.row, printing.form, printing.heading, printing.masthead,
    printing.serial_label, printing.boxed_letters, printing.barcode, printing.lamps, printing.side_by_side,
]  # fmt: skip


def printed(block, seed):
    dice, assets = Dice(seed), builtin_assets()
    image = canvas.solid(400, 300, WHITE)
    printer = printing.Printer(
        dice, assets, image, WHITE, BLACK, assets.latin[0], seed % 3 == 0, seed % 2 == 0
    )
    return printer, block(printer, 20, 380, 20)


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_marks_lines_that_are_drawn_apart_and_within_its_room(block):
    count = 0
    for seed in range(60):
        printer, bottom = printed(block, seed)
        assert bottom - 20 <= printing.TALLEST_BLOCK
        taken = np.zeros(printer.image.shape[:2], bool)
        for quad, _ in printer.lines:
            (left, top), (right, foot) = quad[[0, 2]].round().astype(int)
            assert 19 <= left < right <= 382
            assert 19 <= top < foot <= bottom + 2
            assert np.ptp(cv2.cvtColor(printer.image[top:foot, left:right], cv2.COLOR_BGR2GRAY)) > 0
            assert not taken[top + 1 : foot - 1, left + 1 : right - 1].any()
            taken[top:foot, left:right] = True
            count += 1
    assert count > 20


def test_every_region_of_a_face_lies_on_it():
    for seed in range(150):
        face = random_face(Dice(seed), builtin_assets())
        assert [region.kind for region in face.regions].count("plate") == 1
        for region in face.regions:
            assert np.all(region.quad.mean(axis=0) > 0)
            assert np.all(region.quad.mean(axis=0) < face.image.shape[1::-1])
