"""Sends each SOAP call to what answers it."""

from functools import partial

from . import entities, reads, schema, storage
from .call import COOKIE, Call, session_in
from .faults import Rule
from .tasks import Work
from .wire import Fault, Reply, not_authenticated
from .world import World

OPEN = ("RetrieveServiceContent", "PbmRetrieveServiceContent", "Login")
HANDLERS = {
    "RetrievePropertiesEx": reads.retrieve,
    "RetrieveProperties": reads.retrieve,
    "ContinueRetrievePropertiesEx": reads.resume,
    "CancelRetrievePropertiesEx": reads.resume,
    "Fetch": reads.fetch,
    "CnsQueryVolume": storage.query_volumes,
    "PbmCreate": storage.create_policy,
}
# Seconds, and what happens after them.
TASKS = {
    "Destroy_Task": (5, entities.destroy),
    "PowerOffVM_Task": (2, entities.as_asked),
    "ReconfigVM_Task": (1, entities.reconfigure_vm),
    "ReconfigureComputeResource_Task": (1, entities.reconfigure_cluster),
}
VOLUME_SECONDS = 3


def answer(world: World, call: Call, rule: Rule | None) -> Reply:
    if not call.backstage:
        schema.check(call)
    if call.name not in OPEN and not world.sessions.has(call):
        if call.name in reads.READS:
            return hidden(world, call, not_authenticated(reads.targets(call)[0]))
        raise not_authenticated(call.this)
    if rule and rule.missing:
        return hidden(world, call, rule.failure())
    match call.name:
        case "Login":
            reply = world.forward(call)
            world.sessions.open(key := session_in(reply.cookie), call)
            reply.cookie = f'{COOKIE}="{key}"; Path=/; HttpOnly; Secure;'
            return reply
        case "Logout":
            reply = world.forward(call)
            del world.sessions.live[call.session]
            return reply
        case "PbmDelete":
            return storage.delete_policies(world, call, rule)
        case "CnsCreateVolume":
            return start(world, call, rule, 0, partial(storage.create_volume, world, call))
        case "CnsDeleteVolume":
            return start(world, call, rule, VOLUME_SECONDS, storage.delete_volume(world, call, rule))
        case name if name in TASKS:
            # An object that is gone is the call's fault, and not the task's.
            world.simulator.read(call.this, "name")
            seconds, effect = TASKS[name]
            return start(world, call, rule, seconds, partial(effect, world, call))
        case name if name in HANDLERS:
            return HANDLERS[name](world, call)
    return world.forward(call)


def hidden(world: World, call: Call, fault: Fault) -> Reply:
    world.stats.failed(call, fault)
    return reads.all_missing(call, fault)


def start(world: World, call: Call, rule: Rule | None, seconds: float, work: Work) -> Reply:
    task = world.tasks.start(call, rule, 0 if call.backstage else seconds * world.config.time_scale, work)
    return call.reply(task.xml("returnval"))
