"""What each confidence threshold accepts of rendered windows, read as `read --as register` reads them."""

import argparse
from pathlib import Path

import numpy as np

from edge_ocr import Reader
from edge_ocr.cli.tables import print_table
from edge_ocr.evaluation.general_check import right_readings
from edge_ocr.inference.preprocess import REGISTER_HEIGHT, REGISTER_WIDTH
from edge_ocr.simulation.dice import Dice
from edge_ocr.simulation.registers import register_sample
from training.material import training_assets

THRESHOLDS = 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95


def digits(text: str) -> str:
    return text.replace(".", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="builtin")
    parser.add_argument("--count", type=int, default=10_000)
    arguments = parser.parse_args()
    reader, dice, assets = Reader(arguments.models, 1), Dice("threshold"), training_assets(Path("assets"))
    outcomes = []
    for _ in range(arguments.count):
        picture, label = register_sample(dice, assets, REGISTER_WIDTH, REGISTER_HEIGHT)
        register, truths = reader.read_register(picture), right_readings(label)
        if register.reason in (None, "uncertain"):
            wrong_digit = digits(register.text) not in map(digits, truths)
            outcomes.append((register.confidence, wrong_digit, register.text not in truths))
    confidence, *faults = np.array(outcomes).T
    rows = [
        [
            f"{threshold:g}",
            f"{(confidence >= threshold).sum() / arguments.count:.1%}",
            *(f"{fault[confidence >= threshold].mean():.2%}" for fault in faults),
        ]
        for threshold in THRESHOLDS
    ]
    print_table(None, ["Threshold", "Accepted", "A digit wrong", "A digit or the point wrong"], rows)


if __name__ == "__main__":
    main()
