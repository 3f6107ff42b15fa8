"""The course of a call through latency, faults and statistics, and the common part of the control API."""

import copy
import json
import logging
import threading
import time
from abc import ABC, abstractmethod
from typing import Any

from . import faults
from .call import ApiError, Call, Gap, Json, Reply
from .settings import Settings
from .stats import Stats

log = logging.getLogger(__name__)


class Service(ABC):
    """One lock covers all state, and is never held while a call waits."""

    def __init__(self, settings: Settings) -> None:
        self.lock, self.settings, self.stats = threading.Lock(), settings, Stats()
        self.faults: list[faults.Rule] = []
        self.active: list[Call] = []

    @abstractmethod
    def classify(self, call: Call) -> None:
        """Names the call's action. It never fails."""

    @abstractmethod
    def admit(self, call: Call) -> None:
        """Checks credentials and limits."""

    @abstractmethod
    def answer(self, call: Call) -> Reply: ...

    @abstractmethod
    def failure(self, error: ApiError) -> Reply: ...

    @abstractmethod
    def settle(self) -> None:
        """Does the work that has come due."""

    @abstractmethod
    def command(self, name: str, body: Any) -> Any:
        """The service's own control calls. `name` has the method in it."""

    def forked(self) -> None:
        self.lock, self.active = threading.Lock(), []

    def report(self) -> Json:
        return self.stats.report()

    def reset_stats(self) -> None:
        self.stats = Stats()

    def handle(self, call: Call, connection: object) -> Reply:
        if call.parts[0] == "_strict":
            with self.lock:
                try:
                    self.settle()
                    return Reply(copy.deepcopy(self.control(call)) or ([] if call.method == "GET" else {}))
                except (ApiError, LookupError, TypeError, ValueError) as error:
                    return Reply({"error": repr(error)}, 400)
        self.classify(call)
        if call.backstage:
            with self.lock:
                return self.apply(call, None, None)
        with self.lock:
            refusal, fault = self.arrive(call, connection)
        try:
            time.sleep(self.settings.latency / 2000 + (fault.hang if fault else 0))
            with self.lock:
                reply = self.apply(call, refusal, fault)
            time.sleep(self.settings.latency / 2000 + (fault.stall if fault else 0))
        finally:
            with self.lock:
                self.active.remove(call)
        call.drop = bool(fault and fault.drop)
        return reply

    def arrive(self, call: Call, connection: object) -> tuple[ApiError | None, faults.Rule | None]:
        self.active.append(call)
        self.stats.calls[call.action] += 1
        self.stats.connections.add(connection)
        self.stats.peak_concurrency = max(self.stats.peak_concurrency, len(self.active))
        try:
            self.admit(call)
        except ApiError as refusal:
            return refusal, None
        fault = next((rule for rule in self.faults if rule.fires(call)), None)
        if fault:
            self.stats.count("faults", call.action, fault.label)
        return None, fault

    def apply(self, call: Call, error: ApiError | None, fault: faults.Rule | None) -> Reply:
        try:
            self.settle()
            if error:
                raise error
            if fault:
                fault.refuse(call)
            reply = self.answer(call)
        except ApiError as raised:
            error = raised
        except Exception as crash:
            log.exception("%s crashed", call.action)
            error = Gap(repr(crash))
        if error:
            reply = self.failure(error)
            reply.headers |= error.headers
        if not call.backstage:
            self.stats.answered(call, reply.status, error)
        return reply

    def control(self, call: Call) -> Any:
        name, body = f"{call.method} {'/'.join(call.parts[1:])}", json.loads(call.data or "null")
        match name:
            case "GET stats":
                return self.report()
            case "POST reset-stats":
                self.reset_stats()
            case "POST faults":
                self.faults = faults.parse(body)
            case "POST config":
                self.settings.update(body)
            case _:
                return self.command(name, body)
        return None
