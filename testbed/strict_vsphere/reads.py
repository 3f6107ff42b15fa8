"""The property collector: pages, the proxy's tasks, and reads that fail with HTTP 200."""

import uuid

from .call import Call
from .wire import Fault, Ref, Reply, dump, invalid, parse, text, texts
from .world import World

READS = ("RetrievePropertiesEx", "RetrieveProperties")


def targets(call: Call) -> list[Ref]:
    return [Ref.of(element) for element in call.request.findall("specSet/objectSet/obj")]


def paths(call: Call) -> list[str]:
    return list(dict.fromkeys(texts(call.request, "specSet/propSet/pathSet")))


def all_missing(call: Call, fault: Fault) -> Reply:
    """Names the objects that the read starts from, with a fault in place of each property."""
    missing = "".join(
        f"<missingSet>{text('path', path)}{fault.localized('fault')}</missingSet>" for path in paths(call) or ["name"]
    )
    return answer(call, [ref.xml("obj") + missing for ref in targets(call)])


def retrieve(world: World, call: Call) -> Reply:
    if all(ref in world.tasks.issued for ref in targets(call)):
        objects = [task(world, ref, paths(call) or ["info"]) for ref in targets(call)]
    else:
        where = "Body/*/returnval/objects" if call.name == "RetrievePropertiesEx" else "Body/*/returnval"
        objects = [dump(*found) for found in parse(world.forward(call).body).findall(where)]
    if call.name == "RetrieveProperties":
        return answer(call, objects)
    return page(world, call, objects, world.page_size(call, call.request.findtext("options/maxObjects")))


def task(world: World, ref: Ref, wanted: list[str]) -> str:
    values = ((path, world.tasks.read(ref, path, "val")) for path in wanted)
    found = (f"<propSet>{text('name', path)}{dump(value)}</propSet>" for path, value in values if value is not None)
    return ref.xml("obj") + "".join(found)


def fetch(world: World, call: Call) -> Reply:
    if call.this not in world.tasks.issued:
        return world.forward(call)
    value = world.tasks.read(call.this, call.request.findtext("prop", ""), "returnval")
    return call.reply("" if value is None else dump(value))


def resume(world: World, call: Call) -> Reply:
    rest = world.sessions.live[call.session].pages.pop(call.request.findtext("token", ""), None)
    if rest is None:
        raise invalid("token")
    return call.reply() if call.name.startswith("Cancel") else page(world, call, *rest)


def page(world: World, call: Call, objects: list[str], size: int | None) -> Reply:
    if size is None or len(objects) <= size:
        return answer(call, objects)
    token = uuid.uuid4().hex[:8]
    world.sessions.live[call.session].pages[token] = objects[size:], size
    return answer(call, objects[:size], text("token", token))


def answer(call: Call, objects: list[str], token: str = "") -> Reply:
    if call.name == "RetrieveProperties":
        return call.reply("".join(f"<returnval>{it}</returnval>" for it in objects))
    content = "".join(f"<objects>{it}</objects>" for it in objects)
    return call.reply(f"<returnval>{token}{content}</returnval>" if objects else "")
