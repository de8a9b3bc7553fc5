"""Whether a pack is fit to be put in force."""

from dataclasses import dataclass, field

from edge_ocr.errors import ModelError
from edge_ocr.evaluation.crops import FEWEST_TO_JUDGE, Crop, learned_by, newer_than
from edge_ocr.evaluation.general_check import Figure, general_figures
from edge_ocr.evaluation.site_check import Comparison, compare
from edge_ocr.evaluation.site_crops import SiteCrops
from edge_ocr.inference.models import Models
from edge_ocr.inference.pack import Pack, Role


@dataclass
class Verdict:
    figures: list[Figure] = field(default_factory=list)
    general_faults: list[str] = field(default_factory=list)
    confirmed: Comparison | None = None
    unconfirmed: Comparison | None = None
    site_faults: list[str] = field(default_factory=list)

    @property
    def faults(self) -> list[str]:
        return self.general_faults + self.site_faults


def _fair_crops(crops: list[Crop], new: Role, in_use: Role) -> list[Crop]:
    """Never what the new weights have seen. What those in use have seen favours them, so it comes last."""
    unseen = newer_than(learned_by(new), crops)
    by_neither = newer_than(learned_by(new) | learned_by(in_use), crops)
    covered = {crop.display for crop in by_neither} if len(by_neither) >= FEWEST_TO_JUDGE else set()
    return [crop for crop in by_neither if covered] + [crop for crop in unseen if crop.display not in covered]


def _judge_on_site(verdict: Verdict, pack: Pack, in_use: Models, site: SiteCrops) -> None:
    readers = in_use.registers, Models(pack.folder).registers
    crops = _fair_crops(site.confirmed, pack.roles["register"], in_use.packs["register"].roles["register"])
    if len(crops) < min(FEWEST_TO_JUDGE, len(site.confirmed)):
        verdict.site_faults.append(
            f"it has learned from this site, and only {len(crops)} confirmed crop(s) are newer than those "
            f"that it saw; confirm {FEWEST_TO_JUDGE - len(crops)} more reading(s), and install it then"
        )
        return
    verdict.confirmed, verdict.unconfirmed = compare(*readers, crops), compare(*readers, site.unconfirmed)
    verdict.site_faults += verdict.confirmed.faults_in_all()
    verdict.site_faults += [
        f"{fault}, by readings that nobody has confirmed; if those are wrong, correct them"
        for fault in verdict.unconfirmed.faults()
    ]


def judge(pack: Pack, in_use: Models, site: SiteCrops | None) -> Verdict:
    try:
        figures = general_figures(pack)
    except ModelError as error:
        return Verdict(general_faults=[str(error)])
    verdict = Verdict(figures, [figure.fault for figure in figures if figure.fault])
    if site and "register" in pack.roles:
        _judge_on_site(verdict, pack, in_use, site)
    return verdict
