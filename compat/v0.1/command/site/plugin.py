"""A command plugin that speaks all of protocol 1. Each file in world/ is a resource.

The variable TROUBLE maps a resource's id, or "discover", to a way of misbehaving. A request that a plugin of this
release could not serve is noted in the file `faults`, and each deletion in the file `log`.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

WORLD = Path("world")
TROUBLE: dict[str, str] = json.loads(os.environ.get("TROUBLE", "{}"))


def append(name: str, line: str) -> None:
    with Path(name).open("a") as file:
        file.write(line + "\n")


def is_first(what: str) -> bool:
    try:
        Path(f"once-{what}").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def error(kind: str) -> Json:
    return {"kind": kind, "message": "the store says no", "code": "No", "request_id": "r-1", "hint": "Ask again."}


def read(name: str) -> Json | None:
    try:
        resource: Json = json.loads((WORLD / f"{name}.json").read_text())
    except FileNotFoundError:
        return None
    # As in a real service, nothing shows where a resource came from once its evidence has gone.
    if not all((WORLD / f"{link['id']}.json").exists() for link in resource.get("derived_from", [])):
        del resource["derived_from"]
    return resource


def remove(name: str) -> None:
    if (WORLD / f"{name}.json").exists():
        append("log", name)
        (WORLD / f"{name}.json").unlink(missing_ok=True)


def misbehave(name: str) -> Json | None:
    """Acts out the troubles that any request can have."""
    match TROUBLE.get(name, "").split():
        case ["hang"]:
            Path(f"hanging-{name}").touch()
            time.sleep(600)
        case ["exit-75"] if is_first(name):
            sys.exit(75)
        case ["once", kind] if is_first(name):
            return {"error": error(kind)}
        case ["always", kind]:
            return {"error": error(kind)}
    return None


def discover() -> Json:
    found = [read(path.stem) for path in sorted(WORLD.glob("*.json"))]
    answer: Json = {"resources": [it for it in found if it], "warnings": ["the store is old"]}
    if TROUBLE.get("discover") == "gap":
        answer["gaps"] = [{"kind": "queue", "error": error("denied")}]
    return answer


def delete(subject: Json) -> Json:
    name = subject["id"]
    if stored := read(name):
        assert (subject["kind"], subject["scope"]) == (stored["kind"], stored.get("scope", "")), "another key"
        assert subject["incarnation"] == stored.get("incarnation"), "another incarnation"
        assert subject["data"] == stored.get("data"), "other data"
    match TROUBLE.get(name):
        case "in-parts" if is_first(name):
            return {"state": "progress"}
        case "slow" | "fails-later":
            return {"state": "deleting", "token": f"operation {name}"}
        case "no-token":
            remove(name)
            return {"state": "deleting"}
        case "vanishes":
            remove(name)
            return {"error": error("not_found")}
    remove(name)
    return {"state": "gone"}


def observe(subject: Json) -> Json:
    name = subject["id"]
    if subject["token"] == f"operation {name}":
        if TROUBLE.get(name) == "fails-later":
            return {"state": "failed", "error": error("denied")}
        if is_first(f"poll-{name}"):
            return {"state": "deleting", "detail": "it is draining"}
        remove(name)
    fresh = read(name)
    return {"state": "present", "resource": fresh} if fresh else {"state": "gone"}


def serve(request: Json) -> Json:
    assert request["protocol"] == 1, "another protocol"
    assert [(it["id"], it["tags"]) for it in request["owners"]] == [("red", [{"team": "red"}])], "other owners"
    match request["operation"]:
        case "discover":
            return misbehave("discover") or discover()
        case "delete":
            return misbehave(request["resource"]["id"]) or delete(request["resource"])
        case "observe":
            return observe(request["resource"])
    raise AssertionError("another operation")


def main() -> None:
    request = json.load(sys.stdin)
    try:
        answer = serve(request)
    except (AssertionError, KeyError, TypeError) as fault:
        append("faults", f"{fault!r} in {request}")
        raise
    print("all else goes to stderr", file=sys.stderr)
    print(json.dumps({"protocol": 1, **answer}))


if __name__ == "__main__":
    main()
