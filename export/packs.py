"""Puts graphs into packs."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from edge_ocr.errors import ModelError
from edge_ocr.inference.attention import StepGraph
from edge_ocr.inference.backends.onnx_runtime import OnnxRuntimeSession
from edge_ocr.inference.findings import findings
from edge_ocr.inference.golden import Golden, are_finite
from edge_ocr.inference.pack import GPU_PRECISIONS, Pack, PackFile, Role
from export.graphs import IR_VERSION
from export.lint import tensorrt_faults
from export.samples import rendered

_GOLDEN_CANDIDATES, _GOLDEN_CROPS, _GOLDEN_SEED = 48, 6, 0
_GOLDEN_LINE_HEIGHTS = 6


class NewRole(NamedTuple):
    role: Role
    """Without files."""
    model: onnx.ModelProto
    step: onnx.ModelProto | None = None


def checked_bytes(model: onnx.ModelProto, precision: str) -> bytes:
    model.ir_version = IR_VERSION
    onnx.checker.check_model(model, full_check=True)
    if precision in GPU_PRECISIONS and (faults := tensorrt_faults(model)):
        raise ModelError(f"TensorRT 10.3 would reject the {precision} graph: {'; '.join(faults)}")
    content: bytes = model.SerializeToString()
    return content


def make_golden(role: Role, graph: bytes, step: StepGraph | None = None) -> Golden:
    """Of some rendered pictures, those that the FP32 graph is firmest on."""
    session = OnnxRuntimeSession(graph)
    batches = rendered(role, _GOLDEN_CANDIDATES, _GOLDEN_SEED, [_GOLDEN_LINE_HEIGHTS]).batches
    widest = max(batch.shape[2] for batch in batches)
    candidates = np.concatenate([batch for batch in batches if batch.shape[2] == widest])
    outputs = session.run(candidates)
    if not are_finite(outputs):
        raise ModelError("the graph's outputs are not finite")
    firmness = [sum(one.firmness for one in found if one.label) for found in findings(role, outputs, step)]
    pictures = candidates[np.argsort(firmness)[-_GOLDEN_CROPS if role.input_shape[0] else -1 :]]
    return Golden(role, pictures, session.run(pictures), step)


def write_role_files(
    folder: Path, name: str, role: Role, graphs: dict[str, bytes], golden: Golden, cpu_precision: str = "fp32"
) -> Role:
    """`role` with these files in place of its own."""
    files = {key: PackFile.write(folder / f"{name}.{key}.onnx", graph) for key, graph in graphs.items()}
    proof = PackFile.write(folder / f"{name}.golden.npz", golden.to_bytes())
    step = PackFile.write(folder / f"{name}.step.onnx", golden.step.graph) if golden.step else None
    return replace(role, graphs=files, golden=proof, cpu_precision=cpu_precision, step=step)


def save_roles(pack: Pack, roles: dict[str, Role]) -> Pack:
    """Add or replace roles, and delete the files that only their old selves used."""
    saved = replace(pack, roles=pack.roles | roles)
    saved.save()
    before, after = ({one.file for role in p.roles.values() for one in role.files} for p in (pack, saved))
    for stale in before - after:
        (pack.folder / stale).unlink(missing_ok=True)
    return saved


def add_fp32_roles(pack: Pack, models: dict[str, NewRole]) -> Pack:
    """Nothing is written until all have proved that they run."""
    graphs = {name: checked_bytes(new.model, "fp32") for name, new in models.items()}
    steps = {name: StepGraph(checked_bytes(new.step, "fp32")) for name, new in models.items() if new.step}
    goldens = {name: make_golden(new.role, graphs[name], steps.get(name)) for name, new in models.items()}
    roles = {
        name: write_role_files(pack.folder, name, golden.role, {"fp32": graphs[name]}, golden)
        for name, golden in goldens.items()
    }
    return save_roles(pack, roles)
