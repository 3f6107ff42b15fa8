"""What clients asked for and what they were told."""

import time
from collections import Counter

from .call import Call
from .config import Json
from .errors import ApiError, Denial, Gap
from .world import Operation

TABLES = ("refusals", "errors", "denials", "faults", "gaps")


class Stats:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.calls: Counter[str] = Counter()
        self.codes: dict[str, dict[str, Counter[str]]] = {table: {} for table in TABLES}
        self.mutations: list[Json] = []
        self.gap_messages: list[str] = []
        # Mutations whose operations may yet fail, and whether a fault makes them.
        self.open: list[tuple[Json, Operation, bool]] = []

    def count(self, table: str, name: str, code: str) -> None:
        self.codes[table].setdefault(name, Counter())[code] += 1

    def answered(self, call: Call, error: ApiError | None, injected: bool) -> None:
        if isinstance(error, Gap):
            self.count("gaps", call.name, error.code)
            self.gap_messages.append(f"{call.name}: {error}")
        elif isinstance(error, Denial):
            self.count("denials", call.name, error.code)
        elif error and not injected:
            self.count("refusals" if call.mutates and error.status != 404 else "errors", call.name, error.code)
        if call.mutates:
            request = f"{call.text} {call.request.get_data().decode(errors='replace')}".strip()
            entry = {"at": round(time.monotonic() - self.started, 3), "action": call.name, "path": call.path.key}
            entry |= {"request": request[:2000], "if_match": call.request.headers.get("If-Match")}
            self.mutations.append(entry | {"error": error.code if error else None})
            if call.operation:
                self.open.append((self.mutations[-1], call.operation, call.doom is not None))

    def report(self) -> Json:
        for entry, operation, injected in self.open:
            if operation.error:
                entry["error"] = operation.error.code
                if not injected:
                    self.count("refusals", entry["action"], operation.error.code)
        self.open = [it for it in self.open if not it[1].done]
        totals = {table: sum(codes.total() for codes in rows.values()) for table, rows in self.codes.items()}
        totals["calls"] = self.calls.total()
        logs = {"mutations": self.mutations, "gap_messages": self.gap_messages}
        return {"totals": totals, "calls": self.calls, **self.codes, **logs}
