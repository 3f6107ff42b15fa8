"""What each task does.

After `jobs/delete_deployment.rb`, `jobs/run_errand.rb`, `jobs/delete_orphan_disks.rb`, `instance_deleter.rb` and
`errand/` in cloudfoundry/bosh.
"""

import time

from strict_nsx.call import ApiError

from .tasks import Queue, Task, Work
from .world import World

ERRAND_SECONDS, VM_SECONDS, DISK_SECONDS = 30, 20, 5


def run_errand(world: World, queue: Queue, name: str, task: Task) -> Work:
    deployment = world.deployment(task.deployment or "")
    if stopped := [f"'{it.job}/{it.id}'" for it in deployment.instances if it.stopped]:
        raise ApiError(400, 510000, f"Instance(s) {','.join(stopped)} is stopped, unable to run errand.")
    if name not in deployment.errands:
        raise ApiError(404, 70009, f"Errand '{name}' doesn't exist")
    yield from queue.pause(ERRAND_SECONDS)
    instances = [it for it in deployment.instances if it.job == deployment.errands[name] and it.cid]
    wanted = deployment.exit_codes.get(name) or [0]
    codes = [wanted[min(index, len(wanted) - 1)] for index in range(len(instances))]
    for instance, code in zip(instances, codes, strict=True):
        line = {"instance": {"group": instance.job, "id": instance.id}, "errand_name": name, "exit_code": code}
        streams = {"stdout": f"{name} ran\n", "stderr": f"{name} failed\n" if code else ""}
        task.write("result", line | streams | {"logs": {"blobstore_id": None, "sha1": None}})
    errored, cancelled = sum(0 < code <= 128 for code in codes), sum(code > 128 for code in codes)
    return f"{codes.count(0)} succeeded, {errored} errored, {cancelled} canceled"


def delete_deployment(world: World, queue: Queue, task: Task) -> Work:
    deployment = world.deployment(task.deployment or "")
    if any(it.ignore for it in deployment.instances):
        raise ApiError(400, 190021, f"Deployment '{deployment.name}' contains ignored instance(s).")
    yield from queue.pause(VM_SECONDS)
    for instance in list(deployment.instances):
        if instance.cid and instance.cloud_errors:
            instance.cloud_errors -= 1
            if not task.force:
                continue
            world.vms[instance.cid].state = "forgotten"
            task.damage.append(f"VM {instance.cid} was forgotten, and still exists")
        elif instance.cid:
            world.destroy_vm(instance.cid)
        if instance.disk:
            world.disks[instance.disk].orphan()
        deployment.instances.remove(instance)
    if deployment.instances:
        raise ApiError(
            500, 100, f"CPI error in 'delete_vm': the host of {deployment.instances[0].cid} is not responding"
        )
    del world.deployments[deployment.name]
    return f"/deployments/{deployment.name}"


def delete_disk(world: World, queue: Queue, cid: str, task: Task) -> Work:
    yield from queue.pause(DISK_SECONDS)
    world.disks.pop(cid, None)
    return f"orphaned disk(s) {cid} deleted"


def occupy(seconds: float, task: Task) -> Work:
    """Somebody else's work, for real seconds."""
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        yield
    return f"/deployments/{task.deployment}"
