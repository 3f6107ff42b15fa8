"""Builders of locks, assignments and applications."""

import uuid
from collections.abc import Sequence

from .client import Clients

CONTRIBUTOR = "b24988ac-6180-42a0-ab88-20f7382dd24c"
EVERYONE = {"id": "00000000-0000-0000-0000-000000000000", "type": "SystemDefined"}


class Access(Clients):
    def lock(self, scope: str, name: str = "do-not-delete", level: str = "CanNotDelete") -> str:
        create = self.locks.management_locks.create_or_update_by_scope
        return str(create(scope, name, {"properties": {"level": level}}).id)

    def deny_assignment(
        self, scope: str, actions: Sequence[str] = ("*/delete", "*/write", "*/action"), exclude: Sequence[str] = ()
    ) -> str:
        """Binds every principal but those in `exclude`. On Azure only a service can make one."""
        name = uuid.uuid4()
        properties = {
            "denyAssignmentName": f"deny-{name}",
            "permissions": [{"actions": list(actions), "notActions": [], "dataActions": [], "notDataActions": []}],
            "principals": [EVERYONE],
            "excludePrincipals": [{"id": id_, "type": "ServicePrincipal"} for id_ in exclude],
            "doNotApplyToChildScopes": False,
            "isSystemProtected": True,
        }
        id_ = f"{scope}/providers/Microsoft.Authorization/denyAssignments/{name}"
        self.write(id_, {"properties": properties})
        return id_

    def principal(self, id_: str) -> str:
        """The principal of an identity, or of a resource that has its own."""
        found = self.get(id_) or {}
        return str((found.get("identity") or found["properties"])["principalId"])

    def role_assignment(self, scope: str, principal: str, role: str = CONTRIBUTOR) -> str:
        definition = f"{self.scope}/providers/Microsoft.Authorization/roleDefinitions/{role}"
        body = {"role_definition_id": definition, "principal_id": principal, "principal_type": "ServicePrincipal"}
        return str(self.authorization.role_assignments.create(scope, str(uuid.uuid4()), body).id)

    def application(self, name: str, tags: Sequence[str] = (), app_id: str | None = None) -> str:
        """Returns the object id of its service principal, which has the tags."""
        made = self.graph("POST", "applications", {"displayName": name, **({"appId": app_id} if app_id else {})})
        return str(self.graph("POST", "servicePrincipals", {"appId": made["appId"], "tags": list(tags)})["id"])
