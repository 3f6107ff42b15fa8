"""The Director's calls. After `api/controllers/` in cloudfoundry/bosh."""

import itertools
import re
import time
from collections.abc import Callable
from functools import partial

from strict_nsx.call import ApiError, Call, Gap, Json, Reply

from . import jobs
from .tasks import Queue, Task, Work
from .world import Instance, World, stamp

NAME = "([^/]+)"
ROUTES = {
    "GET /info": "GET info",
    "POST /uaa/oauth/token": "POST token",
    "GET /deployments": "GET deployments",
    f"GET /deployments/{NAME}": "GET deployment",
    f"DELETE /deployments/{NAME}": "DELETE deployment",
    f"GET /deployments/{NAME}/instances": "GET instances",
    f"GET /deployments/{NAME}/vms": "GET vms",
    f"GET /deployments/{NAME}/errands": "GET errands",
    f"POST /deployments/{NAME}/errands/{NAME}/runs": "POST errand",
    "GET /tasks": "GET tasks",
    f"GET /tasks/{NAME}": "GET task",
    f"GET /tasks/{NAME}/output": "GET output",
    f"DELETE /task/{NAME}": "DELETE task",
    "GET /locks": "GET locks",
    "GET /(orphan_)?disks": "GET disks",
    f"DELETE /(orphan_)?disks/{NAME}": "DELETE disk",
    "GET /orphaned_vms": "GET orphaned_vms",
    "GET /configs": "GET configs",
    "POST /configs": "POST configs",
    "DELETE /configs": "DELETE configs",
}
PARAMETERS = {
    "GET deployments": ("exclude_configs", "exclude_releases", "exclude_stemcells"),
    "DELETE deployment": ("force",),
    "GET tasks": ("deployment", "state", "context_id", "limit", "verbose"),
    "GET output": ("type",),
    "GET configs": ("type", "name", "latest"),
    "DELETE configs": ("type", "name"),
}


class PlainError(ApiError):
    """One that the Director gives as text, with no code."""


def action(call: Call) -> str | None:
    return next((name for route, name in ROUTES.items() if re.fullmatch(route, f"{call.method} {call.path}")), None)


def vm_view(instance: Instance) -> Json:
    view = {"cid": instance.cid, "job": instance.job, "index": instance.index, "id": instance.id, "az": "az1"}
    return view | {"agent_id": instance.cid and f"agent-{instance.id}", "ips": [instance.ip] if instance.cid else []}


class Director:
    def __init__(self, world: World, queue: Queue) -> None:
        self.world, self.queue, self.config_ids = world, queue, itertools.count(1)

    def answer(self, call: Call) -> Reply:
        if not action(call):
            raise Gap("no such call")
        call.only(*PARAMETERS.get(call.action, ()))
        if len(call.notes["context_id"]) > 64:
            raise ApiError(400, 70010, "X-Bosh-Context-Id is longer than 64 characters")
        match call.parts[0]:
            case "deployments":
                return self.deployments(call)
            case "tasks" | "task" | "locks":
                return self.tasks(call)
            case "configs":
                return self.configs(call)
        return self.orphans(call)

    def enqueue(self, call: Call, description: str, deployment: str | None, job: Callable[[Task], Work]) -> Task:
        task = self.queue.add(description, deployment, call.user, job)
        task.force, task.backstage = call.query.get("force") == "true", call.backstage
        # Only a deployment's tasks keep it.
        task.context_id = call.notes["context_id"] if deployment else ""
        return task

    def redirect(self, call: Call, task: Task) -> Reply:
        return Reply(None, self.world.config.redirect, {"Location": f"{call.base}/tasks/{task.id}"})

    def deployments(self, call: Call) -> Reply:
        world = self.world
        if call.action == "GET deployments":
            rest = {"teams": [], "cloud_config": "latest", "releases": [], "stemcells": []}
            return Reply([{"name": name, **rest} for name in sorted(world.deployments)])
        deployment = world.deployment(call.parts[1])
        name = deployment.name
        match call.action:
            case "GET deployment":
                return Reply({"manifest": deployment.manifest()})
            case "GET instances":
                return Reply([vm_view(it) | {"expects_vm": True} for it in deployment.instances])
            case "GET vms":
                return Reply([vm_view(it) | {"active": True} for it in deployment.instances if it.cid])
            case "GET errands":
                return Reply([{"name": errand} for errand in deployment.errands])
            case "POST errand":
                call.json()
                errand = call.parts[3]
                job = partial(jobs.run_errand, world, self.queue, errand)
                task = self.enqueue(call, f"run errand {errand} from deployment {name}", name, job)
                task.missing_errand = errand not in deployment.errands
                return self.redirect(call, task)
        job = partial(jobs.delete_deployment, world, self.queue)
        return self.redirect(call, self.enqueue(call, f"delete deployment {name}", name, job))

    def tasks(self, call: Call) -> Reply:
        if call.action == "GET locks":
            rest = {"type": "deployment", "timeout": f"{time.time() + 240:.6f}"}
            return Reply([{"resource": [name], "task_id": str(it.id), **rest} for name, it in self.queue.locks.items()])
        if call.action == "GET tasks":
            found = [task.view() for task in reversed(self.queue.tasks) if listed(task, call.query)]
            return Reply(found[: max(1, int(call.query["limit"]))] if "limit" in call.query else found)
        task = self.queue.get(call.parts[1])
        if call.action == "GET task":
            return Reply(task.view())
        if call.action == "GET output":
            if call.query.get("type") not in task.output:
                raise Gap("only the outputs result and event exist")
            return Reply(task.output[call.query["type"]])
        if task.state not in ("queued", "processing"):
            raise PlainError(400, 10002, f"Cannot cancel task {task.id}: invalid state ({task.state})")
        task.state = "cancelling"
        return Reply(None, 204)

    def orphans(self, call: Call) -> Reply:
        world = self.world
        if call.action == "GET orphaned_vms":
            vms = [(cid, it) for cid, it in world.vms.items() if it.state == "orphaned"]
            return Reply([it.view() | {"cid": cid, "ip_addresses": [it.instance.ip]} for cid, it in vms])
        if call.action == "GET disks":
            disks = [(cid, it) for cid, it in world.disks.items() if it.state == "orphaned"]
            return Reply([it.view() | {"disk_cid": cid, "size": 10240, "cloud_properties": {}} for cid, it in disks])
        cid = call.parts[1]
        if cid in world.disks and world.disks[cid].state == "active":
            raise ApiError(400, 520000, f"Deleting persistent disk is not supported: {cid}")
        job = partial(jobs.delete_disk, world, self.queue, cid)
        return self.redirect(call, self.enqueue(call, "delete orphan disks", None, job))

    def configs(self, call: Call) -> Reply:
        world = self.world
        wanted = call.json() if call.method == "POST" else call.query
        found = [it for it in world.configs if all(wanted.get(key) in (None, "", it[key]) for key in ("type", "name"))]
        if call.method == "GET":
            return Reply(found)
        if not wanted.get("type") or not wanted.get("name"):
            raise ApiError(400, 440010, "'type' and 'name' are required")
        world.configs = [it for it in world.configs if it not in found]
        if call.method == "DELETE":
            if not found:
                raise PlainError(404, 404, "")
            return Reply(None, 204)
        rest = {"id": str(next(self.config_ids)), "team": None, "created_at": stamp(time.time()), "current": True}
        world.configs.append(wanted | rest)
        return Reply(world.configs[-1], 201)


def listed(task: Task, query: dict[str, str]) -> bool:
    if query.get("verbose", "1") == "1" and task.description == "delete orphan disks":
        return False
    if query.get("state") and task.state not in query["state"].split(","):
        return False
    return all(query[key] == getattr(task, key) for key in ("deployment", "context_id") if key in query)
