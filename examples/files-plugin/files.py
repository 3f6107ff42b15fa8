"""A teardown plugin: `files.py ROOT` deletes each tree in ROOT named `TEAM` or `TEAM-anything`, contents first."""

import errno
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(sys.argv[1])
ERRORS = {errno.ENOENT: "not_found", errno.ENOTEMPTY: "in_use", errno.EACCES: "denied", errno.EPERM: "denied"}


def walk(path: Path) -> Iterator[Path]:
    for child in path.iterdir():
        yield child
        if child.is_dir() and not child.is_symlink():
            yield from walk(child)


def describe(path: Path) -> dict[str, Any]:
    name, status = path.relative_to(ROOT), path.lstat()
    kind = "directory" if path.is_dir() and not path.is_symlink() else "file"
    # An inode's number is reused, so the time of a file's last change helps to tell it from a namesake.
    incarnation = f"{status.st_ino}-{status.st_ctime_ns if kind == 'file' else 0}"
    tags, parent = {"team": name.parts[0].partition("-")[0]}, {"kind": "directory", "id": str(name.parent)}
    return {"kind": kind, "id": str(name), "incarnation": incarnation, "tags": tags, "uses": [parent]}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["operation"] == "discover":
        return {"resources": [describe(path) for path in walk(ROOT)]}  # The engine picks out what is ours.
    path = ROOT / request["resource"]["id"]
    if request["operation"] == "observe":
        exists = path.is_symlink() or path.exists()
        return {"state": "present", "resource": describe(path)} if exists else {"state": "gone"}
    if describe(path)["incarnation"] != request["resource"]["incarnation"]:
        return {"error": {"kind": "not_found", "message": "another file has taken its name"}}
    (path.rmdir if request["resource"]["kind"] == "directory" else path.unlink)()
    return {"state": "gone"}


try:
    reply = answer(json.load(sys.stdin))
except OSError as error:
    reply = {"error": {"kind": ERRORS.get(error.errno or 0, "invalid"), "message": str(error)}}
print(json.dumps({"protocol": 1, **reply}))
