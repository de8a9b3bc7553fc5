"""Reads the nameplates with RapidOCR, with its weights in our pipeline, and with the built-in models."""

import statistics
import sys

from scoring import our_reader, score, scoring_parser

from edge_ocr.cli.tables import print_table

# The least values in text and fields right on meters, in percent, and the least speed against RapidOCR.
TARGETS = {"PP-OCRv6": (88, 80, 3), "built-in": (78, 65, 10)}


def main() -> None:
    parser = scoring_parser(__doc__)
    parser.add_argument("--peer", required=True, help="the command that runs RapidOCR as a reader")
    parser.add_argument("--ppocr", default="ppocr-v6-small", help="the PP-OCRv6 pack's name or folder")
    parser.add_argument("--rounds", type=int, default=3, help="the sides take turns, and the median counts")
    arguments = parser.parse_args()
    readers = {
        "RapidOCR": arguments.peer,
        "PP-OCRv6": our_reader(arguments.ppocr),
        "built-in": our_reader("builtin"),
    }
    rounds = [
        {name: score(arguments, reader, "plates")["plates"] for name, reader in readers.items()}
        for _ in range(arguments.rounds)
    ]
    seconds = {name: statistics.median(one[name]["seconds"] for one in rounds) for name in readers}
    speedups, figures = {name: seconds["RapidOCR"] / seconds[name] for name in readers}, rounds[0]
    rows = [
        (
            name,
            f"{one['values in text']}%",
            f"{one['identities in text']}%",
            f"{1000 * seconds[name] / one['images']:.0f}",
            f"{speedups[name]:.1f}x",
        )
        for name, one in figures.items()
    ]
    print_table("plates", ("Reader", "Values in text", "Identities in text", "ms a photo", "Speed"), rows)
    short = []
    for name, targets in TARGETS.items():
        meters = figures[name]["sources"]["meters"]
        print(
            f"{name}: {meters['fields right']}% of meters' fields right, {meters['wrong among given']}% wrong"
        )
        reached = figures[name]["values in text"], meters["fields right"], speedups[name]
        for what, figure, target in zip(
            ("values in text", "fields right", "speed"), reached, targets, strict=True
        ):
            if figure < target:
                short.append(f"{name}: {what} is {figure:.1f}, and must be {target}")
    if short:
        sys.exit("\n".join(short))


if __name__ == "__main__":
    main()
