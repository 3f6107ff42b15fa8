"""The way of a request through the proxy, and the control API."""

import contextlib
import json
import logging
import threading
import time
from typing import Any

from strict_gcp.config import amount, settings

from . import soap, tags
from .call import Call
from .faults import Faults, Rule
from .stats import Stats
from .wire import Fault, Gap, Reply, as_json
from .world import World

log = logging.getLogger(__name__)


class StrictVsphere:
    def __init__(self, world: World) -> None:
        self.lock, self.world, self.faults = threading.Lock(), world, Faults([])

    def control(self, method: str, name: str, body: bytes) -> Reply:
        with self.lock:
            self.world.tasks.settle(self.world.stats)
            try:
                return self.obey(method, name, json.loads(body or b"null"))
            except (KeyError, TypeError, ValueError) as error:
                return as_json({"error": str(error)}, 400)

    def obey(self, method: str, name: str, body: Any) -> Reply:
        world = self.world
        match method, name:
            case "GET", "stats":
                return as_json(world.stats.report(world.sessions.count()))
            case "POST", "reset-stats":
                world.stats = Stats()
            case "POST", "faults":
                self.faults = Faults(body)
            case "POST", "config":
                world.config.update(body)
            case "POST", "expire-sessions":
                world.sessions.expire(int(amount(settings(body or {}, ["after"]).get("after", 0))))
            case _:
                return as_json({"error": f"no {method} {name}"}, 404)
        return as_json({})

    def serve(self, call: Call) -> Reply | None:
        """None means that the connection closes without a reply."""
        world = self.world
        with self.lock:
            if call.backstage:
                return self.answer(call, None)
            call.target_name = self.target_name(call)
            world.stats.received(call)
            if rule := self.faults.pick(call):
                world.stats.count("faults", call.name, rule.label)
        time.sleep(world.config.latency / 2000 + (rule.hang if rule else 0))
        with self.lock:
            if rule and rule.expire:
                world.sessions.expire()
            reply = self.answer(call, rule)
            world.sessions.answered()
        time.sleep(world.config.latency / 2000)
        return None if rule and rule.drop else reply

    def target_name(self, call: Call) -> str:
        if call.namespace == "vim25" and call.mutates:
            with contextlib.suppress(Fault):
                return self.world.simulator.read(call.this, "name").text or ""
        key = call.request.findtext("volumeIds/id") or call.request.findtext("profileId/uniqueId") or call.this.id
        return self.world.names.get(key, "")

    def answer(self, call: Call, rule: Rule | None) -> Reply:
        world = self.world
        world.tasks.settle(world.stats)
        try:
            if rule and (rule.error or rule.status):
                raise rule.failure()
            if call.name == "GET versions":
                return world.simulator.send("GET", call.path, b"", {})
            return soap.answer(world, call, rule) if call.namespace else tags.answer(world, call)
        except Fault as raised:
            fault = raised
        except Exception as error:
            log.exception("%s crashed", call.name)
            fault = Gap("SystemError", repr(error), status=500)
        world.stats.failed(call, fault)
        if rule and rule.effect == "status":
            return Reply(fault.message.encode(), rule.status, "text/plain")
        return fault.soap() if call.namespace else fault.rest()
