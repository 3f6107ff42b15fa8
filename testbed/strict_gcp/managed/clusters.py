"""What GKE and Dataproc make in Compute for a cluster, and delete with it."""

import base64
import hashlib

from ..compute import delete, groups, instances, store
from ..compute.kinds import Name
from ..config import Json
from ..world import REGIONS, World


def zone_in(place: str) -> str:
    return f"zones/{place}-{REGIONS[place][0]}" if place in REGIONS else f"zones/{place}"


def machine(subnet: Name, labels: Json) -> Json:
    disk = {"boot": True, "autoDelete": True, "initializeParams": {"labels": labels}}
    return {"labels": labels, "disks": [disk], "networkInterfaces": [{"subnetwork": subnet.link}]}


def create_gke(world: World, path: str, cluster: Json) -> None:
    """One pool of two nodes, and the rule that lets them talk. Balancers and volumes come later, and stay."""
    _, project, _, place, _, name = path.split("/")
    zone, digest = zone_in(place), hashlib.sha256(world.new_id().encode())
    network = Name(project, "global", "networks", cluster["network"])
    subnet = Name(project, f"regions/{zone.split('/')[1][:-2]}", "subnetworks", cluster["subnetwork"])
    labels = cluster.get("resourceLabels", {}) | {
        "goog-k8s-cluster-name": name,
        "goog-k8s-cluster-location": place,
        "goog-gke-cluster-id-base32": base64.b32encode(digest.digest()).decode().rstrip("=").lower(),
    }
    stem, pool = f"gke-{name}-{digest.hexdigest()[:8]}", f"gke-{name}-default-pool-{digest.hexdigest()[-8:]}"
    template, firewall = network.sibling("instanceTemplates", pool), network.sibling("firewalls", f"{stem}-all")
    manager = Name(project, zone, "instanceGroupManagers", f"{pool}-grp")
    store.put(world, template, {"properties": machine(subnet, labels) | {"tags": {"items": [f"{stem}-node"]}}})
    groups.create_manager(
        world, manager, {"instanceTemplate": template.link, "baseInstanceName": pool, "targetSize": 2}
    )
    store.put(world, firewall, {"network": network.link, "targetTags": [f"{stem}-node"]})
    world.members[f"container/{path}"] = [manager.path, template.path, firewall.path]
    cluster |= {"id": digest.hexdigest(), "location": place, "status": "RUNNING"}
    cluster["networkConfig"] = {"network": network.path, "subnetwork": subnet.path}
    cluster["nodePools"] = [{"name": "default-pool", "instanceGroupUrls": [manager.link]}]


def create_dataproc(world: World, path: str, cluster: Json) -> None:
    _, project, _, region, _, name = path.split("/")
    marks = {"cluster-name": name, "cluster-uuid": cluster["clusterUuid"], "location": region}
    cluster["labels"] = cluster.get("labels", {}) | {f"goog-dataproc-{key}": value for key, value in marks.items()}
    cluster["status"] = {"state": "RUNNING"}
    subnet = Name.of(cluster["config"]["gceClusterConfig"]["subnetworkUri"], project)
    master = Name(project, zone_in(region), "instances", f"{name}-m")
    instances.launch(world, master, machine(subnet, cluster["labels"]))
    world.members[f"dataproc/{path}"] = [master.path]


def remove_members(world: World, cluster: str) -> None:
    for path in world.members.pop(cluster, []):
        if path in world.compute:
            delete.remove(world, Name.of(path))
