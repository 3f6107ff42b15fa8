"""Subnets cut from blocks, and addresses given out by pools.

5109 and 5137 are the codes by which TKGI's network manager knows a full pool and a full block.
"""

import time
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from .auth import may_change
from .call import ApiError, Call, Gap, Json
from .world import Item, World


def cut(world: World, block: Item, size: int) -> str:
    used = {it.body.get("cidr") or it.realized for it in world.items.values() if block.handle in it.names}
    for subnet in ip_network(block.body["cidr"]).subnets(new_prefix=33 - size.bit_length()):
        if str(subnet) not in used:
            return str(subnet)
    raise ApiError(400, 5137, f"Block {block.handle} has no room.")


def span(world: World, pool: Item) -> Iterator[str]:
    for subnet in [*pool.body.get("subnets", []), *(child.body for child in world.children(pool))]:
        for ends in subnet.get("allocation_ranges", []):
            first, last = (int(ip_address(ends[end])) for end in ("start", "end"))
            yield from (str(ip_address(number)) for number in range(first, last + 1))
    for child in world.children(pool):
        if "/" in child.realized:
            yield from map(str, ip_network(child.realized).hosts())


def allocate(world: World, pool: Item, wanted: str | None) -> str:
    state = world.pool(pool)
    # The last one freed comes first, so that a second release is most likely to hit a neighbour.
    for address in (*reversed(state.freed), *span(world, pool)):
        if wanted in (None, address) and address not in state.taken and address not in state.leaving:
            state.taken.append(address)
            return address
    raise ApiError(400, 5109, f"Pool {pool.handle} cannot give {wanted or 'another address'}.")


def note_users(world: World, call: Call, address: str) -> None:
    for item in world.items.values():
        uses = address in (item.body.get("translated_network"), item.body.get("ip_address"))
        if uses and item.marked is None and not item.is_mirror:
            call.damage.append(f"{address} was released while {item.key} has it")


def act(world: World, call: Call, pool: Item) -> Json:
    call.only("action")
    address = call.json().get("allocation_id")
    may_change(call, pool.body)
    if call.query.get("action") == "ALLOCATE":
        return {"allocation_id": allocate(world, pool, address)}
    if call.query.get("action") != "RELEASE":
        raise Gap("a pool's action is ALLOCATE or RELEASE")
    state = world.pool(pool)
    if address not in state.taken:
        raise ApiError(400, 5110, f"Address {address} is not allocated from pool {pool.handle}.")
    state.taken.remove(address)
    state.leaving[address] = time.monotonic() + world.config.release_delay
    note_users(world, call, address)
    if pool.is_mirror:
        call.damage.append(f"{address} was released behind the Policy API's back")
    return {"allocation_id": address}


def listed(world: World, pool: Item) -> list[str]:
    return sorted([*world.pool(pool).taken, *world.pool(pool).leaving], key=lambda it: int(ip_address(it)))
