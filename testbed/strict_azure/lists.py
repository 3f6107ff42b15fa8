"""Lists. Each leaves out, in silence, what the caller may not read."""

import re
import time
from collections.abc import Callable, Iterable

from . import kinds as k
from . import rights
from .call import Call, Reply
from .config import Json
from .errors import Gap, unimplemented
from .ids import within
from .paging import PAGING, page
from .views import summary, view
from .world import Resource

QUOTED = r"'((?:[^']|'')*)'"


def readable(call: Call, resources: Iterable[Resource]) -> dict[str, Resource]:
    return {it.key: it for it in resources if rights.allows(call, rights.action(it.spec.type, "read"), it.id)}


def matcher(call: Call) -> Callable[[Resource], bool]:
    text = call.query.get("$filter", "").strip()
    if not text:
        return lambda _: True
    if found := re.fullmatch(rf"(?i)tagName eq {QUOTED}(?: and tagValue eq {QUOTED})?", text):
        key, value = (part and part.replace("''", "'") for part in found.groups())
        return lambda it: any(
            name.lower() == key.lower() and value in (None, held) for name, held in it.body.get("tags", {}).items()
        )
    if (typed := re.fullmatch(rf"(?i)resourceType eq {QUOTED}", text)) and call.path.kind != k.RESOURCE_GROUP:
        return lambda it: it.kind == typed[1].lower()
    raise unimplemented(f"the filter {text!r}")


def groups(call: Call) -> Reply:
    call.takes("$filter", *PAGING)
    wanted = matcher(call)
    found = (it for it in call.world.of(k.RESOURCE_GROUP) if within(it.id, call.path.parent) and wanted(it))
    return page(call, readable(call, found), lambda it: view(call.world, it))


def generic(call: Call) -> Reply:
    """ARM's cache, which hears late of deletes and, with `lag`, of new resources."""
    call.takes("$filter", "$expand", *PAGING)
    world, now, wanted = call.world, time.monotonic(), matcher(call)
    expand = {word.strip().lower() for word in call.query.get("$expand", "").split(",")} - {""}
    if expand - {"createdtime", "changedtime", "provisioningstate"}:
        raise Gap(400, "InvalidExpandQueryOptionValue", f"The $expand value {sorted(expand)} is not supported.")
    lags = world.config.lag and not call.backstage
    known = [it for it in world.resources.values() if it.spec.tracked and not (lags and now < it.listed_from)]
    known += [it for at, it in world.ghosts.values() if now < at + world.config.stale]
    found = readable(call, (it for it in known if within(it.id, call.path.parent) and wanted(it)))
    tags = not call.query.get("$filter", "").strip().lower().startswith("tagname")

    def show(resource: Resource) -> Json:
        item = summary(world, resource, expand, tags)
        if "provisioningState" in item and resource.key not in world.resources:
            item["provisioningState"] = "Succeeded"
        return item

    return page(call, found, show)


def typed(call: Call) -> Reply:
    path, records = call.path, k.is_record(call.path.kind)
    call.takes(*PAGING, *["$recordsetnamesuffix"] * records)
    if path.is_child and not path.group:
        raise unimplemented(f"{path.type} outside a group")
    every_record = records and path.kind.endswith(("/all", "/recordsets"))
    suffix = call.query.get("$recordsetnamesuffix", "").lower()
    found = (
        it
        for it in call.world.below(path.parent)
        if (k.is_record(it.kind) if every_record else it.kind == path.kind)
        and (not suffix or f".{it.path.name.lower()}".endswith(f".{suffix}"))
    )
    return page(call, readable(call, found), lambda it: view(call.world, it, wide=not path.group))


def assignments(call: Call) -> Reply:
    """Locks, role assignments and deny assignments: those at, above and below a scope."""
    call.takes("$filter", *PAGING)
    scope, text = call.path.parent, call.query.get("$filter", "").strip()
    found = [it for it in call.world.of(call.path.kind) if within(scope, it.path.parent) or within(it.id, scope)]
    principal = re.fullmatch(rf"(?i)principalId eq {QUOTED}|assignedTo\({QUOTED}\)", text)
    if text.lower() == "atscope()":
        found = [it for it in found if within(scope, it.path.parent)]
    elif principal and call.path.kind == k.ROLE:
        found = [it for it in found if it.properties["principalId"].lower() == (principal[1] or principal[2]).lower()]
    elif text:
        raise unimplemented(f"the filter {text!r}")
    inherited = rights.allows(call, f"{call.type}/read", scope)
    visible = {it.key: it for it in found} if inherited else readable(call, found)
    return page(call, visible, lambda it: view(call.world, it))


def permissions(call: Call) -> Reply:
    call.takes(*PAGING)
    held = [grant for grant in rights.grants(call) if within(call.path.parent, grant["scope"])]

    def show(grant: Json) -> Json:
        return {"actions": grant["actions"], "notActions": grant["notActions"], "dataActions": [], "notDataActions": []}

    return page(call, {f"{at:05}": grant for at, grant in enumerate(held)}, show)
