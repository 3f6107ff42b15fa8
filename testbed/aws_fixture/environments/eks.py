"""An EKS cluster, its members, and what its controllers make."""

from argparse import Namespace
from typing import Any

from ..client import Json, pages, tag_list
from ..cluster import Cluster
from ..makers import running
from ..scenarios.registry import scenario
from .base import Env, Network, mark, network, role
from .stores import log_group


def cluster(env: Env, name: str, role: str, net: Network, **extra: Any) -> str:
    params = {"roleArn": role, "resourcesVpcConfig": {"subnetIds": net.private, "securityGroupIds": [net.group]}}
    return str(env.aws.eks.create_cluster(name=name, **params | env.mapped() | extra)["cluster"]["arn"])


def node_group(env: Env, name: str, cluster: str, role: str, net: Network, **extra: Any) -> str:
    params: Json = {"nodeRole": role, "subnets": net.private, **env.mapped()}
    params["scalingConfig"] = {"minSize": 1, "maxSize": 2, "desiredSize": 2}
    made = env.aws.eks.create_nodegroup(clusterName=cluster, nodegroupName=name, **params | extra)
    return str(made["nodegroup"]["nodegroupArn"])


def fargate_profile(env: Env, name: str, cluster: str, role: str, net: Network, **extra: Any) -> str:
    params = {"podExecutionRoleArn": role, "subnets": net.private, "selectors": [{"namespace": name}], **env.mapped()}
    made = env.aws.eks.create_fargate_profile(clusterName=cluster, fargateProfileName=name, **params | extra)
    return str(made["fargateProfile"]["fargateProfileArn"])


def add_on(env: Env, name: str, cluster: str, **extra: Any) -> str:
    made = env.aws.eks.create_addon(clusterName=cluster, addonName=name, **env.mapped() | extra)
    return str(made["addon"]["addonArn"])


def oidc_provider(env: Env, cluster: str) -> str:
    issuer = env.aws.eks.describe_cluster(name=cluster)["cluster"]["identity"]["oidc"]["issuer"]
    params = {"ClientIDList": ["sts.amazonaws.com"], "ThumbprintList": ["0" * 40], **env.listed()}
    return str(env.aws.iam.create_open_id_connect_provider(Url=issuer, **params)["OpenIDConnectProviderArn"])


def whole_cluster(env: Env, rest: Env, name: str, net: Network, plain: bool = False, **extra: Any) -> Json:
    """The cluster is in `env`, and its roles and members in `rest`. Its provider and log group are untagged."""
    nobody = Env(env.aws, None)
    services = {"cluster": "eks", "node": "ec2", "pod": "eks-fargate-pods"}
    roles = {use: role(rest, f"{name}-{use}", service) for use, service in services.items()}
    logging = {"clusterLogging": [{"types": ["api"], "enabled": True}]}
    made: Json = {"eks_name": name, "eks_roles": roles}
    made["eks_cluster"] = cluster(env, name, roles["cluster"], net, logging=logging, **extra)
    made["node_group"] = node_group(rest, f"{name}-nodes", name, roles["node"], net)
    if not plain:
        made["fargate_profile"] = fargate_profile(rest, f"{name}-jobs", name, roles["pod"], net)
    made["add_on"] = add_on(rest, "vpc-cni", name)
    made["oidc_provider"] = oidc_provider(nobody, name)
    made["eks_log_group"] = log_group(nobody, f"/aws/eks/{name}/cluster")
    config = env.aws.eks.describe_cluster(name=name)["cluster"]["resourcesVpcConfig"]
    mark(env, net.public + net.private, {f"kubernetes.io/cluster/{name}": "shared"})
    return made | {"cluster_group": config.get("clusterSecurityGroupId")}


def controllers(name: str, net: Network, cluster_group: str) -> Json:
    """The marks are those of `makers/running.py`, which names their sources."""
    it, aws = net.maker, net.maker.aws
    it.id, it.owned, it.node_group = name, {f"kubernetes.io/cluster/{name}": "owned"}, cluster_group
    classic = f"a{running.digest(it)[:31]}"
    front = it.group(f"k8s-elb-{classic}", it.owned)
    it.admit(cluster_group, (30000, 32767), front)
    aws.elb.create_load_balancer(
        LoadBalancerName=classic,
        Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080}],
        Subnets=net.public,
        SecurityGroups=[front],
        Tags=tag_list(it.owned | {"kubernetes.io/service-name": "shop/legacy"}),
    )
    running.balancer_controller(it)
    tags = it.owned | {"ebs.csi.aws.com/cluster": "true", "KubernetesCluster": name, "CSIVolumeName": "pvc-1"}
    tags |= {"kubernetes.io/created-for/pvc/name": "data", "Name": f"{name}-dynamic-pvc-1"}
    volume = it.make("create_volume", "Volume", tags, Size=10, AvailabilityZone=it.zones[0])
    nodes = [{"Name": "tag:eks:cluster-name", "Values": [name]}]
    node = next(pages(aws.ec2, "describe_instances", "Reservations", Filters=nodes))["Instances"][0]["InstanceId"]
    tags = {"cluster.k8s.amazonaws.com/name": name, "node.k8s.amazonaws.com/instance_id": node}
    where = {"SubnetId": net.private[0], "Groups": [cluster_group], "Description": f"aws-K8S-{node}"}
    interface = it.make("create_network_interface", "NetworkInterface", tags, **where)
    made = {"classic_balancer": classic, "classic_group": front, "volume": volume, "cni_interface": interface}
    return made | {"controller_balancer": f"k8s-shop-front-{running.digest(it)[:10]}"}


@scenario(
    name={"required": True, "dest": "eks_name", "metavar": "NAME"},
    env={"help": "tag the cluster, and nothing else, env=ENV"},
)
def eks_cluster(host: Cluster, args: Namespace) -> Json:
    """An EKS cluster with its members and what its controllers make, in an untagged VPC with untagged roles."""
    nobody, name = Env(host.aws, None), args.eks_name
    net = network(nobody, f"{name}-network", plumbing=True)
    made = whole_cluster(Env(host.aws, args.env), nobody, name, net)
    made |= {"vpc": net.vpc, "public": net.public, "private": net.private, "group": net.group}
    return made | controllers(name, net, made["cluster_group"])
