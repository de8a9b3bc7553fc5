"""`edge-ocr bridge`: tools for commissioning a line to a terminal."""

import math
import re
from collections.abc import Iterable
from contextlib import closing, suppress
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from edge_ocr.errors import EdgeOcrError

if TYPE_CHECKING:
    from firmware_bridge.settings import SerialLine

app = typer.Typer(no_args_is_help=True, help="Poll meters as a terminal does, or listen to a line.")


class Protocol(str, Enum):
    dlt645 = "dlt645"
    modbus = "modbus"


class Parity(str, Enum):
    none = "none"
    even = "even"
    odd = "odd"


ProtocolOption = Annotated[Protocol, typer.Option(case_sensitive=False, help="What is spoken on the line.")]
BaudOption = Annotated[
    int | None, typer.Option(min=300, max=115200, help="Else 2400 for DL/T 645, and 9600 for Modbus.")
]
ParityOption = Annotated[Parity, typer.Option(case_sensitive=False, help="Use none on a pseudo-terminal.")]
StopBitsOption = Annotated[int, typer.Option(min=1, max=2)]


def _line(device: str, protocol: Protocol, baud: int | None, parity: Parity, stop_bits: int) -> "SerialLine":
    from firmware_bridge.settings import Dlt645Line, SerialLine

    if not device.strip():
        raise EdgeOcrError("name the serial device, such as /dev/ttyUSB0")
    kind = Dlt645Line if protocol is Protocol.dlt645 else SerialLine
    given = {"device": device, "parity": parity.value, "stop_bits": stop_bits}
    return kind.model_validate(given | ({"baud": baud} if baud else {}))


@app.command()
def poll(
    target: Annotated[str, typer.Argument(help="A serial device, or tcp://HOST:PORT for Modbus TCP.")],
    items: Annotated[
        list[str] | None,
        typer.Argument(help="Registers such as 1.8.0, which is the default, or DL/T 645 identifiers."),
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="The meter's address or Modbus unit. Else any meter, or unit 1.")
    ] = None,
    protocol: ProtocolOption = Protocol.dlt645,
    baud: BaudOption = None,
    parity: ParityOption = Parity.even,
    stop_bits: StopBitsOption = 1,
    low_word_first: Annotated[bool, typer.Option("--low-word-first", help="For Modbus.")] = False,
    timeout: Annotated[float, typer.Option(min=0.05, max=60, help="Seconds to wait for a reply.")] = 2,
) -> None:
    """Ask a meter for values. Exits with 1 unless every one is read."""
    over_tcp = target.lower().startswith("tcp://")
    wanted = items or ["1.8.0"]
    line = _line(target, protocol, baud, parity, stop_bits)
    if over_tcp or protocol is Protocol.modbus:
        outcomes = _poll_modbus(line, over_tcp, address or "1", wanted, low_word_first, timeout)
    else:
        outcomes = _poll_dlt645(line, address, wanted, timeout)
    all_read = True
    for was_read, outcome in outcomes:
        print(outcome, flush=True)
        all_read &= was_read
    raise typer.Exit(0 if all_read else 1)


def _poll_dlt645(
    line: "SerialLine", address: str | None, items: list[str], timeout_s: float
) -> Iterable[tuple[bool, str]]:
    from firmware_bridge.commissioning import poll_dlt645
    from firmware_bridge.dlt645.frames import ANY_ADDRESS
    from firmware_bridge.dlt645.items import identifier_of
    from firmware_bridge.links.serial_port import SerialPort

    padded = (address or ANY_ADDRESS).upper().zfill(12)
    if len(padded) != 12 or not re.fullmatch(r"(AA)*[0-9]*", padded):
        raise EdgeOcrError(
            f"{address!r} is no address: give up to 12 digits, or 12 with AA for leading pairs"
        )
    identifiers = [identifier_of(item) or item.upper() for item in items]
    for identifier in identifiers:
        if not re.fullmatch(r"([0-9A-F]{4}){1,2}", identifier):
            raise EdgeOcrError(f"{identifier!r} is no item: write it as 1.8.0, 00010000 or, for 1997, 9010")
    with closing(SerialPort(line)) as port:
        for identifier in identifiers:
            yield poll_dlt645(port, padded, identifier, timeout_s)


def _poll_modbus(
    line: "SerialLine", over_tcp: bool, unit: str, items: list[str], low_word_first: bool, timeout_s: float
) -> Iterable[tuple[bool, str]]:
    from firmware_bridge.commissioning import poll_modbus
    from firmware_bridge.links.modbus_clients import RtuClient, TcpClient
    from firmware_bridge.modbus.register_map import block_start

    if not re.fullmatch(r"[0-9]{1,3}", unit) or not 1 <= int(unit) <= 247:
        raise EdgeOcrError(f"{unit!r} is no Modbus unit: give 1 to 247")
    starts = {item: start for item in items if (start := block_start(item)) is not None}
    if unknown := set(items) - set(starts):
        raise EdgeOcrError(f"{min(unknown)!r} is no energy register: write it as 1.8.0")
    client = TcpClient(*_host_and_port(line.device), timeout_s) if over_tcp else RtuClient(line, timeout_s)
    with closing(client):
        for item, start in starts.items():
            was_read, outcome = poll_modbus(
                client, int(unit), start, "low_first" if low_word_first else "high_first"
            )
            yield was_read, f"from unit {unit}: {item} = {outcome}"


def _host_and_port(url: str) -> tuple[str, int]:
    from urllib.parse import urlsplit

    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise EdgeOcrError(f"{url!r} is no target: write it as tcp://127.0.0.1:5020")


@app.command()
def monitor(
    device: Annotated[str, typer.Argument(help="A serial device that the service is not using.")],
    protocol: ProtocolOption = Protocol.dlt645,
    baud: BaudOption = None,
    parity: ParityOption = Parity.even,
    stop_bits: StopBitsOption = 1,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long, not at Ctrl-C.")] = None,
) -> None:
    """Decode the traffic on a line. Sends nothing."""
    from datetime import datetime

    from firmware_bridge import commissioning
    from firmware_bridge.links.serial_port import SerialPort

    line = _line(device, protocol, baud, parity, stop_bits)
    with closing(SerialPort(line)) as port, suppress(KeyboardInterrupt):
        typer.echo(f"Listening on {line.device} at {line.baud} bit/s, parity {line.parity}", err=True)
        duration_s = math.inf if seconds is None else seconds
        for meaning in commissioning.monitor(port, protocol is Protocol.modbus, duration_s):
            print(datetime.now().astimezone().time().isoformat("milliseconds"), meaning, flush=True)
