"""Resource Manager's front door: subscription, version, rights, parents, locks and etags, in that order."""

from . import deletes, lists, operations, rights, writes
from . import kinds as k
from .account import SUBSCRIPTIONS, TENANT
from .call import OPERATIONS, Call, Reply
from .config import Json
from .errors import ApiError, Gap, unimplemented
from .ids import Path, parse, within
from .views import etag, view
from .world import Resource, World

VERBS = {"GET": "read", "HEAD": "read", "PUT": "write", "PATCH": "write", "DELETE": "delete"}
ABSENT = {k.ROLE: "RoleAssignmentNotFound", k.LOCK: "LockNotFound", k.DENY: "DenyAssignmentNotFound"}


def answer(call: Call) -> Reply:
    path = call.path
    if "api-version" not in call.query:
        raise Gap(400, "MissingApiVersionParameter", "The api-version query parameter is required for all requests.")
    if call.method not in VERBS or not within(path.text, "/subscriptions"):
        raise unimplemented(f"{call.method} {path.text}")
    if path.subscription and path.subscription not in SUBSCRIPTIONS:
        raise ApiError(404, "SubscriptionNotFound", f"The subscription '{path.subscription}' could not be found.")
    if call.type == OPERATIONS and call.method == "GET":
        return operations.poll(call)
    check_version(call)
    match call.type:
        case "Microsoft.Resources/subscriptions" | "Microsoft.Resources/providers" if call.method == "GET":
            return describe(call)
        case "Microsoft.Resources/tags" if path.name == "default" and path.group:
            return tags(call)
    if call.is_list:
        return collection(call)
    if not path.name or (call.type.startswith("Microsoft.Resources/") and path.kind != k.RESOURCE_GROUP):
        raise unimplemented(f"{call.method} {path.text}")
    return item(call)


def check_version(call: Call) -> None:
    kinds, path, version = call.world.kinds, call.path, call.query["api-version"]
    namespace, _, name = path.type.partition("/")
    if path.kind not in kinds and call.backstage and call.method == "PUT":
        parent = kinds.get(path.kind.rsplit("/", 1)[0])
        tracked = "location" in call.body()
        kinds[path.kind] = k.Kind(path.type, parent.versions if parent else k.INVENTED, 5, "location", tracked)
    if path.kind not in kinds:
        raise Gap(404, "InvalidResourceType", f"The type '{name}' could not be found in the namespace '{namespace}'.")
    if version not in (known := kinds[path.kind].versions):
        message = f"No registered resource provider found for API version '{version}' and type '{name}'."
        raise Gap(400, "NoRegisteredProviderFound", f"{message} The supported api-versions are '{', '.join(known)}'.")


def describe(call: Call) -> Reply:
    """Any right in a subscription shows the subscription and its providers."""
    call.takes()
    path, scopes = call.path, [grant["scope"] for grant in rights.grants(call)]
    seen = {
        id_: {"id": at, "subscriptionId": id_, "tenantId": TENANT, "displayName": name, "state": "Enabled"}
        for id_, name in SUBSCRIPTIONS.items()
        if (at := f"/subscriptions/{id_}") and any(within(scope, at) or within(at, scope) for scope in scopes)
    }
    if not path.subscription:
        return Reply({"value": list(seen.values())})
    if path.subscription not in seen:
        raise rights.refuse("Microsoft.Resources/subscriptions/read", f"/subscriptions/{path.subscription}")
    if call.type == "Microsoft.Resources/subscriptions":
        return Reply(seen[path.subscription])
    providers: dict[str, Json] = {}
    for kind in call.world.kinds.values():
        namespace, _, name = kind.type.partition("/")
        about = {"id": f"{path.parent}/providers/{namespace}", "namespace": namespace, "resourceTypes": []}
        provider = providers.setdefault(namespace.lower(), about | {"registrationState": "Registered"})
        provider["resourceTypes"].append({"resourceType": name, "apiVersions": kind.versions})
    if not path.name:
        return Reply({"value": list(providers.values())})
    if path.name.lower() not in providers:
        raise ApiError(404, "InvalidResourceNamespace", f"The resource namespace '{path.name}' is invalid.")
    return Reply(providers[path.name.lower()])


def missing(world: World, path: Path) -> ApiError:
    if path.group and not world.get(path.group_id):
        return ApiError(404, "ResourceGroupNotFound", f"Resource group '{path.group}' could not be found.")
    if path.is_child and not world.get(path.parent):
        message = f"Can not perform requested operation on nested resource. Parent resource '{path.parent}' not found."
        return ApiError(404, "ParentResourceNotFound", message)
    tracked = path.kind in world.kinds and world.kinds[path.kind].tracked
    code = "ResourceNotFound" if tracked else ABSENT.get(path.kind, "NotFound")
    return ApiError(404, code, f"The Resource '{path.type}/{path.name}' under group '{path.group}' was not found.")


def check_parent(call: Call) -> None:
    parent = parse(call.path.parent)
    if parent.group and not call.world.get(parent.key):
        raise missing(call.world, call.path if call.path.is_child else parent)


def collection(call: Call) -> Reply:
    path = call.path
    if path.kind == "microsoft.authorization/permissions":
        check_parent(call)
        return lists.permissions(call)
    about_rights = path.kind in ABSENT
    if call.world.config.scoped_lists == "forbidden" and (path.group or about_rights):
        generic = call.type == "Microsoft.Resources/resources"
        wanted = "Microsoft.Resources/subscriptions/resourceGroups/resources" if generic else call.type
        rights.require(call, f"{wanted}/read", path.parent)
    check_parent(call)
    if about_rights:
        return lists.assignments(call)
    handlers = {k.RESOURCE_GROUP: lists.groups, "microsoft.resources/resources": lists.generic}
    return handlers.get(path.kind, lists.typed)(call)


def tags(call: Call) -> Reply:
    target, verb = parse(call.path.parent), VERBS[call.method]
    own = rights.action(call.world.kinds[target.kind].type if target.kind in call.world.kinds else target.type, verb)
    rights.require(call, own if rights.allows(call, own, target.text) else f"{call.type}/{verb}", target.text)
    if not (resource := call.world.get(target.key)):
        raise missing(call.world, target)
    if call.mutates:
        rights.check_locks(call, "write", target.text)
    return writes.tags(call, resource)


def item(call: Call) -> Reply:
    world, path, verb = call.world, call.path, VERBS[call.method]
    rights.require(call, rights.action(world.kinds[path.kind].type, verb), path.text)
    resource = world.get(path.key)
    # An assignment has gone with its scope, whichever that was.
    if path.kind not in ABSENT or call.method == "PUT" or not world.get(path.group_id):
        check_parent(call)
    if call.mutates:
        rights.check_locks(call, verb, path.text)
    if call.method == "PUT":
        check_etag(call, resource)
        return writes.put(call, resource)
    if not resource:
        if call.method == "DELETE" and path.kind != k.RESOURCE_GROUP:
            return Reply(None, 204)
        raise missing(world, path)
    if not call.mutates:
        call.takes()
        return Reply(view(world, resource)) if call.method == "GET" else Reply(None, 204)
    check_etag(call, resource)
    if call.method == "PATCH":
        raise unimplemented("PATCH outside the tags API")
    shown = view(world, resource) if path.kind == k.ROLE else None
    reply = deletes.delete(call, resource)
    reply.body = shown
    return reply


def check_etag(call: Call, resource: Resource | None) -> None:
    wanted, unwanted = (call.request.headers.get(name) for name in ("If-Match", "If-None-Match"))
    current = etag(call.world, resource) if resource else None
    if resource and not current:
        return
    # DNS gives its etags bare, and takes them with or without quotes.
    stale = wanted and not (current and wanted.strip('"') in ("*", current.strip('"')))
    if stale or (unwanted == "*" and resource):
        raise ApiError(412, "PreconditionFailed", f"The etag {wanted} does not match that of {call.path.text}.")
