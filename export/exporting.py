"""Takes a pack through the accuracy gate, and writes what passes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edge_ocr.errors import ModelError
from edge_ocr.inference.attention import StepGraph
from edge_ocr.inference.findings import DECODERS
from edge_ocr.inference.pack import MANIFEST, Pack
from export.packs import make_golden, save_roles, write_role_files
from export.samples import Photos
from export.variants import Variant, VariantMaker, fastest_on_cpu


@dataclass(frozen=True)
class Settings:
    precisions: Sequence[str]
    budget_points: float
    count: int
    photos: Photos
    roles: Collection[str] | None = None
    """All of them if None."""


def _target(pack: Pack, folder: Path) -> Pack:
    """The pack as it now is in `folder`, which must not hold other weights."""
    if not (folder / MANIFEST).exists():
        return replace(pack, folder=folder, name=folder.resolve().name, roles={})
    there = Pack.load(folder)
    for name, role in there.roles.items():
        if name not in pack.roles or role.graphs["fp32"] != pack.roles[name].graphs["fp32"]:
            raise ModelError(f"{folder} holds other weights, which this would overwrite")
    return there


def export_pack(
    pack: Pack, folder: Path, settings: Settings, report: Callable[[str, list[Variant], str], None]
) -> list[str]:
    """Returns the refusals. `report` gets each role's name, variants and CPU precision as they come."""
    target = _target(pack, folder)
    sources = {name: pack.graph_bytes(name, "fp32") for name in settings.roles or pack.roles}
    if unknown := {role.decoder for role in pack.roles.values()} - DECODERS:
        raise ModelError(f"this release has no decoder {', '.join(sorted(unknown))}")
    refusals = []
    for name, fp32 in sources.items():
        golden = make_golden(pack.roles[name], fp32, StepGraph.of(pack, name))
        maker = VariantMaker(golden, fp32, settings.photos, settings.count, settings.budget_points)
        variants = [maker.make(precision) for precision in dict.fromkeys(["fp32", *settings.precisions])]
        passed = [variant for variant in variants if not variant.refusal]
        refusals += [f"{name} {one.precision}: {one.refusal}" for one in variants if one.refusal]
        graphs, for_cpu = {one.precision: one.graph for one in passed}, fastest_on_cpu(passed)
        role = write_role_files(folder, name, golden.role, graphs, golden, for_cpu)
        target = save_roles(target, {name: role})
        report(name, variants, for_cpu)
    return refusals
