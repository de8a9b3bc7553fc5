"""How fast pages come from 5 million readings, and what CSV exports and uploads cost the service.

The service is `edge-ocr demo` in another process, reading its cabinet every second. Its store holds
four and a half years of 32 more meters, with refusals, late corrections and a day in 1970.
"""

import argparse
import json
import random
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

import httpx
import numpy as np
from costs import EDGE_OCR

from edge_ocr.capture.images import encode_jpeg
from edge_ocr.commissioning.demo_site import prepare_demo_site
from edge_ocr.credentials import Credentials, Role
from edge_ocr.profile.site import Site
from edge_ocr.reader import Reader
from edge_ocr.service.eyes import Eyes
from edge_ocr.simulation.cabinet import Cabinet
from edge_ocr.simulation.demo_cabinet import DEMO_METERS
from edge_ocr.store.store import Store

METERS, SLOT_S, CHUNK = 32, 900, 100_000
WATCH_S = 12

# Every 5,000th row corrects one of 14 days before. The last meter is retired after the first 100,000.
SEED = f"""
    WITH RECURSIVE ids (id) AS (SELECT ?1 UNION ALL SELECT id + 1 FROM ids WHERE id < ?2),
    captures AS (SELECT id, iif(id % 5000 = 0 AND id > 50000, id - 43008, id) AS capture FROM ids),
    made AS (
        SELECT id, capture, capture / {METERS} * {SLOT_S} AS steady_s,
            id = capture AND id % 97 = 0 AS refused,
            printf('%.2f', capture / 100.0) AS shown, id BETWEEN 200000 AND 203000 AS in_1970 FROM captures
    )
    INSERT INTO readings (id, meter, series, register, value, primary_value, multiplier, unit, quality,
        captured_at, clock, steady_s, raw_text, confidence, decoded, model_sha256, profile_version,
        supersedes)
    SELECT id, iif(capture < 100000 AND capture % {METERS} = 31, 'retired', 'bay' || (capture % {METERS})), 1,
        iif(capture % 4, '1.8.0', '2.8.0'), iif(refused, NULL, shown), iif(refused, NULL, shown), '1', 'kWh',
        iif(refused, 'glare', 'good'),
        strftime('%Y-%m-%dT%H:%M:%f+00:00', iif(in_1970, 0, ?3) + steady_s, 'unixepoch'),
        iif(in_1970, 'invalid', 'synced'), steady_s, shown, 0.99, iif(refused, NULL, shown),
        lower(hex(zeroblob(32))), '0123456789ab', nullif(capture, id)
    FROM made
"""


def prepare(site: Site, rows: int) -> None:
    prepare_demo_site(site, Eyes(Reader("builtin")))
    document = site.document()
    document["site"]["interval"] = "1s"
    site.save(document)
    start_s = int(time.time()) - 600 - rows // METERS * SLOT_S
    with closing(Store(site.database_path)) as store:
        for first in range(1, rows + 1, CHUNK):
            store.execute(SEED, first, min(first + CHUNK - 1, rows), start_s)


@contextmanager
def service(site: Site, verb: str = "demo", first_readings: int = 8) -> Iterator[tuple[httpx.Client, int]]:
    command = [EDGE_OCR, verb, "--site", site.folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            url = next(line.split()[-1] for line in process.stdout if line.startswith("Serving on"))
            threading.Thread(target=process.stdout.read, daemon=True).start()
            with httpx.Client(base_url=f"{url}/api/v1/", trust_env=False, timeout=120) as client:
                newest = newest_id(client)
                while newest_id(client) < newest + first_readings:
                    time.sleep(0.5)
                yield client, process.pid
        finally:
            process.send_signal(signal.SIGINT)


def newest_id(client: httpx.Client) -> int:
    return client.get("readings", params={"order": "newest", "limit": 1}).json()["next"]


def pages(client: httpx.Client, rows: int, requests: int) -> dict[str, object]:
    dice, now, first = random.Random(0), datetime.now(timezone.utc), newest_id(client)

    def moment() -> datetime:
        return now - timedelta(seconds=dice.uniform(86400, rows / METERS * SLOT_S))

    def cursor() -> dict[str, object]:
        return {"after": dice.randrange(rows)}

    def bay() -> dict[str, object]:
        return {"meter": f"bay{dice.randrange(METERS - 1)}"}

    def span(days: int) -> dict[str, object]:
        return {"since": (since := moment()).isoformat(), "until": (since + timedelta(days=days)).isoformat()}

    kinds: dict[str, Callable[[], dict[str, object]]] = {
        "cursor": cursor,
        "cursor, 1000 rows": lambda: cursor() | {"limit": 1000},
        "meter": lambda: cursor() | bay(),
        "register": lambda: cursor() | {"register": "2.8.0"},
        "since": lambda: {"since": moment().isoformat()},
        "one day": lambda: span(1),
        "meter and month": lambda: bay() | span(30),
        "retired meter since": lambda: {"meter": "retired", "since": moment().isoformat()},
        "newest standing until": lambda: {"order": "newest", "standing": True, "until": moment().isoformat()},
    }
    times_ms: dict[str, list[float]] = {name: [] for name in kinds}
    counts = dict.fromkeys(kinds, 0)
    for _ in range(requests):
        for name, query in kinds.items():
            start = time.perf_counter()
            answer = client.get("readings", params=query()).raise_for_status()
            times_ms[name].append(1000 * (time.perf_counter() - start))
            counts[name] += len(answer.json()["items"])
    report: dict[str, object] = {
        name: {
            "p50_ms": round(float(np.median(times)), 1),
            "p95_ms": round(float(np.percentile(times, 95)), 1),
            "mean_rows": round(counts[name] / requests),
        }
        for name, times in times_ms.items()
    }
    return report | {"readings_stored_meanwhile": newest_id(client) - first}


def resident_mb(pid: int) -> int:
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def export(client: httpx.Client, pid: int) -> dict[str, object]:
    before, start, lines, size, samples = resident_mb(pid), time.monotonic(), 0, 0, []
    with client.stream("GET", "readings.csv") as answer:
        for chunk in answer.iter_bytes(2**20):
            lines, size = lines + chunk.count(b"\n"), size + len(chunk)
            samples.append(resident_mb(pid))
    return {
        "rows": lines - 1,
        "mb": size // 10**6,
        "seconds": round(time.monotonic() - start),
        "resident_mb_before": before,
        "most_resident_mb_by_fifth": [int(part.max()) for part in np.array_split(samples, 5)],
    }


def rounds_under_load(client: httpx.Client, pid: int, site: Site) -> dict[str, object]:
    """What the loop stores while four clients send photos, or one takes a CSV, as fast as they can."""
    headers = {"Authorization": f"Bearer {Credentials(site).token(Role.admin)}"}
    photo, done = encode_jpeg(Cabinet(DEMO_METERS, 3, (4000, 3000)).photo(0)), threading.Event()

    def upload() -> None:
        while not done.is_set():
            if client.post("photos", content=photo, headers=headers).status_code != 200:
                time.sleep(0.05)

    def download() -> None:
        with client.stream("GET", "readings.csv") as answer:
            any(done.is_set() for _ in answer.iter_bytes())

    report = {}
    for name, loads in (("alone", []), ("uploads", [upload] * 4), ("csv", [download])):
        first, most_mb = newest_id(client), 0
        done.clear()
        with ThreadPoolExecutor() as pool:
            running = [pool.submit(load) for load in loads]
            for _ in range(WATCH_S * 10):
                time.sleep(0.1)
                most_mb = max(most_mb, resident_mb(pid))
            report[name] = {"readings": newest_id(client) - first, "most_resident_mb": most_mb}
            done.set()
        for load in running:
            load.result()
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--requests", type=int, default=300, help="of each kind of page")
    parser.add_argument("--site", type=Path, help="keep the store here, and use it again")
    parser.add_argument(
        "--parts", nargs="*", choices=["pages", "load", "csv"], default=["pages", "load", "csv"]
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(options.site or Path(scratch))
        if not site.database_path.exists():
            prepare(site, options.rows)
        for part in options.parts:
            with service(site) as (client, pid):
                if part == "pages":
                    report = pages(client, options.rows, options.requests)
                else:
                    report = export(client, pid) if part == "csv" else rounds_under_load(client, pid, site)
            print(json.dumps({part: report}), flush=True)


if __name__ == "__main__":
    main()
