"""An ordinary application, with one of nearly every kind."""

import json
from argparse import Namespace

from ..account import policy, trust
from ..client import Json
from ..cluster import Cluster
from ..scenarios.registry import scenario
from . import base, compute, databases, eks, stores
from .base import Env, Network


def storage(env: Env, key: str) -> Json:
    name, encrypted = env.value, {"KmsMasterKeyId": key}
    made = {"dead_letters": stores.queue(env, f"{name}-dead-letters")}
    redrive = json.dumps({"deadLetterTargetArn": made["dead_letters"], "maxReceiveCount": 3})
    made["queue"] = stores.queue(env, f"{name}-jobs", Attributes=encrypted | {"RedrivePolicy": redrive})
    at_rest = {"Enabled": True, "SSEType": "KMS", "KMSMasterKeyId": key}
    images = {"encryptionType": "KMS", "kmsKey": key}
    return made | {
        "bucket": stores.bucket(env, f"{name}-assets", "index.html", "logo.png", key=key),
        "table": stores.table(env, f"{name}-orders", SSESpecification=at_rest),
        "topic": stores.topic(env, f"{name}-alerts", made["queue"], Attributes=encrypted),
        "repository": stores.repository(env, f"{name}/web", encryptionConfiguration=images),
        "log_group": stores.log_group(env, f"/app/{name}/web", kmsKeyId=key),
        "secret": stores.secret(env, f"{name}/database", KmsKeyId=key),
        "parameter": stores.parameter(env, f"/{name}/token", Type="SecureString", KeyId=key),
    }


def relational(env: Env, net: Network, key: str, group: str) -> Json:
    name = f"{env.value}-db"
    made = {
        "db_subnet_group": databases.db_subnet_group(env, name, net),
        "db_parameter_group": databases.db_parameter_group(env, name),
        "db_cluster_parameter_group": databases.db_cluster_parameter_group(env, f"{name}-aurora"),
        "option_group": databases.option_group(env, name),
    }
    where: Json = {"DBSubnetGroupName": name, "VpcSecurityGroupIds": [group], "StorageEncrypted": True, "KmsKeyId": key}
    return made | {
        "db_instance": databases.db_instance(env, name, DBParameterGroupName=name, OptionGroupName=name, **where),
        "db_replica": databases.db_replica(env, f"{name}-replica", name),
        "db_cluster": databases.db_cluster(
            env, f"{name}-aurora", DBClusterParameterGroupName=f"{name}-aurora", **where
        ),
    }


def caches(env: Env, net: Network, key: str, group: str) -> Json:
    name = f"{env.value}-cache"
    where: Json = {"CacheSubnetGroupName": name, "SecurityGroupIds": [group]}
    redis: Json = {"CacheParameterGroupName": name, "AtRestEncryptionEnabled": True, "KmsKeyId": key}
    serverless: Json = {"SubnetIds": net.private, "SecurityGroupIds": [group], "KmsKeyId": key}
    return {
        "cache_subnet_group": databases.cache_subnet_group(env, name, net),
        "cache_parameter_group": databases.cache_parameter_group(env, name),
        "replication_group": databases.replication_group(env, f"{name}-redis", **where, **redis),
        "cache_cluster": databases.cache_cluster(env, f"{name}-pages", **where),
        "serverless_cache": databases.serverless_cache(env, f"{name}-sessions", **serverless),
    }


def web(env: Env, net: Network, made: Json) -> Json:
    name = f"{env.value}-web"
    front, role = base.security_group(env, f"{name}-front", net), base.role(env, name, "ecs-tasks")
    net.maker.admit(net.group, (80, 80), front)
    more: Json = {"certificate": base.certificate(env, name), "task_role": role}
    more |= base.balancer(env, name, net, more["certificate"], SecurityGroups=[front])
    container = {
        "image": f"{env.account}.dkr.ecr.{env.aws.region}.amazonaws.com/{env.value}/web:v1",
        "portMappings": [{"containerPort": 80}],
        "secrets": [{"name": it.upper(), "valueFrom": made[it]} for it in ("secret", "parameter")],
        "logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": f"/app/{env.value}/web"}},
    }
    more["ecs_cluster"] = cluster = compute.ecs_cluster(env, name)
    definition = compute.task_definition(env, name, container, executionRoleArn=role, taskRoleArn=role)
    targets = [{"targetGroupArn": more["target_group"], "containerName": "app", "containerPort": 80}]
    more["ecs_service"] = compute.ecs_service(env, name, cluster, definition, net, loadBalancers=targets)
    more["ecs_task"] = compute.ecs_task(env, cluster, definition, net)
    return more | {"task_definition": definition}


def worker(env: Env, net: Network, made: Json) -> Json:
    name, nobody = f"{env.value}-worker", Env(env.aws, None)
    role, alert = base.role(env, name), [made["topic"]]
    function = compute.function(env, name, role, net, KMSKeyArn=made["key"])
    return {
        "function_role": role,
        "function": function,
        "function_log_group": stores.log_group(nobody, f"/aws/lambda/{name}"),
        "event_source_mapping": compute.event_source_mapping(nobody, name, made["queue"]),
        "rule": compute.rule(env, f"{name}-trigger", function),
        "alarm": compute.alarm(env, f"{name}-errors", AlarmActions=alert),
        "composite_alarm": compute.composite_alarm(env, f"{name}-health", f"{name}-errors", AlarmActions=alert),
    }


def bastion(env: Env, net: Network) -> Json:
    name = f"{env.value}-bastion"
    role = base.role(env, name, "ec2")
    profile = net.maker.profile(name, name, env.tags)
    instance = net.maker.instance(env.named(name), profile, SubnetId=net.private[0], Groups=[net.group])
    return {"instance": instance["InstanceId"], "policy": base.managed_policy(env, name, role)}


def reports(env: Env) -> str:
    name = f"{env.value}-reports"
    reads = json.loads(policy(Action="s3:GetObject", Resource={"Fn::Sub": "${Bucket.Arn}/*"}))
    role = {"RoleName": name, "AssumeRolePolicyDocument": json.loads(trust())}
    role["Policies"] = [{"PolicyName": "read", "PolicyDocument": reads}]
    members = {
        "Bucket": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": name}},
        "Queue": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": name}},
        "Topic": {"Type": "AWS::SNS::Topic", "Properties": {"TopicName": name}},
        "Role": {"Type": "AWS::IAM::Role", "Properties": role},
    }
    return compute.stack(env, name, members)


@scenario(
    env={"required": True, "help": "the value of the tag env, which is also in every name"},
    plain={"action": "store_true", "help": "leave out what ministack lacks"},
)
def application(host: Cluster, args: Namespace) -> Json:
    """An application whose resources have the tag env=ENV, but for those that AWS or a controller makes."""
    env, name, plain = Env(host.aws, args.env), args.env, args.plain
    net, key = base.network(env, name, plumbing=True), base.key(env, name)
    data = base.security_group(env, f"{name}-data", net)
    net.maker.admit(data, (3306, 11211), net.group)
    made: Json = {"env": name, "vpc": net.vpc, "public": net.public, "private": net.private, "group": net.group}
    made |= {"data_group": data, "key": key, "alias": f"alias/{name}", **storage(env, key)}
    made |= relational(env, net, key, data) | caches(env, net, key, data)
    made |= web(env, net, made) | worker(env, net, made) | bastion(env, net) | {"stack": reports(env)}
    encryption = [{"resources": ["secrets"], "provider": {"keyArn": key}}]
    made |= eks.whole_cluster(env, env, f"{name}-eks", net, plain, encryptionConfig=encryption)
    made["flow_log_group"] = stores.log_group(env, flows := f"/vpc/{name}/flows")
    made["flow_log"] = base.flow_log(env, flows, net, base.role(env, f"{name}-flows", "vpc-flow-logs"))
    if not plain:
        made["transit_gateway"] = base.transit_gateway(env.aws)
        made["transit_attachment"] = base.transit_attachment(env, name, net)
    return made
