"""A cluster installed in a customer's own network, role and private zone."""

import sys
from argparse import Namespace

from ..account import BASE_DOMAIN, account, add_records, create_zone, find_zone, policy, record, trust
from ..client import Aws, Json, count, tag_list
from ..cluster import Cluster, prerequisites
from .registry import scenario

WORKER_ROLE = "customer-worker-role"


def before(cluster: Cluster, customer: Cluster, dns: Aws) -> None:
    aws = cluster.aws
    account(aws)
    customer.network()
    aws.iam.create_role(RoleName=WORKER_ROLE, AssumeRolePolicyDocument=trust(), Tags=customer.tags("worker"))
    document = policy(Action="ec2:Describe*", Resource="*")
    aws.iam.put_role_policy(RoleName=WORKER_ROLE, PolicyName="customer", PolicyDocument=document)
    if dns is not aws:
        caller = {"AWS": aws.sts.get_caller_identity()["Account"]}
        dns.iam.create_role(RoleName="dns", AssumeRolePolicyDocument=policy(Action="sts:AssumeRole", Principal=caller))
    # The first name ends in the cluster's domain, though not at a label boundary.
    lookalike = record(f"api.x{cluster.domain}.", "A", "192.0.2.20")
    others = record(f"{cluster.domain}.", "TXT", '"apex"'), record(f"db.{BASE_DOMAIN}.", "A", "10.0.128.9")
    add_records(dns, create_zone(dns, BASE_DOMAIN, customer.tags("zone"), customer.vpc), lookalike, *others)
    add_records(aws, prerequisites(aws)[0], lookalike)


def install(cluster: Cluster, customer: Cluster, dns: Aws, zone: str, workers: int) -> None:
    aws, shared = cluster.aws, tag_list({cluster.owner_key: "shared"})
    public_zone, customer_policy = prerequisites(aws)
    cluster.vpc, cluster.zones = customer.vpc, customer.zones
    cluster.public, cluster.private = customer.public, customer.private
    aws.ec2.create_tags(Resources=[cluster.vpc, *cluster.public, *cluster.private], Tags=shared)
    aws.iam.tag_role(RoleName=WORKER_ROLE, Tags=shared)
    dns.route53.change_tags_for_resource(ResourceType="hostedzone", ResourceId=zone, AddTags=shared)
    cluster.firewall()
    cluster.identities(customer_policy, WORKER_ROLE)
    cluster.machines(workers)
    cluster.ingress(public_zone, (dns, zone))
    cluster.storage()


@scenario(
    step={"choices": ("before", "install", "both"), "default": "both"},
    zone_account={"help": "keep the private zone in this account, behind hostedZoneRole; give it to both steps"},
    workers={"type": count, "default": 3},
)
def byo_network(cluster: Cluster, args: Namespace) -> Json:
    """A whole cluster in an existing VPC, subnets, worker role and private zone, which it tags `shared`."""
    aws, customer = cluster.aws, Cluster(cluster.aws, "customer", owns=False)
    role = f"arn:{aws.partition}:iam::{args.zone_account}:role/dns" if args.zone_account else None
    dns = aws.assume(role) if role else aws
    if args.step != "install":
        before(cluster, customer, dns)
    if not (zone := (find_zone(dns, BASE_DOMAIN, private=True) or "").split("/")[-1]):
        sys.exit("run `byo-network --step before` first, with the same --zone-account")
    customer.load()
    if args.step != "before":
        cluster.write_metadata(args.dir, **({"hostedZoneRole": role} if role else {}))
        install(cluster, customer, dns, zone, args.workers)
    shared = {"vpc": customer.vpc, "subnets": customer.public + customer.private, "role": WORKER_ROLE, "zone": zone}
    return {**shared, "hosted_zone_role": role, "infra_id": cluster.id}
