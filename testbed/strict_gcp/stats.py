"""What clients asked for and what they were told."""

import time
from collections import Counter

from .call import Call
from .config import Json
from .errors import ApiError, Gap


class Stats:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.calls: Counter[str] = Counter()
        self.codes: dict[str, dict[str, Counter[str]]] = {key: {} for key in ("refusals", "errors", "faults", "gaps")}
        self.mutations: list[Json] = []
        self.gap_messages: list[str] = []

    def count(self, table: str, name: str, code: str) -> None:
        self.codes[table].setdefault(name, Counter())[code] += 1

    def gap(self, name: str, gap: Gap) -> None:
        self.count("gaps", name, gap.reason)
        self.gap_messages.append(f"{name}: {gap}")

    def answered(self, call: Call, error: ApiError | None, injected: bool) -> None:
        if isinstance(error, Gap):
            self.gap(call.name, error)
        elif error and not injected:
            self.count("refusals" if call.mutates and error.status != 404 else "errors", call.name, error.reason)
        if call.mutates:
            entry = {"at": round(time.monotonic() - self.started, 3), "action": call.name, "request": call.text[:2000]}
            self.mutations.append({**entry, "error": error.reason if error else None})

    def report(self) -> Json:
        totals = {table: sum(codes.total() for codes in rows.values()) for table, rows in self.codes.items()}
        totals["calls"] = self.calls.total()
        logs = {"mutations": self.mutations, "gap_messages": self.gap_messages}
        return {"totals": totals, "calls": self.calls, **self.codes, **logs}
