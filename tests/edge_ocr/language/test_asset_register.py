"""A user's list of serial numbers, through the built-in models."""

import json

import cv2
import numpy as np
import pytest
from pack_kit import command

from edge_ocr import Reader
from edge_ocr.errors import EdgeOcrError
from edge_ocr.simulation import canvas
from edge_ocr.simulation.assets import builtin_assets

PRINTED, LISTED = "20457381", "20457881"


def plate(share_of_listed):
    """With its sixth digit anywhere between the printed one and the listed one."""
    pictures = [canvas.solid(384, 192, (190, 190, 190)) for _ in range(2)]
    for picture, serial in zip(pictures, (PRINTED, LISTED), strict=True):
        for y, text in ((50, "Type DDS238"), (110, f"Serial No. {serial}")):
            canvas.write(picture, canvas.lettering(builtin_assets().latin[0], text, 18), 50, y, (20, 20, 20))
    return cv2.addWeighted(pictures[0], 1 - share_of_listed, pictures[1], share_of_listed, 0)


def test_a_list_settles_a_doubtful_digit_but_never_gets_it_accepted():
    alone, helped = Reader("builtin", 1, trigram=False), Reader("builtin", 1, [LISTED], trigram=False)
    changed = []
    for share in np.linspace(0, 1, 51):
        before, after = (reader.read(plate(share)).fields["serial"] for reader in (alone, helped))
        assert after.confidence <= before.confidence
        if after.text != before.text:
            changed.append(share)
            assert (after.text, after.accepted) == (LISTED, False)
    assert changed
    assert min(changed) > 0.1


def test_the_command_takes_a_list_and_leaves_clear_print_as_it_is(tmp_path):
    cv2.imwrite(str(tmp_path / "plate.png"), plate(0))
    (tmp_path / "assets.csv").write_text(f"表号,台区\r\n{LISTED},东一\r\n", encoding="gbk")
    arguments = "read", tmp_path / "plate.png", "--json", "--models", "builtin", "--trigram", "--lexicon"
    serial = json.loads(command(*arguments, tmp_path / "assets.csv").stdout)["fields"]["serial"]
    unaided = Reader("builtin", trigram=False).read(plate(0)).fields["serial"]
    assert (serial["text"], serial["accepted"]) == (PRINTED, unaided.accepted)
    with pytest.raises(EdgeOcrError, match=r"cannot read the lexicon .*typo\.csv"):
        command(*arguments, tmp_path / "typo.csv")
