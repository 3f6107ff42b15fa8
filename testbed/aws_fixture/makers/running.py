"""What a cluster makes once it runs."""

import hashlib

from ..account import add_records, alias
from ..client import tag_list
from ..cluster import PUBLIC_IMAGE
from .maker import INLINE_POLICY, Maker, Tags, specifications


def digest(it: Maker) -> str:
    return hashlib.sha256(it.id.encode()).hexdigest()


def router(it: Maker) -> str:
    """The cloud controller names a balancer after its Service's UID. Returns its DNS name."""
    name, tags = f"a{digest(it)[:31]}", it.owned | {"kubernetes.io/service-name": "openshift-ingress/router-default"}
    if not it.has_classic_router:
        return it.balancer(name, tags, {f"k8s-openshif-routerde-{digest(it)[:10]}": 443}, Subnets=it.public)
    group = it.group(f"k8s-elb-{name}", it.owned)
    it.admit(it.node_group, (30000, 32767), group)
    reply = it.aws.elb.create_load_balancer(
        LoadBalancerName=name,
        Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 443, "InstancePort": 30443}],
        Subnets=it.public,
        SecurityGroups=[group],
        Tags=tag_list(tags),
    )
    return str(reply["DNSName"])


def operators(it: Maker) -> None:
    """OpenShift's own: a worker, the credential operator's users, the router and the image registry."""
    worker = it.instance(it.named("worker-a-1"), it.node_profile, SubnetId=it.private[0], Groups=[it.node_group])
    it.workers.append(worker["InstanceId"])
    for operator in ("image-registry", "ingress"):
        user = f"{it.id}-openshift-{operator}-q8w2z"
        it.aws.iam.create_user(UserName=user, Tags=tag_list(it.owned))
        it.aws.iam.put_user_policy(UserName=user, PolicyName=f"{user}-policy", PolicyDocument=INLINE_POLICY)
        it.aws.iam.create_access_key(UserName=user)
    host = router(it)
    for dns, zone in ((it.dns, it.private_zone), (it.aws, it.public_zone)):
        add_records(dns, zone, alias(f"\\052.apps.{it.domain}.", host))
    # openshift/cluster-image-registry-operator at 02bb5c2cd, pkg/storage/s3/s3.go: it turns no versioning on.
    registry = f"{it.id}-image-registry-{it.aws.region}"
    it.bucket(registry, it.named("image-registry"), "docker/registry/v2/blobs/a", "docker/registry/v2/blobs/b")


def storage(it: Maker) -> tuple[str, Tags]:
    """kubernetes-sigs/aws-ebs-csi-driver at 429e202e, pkg/driver/controller.go. Returns a volume and its tags."""
    marks = it.owned | {"ebs.csi.aws.com/cluster-name": it.id, "ebs.csi.aws.com/cluster": "true"}
    tags = marks | {"KubernetesCluster": it.id, "CSIVolumeName": "pvc-1", "Name": f"{it.id}-dynamic-pvc-1"}
    volume = it.make("create_volume", "Volume", tags, Size=10, AvailabilityZone=it.zones[0])
    it.aws.ec2.attach_volume(VolumeId=volume, InstanceId=it.workers[-1], Device="/dev/xvdaa")
    it.make("create_snapshot", "Snapshot", marks | {"CSIVolumeSnapshotName": "snapshot-1"}, VolumeId=volume)
    return volume, tags


def backups(it: Maker, volume: str, tags: Tags) -> list[str]:
    """vmware-tanzu/velero-plugin-for-aws at 800bcfb, volume_snapshotter.go: tags are copied both ways."""
    velero = tags | {"velero.io/backup": "nightly", "velero.io/pv": "pvc-1"}
    lifecycle = tags | {"aws:dlm:lifecycle-policy-id": "policy-0123", "dlm:managed": "true"}
    kept = [it.make("create_snapshot", "Snapshot", marks, VolumeId=volume) for marks in (velero, lifecycle)]
    # A restored volume has its backup's tags, and is no backup.
    it.make("create_volume", "Volume", velero, SnapshotId=kept[0], AvailabilityZone=it.zones[0])
    return kept


def balancer_controller(it: Maker) -> None:
    """kubernetes-sigs/aws-load-balancer-controller at 225f44568, pkg/deploy/tracking/provider.go."""
    mark, name = {"elbv2.k8s.aws/cluster": it.id}, f"k8s-shop-front-{digest(it)[:10]}"
    tags = mark | {"ingress.k8s.aws/stack": "shop/front"}
    front = it.group(name, tags | {"ingress.k8s.aws/resource": "ManagedLBSecurityGroup"})
    back = it.group(f"k8s-traffic-{digest(it)[:10]}", mark | {"elbv2.k8s.aws/resource": "backend-sg"})
    it.admit(it.node_group, (8080, 8080), back)
    it.balancer(name, tags, {name: 80}, Type="application", Subnets=it.public, SecurityGroups=[front, back])


def cni(it: Maker) -> None:
    """aws/amazon-vpc-cni-k8s at b52188387, pkg/awsutils/awsutils.go: it names the cluster only if it is told to."""
    node = it.workers[-1]
    where = {"SubnetId": it.private[0], "Groups": [it.node_group], "Description": f"aws-K8S-{node}"}
    for cluster in ({}, {"cluster.k8s.amazonaws.com/name": it.id}):
        tags = cluster | {"node.k8s.amazonaws.com/instance_id": node}
        it.make("create_network_interface", "NetworkInterface", tags, **where)


def karpenter(it: Maker) -> None:
    """aws/karpenter-provider-aws at 1d927085d, pkg/providers/instance and launchtemplate, and pkg/apis/v1."""
    marks = it.owned | {"eks:eks-cluster-name": it.id, "karpenter.k8s.aws/ec2nodeclass": "default"}
    role = it.aws.iam.get_instance_profile(InstanceProfileName=it.node_profile)["InstanceProfile"]["Roles"][0]
    profile = it.profile(f"{it.id}_1537", role["RoleName"], marks)
    it.aws.ec2.create_launch_template(
        LaunchTemplateName=f"karpenter.k8s.aws/{digest(it)[:16]}",
        LaunchTemplateData={"ImageId": PUBLIC_IMAGE},
        **specifications(marks, "launch-template"),
    )
    tags = marks | {"karpenter.sh/nodepool": "default"}
    it.instance(tags, profile, SubnetId=it.private[0], Groups=[it.node_group])


def add_ons(it: Maker) -> list[str]:
    """Returns the backups, which should outlive the cluster."""
    volume, tags = storage(it)
    balancer_controller(it)
    cni(it)
    karpenter(it)
    return backups(it, volume, tags)
