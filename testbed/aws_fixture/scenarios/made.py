"""A whole cluster, as one of its real makers leaves it."""

from argparse import Namespace

from ..account import BASE_DOMAIN
from ..client import Json
from ..cluster import Cluster
from ..makers import cluster_api, kops, rights, running, terraform
from ..makers.maker import Maker
from .registry import scenario

ZONE_ACCOUNT = "111122223333"


@scenario(
    maker={"choices": ("terraform", "cluster-api", "half-way", "shared-vpc", "kops"), "required": True},
    cluster_name={"default": "demo"},
    plain={"action": "store_true", "help": "copy no image, and give the router a network load balancer"},
    add_ons={
        "action": "store_true",
        "help": "add CSI volumes, backups, an ALB, the CNI and Karpenter",
    },
)
def made_by(cluster: Cluster, args: Namespace) -> Json:
    """A cluster as its maker leaves it. Prints the maker's rights by account, for `POST /_strict/rights`."""
    aws, name = cluster.aws, args.cluster_name
    it = Maker(aws, f"{name}.{BASE_DOMAIN}" if args.maker == "kops" else cluster.id, name)
    it.copies_image = it.has_classic_router = not args.plain
    zone_role = f"arn:{aws.partition}:iam::{ZONE_ACCOUNT}:role/dns"
    allowed = rights.installer("cluster_api", rights.OWN_NETWORK)
    match args.maker:
        case "terraform":
            terraform.install(it, args.dir)
            allowed = rights.installer("terraform", rights.OWN_NETWORK)
        case "cluster-api":
            cluster_api.install(it, args.dir)
        case "half-way":
            cluster_api.fail_half_way(it, args.dir)
        case "shared-vpc":
            cluster_api.install_in_shared_vpc(it, args.dir, zone_role)
            allowed = rights.installer("cluster_api", rights.SHARED_NETWORK)
        case "kops":
            kops.install(it)
            allowed = rights.kops()
    if args.maker not in ("half-way", "kops"):
        running.operators(it)
    return {
        "rights": {aws.sts.get_caller_identity()["Account"]: allowed, ZONE_ACCOUNT: rights.ZONE_ROLE},
        "backups": running.add_ons(it) if args.add_ons else [],
        "zone_role": zone_role,
        "vpc": it.vpc,
        "subnet": it.private[0],
        "group": it.node_group,
    }
