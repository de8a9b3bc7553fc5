import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ocr.inference.models import Models
from edge_ocr.simulation.assets import builtin_assets
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.framing import Framing
from edge_ocr.simulation.grammar import TEXT_CHARSET
from edge_ocr.simulation.lines import line_sample
from edge_ocr.simulation.pin_print import pin_faces
from edge_ocr.simulation.typesetting import Style, gap, strip_of, symbol, text_of

SEEDS = st.integers(0, 2**32)


@pytest.mark.parametrize("widest", [64, 128, 384])
def test_every_line_fits_and_leaves_a_reader_a_step_for_each_character(widest):
    dice = Dice(widest)
    for _ in range(700):
        picture, text = line_sample(dice, builtin_assets(), widest, 32)
        assert picture.dtype == np.uint8
        assert len(picture) == 32
        assert 4 * len(text) < picture.shape[1] <= widest
        assert set(text) <= set(TEXT_CHARSET)
        assert text == " ".join(text.split())


@given(SEEDS, st.sampled_from([0, -0.8, 0.5]))
def test_a_crop_with_margins_keeps_the_whole_text(seed, sag):
    ink = np.zeros((200, 400), np.uint8)
    ink[86:114, 100:300] = 255
    framing = Framing.draw(Dice(seed), 0.15, 0.4, 0.5, sag)
    crop = framing.cut(ink, (100, 86, 300, 114), 256, 48)
    assert crop.max() == 255
    assert crop[[0, -1]].max() < 128


def test_symbols_and_gaps_at_the_ends_are_not_in_the_label():
    dice, style = Dice(0), Style(builtin_assets().latin[0])
    glyphs = [*style.glyphs("50Hz", dice), gap(20), symbol(dice), gap(20), *style.glyphs("②", dice), gap(9)]
    assert text_of(glyphs) == "50Hz ②"


def test_a_fixed_cell_spaces_narrow_and_wide_letters_alike():
    dice, style = Dice(0), Style(builtin_assets().latin[0], cell=18)
    assert strip_of(style.glyphs("III", dice), dice).shape == strip_of(style.glyphs("WWW", dice), dice).shape


def test_the_dot_patterns_spell_their_digits():
    text = "1234567890"
    strip = cv2.copyMakeBorder(pin_faces()[-2].strip(text), 0, 0, 8, 8, cv2.BORDER_CONSTANT)
    ((read, _),) = Models().text.read([255 - strip])
    assert read == text
