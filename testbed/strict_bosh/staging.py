"""The control calls that make deployments, and put them in trouble."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from strict_gcp.config import amount, settings
from strict_nsx.call import Json

from . import jobs
from .tasks import Queue, Task, Work
from .world import Asset, Deployment, Instance, World


def deploy(world: World, body: Json) -> None:
    """With `deleted`, only what a delete leaves."""
    name, deleted = body["name"], body.get("deleted", False)
    instances = [Instance(**fields) for fields in body["instances"]]
    if not deleted:
        world.deployments[name] = Deployment(name, instances, body["errands"])
        world.vms |= {it.cid: Asset(name, it) for it in instances if it.cid}
    for instance in instances:
        if instance.disk:
            world.disks[instance.disk] = Asset(name, instance)
            if deleted:
                world.disks[instance.disk].orphan()


def change(world: World, body: Any) -> None:
    body = settings(body, ("deployment", "exit_codes", "ignore", "stopped", "cloud_errors", "orphan", "tags"))
    deployment = world.deployment(body["deployment"])
    instances = {it.label: it for it in deployment.instances}
    labels = {label for key in ("ignore", "stopped", "cloud_errors", "orphan") for label in body.get(key, [])}
    if unknown := labels - instances.keys():
        raise LookupError(f"no instances {sorted(unknown)}")
    deployment.exit_codes |= {name: [int(code) for code in codes] for name, codes in body.get("exit_codes", {}).items()}
    deployment.tags |= body.get("tags", {})
    for label, instance in instances.items():
        for key in body.keys() & {"ignore", "stopped"}:
            setattr(instance, key, label in body[key])
        instance.cloud_errors = int(body.get("cloud_errors", {}).get(label, instance.cloud_errors))
        if instance.cid and label in body.get("orphan", []):
            world.vms[instance.cid].orphan()
            instance.cid = None


def start_task(world: World, queue: Queue, body: Any) -> Json:
    body = settings(body, ("deployment", "description", "seconds"))
    description = body.get("description", "create deployment")
    job: Callable[[Task], Work] = partial(jobs.occupy, amount(body["seconds"]) if "seconds" in body else math.inf)
    if description.startswith("delete deployment"):
        job = partial(jobs.delete_deployment, world, queue)
    elif errand := re.match(r"run errand (\S+)", description):
        job = partial(jobs.run_errand, world, queue, errand[1])
    task = queue.add(description, body["deployment"], "pivotal-container-service", job)
    task.backstage = True
    queue.start(task)
    queue.settle()
    return {"id": task.id}


def end_task(queue: Queue, body: Json) -> None:
    if body["state"] not in ("done", "error", "timeout", "cancelled"):
        raise ValueError(f"a task cannot end as {body['state']}")
    queue.end(queue.get(str(body["id"])), body["state"], f"ended as {body['state']}")
