"""The demo's meter-reading terminal, which polls the service in DL/T 645 over a pseudo-terminal."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from edge_ocr.profile.schema import Profile
from firmware_bridge.commissioning import poll_dlt645
from firmware_bridge.dlt645.items import identifier_of
from firmware_bridge.links.serial_port import PseudoTerminal

_ROUND_S = 2.0
_TIMEOUT_S = 0.6


@contextmanager
def polling_terminal(profile: Profile) -> Iterator[str]:
    """Gives the device on which to answer it. Prints each answer that differs from the last."""
    stopping = threading.Event()
    with closing(PseudoTerminal()) as port:
        thread = threading.Thread(target=_poll, args=(port, profile, stopping), name="demo terminal")
        thread.start()
        try:
            yield port.device
        finally:
            stopping.set()
            thread.join()


def _poll(port: PseudoTerminal, profile: Profile, stopping: threading.Event) -> None:
    answers = {
        (meter.address, identifier): ""
        for meter in profile.meters
        for register in meter.registers
        if meter.address and (identifier := identifier_of(register.name))
    }
    while not stopping.wait(_ROUND_S):
        for (address, identifier), last in answers.items():
            was_read, answer = poll_dlt645(port, address, identifier, _TIMEOUT_S)
            if stopping.is_set():
                return
            # Until the first round is over, there is rightly nothing to give.
            if answer != last and (was_read or last):
                print(f"DL/T 645 terminal: {answer}", flush=True)
                answers[address, identifier] = answer
