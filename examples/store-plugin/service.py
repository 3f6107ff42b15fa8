"""An imaginary service. Each queue is a file in ./queues, and may feed from another queue."""

import json
import os
from pathlib import Path
from typing import Any

Json = dict[str, Any]

QUEUES = Path("queues")
# While this file exists, reads are denied.
DENIAL = Path("deny-reads")
PAGE_SIZE = 3


def names() -> list[str]:
    return sorted(path.stem for path in QUEUES.glob("*.json"))


def read(name: str) -> Json | None:
    try:
        queue: Json = json.loads((QUEUES / f"{name}.json").read_text())
    except FileNotFoundError:
        return None
    return queue


def write(queue: Json) -> None:
    QUEUES.mkdir(exist_ok=True)
    draft = QUEUES / f"{os.getpid()}.draft"
    draft.write_text(json.dumps(queue))
    draft.replace(QUEUES / f"{queue['name']}.json")


def remove(name: str) -> None:
    (QUEUES / f"{name}.json").unlink(missing_ok=True)


def consumers(name: str) -> list[Json]:
    return [queue for queue in map(read, names()) if queue and queue.get("source") == name]
