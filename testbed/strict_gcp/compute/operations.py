"""Timed operations, and the requestId that makes starting one repeatable."""

import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http.client import responses

from ..call import Call, handles
from ..clock import timestamp
from ..config import Json
from ..errors import ApiError, invalid, not_found
from .kinds import Name

WAIT_SECONDS = 120
SCOPED = ("zoneOperations", "regionOperations", "globalOperations")


def nothing() -> None:
    """For the half of an operation that has no effect."""


@dataclass
class Work:
    """What an accepted call does at once and at its end. Neither happens if the operation is to fail."""

    target: Name
    duration: str = "instant"
    begin: Callable[[], object] = nothing
    finish: Callable[[], object] = nothing
    error: ApiError | None = None


Planner = Callable[[Call], Work]


def operation(*names: str) -> Callable[[Planner], Planner]:
    def register(plan: Planner) -> Planner:
        handles(*names)(lambda call: run(call, plan))
        return plan

    return register


def request_id(call: Call) -> str:
    text = call.query.get("requestId", "")
    if text and not (re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", text) and uuid.UUID(text).int):
        raise invalid(f"Invalid value for field 'requestId': '{text}'. Must be a non-zero UUID.")
    return text


def run(call: Call, plan: Planner) -> Json:
    world, token = call.world, request_id(call)
    key = (call.name, call.path, token)
    if key in world.requests:
        return world.requests[key]
    work = plan(call)
    error = call.late_error = call.doom or work.error
    if not error:
        work.begin()
    name = work.target.sibling("operations", f"operation-{world.new_id()}")
    result: Json = {"kind": "compute#operation", "id": world.new_id(), "name": name.name, "selfLink": name.link}
    result |= {"operationType": call.verb, "targetLink": work.target.link, "status": "RUNNING", "progress": 0}
    result |= {"insertTime": timestamp(), "startTime": timestamp(), **name.place}
    if work.target.path in world.compute:
        result["targetId"] = world.compute[work.target.path]["id"]
    world.operations[name.path] = result
    if token:
        result["clientOperationId"] = token
        world.requests[key] = result

    def finish() -> None:
        result.update(status="DONE", progress=100, endTime=timestamp())
        if error:
            result["error"] = {"errors": [{"code": error.reason, "message": error.message}]}
            result.update(httpErrorStatusCode=error.status, httpErrorMessage=responses.get(error.status, "").upper())
        else:
            work.finish()

    world.clock.later("refusal" if work.error else work.duration, finish, call.stall)
    return result


def operation_of(call: Call) -> Json:
    path = Name.called(call).path
    if path not in call.world.operations:
        raise not_found(path)
    return call.world.operations[path]


handles(*(f"compute:{api}.get" for api in SCOPED))(operation_of)


@handles(*(f"compute:{api}.wait" for api in SCOPED))
def wait(call: Call) -> Json:
    result, world, started = operation_of(call), call.world, time.monotonic()
    # The floor keeps a client that waits on a stalled operation from spinning at time scale 0.
    while result["status"] != "DONE" and time.monotonic() - started < max(WAIT_SECONDS * world.config.time_scale, 0.2):
        world.lock.wait(0.01)
        world.clock.settle()
    return result
