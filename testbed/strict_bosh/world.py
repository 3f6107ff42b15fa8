"""What the Director knows, and what really exists in the IaaS."""

import json
import logging
import re
import time
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection

from strict_nsx.call import ApiError, Json
from strict_nsx.settings import Settings

log = logging.getLogger(__name__)
LOOPBACK = re.compile(r"https?://(?:127\.0\.0\.1|localhost):([0-9]+)/?")
SWEEP_SECONDS = 300


@dataclass
class Config(Settings):
    nsx: str = ""
    auth: str = "uaa"
    token_life: float = 600
    workers: int = 4
    hold: list[str] = field(default_factory=list)
    redirect: int = 302

    def __post_init__(self) -> None:
        if self.nsx and not LOOPBACK.fullmatch(self.nsx):
            raise ValueError("nsx must be a loopback URL such as http://127.0.0.1:5003")
        if self.auth not in ("uaa", "basic") or self.redirect not in (302, 303):
            raise ValueError("auth is uaa or basic, and redirect is 302 or 303")


@dataclass
class Instance:
    job: str
    index: int
    id: str
    cid: str | None
    disk: str | None
    ip: str
    ignore: bool = False
    stopped: bool = False
    cloud_errors: int = 0

    @property
    def label(self) -> str:
        return f"{self.job}/{self.index}"


@dataclass
class Deployment:
    name: str
    instances: list[Instance]
    # The instance group that each errand runs on.
    errands: dict[str, str]
    exit_codes: dict[str, list[int]] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)

    def manifest(self) -> str:
        """The keys of a version 2 manifest that say what has disks and tags. Each value is JSON, which is also YAML."""
        jobs = sorted({it.job for it in self.instances})
        groups = [{"name": job, "persistent_disk_type": "10240"} for job in jobs]
        secret = {"password": "MANIFEST-SECRET"}
        fields = {"name": self.name, "instance_groups": groups, "tags": self.tags, "properties": secret}
        return "".join(f"{name}: {json.dumps(value)}\n" for name, value in fields.items())


@dataclass
class Asset:
    """A VM or a disk that exists in the IaaS."""

    deployment: str
    instance: Instance
    state: str = "active"
    since: float = 0

    def orphan(self) -> None:
        self.state, self.since = "orphaned", time.time()

    def view(self) -> Json:
        name = f"{self.instance.job}/{self.instance.id}"
        return {
            "az": "az1",
            "deployment_name": self.deployment,
            "instance_name": name,
            "orphaned_at": stamp(self.since),
        }


def stamp(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(at))


class World:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.deployments: dict[str, Deployment] = {}
        self.vms: dict[str, Asset] = {}
        self.disks: dict[str, Asset] = {}
        self.configs: list[Json] = []

    def deployment(self, name: str) -> Deployment:
        if name not in self.deployments:
            raise ApiError(404, 70000, f"Deployment '{name}' doesn't exist")
        return self.deployments[name]

    def destroy_vm(self, cid: str) -> None:
        del self.vms[cid]
        if nsx := LOOPBACK.fullmatch(self.config.nsx):
            try:
                with closing(HTTPConnection("127.0.0.1", int(nsx[1]), timeout=10)) as connection:
                    connection.request("POST", "/_strict/vm-gone", json.dumps({"cid": cid}))
                    connection.getresponse().read()
            except OSError as error:
                log.warning("NSX keeps the port of %s: %s", cid, error)

    def sweep(self, everything: bool = False) -> None:
        before = time.time() - SWEEP_SECONDS * self.config.time_scale
        for cid, vm in list(self.vms.items()):
            if vm.state == "orphaned" and (everything or (vm.since <= before and "sweep" not in self.config.hold)):
                self.destroy_vm(cid)

    def inventory(self) -> list[Json]:
        rows: list[Json] = [{"kind": "bosh/config", "id": f"{it['type']}/{it['name']}"} for it in self.configs]
        for name, deployment in self.deployments.items():
            rows.append({"kind": "bosh/deployment", "id": name})
            rows += [{"kind": "bosh/instance", "id": f"{name}/{it.label}", "vm": it.cid} for it in deployment.instances]
        for kind, assets in ("bosh/vm", self.vms), ("bosh/disk", self.disks):
            rows += [
                {"kind": kind, "id": cid, "deployment": it.deployment, "state": it.state} for cid, it in assets.items()
            ]
        return rows
