"""A plugin for tests: each file in world/ describes a resource. It lists them all, whatever the selector."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

WORLD = Path("world")


def everything() -> list[dict[str, Any]]:
    found = []
    for path in WORLD.iterdir():
        try:
            found.append(json.loads(path.read_text()))
        except FileNotFoundError:
            continue
    return found


def delete(resource: dict[str, Any], path: Path) -> dict[str, Any]:
    if refusal := (resource["data"] or {}).get("refuse"):
        return {"error": {"kind": refusal, "message": "the store says no"}}
    if any(used["id"] == resource["id"] for other in everything() for used in other.get("uses", [])):
        Path("refused").touch()
        return {"error": {"kind": "in_use", "message": "something uses it"}}
    path.unlink(missing_ok=True)
    return {"state": "deleting", "token": "op-1"}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["operation"] == "discover":
        listed = everything()
        for late in Path("arriving").glob("*"):
            late.rename(WORLD / late.name)
        return {"resources": listed}
    path = WORLD / request["resource"]["id"]
    if request["operation"] == "delete":
        return delete(request["resource"], path)
    return {"state": "present", "resource": json.loads(path.read_text())} if path.exists() else {"state": "gone"}


teardown = os.getppid()
request = json.load(sys.stdin)
reply = answer(request)
with Path("calls").open("a") as calls:
    calls.write(".")
    calls.flush()
    if os.environ.get("KILL_AT_CALL") in (str(calls.tell()), request["operation"]) and os.getppid() == teardown:
        os.kill(teardown, signal.SIGKILL)
print(json.dumps({"protocol": 1, **reply}))
