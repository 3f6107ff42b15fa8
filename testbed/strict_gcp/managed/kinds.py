"""The collections served, and whether their APIs are on."""

from dataclasses import dataclass

from ..call import Call
from ..config import Json
from ..errors import disabled
from ..filters import pluck


@dataclass(frozen=True)
class Kind:
    service: str
    collection: str
    asset: str
    # The query parameter that names a new one, if its body or path does not.
    id_parameter: str = ""
    labels: str = "labels"
    # Its changes give an operation.
    is_slow: bool = True

    def labels_of(self, item: Json) -> Json:
        return dict(next(iter(pluck(item, self.labels)), {}))


KINDS = (
    Kind("container", "clusters", "Cluster", labels="resourceLabels"),
    Kind("dataproc", "clusters", "Cluster"),
    Kind("sqladmin", "instances", "Instance", labels="settings.userLabels"),
    Kind("redis", "instances", "Instance", "instanceId"),
    Kind("redis", "clusters", "Cluster", "clusterId"),
    Kind("pubsub", "topics", "Topic", is_slow=False),
    Kind("pubsub", "subscriptions", "Subscription", is_slow=False),
    Kind("pubsub", "snapshots", "Snapshot", is_slow=False),
    Kind("secretmanager", "secrets", "Secret", "secretId", is_slow=False),
    Kind("artifactregistry", "repositories", "Repository", "repositoryId"),
    Kind("run", "services", "Service", "serviceId"),
    Kind("run", "jobs", "Job", "jobId"),
    Kind("run", "workerPools", "WorkerPool", "workerPoolId"),
    # It stands for every service that a teardown tool does not know.
    Kind("workflows", "workflows", "Workflow", "workflowId"),
)
SERVICES = {kind.service for kind in KINDS} | {"cloudasset"}


def kind_of(call: Call) -> Kind:
    return next(it for it in KINDS if (it.service, it.collection) == (call.service, call.action.split(".")[0]))


def every(*verbs: str) -> list[str]:
    return [f"{kind.service}:{kind.collection}.{verb}" for kind in KINDS for verb in verbs]


def check_enabled(call: Call) -> None:
    """As in a new project, these APIs are off. Making a first resource stands for turning one on."""
    if call.verb in ("create", "insert"):
        call.world.enabled.add((call.project, call.service))
    billed = call.request.headers.get("x-goog-user-project", call.project)
    if call.service in SERVICES and (billed, call.service) not in call.world.enabled:
        raise disabled(call.service, call.quota_project)
