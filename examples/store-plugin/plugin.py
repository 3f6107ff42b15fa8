"""A teardown plugin for the queues of service.py, with pages, marks, an account and holders."""

import json
import sys

import service
from service import Json


def refusal(kind: str, message: str) -> Json:
    return {"error": {"kind": kind, "message": message}}


def describe(queue: Json) -> Json:
    sources = [{"kind": "queue", "id": queue["source"]}] if "source" in queue else []
    facts = {"incarnation": queue["uid"], "tags": queue["tags"], "created": queue["created"], "uses": sources}
    return {"kind": "queue", "id": queue["name"], **facts}


def discover(after: str) -> Json:
    names = [name for name in service.names() if name > after]
    page = names[: service.PAGE_SIZE]
    resources = [describe(queue) for queue in map(service.read, page) if queue]
    return {"resources": resources, "next_page": page[-1] if names != page else None}


def change(request: Json, queue: Json) -> Json:
    if queue["uid"] != request["resource"]["incarnation"]:
        return refusal("not_found", "another queue has taken its name")
    if request["operation"] == "release":
        service.write(queue | {"tags": {key: it for key, it in queue["tags"].items() if key not in request["keys"]}})
        return {"state": "done"}
    if service.consumers(queue["name"]):
        return refusal("in_use", "another queue feeds from it")
    service.remove(queue["name"])
    return {"state": "gone"}


def answer(request: Json) -> Json:
    match request["operation"]:
        case "describe":
            return {
                "operations": ["identify", "holders", "release"],
                "kinds": {"queue": {"data": "storage"}},
                "marks": [{"key_prefix": "cluster/"}],
            }
        case "identify":
            return {"account": "local"}
        case "discover" | "observe" if service.DENIAL.exists():
            return refusal("denied", "reading is not allowed")
        case "discover":
            return discover(request.get("page", ""))
        case "holders":
            return {"resources": [describe(queue) for queue in service.consumers(request["resource"]["id"])]}
        case "observe":
            queue = service.read(request["resource"]["id"])
            return {"state": "present", "resource": describe(queue)} if queue else {"state": "gone"}
        case _:
            queue = service.read(request["resource"]["id"])
            return change(request, queue) if queue else refusal("not_found", "there is no such queue")


print(json.dumps({"protocol": 1, **answer(json.load(sys.stdin))}))
