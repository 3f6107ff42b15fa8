"""Makes and lists queues without the plugin's help, for `teardown conformance`."""

import json
import sys
import uuid
from datetime import UTC, datetime

import service
from service import Json

DONE = {"done": True}


def key(name: str) -> Json:
    return {"kind": "queue", "id": name}


def create(name: str, tags: Json, **more: str) -> Json:
    service.write(
        {"name": name, "uid": str(uuid.uuid4()), "tags": tags, "created": datetime.now(UTC).isoformat(), **more}
    )
    return key(name)


def answer(request: Json) -> Json:
    queue = service.read(request.get("key", {}).get("id", "")) or {}
    match request["operation"]:
        case "page_size":
            return {"page_size": service.PAGE_SIZE}
        case "create":
            return {"keys": [create(f"{request['owner']}.{at}", request["tags"]) for at in range(request["count"])]}
        case "inventory":
            return {"keys": [key(name) for name in service.names()]}
        case "hold":
            create("conform-holder", {}, source=queue["name"])
        case "deny_reads" if request["deny"]:
            service.DENIAL.touch()
        case "deny_reads":
            service.DENIAL.unlink(missing_ok=True)
        case "retag":
            service.write(queue | {"tags": queue["tags"] | request["tags"]})
        case "recreate":
            create(queue["name"], queue["tags"])
        case "create_chain":
            source = create("conform-source", request["tags"])
            return {"keys": [create("conform-consumer", request["tags"], source=source["id"]), source]}
        case "tags":
            return {"tags": queue["tags"]}
        case _:
            return {}
    return DONE


print(json.dumps({"protocol": 1, **answer(json.load(sys.stdin))}))
