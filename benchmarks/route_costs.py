"""What each API route costs `edge-ocr run`, with a month of readings and with ten times as many."""

import ctypes
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import httpx
from api_pages import service
from costs import Cost

from edge_ocr.credentials import Credentials, Role
from edge_ocr.profile.site import Site
from edge_ocr.store.store import Store

_SLOTS_A_DAY = 96
_LEAST_REQUESTS, _LEAST_SECONDS = 3, 0.25

# A meter's register, counting up to where its display now stands. One reading in 97 is refused.
_READINGS = """
    WITH RECURSIVE slots (slot) AS (SELECT 0 UNION ALL SELECT slot + 1 FROM slots WHERE slot < ?1),
    made AS (
        SELECT key AS meter, slot * 900 AS steady_s, slot % 97 = 96 AS refused,
            printf('%.1f', value - (?1 - slot) / 100.0) AS shown FROM slots CROSS JOIN json_each(?2)
    )
    INSERT INTO readings (meter, series, register, value, primary_value, multiplier, unit, quality,
        captured_at, clock, steady_s, raw_text, confidence, decoded, model_sha256, profile_version)
    SELECT meter, 1, '1.8.0', iif(refused, NULL, shown), iif(refused, NULL, shown), '1', 'kWh',
        iif(refused, 'glare', 'good'), strftime('%Y-%m-%dT%H:%M:%f+00:00', ?3 + steady_s, 'unixepoch'),
        'synced', steady_s, shown, 0.99, iif(refused, NULL, shown), lower(hex(zeroblob(32))), '0123456789ab'
    FROM made
"""
_FREEZES = """INSERT INTO freezes (meter, register, kind, at, reading_id, value)
    SELECT meter, register, 'daily', captured_at, iif(value, id, NULL), value FROM readings
    WHERE captured_at LIKE '%T00:00:%'"""
_EVENTS = """INSERT INTO events (at, kind, message, meter, details)
    SELECT captured_at, 'refusing', quality, meter, '{}' FROM readings WHERE value IS NULL"""


def _add_history(site: Site, values_json: str, days: int) -> None:
    slots, midnight_s = days * _SLOTS_A_DAY, int(time.time()) // 86400 * 86400
    with closing(Store(site.database_path)) as store:
        store.execute(_READINGS, slots, values_json, midnight_s - days * 86400)
        store.execute(_FREEZES)
        store.execute(_EVENTS)


def _requests(client: httpx.Client, days: int, photo: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each route, and how to call it. Those that take a span are asked for the whole history."""
    now = datetime.now(timezone.utc)
    span = {"meter": "meter1", "since": (now - timedelta(days)).isoformat(), "until": now.isoformat()}
    for path in ("/", "/healthz", "/metrics", "/openapi.json"):
        yield f"GET {path}", {"url": client.base_url.join(path)}
    for path in "status access meters readings freezes events review readings.csv freezes.csv".split():
        yield f"GET {path}", {"url": path}
    for path in ("consumption", "consumption.csv", "evidence.zip"):
        yield f"GET {path}", {"url": path, "params": span}
    yield "GET meters/ID", {"url": "meters/meter1"}
    yield "GET cameras/ID/picture", {"url": "cameras/camera1/picture"}
    latest = client.post("read-now").json()["items"][0]
    for part in ("", "/crop", "/picture"):
        yield f"GET readings/ID{part}", {"url": f"readings/{latest['id']}{part}"}
    yield "POST read-now", {"url": "read-now"}
    word = {"value": latest["raw_text"], "by": "benchmark", "reason": "timing"}
    yield "POST readings/ID/correction", {"url": "readings/{}/correction", "json": word, "id": latest["id"]}
    yield "POST photos", {"url": "photos", "content": photo}


def _cpu_s(pid: int) -> float:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def _wait_until_idle(pid: int) -> None:
    """The service tidies its store after it starts, which is no route's cost."""
    before_s = -1.0
    while (now_s := _cpu_s(pid)) - before_s > 0.02:
        before_s = now_s
        time.sleep(0.5)


def _cost(client: httpx.Client, pid: int, method: str, request: dict[str, Any]) -> Cost:
    url, reading_id, process = str(request.pop("url")), request.pop("id", None), Path(f"/proc/{pid}")
    (process / "clear_refs").write_text("5")  # Starts the peak anew.
    times_s, before_s = list[float](), _cpu_s(pid)
    while len(times_s) < _LEAST_REQUESTS or sum(times_s) < _LEAST_SECONDS:
        start = time.perf_counter()
        answer = client.request(method, url.format(reading_id), **request).raise_for_status()
        times_s.append(time.perf_counter() - start)
        reading_id = reading_id and answer.json()["id"]  # A row can be corrected only once.
    peak_mb = int(re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())[0]) / 1024
    return Cost(statistics.median(times_s), (_cpu_s(pid) - before_s) / len(times_s), peak_mb)


def _described_routes(client: httpx.Client) -> set[str]:
    paths = client.get(client.base_url.join("/openapi.json")).json()["paths"]
    short = {path: re.sub(r"\{\w+\}", "ID", path.removeprefix("/api/v1/")) for path in paths}
    return {f"{method.upper()} {short[path]}" for path, methods in paths.items() for method in methods}


def route_costs(site: Site, values_json: str, days: int, photo: bytes) -> dict[str, Cost]:
    """`values_json` gives what each meter of the calibrated `site` shows."""
    _add_history(site, values_json, days)
    with service(site, "run", first_readings=0) as (client, pid):
        client.headers["Authorization"] = f"Bearer {Credentials(site).token(Role.admin)}"
        client.post("read-now").raise_for_status()
        _wait_until_idle(pid)
        costs = {
            route: _cost(client, pid, route.split()[0], request)
            for route, request in _requests(client, days, photo)
        }
        if untimed := _described_routes(client) - costs.keys():
            raise SystemExit(f"add these routes to the benchmark: {', '.join(sorted(untimed))}")
    return costs
