"""State that no AWS call makes, or none fast enough: `POST /_strict/seed/NAME`."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from moto.backends import get_backend
from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.iam.models import Role
from moto.iam.utils import random_role_id
from moto.utilities.utils import get_partition

from .call import Json
from .clock import Clock
from .ec2_kinds import KINDS
from .faults import amount
from .interfaces import manage, release

LAMBDA = ("lambda", "AROAEXAMPLELAMBDA:audit", "AWS Lambda VPC ENI-audit")
TRUST = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}


class Seeds:
    def __init__(self, clock: Clock, region: str) -> None:
        self.clock, self.region, self.partition = clock, region, get_partition(region)

    def backend(self, service: Any) -> Any:
        return get_backend(service)[DEFAULT_ACCOUNT_ID][self.partition if service in ("iam", "s3") else self.region]

    def identities(self, roles: int, users: int, path: str) -> Json:
        iam, trust = self.backend("iam"), json.dumps({"Version": "2012-10-17", "Statement": [TRUST]})
        tags, start = [{"Key": "team", "Value": "unrelated"}], len(iam.roles) + len(iam.users)
        # Names sort on both sides of a cluster's, so that its own identities are on neither end's page.
        names = [f"{'app' if i % 2 else 'team'}-{start + i:05}" for i in range(max(roles, users))]
        for name in names[:roles]:
            role_id = random_role_id(iam.account_id)
            role = Role(iam.account_id, self.partition, role_id, name, trust, path, None, "", [*tags], "3600")  # type: ignore[abstract]
            iam.roles[role_id] = role
        for name in names[:users]:
            iam.create_user(self.region, name, path, tags)
        return {"roles": roles, "users": users, "path": path}

    def versions(self, bucket: str, count: int) -> Json:
        s3 = self.backend("s3")
        for i in range(count):
            s3.put_object(bucket, f"bulk/{i // 3:06}", b"layer", disable_notification=True)
        return {"bucket": bucket, "versions": count}

    def managed_interface(
        self,
        subnet: str,
        groups: list[str],
        seconds: float | None = None,
        signs: tuple[str, str, str] = LAMBDA,
        owner: str | None = None,
    ) -> Json:
        ec2, delay = self.backend("ec2"), None if seconds is None else amount(seconds)
        eni = ec2.create_network_interface(KINDS["subnet"].get(ec2, subnet), None)
        manage(eni, *signs, groups)
        eni.strict_owner = owner
        if delay is not None:
            self.clock.after(delay, partial(release, ec2, [eni.id]))
        return {"interface": eni.id}

    def release_interface(self, interface: str) -> Json:
        release(self.backend("ec2"), [KINDS["network-interface"].get(self.backend("ec2"), interface).id])
        return {}

    def managed_rule(self, rule: str, service: str) -> Json:
        self.backend("events").describe_rule(rule, None).managed_by = service
        return {}


def plant(clock: Clock, name: str, spec: Any) -> Json:
    if not isinstance(spec, dict):
        raise TypeError(f"expected an object, not {spec!r}")
    seeds = Seeds(clock, spec.pop("region", "us-east-1"))
    known: dict[str, Callable[..., Json]] = {
        "identities": seeds.identities,
        "versions": seeds.versions,
        "managed-interface": seeds.managed_interface,
        "release-interface": seeds.release_interface,
        "managed-rule": seeds.managed_rule,
    }
    if name not in known:
        raise ValueError(f"unknown seed {name}; known: {sorted(known)}")
    return known[name](**spec)
