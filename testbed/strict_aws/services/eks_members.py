"""Node groups, Fargate profiles and add-ons."""

import uuid
from functools import partial

from moto.core.utils import utcnow

from ..call import Call, Json, handles
from ..refusals import refuse_if
from .eks import ADD_ONS, CLUSTERS, NODE_GROUPS, PROFILES, active
from .inner import attempt, invoke
from .store import Row, as_list, page, role_exists, subnet_of, users

IMAGE = "ami-0123456789abcdef0"
# By the noun in a call's name: the table, the reply's field and the list's field.
MEMBERS = {
    "Nodegroup": (NODE_GROUPS, "nodegroup", "nodegroups"),
    "FargateProfile": (PROFILES, "fargateProfile", "fargateProfileNames"),
    "Addon": (ADD_ONS, "addon", "addons"),
}


def add(call: Call, noun: str) -> Row:
    table, field, _ = MEMBERS[noun]
    cluster = active(call, call["clusterName"])
    fields = call.params | {"status": "ACTIVE", "createdAt": utcnow(), "health": {"issues": []}}
    row = table.add(call, f"{cluster.name}/{call[f'{field}Name']}", fields, suffix=f"/{uuid.uuid4()}")
    row["tags"], row.uses = row.tags, {cluster.arn}
    return row


def get(call: Call, noun: str) -> Row:
    table, field, _ = MEMBERS[noun]
    return table.get(call, f"{call['clusterName']}/{call[f'{field}Name']}")


@handles("eks:CreateFargateProfile", "eks:CreateAddon")
def create(call: Call) -> Json:
    noun = call.action.removeprefix("Create")
    return {MEMBERS[noun][1]: add(call, noun)}


@handles(*(f"eks:Describe{noun}" for noun in MEMBERS))
def describe(call: Call) -> Json:
    noun = call.action.removeprefix("Describe")
    return {MEMBERS[noun][1]: get(call, noun)}


@handles(*(f"eks:List{noun}s" for noun in MEMBERS))
def list_members(call: Call) -> Json:
    _, field, key = MEMBERS[call.action.removeprefix("List")[:-1]]
    members = users(call, CLUSTERS.get(call, call["clusterName"]))
    return page(call, key, {name: name for row in members if (name := row.get(f"{field}Name"))})


def own_name(row: Row) -> str:
    """That of the launch template and instance profile that EKS makes for a node group."""
    return f"eks-{row.arn.rsplit('/', 1)[1]}"


@handles("eks:CreateNodegroup")
def create_node_group(call: Call) -> Json:
    """The group's own tags reach nothing that EKS makes for it."""
    refuse_if(not role_exists(call, call["nodeRole"]), "InvalidParameterException", "The node role does not exist.")
    subnets = ",".join(subnet_of(call, name).id for name in call["subnets"])
    row, cluster = add(call, "Nodegroup"), call["clusterName"]
    name, size = own_name(row), row.setdefault("scalingConfig", {"minSize": 1, "maxSize": 2, "desiredSize": 2})
    marks = {"eks:cluster-name": cluster, "eks:nodegroup-name": call["nodegroupName"]}
    invoke(call, "iam:CreateInstanceProfile", InstanceProfileName=name)
    invoke(call, "iam:AddRoleToInstanceProfile", InstanceProfileName=name, RoleName=row["nodeRole"].split("/")[-1])
    invoke(
        call,
        "ec2:CreateLaunchTemplate",
        LaunchTemplateName=name,
        LaunchTemplateData={"ImageId": IMAGE, "InstanceType": "m5.large"},
        TagSpecifications=[{"ResourceType": "launch-template", "Tags": as_list(marks)}],
    )
    marks |= {f"kubernetes.io/cluster/{cluster}": "owned", f"k8s.io/cluster-autoscaler/{cluster}": "owned"}
    marks["k8s.io/cluster-autoscaler/enabled"] = "true"
    group = name.replace("eks-", f"eks-{call['nodegroupName']}-", 1)
    invoke(
        call,
        "autoscaling:CreateAutoScalingGroup",
        AutoScalingGroupName=group,
        LaunchTemplate={"LaunchTemplateName": name, "Version": "1"},
        MinSize=size.get("minSize", 1),
        MaxSize=size.get("maxSize", 2),
        DesiredCapacity=size.get("desiredSize", 2),
        VPCZoneIdentifier=subnets,
        Tags=[tag | {"PropagateAtLaunch": True} for tag in as_list(marks)],
    )
    network = CLUSTERS.get(call, cluster)["resourcesVpcConfig"]
    firewall = call.ec2.get_security_group_from_id(network["clusterSecurityGroupId"])
    for state in call.backend("autoscaling").autoscaling_groups[group].instance_states:
        state.instance.add_tag("aws:eks:cluster-name", cluster)
        state.instance.security_groups, state.instance.nics[0]._group_set = [firewall], [firewall]
    row["resources"] = {"autoScalingGroups": [{"name": group}]}
    return {"nodegroup": row}


@handles("eks:DeleteNodegroup")
def delete_node_group(call: Call) -> Json:
    row = get(call, "Nodegroup")

    def finish() -> None:
        name, role = own_name(row), row["nodeRole"].split("/")[-1]
        attempt(call, "ec2:DeleteLaunchTemplate", LaunchTemplateName=name)
        attempt(call, "iam:RemoveRoleFromInstanceProfile", InstanceProfileName=name, RoleName=role)
        attempt(call, "iam:DeleteInstanceProfile", InstanceProfileName=name)
        NODE_GROUPS.remove(call, row)

    if row["status"] != "DELETING":
        row["status"], group = "DELETING", row["resources"]["autoScalingGroups"][0]["name"]
        attempt(call, "autoscaling:DeleteAutoScalingGroup", AutoScalingGroupName=group, ForceDelete=True)
        call.clock.later("node-group", finish)
    return {"nodegroup": row}


@handles("eks:DeleteFargateProfile")
def delete_profile(call: Call) -> Json:
    """DeleteFargateProfile: "Only one Fargate profile in a cluster can be in the DELETING status at a time"."""
    row = get(call, "FargateProfile")
    if row["status"] != "DELETING":
        busy = any(it.uses == row.uses and it["status"] == "DELETING" for it in PROFILES.rows(call).values())
        refuse_if(busy, "ResourceInUseException", "Another Fargate profile of the cluster is DELETING.", 409)
        row["status"] = "DELETING"
        call.clock.later("fargate-profile", partial(PROFILES.remove, call, row))
    return {"fargateProfile": row}


@handles("eks:DeleteAddon")
def delete_add_on(call: Call) -> Json:
    row = get(call, "Addon")
    if row["status"] != "DELETING":
        row["status"] = "DELETING"
        call.clock.later("add-on", partial(ADD_ONS.remove, call, row))
    return {"addon": row}
