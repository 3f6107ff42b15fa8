"""What the caller may do: its rights, deny assignments and locks."""

from fnmatch import fnmatchcase
from typing import Any

from .account import CLIENT, PRINCIPAL
from .call import Call
from .config import Json
from .errors import ApiError, Denial
from .ids import GROUP, within
from .kinds import DENY, LOCK
from .world import World

EVERYONE = "00000000-0000-0000-0000-000000000000"
OWNER = {"scope": "/", "actions": ["*"], "notActions": []}


def parse(grants: Any) -> list[Json] | None:
    if grants is None:
        return None
    if not isinstance(grants, list):
        raise TypeError("expected a list of {scope, actions, notActions}, or null")
    for grant in grants:
        if not isinstance(grant, dict) or grant.keys() - OWNER.keys() or not isinstance(grant.get("scope"), str):
            raise ValueError(f"not a scope with actions and notActions: {grant!r}")
        for globs in (grant.setdefault("actions", []), grant.setdefault("notActions", [])):
            if not isinstance(globs, list) or not all(isinstance(glob, str) for glob in globs):
                raise TypeError(f"expected a list of actions, not {globs!r}")
    return grants


def action(type_: str, verb: str) -> str:
    return f"{'Microsoft.Resources/subscriptions/resourceGroups' if type_ == GROUP else type_}/{verb}"


def covers(permission: Json, wanted: str) -> bool:
    def among(key: str) -> bool:
        return any(fnmatchcase(wanted.lower(), glob.lower()) for glob in permission.get(key, []))

    return among("actions") and not among("notActions")


def grants(call: Call) -> list[Json]:
    return [OWNER] if call.backstage or call.world.rights is None else call.world.rights


def allows(call: Call, wanted: str, scope: str) -> bool:
    return any(within(scope, grant["scope"]) and covers(grant, wanted) for grant in grants(call))


def refuse(wanted: str, scope: str) -> Denial:
    who = f"The client '{CLIENT}' with object id '{PRINCIPAL}'"
    message = f"{who} does not have authorization to perform action '{wanted}' over scope '{scope}'"
    return Denial(403, "AuthorizationFailed", f"{message} or the scope is invalid.")


def require(call: Call, wanted: str, scope: str) -> None:
    if not allows(call, wanted, scope):
        raise refuse(wanted, scope)
    if not call.backstage and (error := denied(call.world, wanted, scope)):
        raise error


def denied(world: World, wanted: str, scope: str) -> ApiError | None:
    for assignment in world.of(DENY):
        terms, at = assignment.properties, assignment.path.parent
        reaches = scope.lower() == at.lower() if terms.get("doNotApplyToChildScopes") else within(scope, at)
        named, spared = ({it["id"] for it in terms.get(key, [])} for key in ("principals", "excludePrincipals"))
        binds = named & {EVERYONE, PRINCIPAL} and PRINCIPAL not in spared
        if reaches and binds and any(covers(it, wanted) for it in terms.get("permissions", [])):
            message = (
                f"The client '{CLIENT}' with object id '{PRINCIPAL}' has permission to perform action '{wanted}' on "
                f"scope '{scope}'; however, the access is denied because of the deny assignment with name "
                f"'{terms.get('denyAssignmentName')}' and Id '{assignment.path.name}' at scope '{at}'."
            )
            return ApiError(403, "DenyAssignmentAuthorizationFailed", message)
    return None


def locked(world: World, verb: str, scope: str) -> ApiError | None:
    """A lock binds all below it, and the delete of all above it."""
    scopes = [
        lock.path.parent
        for lock in world.of(LOCK)
        if (verb == "delete" or lock.properties.get("level") == "ReadOnly")
        and (within(scope, lock.path.parent) or (verb == "delete" and within(lock.path.parent, scope)))
    ]
    if not scopes:
        return None
    message = f"The scope '{scope}' cannot perform {verb} operation because following scope(s) are locked: "
    return ApiError(409, "ScopeLocked", f"{message}'{','.join(scopes)}'. Please remove the lock and try again.")


def check_locks(call: Call, verb: str, scope: str) -> None:
    if not call.backstage and call.path.kind != LOCK and (error := locked(call.world, verb, scope)):
        raise error
