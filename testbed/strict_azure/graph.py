"""Microsoft Graph: applications and service principals."""

import re
from collections.abc import Callable

from .account import TENANT
from .call import Call, Reply
from .clock import timestamp
from .config import Json
from .errors import ApiError, Denial, Gap, unimplemented
from .lists import QUOTED
from .paging import PAGING, page
from .world import guid

CLAUSES: dict[str, Callable[[Json, str], bool]] = {
    rf"startswith\(displayName, ?{QUOTED}\)": lambda it, text: it["displayName"].lower().startswith(text),
    rf"displayName eq {QUOTED}": lambda it, text: it["displayName"].lower() == text,
    rf"appId eq {QUOTED}": lambda it, text: it["appId"] == text,
    rf"tags/any\(\w+: ?\w+ eq {QUOTED}\)": lambda it, text: text in map(str.lower, it["tags"]),
}


def answer(call: Call) -> Reply:
    collection, _, id_ = call.path.text.removeprefix("/v1.0/").partition("/")
    directory, access = call.world.directory, "write" if call.backstage else call.world.config.graph
    if collection not in directory or "/" in id_:
        raise unimplemented(call.path.text)
    if access == "none" or (call.mutates and access == "read"):
        raise Denial(403, "Authorization_RequestDenied", "Insufficient privileges to complete the operation.")
    objects = directory[collection]
    call.takes("$select", *(("$filter", *PAGING) if call.is_list else ()))
    if call.is_list:
        found = {key: objects[key] for key in search(objects, call.query.get("$filter", ""))}
        return page(call, found, lambda it: selected(call, it), "@odata.nextLink")
    if call.method == "POST" and not id_:
        made = create(call, collection)
        objects[made["id"]] = made
        return Reply(made, 201)
    if call.method not in ("GET", "DELETE"):
        raise unimplemented(call.name)
    if id_.lower() not in objects:
        raise ApiError(404, "Request_ResourceNotFound", f"Resource '{id_}' does not exist.")
    if call.method == "GET":
        return Reply(selected(call, objects[id_.lower()]))
    gone = objects.pop(id_.lower())
    if collection == "applications":
        principals = directory["servicePrincipals"]
        directory["servicePrincipals"] = {key: it for key, it in principals.items() if it["appId"] != gone["appId"]}
    return Reply(None, 204)


def selected(call: Call, entry: Json) -> Json:
    names = call.query.get("$select")
    return {name: entry.get(name) for name in names.split(",")} if names else entry


def search(objects: dict[str, Json], text: str) -> list[str]:
    keys = list(objects)
    while text:
        for pattern, test in CLAUSES.items():
            if found := re.match(rf"(?i){pattern}(?: and |$)", text):
                keys = [key for key in keys if test(objects[key], found[1].replace("''", "'").lower())]
                text = text[found.end() :]
                break
        else:
            raise Gap(400, "Request_UnsupportedQuery", f"Unsupported or invalid query filter clause: {text}")
    return keys


def create(call: Call, collection: str) -> Json:
    body = call.body()
    made = {"id": guid(), "appId": guid(), "displayName": "", "tags": [], "createdDateTime": timestamp()}
    if collection == "servicePrincipals":
        owners = [it for it in call.world.directory["applications"].values() if it["appId"] == body.get("appId")]
        if not owners:
            raise ApiError(400, "Request_BadRequest", "The appId does not reference a valid application object.")
        made |= {"displayName": owners[0]["displayName"], "servicePrincipalType": "Application"}
        made["appOwnerOrganizationId"] = TENANT
    return made | body
