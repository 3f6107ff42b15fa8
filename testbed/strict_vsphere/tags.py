"""The tag API: the simulator's state, with vCenter's checks and reply forms."""

import base64
import json
from typing import Any

from .account import PASSWORD, USER
from .call import REST, Call
from .wire import Fault, Gap, Ref, Reply, as_json
from .world import World

BASIC = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
# Each batch list, and the key of what is attached in its entries.
BATCHES = {"POST list-attached-objects-on-tags": "object_ids", "POST list-attached-tags-on-objects": "tag_ids"}


def answer(world: World, call: Call) -> Reply:
    if not call.path.startswith((f"{REST}/session", f"{REST}/tagging/")):
        raise Gap("not_found", f"nothing is served at {call.method} {call.path}", status=404)
    login = call.name == "POST session"
    if not (call.headers.get("Authorization") == BASIC if login else world.sessions.has(call)):
        raise Fault("unauthenticated", "Authentication is required.", status=401)
    if call.name == "POST list-tags-for-category":
        # The simulator gives an empty list for a category that is gone.
        send(world, call, "GET", f"{REST}/tagging/category/id:{call.this.id}")
    body = send(world, call, call.method, call.url).body
    if call.name == "DELETE session":
        del world.sessions.live[call.session]
    if not body:
        if not call.mutates and call.name != "DELETE session":
            raise Gap("operation_not_found", "the simulator has no such call", status=404)
        return Reply(content_type="application/json")
    # The simulator writes an empty list as null.
    value: Any = json.loads(body).get("value") or []
    if login:
        world.sessions.open(value, call)
    elif call.name in ("POST tag", "POST category"):
        world.names[value] = json.loads(call.body)["create_spec"]["name"]
    return as_json({"value": current(world, call, value)})


def send(world: World, call: Call, method: str, url: str) -> Reply:
    headers = {"Authorization": BASIC, "vmware-api-session-id": call.session}
    reply = world.simulator.send(method, url, call.body, headers)
    if reply.status == 404:
        raise Fault("not_found", f"There is no {call.this.id or call.path}.", status=404)
    if b"already_exists" in reply.body and reply.status == 400:
        raise Fault("already_exists", "The name is taken.")
    if reply.status != 200:
        raise Gap("invalid_argument", f"the simulator answered {reply.status}")
    return reply


def current(world: World, call: Call, value: Any) -> Any:
    def listed(item: Any) -> bool:
        gone = isinstance(item, dict) and Ref(item["type"], item["id"]) in world.destroyed
        return not gone or (world.config.stale_tags and not call.backstage)

    if call.name == "POST list-attached-objects":
        return list(filter(listed, value))
    if key := BATCHES.get(call.name):
        entries = [entry | {key: list(filter(listed, entry.get(key) or []))} for entry in value]
        return [entry for entry in entries if entry[key] and listed(entry.get("object_id"))]
    return value
