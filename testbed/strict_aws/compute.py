"""Placement groups, key pairs, launch templates, instance protection and EC2's own tagging."""

from typing import Any

from moto.ec2.models.core import TaggedEC2Resource
from moto.ec2.utils import EC2_RESOURCE_TO_PREFIX, random_id
from werkzeug.wrappers import Response

from .call import AwsError, Call, Json, checks, handles, own
from .ec2_kinds import KINDS, instances, kind_of
from .refusals import refuse_if

# moto's CreateTags and DeleteTags reject ids with a prefix that this table lacks.
EC2_RESOURCE_TO_PREFIX.update({"placement-group": "pg", "key-pair": "key"})


class PlacementGroup(TaggedEC2Resource):
    def __init__(self, call: Call) -> None:
        self.ec2_backend, self.state = call.ec2, "available"
        self.id = self.group_id = random_id("pg", 17)
        self.group_name, self.strategy = call["GroupName"], call.params.get("Strategy", "cluster")
        self.group_arn = f"arn:{call.partition}:ec2:{call.region}:{call.account}:placement-group/{self.group_name}"
        for spec in call.params.get("TagSpecifications", []):
            self.add_tags({tag["Key"]: tag.get("Value", "") for tag in spec.get("Tags", [])})


def placement_group(call: Call, name: str) -> Any:
    if not (group := own(call.ec2, "placement_groups").get(name)):
        raise AwsError("InvalidPlacementGroup.Unknown", f"The placement group '{name}' is unknown.")
    return group


@handles("ec2:CreatePlacementGroup")
def create_placement_group(call: Call) -> Json:
    groups, name = own(call.ec2, "placement_groups"), call["GroupName"]
    refuse_if(name in groups, "InvalidPlacementGroup.Duplicate", f"The placement group '{name}' already exists.")
    groups[name] = PlacementGroup(call)
    return {"PlacementGroup": groups[name]}


@checks("ec2:RunInstances")
def launch_into_group(call: Call) -> None:
    if name := call.params.get("Placement", {}).get("GroupName"):
        placement_group(call, name)


@handles("ec2:DeletePlacementGroup")
def delete_placement_group(call: Call) -> Json:
    """DeletePlacementGroup: "You must terminate all instances in the placement group" first."""
    name = placement_group(call, call["GroupName"]).group_name
    used = any(i.placement.group_name == name and i.state != "terminated" for i in instances(call.ec2))
    refuse_if(used, "InvalidPlacementGroup.InUse", f"The placement group '{name}' is in use and may not be deleted.")
    del own(call.ec2, "placement_groups")[name]
    return {}


@handles("ec2:DeleteKeyPair")
def delete_key_pair(call: Call) -> Json:
    """DeleteKeyPair takes an id or a name; moto reads only the name. An unknown name succeeds."""
    key_id = call.params.get("KeyPairId")
    name = KINDS["key-pair"].get(call.ec2, key_id).key_name if key_id else call["KeyName"]
    key = call.ec2.delete_key_pair(name)
    return {"Return": True, "KeyPairId": key.id if key else None}


@checks("ec2:DeleteLaunchTemplate")
def absent_template(call: Call) -> None:
    if name := call.params.get("LaunchTemplateName"):
        absent = name not in call.ec2.launch_template_name_to_ids
        refuse_if(absent, "InvalidLaunchTemplateName.NotFoundException", f"The template {name} does not exist.")
    else:
        KINDS["launch-template"].get(call.ec2, call["LaunchTemplateId"])


@handles("ec2:DescribeInstanceAttribute")
def instance_attribute(call: Call) -> Response | Json:
    """DescribeInstanceAttribute: the two protections are always `true` or `false`."""
    instance = KINDS["instance"].get(call.ec2, call["InstanceId"])
    flags = {"disableApiTermination": instance.disable_api_termination, "disableApiStop": instance.disable_api_stop}
    if (name := call["Attribute"]) not in flags:
        return call.forward()
    return {"InstanceId": instance.id, f"D{name[1:]}": {"Value": str(flags[name]).lower() == "true"}}


@checks("ec2:CreateTags", "ec2:DeleteTags")
def absent_resource(call: Call) -> None:
    for name in call["Resources"]:
        if kind := kind_of(name):
            kind.get(call.ec2, name)
