"""Builders of NSX objects, by either API."""

import uuid
from typing import Any

from strict_nsx.call import Json
from strict_nsx.kinds import locate

from .client import Client

Tags = list[dict[str, str]]
ZONE = "0e0e0e0e-0000-4000-8000-000000000001"
PEM = "-----BEGIN CERTIFICATE-----\nc3RyaWN0\n-----END CERTIFICATE-----\n"


def tags(values: dict[str, str]) -> Tags:
    return [{"scope": scope, "tag": tag} for scope, tag in values.items()]


def reference(target: Json) -> Json:
    return {"target_id": target["id"], "target_type": target["resource_type"]}


class Nsx(Client):
    """Each object that it gives has a `key`: its Policy path, or its path after `/api/v1/`."""

    def create(self, collection: str, name: str, marks: Tags | None = None, **fields: Any) -> Json:
        return keyed(collection, self.call("POST", collection, typed(collection, name, marks) | fields))

    def put(self, path: str, marks: Tags | None = None, **fields: Any) -> Json:
        collection, _, name = path.rpartition("/")
        return keyed(collection, self.call("PUT", path, typed(collection, name, marks) | fields))

    def update(self, item: Json, **fields: Any) -> Json:
        changed = self.call("PUT", item["key"], self.call("GET", item["key"]) | fields)
        return keyed(item["key"].rpartition("/")[0], changed)

    def all(self, collection: str, **query: Any) -> list[Json]:
        return [keyed(collection, item) for item in self.each(collection, **query)]

    def find(self, collection: str, name: str) -> Json:
        for item in self.all(collection):
            if item["display_name"] == name:
                return item
        raise OSError(f"{collection} has no {name}")

    def port(self, switch: Json, name: str, marks: Tags | None = None, vm: str = "", vif: str = "") -> Json:
        """`vif` is `PARENT` for a node that runs pods, or `CHILD` for a pod."""
        attachment: Json = {"id": str(uuid.uuid4())}
        if "path" in switch:
            fields = {"attachment": attachment | {"type": vif}} if vif else {}
            port = self.put(f"{switch['path']}/ports/{name}", marks, **fields)
        else:
            attachment["attachment_type"] = "VIF"
            if vif:
                attachment["context"] = {"resource_type": "VifAttachmentContext", "vif_type": vif}
            fields = {"attachment": attachment} if vm or vif else {}
            port = self.create("logical-ports", name, marks, logical_switch_id=switch["id"], admin_state="UP", **fields)
        if vm:
            self.control("vm", {"cid": vm, "port": port["key"]})
        return port

    def allocate(self, pool: Json, marks: Tags | None = None) -> str:
        if "path" in pool:
            return self.realized(self.put(f"{pool['path']}/ip-allocations/{uuid.uuid4()}", marks))
        return str(self.call("POST", pool["key"], {}, action="ALLOCATE")["allocation_id"])

    def realized(self, item: Json) -> str:
        """The address of a Policy allocation, or the range of a subnet."""
        [entity] = self.each("/infra/realized-state/realized-entities", intent_path=item["path"])
        return str(entity["extended_attributes"][0]["values"][0])

    def certificate(self, name: str, marks: Tags | None = None) -> Json:
        collection, body = "trust-management/certificates", {"display_name": name, "pem_encoded": PEM, "tags": marks}
        return keyed(collection, self.call("POST", f"{collection}?action=import", body)["results"][0])


def typed(collection: str, name: str, marks: Tags | None) -> Json:
    place = locate(collection)
    if not place:
        raise LookupError(f"strict_nsx has no {collection}")
    return {"display_name": name, "resource_type": place.kind.resource_type} | ({"tags": marks} if marks else {})


def keyed(collection: str, item: Json) -> Json:
    return item | {"key": f"{collection}/{item['id']}"}
