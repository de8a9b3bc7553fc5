"""The API's questions. Each costs about as much with millions of rows stored as with a few.

SQLite builds the JSON: Python's driver would queue for the interpreter lock again after every row.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from edge_ocr.store.database import TABLES
from edge_ocr.store.records import Event, Freeze, Reading
from edge_ocr.store.store import Store

Table = type[Reading] | type[Freeze] | type[Event]
LARGEST_ID = 2**63 - 1

_TIME_COLUMNS = {Reading: "captured_at", Freeze: "at", Event: "at"}
_SUCCESSORS = {
    Reading: "(SELECT min(id) FROM readings WHERE supersedes = this.id)",
    Freeze: """(SELECT min(id) FROM freezes WHERE (meter, register, kind, at)
        = (this.meter, this.register, this.kind, this.at) AND id > this.id)""",
}


@dataclass(frozen=True, kw_only=True)
class Selection:
    table: Table
    meter: str | None = None
    register: str | None = None
    kind: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Not included."""
    standing: bool = False
    """Leave out the rows that a later one supersedes."""
    newest_first: bool = False


def _distinct(column: str, condition: str) -> str:
    """SQL for a column's values, which hops through an index where DISTINCT would read all of it."""
    least = f"SELECT min({column}) FROM readings WHERE {condition}"
    return f"""(WITH RECURSIVE found (name) AS (
        {least} UNION ALL SELECT ({least} AND {column} > name) FROM found WHERE name IS NOT NULL
    ) SELECT name FROM found)"""


def _ids(store: Store, sql: str, *parameters: object) -> list[int]:
    ids: list[int] = json.loads(store.execute(f"SELECT json_group_array(id) FROM ({sql})", *parameters)[0][0])
    return ids


def _where(selection: Selection) -> tuple[str, list[object]]:
    table, time = selection.table, _TIME_COLUMNS[selection.table]
    meter, register = selection.meter, selection.register
    terms: dict[str, object] = {
        "meter = ?": meter,
        "register = ?": register,
        "kind = ?": selection.kind,
        f"{time} >= ?": selection.since,
        f"{time} < ?": selection.until,
    }
    source, fixed = f"{TABLES[table]} AS this", "1"
    if table is Reading and (meter, register) != (None, None):
        # With both columns named, the index gives each register's rows in id order, and SQLite merges them.
        source += " INDEXED BY readings_by_register"
        if meter is None:
            fixed = f"meter IN {_distinct('meter', '1')}"
        if register is None:
            fixed = f"register IN {_distinct('register', 'meter = ?1')}"
    given = {term: value for term, value in terms.items() if value is not None}
    standing = [f"{_SUCCESSORS[table]} IS NULL"] if selection.standing else []
    return f"{source} WHERE {' AND '.join([*given, fixed, *standing])}", list(given.values())


def _id_ranges(store: Store, selection: Selection) -> Iterator[tuple[int, int]]:
    """The first and last id of each stretch that can hold rows from the selection's time, oldest first."""
    if selection.table is not Reading or not (selection.since or selection.until):
        yield 0, LARGEST_ID
        return
    overlaps = "latest >= coalesce(?2, '') AND earliest < coalesce(?3, 'z')"
    next_span = f"SELECT min(first_id) FROM reading_spans WHERE first_id > ?1 AND ({overlaps}) = ?4"
    end: int | None = 0
    while end is not None:
        if (start := store.execute(next_span, end, selection.since, selection.until, True)[0][0]) is None:
            return
        end = store.execute(next_span, start, selection.since, selection.until, False)[0][0]
        yield start, LARGEST_ID if end is None else end - 1


def page_ids(store: Store, selection: Selection, after: int, limit: int) -> list[int]:
    """Those that follow `after` in the selection's order. After 0 comes the first of either order."""
    where, values = _where(selection)
    ranges, order = list(_id_ranges(store, selection)), "ASC"
    lowest, highest = after + 1, LARGEST_ID
    if selection.newest_first:
        ranges, order, lowest, highest = ranges[::-1], "DESC", 0, after - 1 if after else LARGEST_ID
    sql = f"SELECT id FROM {where} AND id BETWEEN ? AND ? ORDER BY id {order} LIMIT ?"
    ids: list[int] = []
    for first, last in ranges:
        first, last = max(first, lowest), min(last, highest)
        if first <= last and len(ids) < limit:
            ids += _ids(store, sql, *values, first, last, limit - len(ids))
    return ids


def _json_column(name: str, kind: object) -> str:
    if kind is datetime:
        return f"replace({name}, '+00:00', 'Z')"
    if kind is bool:
        return f"json(iif({name}, 'true', 'false'))"
    return f"json({name})" if name == "details" else name


def rows_json(store: Store, table: Table, ids: Sequence[int]) -> str:
    """An array of the rows as `as_json` has them, each with the id of any row that supersedes it."""
    pairs = [f"'{column.name}', {_json_column(column.name, column.type)}" for column in fields(table)]
    if table in _SUCCESSORS:
        pairs.append(f"'superseded_by', {_SUCCESSORS[table]}")
    wanted = "(SELECT value AS wanted FROM json_each(?))"
    sql = f"""SELECT json_group_array(json_object({", ".join(pairs)}))
        FROM {wanted} CROSS JOIN {TABLES[table]} AS this ON id = wanted"""
    return str(store.execute(sql, json.dumps(ids))[0][0])


def rows(store: Store, table: Table, ids: Sequence[int]) -> list[dict[str, Any]]:
    return list(json.loads(rows_json(store, table, ids)))


def has_given(store: Store, table: Table, row_id: int) -> bool:
    """Whether an id can be this store's, even if its row has been pruned.

    The ids of a store that took a damaged one's place go on rising, and its first span says from where.
    """
    lowest = "(SELECT min(first_id) FROM reading_spans)" if table is Reading else "1"
    sql = f"SELECT 1 FROM sqlite_sequence WHERE name = ? AND ? BETWEEN {lowest} AND seq"
    return not row_id or bool(store.execute(sql, TABLES[table], row_id))


def refused_ids(store: Store, before: int, limit: int, except_for: Sequence[str]) -> list[int]:
    """Standing refusals, newest first."""
    refused = "quality != 'good'"
    reasons = f"SELECT name FROM {_distinct('quality', refused)} EXCEPT SELECT value FROM json_each(?)"
    sql = f"""SELECT id FROM readings AS this INDEXED BY refused_readings
        WHERE {refused} AND quality IN ({reasons}) AND id < ? AND {_SUCCESSORS[Reading]} IS NULL
        ORDER BY id DESC LIMIT ?"""
    return _ids(store, sql, json.dumps(except_for), before, limit)


def freeze_at(store: Store, meter: str, register: str, at: datetime) -> Freeze | None:
    return next(iter(store.midnights(meter, register, at, at)), None)


def good_beside(store: Store, row: Reading, later: bool) -> Reading | None:
    """The standing good reading captured next before or after `row`."""
    sign, order = (">", "ASC") if later else ("<", "DESC")
    condition = f"""meter = ? AND register = ? AND series = ? AND steady_s {sign} ? AND decoded IS NOT NULL
        AND value IS NOT NULL AND {_SUCCESSORS[Reading]} IS NULL ORDER BY steady_s {order} LIMIT 1"""
    return next(
        iter(store.select(Reading, condition, row.meter, row.register, row.series, row.steady_s)), None
    )


def confirmed_ids(store: Store, meter: str, since: datetime, until: datetime) -> list[int]:
    """Readings to which a person gave the value."""
    sql = """SELECT id FROM readings INDEXED BY confirmed_readings
        WHERE confirmed AND captured_at >= ? AND captured_at < ? AND meter = ?"""
    return _ids(store, sql, since, until, meter)


def confirmed_readings(store: Store) -> list[tuple[Reading, str]]:
    """Those that stand, in the order of capture, each with its value as the person typed it."""
    typed = {
        store.capture_id(event.details["reading"]): event.details.get("typed")
        for event in store.select(Event, "kind = 'corrected' ORDER BY id")
    }
    confirmed = "SELECT id FROM readings INDEXED BY confirmed_readings WHERE confirmed"
    condition = f"id IN ({confirmed}) AND value IS NOT NULL AND {_SUCCESSORS[Reading]} IS NULL"
    rows = store.select(Reading, f"{condition} ORDER BY steady_s, id")
    return [(row, typed.get(store.capture_id(row.id)) or f"{row.value:f}") for row in rows]


def versions(store: Store, reading_id: int) -> list[int]:
    """The camera's own row, and each that has superseded it in turn."""
    ids = [store.capture_id(reading_id)]
    while later := store.successor(ids[-1]):
        ids.append(later.id)
    return ids


def event_ids(
    store: Store, meter: str, since: datetime, until: datetime, readings: Sequence[int]
) -> list[int]:
    """What befell the unit or the meter in a span, and what was said of these readings at any time."""
    sql = """WITH named AS (SELECT value FROM json_each(?4))
        SELECT id FROM events WHERE coalesce(meter, ?1) = ?1 AND (at >= ?2 AND at < ?3 OR EXISTS (
            SELECT 1 FROM json_each(details, '$.superseded') WHERE value IN named
        )) ORDER BY id"""
    return _ids(store, sql, meter, since, until, json.dumps(readings))
