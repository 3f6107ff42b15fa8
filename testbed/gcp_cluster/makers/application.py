"""An environment with the label env=NAME on every managed kind, in the network `office`.

Fields are from Google's discovery documents. The names of GKE's balancers follow kubernetes/ingress-gce.
"""

import base64

from ..client import Json
from ..spec import Spec
from . import running


def create(spec: Spec) -> None:
    stores(spec)
    serverless(spec)
    front_end(spec)
    gke(spec)
    config = {"gceClusterConfig": {"subnetworkUri": subnet(spec)}}
    body = {"clusterName": f"{spec.name}-spark", "labels": labels(spec), "config": config}
    spec.cloud.call("dataproc.projects.regions.clusters.create", projectId=spec.project, region=spec.region, body=body)


def labels(spec: Spec) -> Json:
    return {"env": spec.name}


def network(spec: Spec) -> str:
    return f"projects/{spec.project}/global/networks/office"


def subnet(spec: Spec) -> str:
    return f"projects/{spec.project}/regions/{spec.region}/subnetworks/office"


def regional(spec: Spec, method: str, id_parameter: str, name: str, **body: object) -> None:
    service, collection = method.split(".")
    arguments = {"parent": f"projects/{spec.project}/locations/{spec.region}", id_parameter: f"{spec.name}-{name}"}
    spec.cloud.call(
        f"{service}.projects.locations.{collection}.create", body={"labels": labels(spec), **body}, **arguments
    )


def database(spec: Spec, name: str, settings: Json, **body: object) -> None:
    settings = {"userLabels": labels(spec), "dataDiskSizeGb": "20", **settings}
    body = {"name": f"{spec.name}-{name}", "region": spec.region, "settings": settings, **body}
    spec.cloud.call("sqladmin.instances.insert", project=spec.project, body=body)


def stores(spec: Spec) -> None:
    cloud, name, root, marked = spec.cloud, spec.name, f"projects/{spec.project}", {"labels": labels(spec)}
    database(spec, "db", {})
    database(spec, "replica", {}, masterInstanceName=f"{spec.project}:{name}-db")
    regional(spec, "redis.instances", "instanceId", "cache", authorizedNetwork=network(spec), memorySizeGb=4)
    regional(spec, "redis.clusters", "clusterId", "shards", pscConfigs=[{"network": network(spec)}])
    regional(spec, "artifactregistry.repositories", "repositoryId", "images", format="DOCKER")
    regional(spec, "secretmanager.secrets", "secretId", "local-key")
    cloud.call("secretmanager.projects.secrets.create", parent=root, secretId=f"{name}-password", body=marked)
    for topic, body in (("orders", {}), ("idle", {}), ("replay", {"messageRetentionDuration": "600s"})):
        cloud.call("pubsub.projects.topics.create", name=f"{root}/topics/{name}-{topic}", body=marked | body)
    subscription = f"{root}/subscriptions/{name}-billing"
    cloud.call(
        "pubsub.projects.subscriptions.create",
        name=subscription,
        body={"topic": f"{root}/topics/{name}-orders", **marked},
    )
    cloud.call(
        "pubsub.projects.snapshots.create",
        name=f"{root}/snapshots/{name}-monday",
        body={"subscription": subscription, **marked},
    )
    disk = spec.home.insert("disks", f"{name}-scratch", spec.home.zones[0], **marked)
    spec.home.insert("snapshots", f"{name}-scratch", sourceDisk=disk, **marked)


def serverless(spec: Spec) -> None:
    secret = {"secretKeyRef": {"secret": f"{spec.name}-password", "version": "latest"}}
    container = {
        "image": f"{spec.region}-docker.pkg.dev/{spec.project}/{spec.name}-images/web",
        "env": [{"name": "PASSWORD", "valueSource": secret}, {"name": "TOKEN", "value": "hunter2"}],
    }
    sql = {"name": "sql", "cloudSqlInstance": {"instances": [f"{spec.project}:{spec.region}:{spec.name}-db"]}}
    template = {"containers": [container], "volumes": [sql]}
    regional(spec, "run.services", "serviceId", "web", template=template)
    regional(spec, "run.jobs", "jobId", "migrate", template={"template": template})
    regional(spec, "run.workerPools", "workerPoolId", "workers", template=template)


def front_end(spec: Spec) -> None:
    """Two rules share one map, which leads to Cloud Run, a bucket and a backend with a health check."""
    home, name = spec.home, spec.name
    group = home.insert(
        "regionNetworkEndpointGroups",
        f"{name}-run",
        networkEndpointType="SERVERLESS",
        cloudRun={"service": f"{name}-web"},
    )
    web = home.insert("backendServices", f"{name}-web", protocol="HTTPS", backends=[{"group": group}])
    api = home.insert(
        "backendServices", f"{name}-rest", protocol="HTTP", healthChecks=[home.insert("healthChecks", f"{name}-rest")]
    )
    home.bucket(f"{name}-assets", ["logo.png"], labels=labels(spec))
    static = home.insert("backendBuckets", f"{name}-assets", bucketName=f"{name}-assets")
    paths = {"name": "all", "defaultService": api, "pathRules": [{"paths": ["/static/*"], "service": static}]}
    url_map = home.insert("urlMaps", f"{name}-map", defaultService=web, pathMatchers=[paths])
    certificate = home.insert("sslCertificates", f"{name}-cert", type="MANAGED")
    proxies = {
        "http": home.insert("targetHttpProxies", f"{name}-http", urlMap=url_map),
        "https": home.insert("targetHttpsProxies", f"{name}-https", urlMap=url_map, sslCertificates=[certificate]),
    }
    ip = home.address("globalAddresses", f"{name}-ip", labels=labels(spec))
    for scheme, proxy in proxies.items():
        home.insert("globalForwardingRules", f"{name}-{scheme}", IPAddress=ip, target=proxy, labels=labels(spec))


def gke(spec: Spec) -> None:
    """A cluster with a claim's disk, a Service's balancer and an Ingress, none of which has the environment's label."""
    home, name, (zone, empty_zone, _) = spec.home, f"{spec.name}-gke", spec.home.zones
    parent, api = f"projects/{spec.project}/locations/{zone}", "container.projects.locations.clusters"
    body = {"name": name, "network": "office", "subnetwork": "office", "resourceLabels": labels(spec)}
    spec.cloud.call(f"{api}.create", parent=parent, body={"cluster": body})
    cluster = spec.cloud.call(f"{api}.get", name=f"{parent}/clusters/{name}")
    where = {"project": spec.project, "zone": zone}
    manager = cluster["nodePools"][0]["instanceGroupUrls"][0].rpartition("/")[2]
    listed = spec.cloud.call(
        "compute.instanceGroupManagers.listManagedInstances", instanceGroupManager=manager, **where
    )
    nodes, uid = [it["instance"] for it in listed["managedInstances"]], spec.digest("uid")[:8]
    cluster_id = base64.b32encode(bytes.fromhex(cluster["id"])).decode().rstrip("=").lower()
    running.volume(spec, {"goog-k8s-cluster-name": name, "goog-gke-cluster-id-base32": cluster_id})
    running.service(spec, network(spec), nodes, [f"gke-{name}-{cluster['id'][:8]}-node"], spec.digest("uid")[:16])

    stem, on = f"k8s1-{uid}-shop-web-80", {"network": network(spec), "subnetwork": subnet(spec)}
    backends = [{"group": home.insert("networkEndpointGroups", stem, at, **on)} for at in (zone, empty_zone)]
    endpoints = {"networkEndpoints": [{"instance": nodes[0].rpartition("/")[2], "port": 8080}]}
    spec.cloud.compute(
        "networkEndpointGroups.attachNetworkEndpoints", networkEndpointGroup=stem, body=endpoints, **where
    )
    service = home.insert(
        "backendServices", stem, protocol="HTTP", backends=backends, healthChecks=[home.insert("healthChecks", stem)]
    )
    url_map = home.insert("urlMaps", f"k8s2-um-{uid}-shop", defaultService=service)
    proxy = home.insert("targetHttpProxies", f"k8s2-tp-{uid}-shop", urlMap=url_map)
    home.insert("globalForwardingRules", f"k8s2-fr-{uid}-shop", target=proxy)


def private_database(spec: Spec) -> None:
    """Cloud SQL on a private address, with its connection and the range that is reserved for it."""
    reserved = {"purpose": "VPC_PEERING", "addressType": "INTERNAL", "prefixLength": 16, "network": network(spec)}
    spec.home.insert("globalAddresses", f"{spec.name}-range", labels=labels(spec), **reserved)
    number = spec.cloud.call("cloudresourcemanager.projects.get", name=f"projects/{spec.project}")["name"]
    body = {"network": f"{number}/global/networks/office", "reservedPeeringRanges": [f"{spec.name}-range"]}
    spec.cloud.call(
        "servicenetworking.services.connections.create", parent="services/servicenetworking.googleapis.com", body=body
    )
    database(spec, "private", {"ipConfiguration": {"privateNetwork": network(spec)}, "deletionProtectionEnabled": True})
