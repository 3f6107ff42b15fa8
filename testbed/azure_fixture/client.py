"""Microsoft's clients, with a dummy token, that can only reach a loopback server."""

import argparse
import re
import time
from functools import cached_property
from typing import Any

import requests
from azure.core.credentials import AccessToken
from azure.core.exceptions import ResourceNotFoundError
from azure.core.pipeline.policies import HeadersPolicy
from azure.core.pipeline.transport import RequestsTransport
from azure.mgmt.authorization.v2022_04_01 import AuthorizationManagementClient
from azure.mgmt.dns import DnsManagementClient
from azure.mgmt.privatedns import PrivateDnsManagementClient
from azure.mgmt.resource.locks import ManagementLockClient
from azure.mgmt.resource.resources import ResourceManagementClient

from strict_azure.account import BACKSTAGE, SUBSCRIPTION, TOKEN
from strict_azure.ids import parse

Json = dict[str, Any]
Tags = dict[str, str] | None

# What a type is first written with, if its provider is made up.
FIRST_VERSION = "2023-05-01"


def loopback(url: str) -> str:
    if not re.fullmatch(r"http://(127\.0\.0\.1|localhost):[0-9]+/?", url):
        raise argparse.ArgumentTypeError("must be a loopback URL such as http://127.0.0.1:5000")
    return url.rstrip("/")


class DummyCredential:
    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        return AccessToken(TOKEN, int(time.time()) + 3600)


class Clients:
    def __init__(self, endpoint: str, subscription: str = SUBSCRIPTION) -> None:
        self.endpoint, self.subscription = loopback(endpoint), subscription
        self.scope = f"/subscriptions/{subscription}"
        self.session = requests.Session()
        self.session.trust_env = False

    def client(self, class_: Any, **options: Any) -> Any:
        credential = DummyCredential()
        # The usual policy refuses plain HTTP.
        bearer: Any = HeadersPolicy({"Authorization": f"Bearer {credential.get_token().token}"})
        transport = RequestsTransport(session=self.session, session_owner=False)
        options = {"user_agent": BACKSTAGE, "retry_total": 0, "polling_interval": 0.05} | options
        return class_(
            credential, self.subscription, self.endpoint, authentication_policy=bearer, transport=transport, **options
        )

    @cached_property
    def resources(self) -> Any:
        return self.client(ResourceManagementClient)

    @cached_property
    def dns(self) -> Any:
        return self.client(DnsManagementClient)

    @cached_property
    def private_dns(self) -> Any:
        return self.client(PrivateDnsManagementClient)

    @cached_property
    def authorization(self) -> Any:
        return self.client(AuthorizationManagementClient)

    @cached_property
    def locks(self) -> Any:
        return self.client(ManagementLockClient)

    @cached_property
    def versions(self) -> dict[str, str]:
        return {
            f"{provider.namespace}/{it.resource_type}".lower(): max(stable)
            for provider in self.resources.providers.list()
            for it in provider.resource_types
            if (stable := [version for version in it.api_versions if version.count("-") == 2])
        }

    def version(self, id_: str) -> str:
        kind = parse(id_).kind
        return self.versions.get(kind) or self.versions.get(kind.rsplit("/", 1)[0], FIRST_VERSION)

    def get(self, id_: str) -> Json | None:
        try:
            found: Json = self.resources.resources.get_by_id(id_, api_version=self.version(id_)).as_dict()
        except ResourceNotFoundError:
            return None
        return found

    def write(self, id_: str, body: Json) -> Json:
        begin = self.resources.resources.begin_create_or_update_by_id
        # The server ends a set-up's writes at once, so there is nothing to poll.
        written: Json = begin(id_, body, api_version=self.version(id_), polling=False).result().as_dict()
        return written

    def delete(self, id_: str) -> None:
        """At once, whatever the time scale, rights and locks; but what is in use still refuses."""
        if parse(id_).parent.lower() == self.scope and parse(id_).group:
            self.resources.resource_groups.begin_delete(parse(id_).group).result()
        else:
            self.resources.resources.begin_delete_by_id(id_, api_version=self.version(id_)).result()

    def tag(self, id_: str, tags: dict[str, str], operation: str = "Merge") -> None:
        body = {"operation": operation, "properties": {"tags": tags}}
        self.resources.tags.begin_update_at_scope(id_.lstrip("/"), body, polling=False).result()

    def graph(self, method: str, path: str, body: Json | None = None) -> Json:
        headers = {"Authorization": f"Bearer {TOKEN}", "User-Agent": BACKSTAGE}
        reply = self.session.request(method, f"{self.endpoint}/v1.0/{path}", json=body, headers=headers, timeout=60)
        reply.raise_for_status()
        return dict(reply.json()) if reply.content else {}
