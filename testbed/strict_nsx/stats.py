"""What clients asked for and what they were told."""

import time
from collections import Counter

from .call import ApiError, Call, Gap, Injected, Json

TABLES = ("refusals", "errors", "denials", "throttles", "faults", "gaps")


class Stats:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.calls: Counter[str] = Counter()
        self.auth: Counter[str] = Counter()
        self.codes: dict[str, dict[str, Counter[str]]] = {table: {} for table in TABLES}
        self.mutations: list[Json] = []
        self.gap_messages: list[str] = []
        self.damage: list[str] = []
        self.connections: set[object] = set()
        self.peak_concurrency = 0

    def count(self, table: str, action: str, code: str) -> None:
        self.codes[table].setdefault(action, Counter())[code] += 1

    def answered(self, call: Call, status: int, error: ApiError | None) -> None:
        if call.auth:
            self.auth[call.auth] += 1
        if error and not isinstance(error, Injected):
            table = error.table or ("refusals" if call.mutates and status != 404 else "errors")
            self.count(table, call.action, str(error.code))
        if isinstance(error, Gap):
            self.gap_messages.append(f"{call.action}: {error}")
        if not error:
            self.damage += call.damage
        if call.mutates:
            entry: Json = {"at": round(time.monotonic() - self.started, 3), "action": call.action, "path": call.path}
            entry |= {"query": call.query, "body": call.data[:2000], "user": call.user, **call.notes}
            self.mutations.append(entry | {"status": status, "error": error.code if error else None})

    def report(self) -> Json:
        totals = {table: sum(codes.total() for codes in rows.values()) for table, rows in self.codes.items()}
        totals |= {"calls": self.calls.total(), "mutations": len(self.mutations), "damage": len(self.damage)}
        logs = {"mutations": self.mutations, "gap_messages": self.gap_messages, "damage": self.damage}
        load = {"peak_concurrency": self.peak_concurrency, "connections": len(self.connections)}
        return {"totals": totals, "calls": self.calls, "auth": self.auth, **self.codes, **logs, **load}
