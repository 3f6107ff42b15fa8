"""The three shapes that these services give an operation."""

from collections.abc import Callable

from ..call import Call, handles
from ..config import Json
from ..errors import RPC_CODES, UNKNOWN, ApiError
from ..filestore import lookup
from .kinds import KINDS

WITH_STATUS = ("container", "sqladmin")


def start(call: Call, duration: str, effect: Callable[[], object], error: ApiError | None = None) -> Json:
    """`effect` runs at the end, unless the operation is to fail."""
    short, failure = f"operation-{call.world.new_id()}", call.doom or error
    call.late_error = failure
    depth = {"sqladmin": 2, "servicenetworking": 0}.get(call.service, 4)
    name = "/".join([*call.path.split("/")[:depth], "operations", short])
    result: Json = {"name": short, "status": "RUNNING"} if call.service in WITH_STATUS else {"name": name}

    def finish() -> None:
        result.update({"status": "DONE"} if call.service in WITH_STATUS else {"done": True})
        if not failure:
            effect()
        elif call.service == "sqladmin":
            result["error"] = {"errors": [{"code": failure.reason, "message": failure.message}]}
        else:
            number = dict(RPC_CODES.values()).get(failure.reason, RPC_CODES.get(failure.status, UNKNOWN)[1])
            result["error"] = {"code": number, "message": failure.message}

    call.world.operations[f"{call.service}/{name}"] = result
    call.world.clock.later(duration, finish, call.stall)
    return result


@handles(*{f"{kind.service}:operations.get" for kind in KINDS if kind.is_slow}, "servicenetworking:operations.get")
def get_operation(call: Call) -> Json:
    return lookup(call.world.operations, f"{call.service}/{call.path}")
