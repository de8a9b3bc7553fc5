"""A model pack: a folder of ONNX graphs and the manifest that says how to use them."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from edge_ocr.errors import ModelError
from edge_ocr.files import write_atomically

MANIFEST = "manifest.json"
FORMAT = 1
ATTENTION = "attention"
"""The one decoder that needs a second graph."""

GPU_PRECISIONS = ("int8", "fp16", "fp32")
"""In the order that a GPU tries them. The fourth precision, "uint8", is 8-bit as a CPU wants it."""


@dataclass(frozen=True)
class PackFile:
    file: str
    sha256: str

    def __post_init__(self) -> None:
        if Path(self.file).name != self.file or len(bytes.fromhex(self.sha256)) != 32:
            raise ValueError(f"{self.file} needs a plain file name and a SHA-256")

    @classmethod
    def write(cls, path: Path, content: bytes) -> "PackFile":
        write_atomically(path, content)
        return cls(path.name, hashlib.sha256(content).hexdigest())


@dataclass(frozen=True)
class Role:
    """One job of a pack. Its graphs take uint8 pictures shaped (batch, height, width, channels)."""

    decoder: str
    input_shape: list[int | None]
    """Height, width and channels; None where it varies. Three channels are BGR."""
    graphs: dict[str, PackFile]
    """By precision."""
    charset: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)
    golden: PackFile | None = None
    """Rendered pictures with the FP32 graph's outputs, which every other way of running it must match."""
    cpu_precision: str = "fp32"
    step: PackFile | None = None
    """For an attention decoder, the FP32 graph that gives the next character from the others' outputs."""

    @classmethod
    def parse(cls, entry: dict[str, Any]) -> "Role":
        graphs = {precision: PackFile(**file) for precision, file in entry["graphs"].items()}
        golden, step = (PackFile(**entry[key]) if entry.get(key) else None for key in ("golden", "step"))
        role = replace(cls(**entry), graphs=graphs, golden=golden, step=step)
        if (role.decoder == ATTENTION) != bool(step):
            raise ValueError("a role has a step graph if its decoder is attention, and only then")
        if missing := {"fp32", role.cpu_precision} - set(graphs):
            raise ValueError(f"a role lacks its {' and '.join(sorted(missing))} graph")
        if len(role.input_shape) != 3 or not role.input_shape[2]:
            raise ValueError("an input shape is a height, a width and a number of channels")
        return role

    @property
    def files(self) -> list[PackFile]:
        return [*self.graphs.values(), *filter(None, [self.golden, self.step])]


@dataclass(frozen=True)
class Pack:
    folder: Path
    name: str
    architecture: str
    licence: str
    roles: dict[str, Role]

    @classmethod
    def load(cls, folder: Path) -> "Pack":
        path = folder / MANIFEST
        try:
            manifest = json.loads(path.read_bytes())
            if (version := manifest.pop("format")) != FORMAT:
                raise ModelError(f"{path} has format {version}, and this release reads format {FORMAT}")
            roles = {name: Role.parse(entry) for name, entry in manifest.pop("roles").items()}
            if not all(map(str.isidentifier, roles)):
                raise ValueError("a role's name is one word")
            return cls(folder, roles=roles, **manifest)
        except OSError as error:
            raise ModelError(
                f"{folder} is not a model pack: cannot read {MANIFEST} ({error.strerror})"
            ) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path} is damaged: {error!r}") from error

    def save(self) -> None:
        manifest: dict[str, Any] = {"format": FORMAT} | asdict(self)
        del manifest["folder"]
        # Earlier releases refuse a key that they do not know, even an empty one.
        for role in manifest["roles"].values():
            if not role["step"]:
                del role["step"]
        write_atomically(
            self.folder / MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n"
        )

    def read(self, file: PackFile) -> bytes:
        """A file's content, checked against the manifest's hash."""
        path = self.folder / file.file
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"cannot read {path}: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != file.sha256:
            raise ModelError(f"{path} does not match the hash in its manifest; install the pack again")
        return content

    def graph_bytes(self, role: str, precision: str) -> bytes:
        return self.read(self.roles[role].graphs[precision])
