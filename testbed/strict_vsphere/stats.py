"""What clients asked for and what they were told."""

import time
from collections import Counter

from .call import Call
from .config import Json
from .wire import Fault, Gap

TABLES = ("refusals", "errors", "denials", "faults", "gaps")
DENIED = ("NotAuthenticated", "InvalidLogin", "unauthenticated")
GONE = ("ManagedObjectNotFound", "NotFound", "PbmFaultNotFound", "not_found")


class Stats:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.calls: Counter[str] = Counter()
        self.codes: dict[str, dict[str, Counter[str]]] = {table: {} for table in TABLES}
        self.mutations: list[Json] = []
        self.gap_messages: list[str] = []
        self.failed_logins = 0

    def count(self, table: str, name: str, code: str) -> None:
        self.codes[table].setdefault(name, Counter())[code] += 1

    def received(self, call: Call) -> None:
        self.calls[call.name] += 1
        if call.mutates:
            target = call.request.findtext("volumeIds/id") or call.request.findtext("profileId/uniqueId")
            call.entry = {"at": round(time.monotonic() - self.started, 3), "action": call.name}
            call.entry |= {"target": target or call.this.id, "name": call.target_name}
            call.entry |= {"request": call.text[:4000], "error": None}
            self.mutations.append(call.entry)

    def failed(self, call: Call, fault: Fault) -> None:
        """Also for a failure inside a task or a result, whenever it comes."""
        if call.backstage:
            return
        call.entry["error"] = fault.kind
        if call.name in ("Login", "POST session") and fault.kind in DENIED:
            self.failed_logins += 1
        if fault.injected:
            return
        if isinstance(fault, Gap) or fault.kind in ("InvalidRequest", "MethodNotFound"):
            self.count("gaps", call.name, fault.kind)
            self.gap_messages.append(f"{call.name}: {fault.message}")
        elif fault.kind in DENIED:
            self.count("denials", call.name, fault.kind)
        else:
            done = fault.kind in GONE or (call.name, fault.kind) == ("PowerOffVM_Task", "InvalidPowerState")
            self.count("refusals" if call.mutates and not done else "errors", call.name, fault.kind)

    def report(self, open_sessions: int) -> Json:
        totals = {table: sum(codes.total() for codes in rows.values()) for table, rows in self.codes.items()}
        totals |= {"calls": self.calls.total(), "failed_logins": self.failed_logins, "open_sessions": open_sessions}
        logs = {"mutations": self.mutations, "gap_messages": self.gap_messages}
        return {"totals": totals, "calls": self.calls, **self.codes, **logs}
