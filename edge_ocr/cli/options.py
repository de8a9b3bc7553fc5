"""Options that several commands share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer


class Crop(str, Enum):
    register = "register"
    line = "line"


def _address(text: str) -> str:
    from edge_ocr.profile.api_settings import parse_host

    try:
        return parse_host(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


AsOption = Annotated[
    Crop | None, typer.Option("--as", help="Each picture is already one display window, or one text line.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
ModelsOption = Annotated[
    str | None,
    typer.Option(metavar="PACK", help="A pack's name or folder. It replaces the roles that it has."),
]
LexiconOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="Settle doubtful characters by this text or CSV list, such as an asset register, or `builtin`.",
    ),
]
TrigramOption = Annotated[
    bool | None,
    typer.Option("--trigram/--no-trigram", help="Settle them by the language model. [default: by the pack]"),
]
SiteOption = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder of the site's profile and readings.")
]
HostOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        parser=_address,
        help="Serve it besides 127.0.0.1, with TLS and tokens. Overrules the profile's [api] host.",
    ),
]
ApiPortOption = Annotated[
    int | None, typer.Option(min=0, max=65535, help="Overrules the profile's, or 8080; 0 takes a free one.")
]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")]
