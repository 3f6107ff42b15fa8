"""What refuses a delete, and what each forcing flag does instead.

The rules are those in the docstrings of vcf-nsx 9.1. The form of the Policy messages is what NCP's
`nsx_policy_cleanup.py` (in yasensim/nsxt-ocp4) parses.
"""

from . import addresses
from .auth import may_change
from .call import ApiError, Call
from .views import attachment
from .world import Item, World


def delete(world: World, call: Call, item: Item) -> None:
    call.only(*item.place.kind.flags)
    may_change(call, item.body)
    if cid := world.vm_on(item):
        call.damage.append(f"VM {cid} lost its port {item.key}")
    if item.place.kind.policy:
        policy(world, call, item)
    else:
        manager(world, call, item)


def policy(world: World, call: Call, item: Item) -> None:
    if item.marked is not None:
        return
    kind, holders = item.place.kind, world.holders(item)
    if vms := [port for port in world.vms.values() if port.place.parent == item.key]:
        raise ApiError(400, 503040, f"Segment path=[{item.key}] has {len(vms)} VMs or VIFs attached.")
    if kind.name == "infra/ip-pools/ip-subnets":
        inside = world.holders(world.get(item.place.parent))
        holders += [it for it in inside if it.place.kind.name == "infra/ip-pools/ip-allocations"]
    if holders and not (call.flag("force") and kind.name.startswith("infra/lb-")):
        paths = ",".join(it.key for it in holders)
        if kind.in_use != 500030:
            raise ApiError(400, kind.in_use, f"The pool is still used by [{paths}]. {item.key} cannot be deleted.")
        message = f"The object path=[{item.key}] cannot be deleted: it has children or is named by path=[{paths}]"
        raise ApiError(400, kind.in_use, message)
    call.damage += [f"{it.key} names the deleted {item.key}" for it in holders]
    if kind.name == "infra/domains":
        call.damage += [f"{it.key} went with {item.key}" for it in world.children(item) if it.marked is None]
    if kind.name == "infra/ip-pools/ip-allocations":
        addresses.note_users(world, call, item.realized)
    world.mark(item)


def manager(world: World, call: Call, item: Item) -> None:
    kind, holders = item.place.kind, world.holders(item)
    forced = any(call.flag(flag) for flag in ("force", "detach", "unbind"))
    swept = swept_along(world, call, item, holders)
    # A router's default firewall section is NSX's own, and goes with it (`FirewallSection.autoplumbed`).
    automatic = [it for it in holders if it.body.get("autoplumbed")]
    holders = [it for it in holders if it not in swept + automatic]
    reasons = [f"{it.body['resource_type']}/{it.place.id}" for it in holders]
    for port in item, *swept:
        if attached := attachment(world, port):
            reasons.append(f"the {attached['attachment_type']} attachment of LogicalPort/{port.place.id}")
    if kind.name == "pools/ip-pools" and (taken := world.pool(item).taken):
        reasons.append(f"{len(taken)} allocations")
    if reasons and (not forced or kind.name == "logical-routers"):
        message = (
            f"{item.body['resource_type']}/{item.place.id} cannot be deleted. It is in use by {', '.join(reasons)}."
        )
        raise ApiError(400, kind.in_use, message)
    if item.is_mirror:
        call.damage.append(f"the mirror {item.key} was deleted")
    if kind.name not in ("firewall/sections", "loadbalancer/virtual-servers"):
        call.damage += [f"{it.key} went with {item.key}" for it in swept]
    for it in *swept, *automatic, item:
        world.remove(it)
    handles = {it.handle for it in (*swept, item)}
    call.damage += [f"{it.key} dangles after {item.key}" for it in world.items.values() if it.names & handles]


def swept_along(world: World, call: Call, item: Item, holders: list[Item]) -> list[Item]:
    """What the call's flags delete as well, whoever made it."""

    def of(kind: str, items: list[Item]) -> list[Item]:
        return [it for it in items if it.place.kind.name == kind]

    def named(by: list[Item]) -> list[Item]:
        return [world.by_handle[name] for it in by for name in it.names if name in world.by_handle]

    swept: list[Item] = []
    match item.place.kind.name:
        case "firewall/sections" if call.flag("cascade"):
            swept = world.children(item)
        case "logical-switches" if call.flag("cascade"):
            swept = of("logical-ports", holders)
        case "logical-routers" if call.flag("force"):
            swept = of("logical-router-ports", holders)
        case "loadbalancer/virtual-servers" if call.flag("delete_associated_rules"):
            swept = [rule for rule in of("loadbalancer/rules", named([item])) if world.holders(rule) == [item]]
    if call.flag("cascade_delete_linked_ports"):
        swept += of("logical-router-ports", named([item, *swept]))
    return swept
