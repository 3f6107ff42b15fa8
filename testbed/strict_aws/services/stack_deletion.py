"""A stack's deletion: in steps, each member after those that refer to it."""

from functools import partial

from moto.core.utils import utcnow

from ..call import AwsError, Call
from ..clock import SECONDS
from .inner import GONE, invoke, require
from .stack_members import TYPES, deletion
from .stacks import NESTED, Member, Stack, get, importers
from .store import role_exists

DONE, GOING, FAILED = ("DELETE_COMPLETE", "DELETE_SKIPPED"), "DELETE_IN_PROGRESS", "DELETE_FAILED"


def check_role(call: Call, role: str | None) -> None:
    if role and not role_exists(call, role):
        raise AwsError("ValidationError", f"Role {role} is invalid or cannot be assumed")


def begin(call: Call, stack: Stack, abandoned: set[str]) -> None:
    former = stack["StackStatus"]
    stack.become(GOING, "User Initiated")
    stack["DeletionTime"] = utcnow()

    def start() -> None:
        for export in stack.exports():
            if names := importers(call, export):
                del stack["DeletionTime"]
                stack.become(former, f"Export {export} cannot be deleted as it is in use by {', '.join(names)}")
                return
        for member in stack.members.values():
            member.tries, member.is_retained = 0, member.is_retained or member.logical in abandoned
        step(call, stack, set())

    call.clock.later("stack-step", start)


def is_deleted(call: Call, stack: Stack, member: Member) -> bool:
    """Starts or polls a member's deletion. Without a role, it has the rights of whoever deleted the stack."""
    name = member.attributes["Ref"]
    check_role(call, stack.get("RoleARN"))
    if member.kind == NESTED:
        child = get(call, name)
        if not member.tries and child["StackStatus"] not in (GOING, *DONE):
            child["RoleARN"] = stack.get("RoleARN")
            begin(call, child, set())
        if child["StackStatus"] not in (GOING, *DONE):
            raise AwsError("Failed", f"Embedded stack {name} was not deleted: {child['StackStatusReason']}")
        return child["StackStatus"] in DONE
    kind = TYPES[member.kind]
    calls = [] if member.tries and kind.poll else deletion(member.kind, name, member.properties)
    for action, params in calls:
        if not stack.get("RoleARN"):
            require(call, action)
        succeeds(call, action, params)
    return not (kind.poll and succeeds(call, kind.poll, {kind.id_parameter: name}))


def succeeds(call: Call, action: str, params: dict[str, object]) -> bool:
    """False if its target is gone."""
    try:
        invoke(call, action, **params)
    except AwsError as error:
        if not GONE.search(error.code):
            raise
        return False
    return True


def advance(call: Call, stack: Stack, member: Member) -> None:
    if member.is_retained:
        stack.become("DELETE_SKIPPED", member=member)
        return
    if member.status != GOING:
        stack.become(GOING, member=member)
    try:
        if is_deleted(call, stack, member):
            stack.become("DELETE_COMPLETE", member=member)
    except AwsError as error:
        # An interface may be about to go, so a subnet or group is tried for a while.
        if error.code != "DependencyViolation" or member.tries * SECONDS["stack-step"] >= SECONDS["stack-patience"]:
            stack.become(FAILED, f'Resource handler returned message: "{error.message}" ({error.code})', member)
    member.tries += 1


def step(call: Call, stack: Stack, failed: set[str]) -> None:
    left = [it for it in stack.members.values() if it.status not in DONE]
    ready = [it for it in left if it.logical not in failed and not any(it.logical in other.needs for other in left)]
    for member in ready:
        advance(call, stack, member)
    if ready:
        failed = failed | {it.logical for it in ready if it.status == FAILED}
        call.clock.later("stack-step", partial(step, call, stack, failed))
    elif failed:
        stack.become(FAILED, f"The following resource(s) failed to delete: [{', '.join(sorted(failed))}]. ")
    else:
        stack.become("DELETE_COMPLETE")
        stack.is_indexed = False
