"""An environment, and what everything else in it stands on: the network, roles and a key."""

from dataclasses import dataclass
from typing import Any

from ..account import policy
from ..client import Aws, Json, tag_list
from ..makers.maker import Maker, Tags, specifications


class Env:
    """Whatever is built in it has the tag env=VALUE, or no tag if the value is None."""

    def __init__(self, aws: Aws, value: str | None) -> None:
        self.aws, self.value = aws, value
        self.tags: Tags = {"env": value} if value else {}
        self.account: str = aws.sts.get_caller_identity()["Account"]

    def arn(self, service: str, resource: str) -> str:
        return f"arn:{self.aws.partition}:{service}:{self.aws.region}:{self.account}:{resource}"

    def listed(self, parameter: str = "Tags", key: str = "Key", value: str = "Value") -> Json:
        """The parameter that gives the tags as a list. Some services refuse an empty one."""
        return {parameter: [{key: name, value: text} for name, text in self.tags.items()]} if self.tags else {}

    def mapped(self, parameter: str = "tags") -> Json:
        return {parameter: self.tags} if self.tags else {}

    def named(self, name: str) -> Tags:
        return self.tags | {"Name": name} if self.tags else {}


@dataclass
class Network:
    vpc: str
    public: list[str]
    private: list[str]
    group: str
    maker: Maker


def network(env: Env, name: str, plumbing: bool = False) -> Network:
    """Two public and two private subnets and a group. The plumbing is gateways, routes, an endpoint and DHCP."""
    it = Maker(env.aws, name, name)
    it.vpc = it.make("create_vpc", "Vpc", env.named(name), CidrBlock="10.0.0.0/16")
    for tier, subnets in (("public", it.public), ("private", it.private)):
        for zone in it.zones:
            subnets.append(it.subnet(zone, env.named(f"{name}-{tier}-{zone}")))
    if plumbing:
        tags = env.named(name)
        it.dhcp_options(tags)
        it.route_table(tags, it.public, GatewayId=it.gateway(tags))
        it.s3_endpoint(tags, [it.route_table(tags, it.private, NatGatewayId=it.nat_gateway(it.public[0], tags, tags))])
    return Network(it.vpc, it.public, it.private, it.group(f"{name}-app", env.named(f"{name}-app")), it)


def security_group(env: Env, name: str, net: Network) -> str:
    return net.maker.group(name, env.named(name))


def role(env: Env, name: str, service: str = "lambda", **extra: Any) -> str:
    """With an inline policy, for SERVICE.amazonaws.com to assume."""
    trust = policy(Action="sts:AssumeRole", Principal={"Service": f"{service}.amazonaws.com"})
    made = env.aws.iam.create_role(RoleName=name, **{"AssumeRolePolicyDocument": trust, **env.listed(), **extra})
    document = policy(Action="logs:PutLogEvents", Resource="*")
    env.aws.iam.put_role_policy(RoleName=name, PolicyName="work", PolicyDocument=document)
    return str(made["Role"]["Arn"])


def managed_policy(env: Env, name: str, *roles: str) -> str:
    document = policy(Action="s3:GetObject", Resource="*")
    arn: str = env.aws.iam.create_policy(PolicyName=name, PolicyDocument=document, **env.listed())["Policy"]["Arn"]
    for it in roles:
        env.aws.iam.attach_role_policy(RoleName=it.split("/")[-1], PolicyArn=arn)
    return arn


def key(env: Env, name: str, **extra: Any) -> str:
    """With the alias `alias/NAME`."""
    made = env.aws.kms.create_key(Description=name, **env.listed("Tags", "TagKey", "TagValue") | extra)["KeyMetadata"]
    env.aws.kms.create_alias(AliasName=f"alias/{name}", TargetKeyId=made["KeyId"])
    return str(made["Arn"])


def certificate(env: Env, name: str, **extra: Any) -> str:
    params = {"DomainName": f"{name}.example.test", "ValidationMethod": "DNS", **env.listed(), **extra}
    return str(env.aws.acm.request_certificate(**params)["CertificateArn"])


def balancer(env: Env, name: str, net: Network, certificate: str | None = None, **extra: Any) -> Json:
    """Gives the ARNs of `balancer`, `target_group` and `listener`."""
    elbv2, tags = env.aws.elbv2, env.listed()
    params = {"Subnets": net.public, "SecurityGroups": [net.group], **tags, **extra}
    arn = elbv2.create_load_balancer(Name=name, **params)["LoadBalancers"][0]["LoadBalancerArn"]
    groups = elbv2.create_target_group(Name=name, VpcId=net.vpc, Protocol="HTTP", Port=80, TargetType="ip", **tags)
    group = groups["TargetGroups"][0]["TargetGroupArn"]
    secure = {"Protocol": "HTTPS", "Port": 443, "Certificates": [{"CertificateArn": certificate}]}
    listeners = elbv2.create_listener(
        LoadBalancerArn=arn,
        DefaultActions=[{"Type": "forward", "TargetGroupArn": group}],
        **(secure if certificate else {"Protocol": "HTTP", "Port": 80}),
        **tags,
    )
    return {"balancer": arn, "target_group": group, "listener": listeners["Listeners"][0]["ListenerArn"]}


def transit_gateway(aws: Aws) -> str:
    """The account's own: untagged, and made once."""
    for it in aws.ec2.describe_transit_gateways()["TransitGateways"]:
        if it.get("Description") == "hub":
            return str(it["TransitGatewayId"])
    return str(aws.ec2.create_transit_gateway(Description="hub")["TransitGateway"]["TransitGatewayId"])


def transit_attachment(env: Env, name: str, net: Network, **extra: Any) -> str:
    params = {"TransitGatewayId": transit_gateway(env.aws), "VpcId": net.vpc, "SubnetIds": net.private}
    tags = specifications(env.named(name), "transit-gateway-attachment") if env.tags else {}
    made = env.aws.ec2.create_transit_gateway_vpc_attachment(**params | tags | extra)
    return str(made["TransitGatewayVpcAttachment"]["TransitGatewayAttachmentId"])


def flow_log(env: Env, name: str, net: Network, role: str, **extra: Any) -> str:
    """It writes to the log group NAME, which it does not make."""
    params = {"ResourceType": "VPC", "ResourceIds": [net.vpc], "TrafficType": "ALL", "LogGroupName": name}
    params |= {"DeliverLogsPermissionArn": role, **extra}
    made: str = env.aws.ec2.create_flow_logs(**params)["FlowLogIds"][0]
    if env.tags:
        # ministack drops a flow log's TagSpecifications.
        mark(env, [made], env.tags)
    return made


def mark(env: Env, resources: list[str], tags: Tags) -> None:
    env.aws.ec2.create_tags(Resources=resources, Tags=tag_list(tags))
