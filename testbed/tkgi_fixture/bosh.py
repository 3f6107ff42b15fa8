"""Builders of BOSH deployments."""

import uuid

from strict_nsx.call import Json

from .backstage import Backstage


def instances(deployment: str, labels: list[str]) -> list[Json]:
    """Their ids follow from the names, so NSX's side can be built without BOSH."""
    made = []
    for number, label in enumerate(labels):
        job, index = label.split("/")
        own, vm, disk = (uuid.uuid5(uuid.NAMESPACE_URL, f"{deployment}/{label}/{it}") for it in ("id", "vm", "disk"))
        fields: Json = {"job": job, "index": int(index), "id": str(own), "cid": f"vm-{vm}", "disk": f"disk-{disk}"}
        made.append(fields | {"ip": f"172.23.0.{number + 2}"})
    return made


class Bosh(Backstage):
    def deploy(
        self, name: str, labels: list[str], errands: dict[str, str] | None = None, deleted: bool = False
    ) -> None:
        """`errands` gives each one's instance group. With `deleted`, only the orphaned disks are made."""
        body = {"name": name, "instances": instances(name, labels), "errands": errands or {}, "deleted": deleted}
        self.control("deployment", body)

    def config(self, kind: str, name: str) -> None:
        self.request("POST", "/configs", {"type": kind, "name": name, "content": "vm_extensions: []\n"})
