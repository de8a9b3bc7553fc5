from pathlib import Path
from zipfile import ZipFile

import pytest

from edge_ocr.errors import EdgeOcrError
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.grammar import TEXT_CHARSET
from edge_ocr.simulation.lines import line_sample
from training import material

ASSETS = Path(__file__).parents[2] / "assets"


@pytest.fixture
def photos(tmp_path):
    for name in ("counter-digits", "backgrounds"):
        (tmp_path / name).symlink_to(ASSETS / name)
    return tmp_path


def test_an_archive_stands_in_for_the_fonts_and_words(photos, monkeypatch):
    material.write_archive(photos / "atlases")
    monkeypatch.setattr(material, "_installed_fonts", dict)
    monkeypatch.setattr(material, "WORD_LIST", photos / "absent")
    assets, dice = material.training_assets(photos), Dice(0)
    assert len({id(face) for face in assets.sign_faces}) >= 200
    assert all(face.can_set("0123456789./") for face in assets.latin + assets.wheel_faces)
    assert all(set(line_sample(dice, assets, 192, 32)[1]) <= set(TEXT_CHARSET) for _ in range(1000))


def test_an_archive_of_other_fonts_is_refused(photos):
    (photos / "atlases").mkdir()
    ZipFile(photos / "atlases" / material.ARCHIVE, "w").close()
    with pytest.raises(EdgeOcrError, match="out of date"):
        material.training_assets(photos)
