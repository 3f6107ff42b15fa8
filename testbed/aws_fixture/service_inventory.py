"""The application services' part of an inventory, without what AWS counts as gone or makes by default."""

from collections.abc import Iterator
from typing import Any

from botocore.exceptions import ClientError

from .client import Aws, Json, pages
from .inventory import item

# Kind: its Describe call, the list's field, its id, and the fields that a teardown could change.
# fmt: off
RDS = {
    "db": ("db_instances", "DBInstances", "DBInstanceIdentifier", "DBInstanceStatus", "DeletionProtection",
           "ReadReplicaSourceDBInstanceIdentifier"),
    "cluster": ("db_clusters", "DBClusters", "DBClusterIdentifier", "Status", "DeletionProtection"),
    "snapshot": ("db_snapshots", "DBSnapshots", "DBSnapshotIdentifier", "Status", "DBInstanceIdentifier"),
    "cluster-snapshot": ("db_cluster_snapshots", "DBClusterSnapshots", "DBClusterSnapshotIdentifier", "Status",
                         "DBClusterIdentifier"),
    "subnet-group": ("db_subnet_groups", "DBSubnetGroups", "DBSubnetGroupName"),
    "parameter-group": ("db_parameter_groups", "DBParameterGroups", "DBParameterGroupName"),
    "cluster-parameter-group": ("db_cluster_parameter_groups", "DBClusterParameterGroups",
                                "DBClusterParameterGroupName"),
    "option-group": ("option_groups", "OptionGroupsList", "OptionGroupName"),
}
CACHES = {
    "cluster": ("cache_clusters", "CacheClusters", "CacheClusterId", "CacheClusterStatus"),
    "replication-group": ("replication_groups", "ReplicationGroups", "ReplicationGroupId", "Status", "MemberClusters"),
    "serverless-cache": ("serverless_caches", "ServerlessCaches", "ServerlessCacheName", "Status"),
    "snapshot": ("snapshots", "Snapshots", "SnapshotName", "SnapshotStatus"),
    "serverless-snapshot": ("serverless_cache_snapshots", "ServerlessCacheSnapshots", "ServerlessCacheSnapshotName",
                            "Status"),
    "subnet-group": ("cache_subnet_groups", "CacheSubnetGroups", "CacheSubnetGroupName"),
    "parameter-group": ("cache_parameter_groups", "CacheParameterGroups", "CacheParameterGroupName"),
}
NETWORK = {
    "transit-gateway": ("transit_gateways", "TransitGateways", "TransitGatewayId", "State"),
    "transit-gateway-attachment": ("transit_gateway_vpc_attachments", "TransitGatewayVpcAttachments",
                                   "TransitGatewayAttachmentId", "State", "VpcId"),
    "flow-log": ("flow_logs", "FlowLogs", "FlowLogId", "ResourceId"),
}
# fmt: on


def each(aws: Aws, service: str, operation: str, key: str, **params: Any) -> Iterator[Any]:
    return iter(()) if operation in aws.lacking else pages(getattr(aws, service), operation, key, **params)


def entry(kind: str, identity: str, tags: Any, source: Json | None = None, *fields: str, **detail: Any) -> Json:
    """Takes tags in any service's spelling."""
    if not isinstance(tags, dict):
        spellings = ({key.lower().removeprefix("tag"): value for key, value in tag.items()} for tag in tags or [])
        tags = {tag["key"]: tag.get("value", "") for tag in spellings}
    return item(kind, identity, **{field: (source or {}).get(field) for field in fields}, **detail) | {"tags": tags}


def list_network(aws: Aws) -> Iterator[Json]:
    for kind, (plural, key, id_key, *fields) in NETWORK.items():
        for r in each(aws, "ec2", f"describe_{plural}", key):
            if r.get("State") != "deleted":
                yield entry(f"ec2:{kind}", r[id_key], r.get("Tags"), r, *fields)


def database_tags(aws: Aws, service: str, arn: str) -> Any:
    try:
        return getattr(aws, service).list_tags_for_resource(ResourceName=arn)["TagList"]
    except ClientError:
        # ElastiCache gives no tags while a cache is busy.
        found = aws.resourcegroupstaggingapi.get_resources(ResourceARNList=[arn])["ResourceTagMappingList"]
        return found[0]["Tags"] if found else []


def list_databases(aws: Aws) -> Iterator[Json]:
    for service, kinds in (("rds", RDS), ("elasticache", CACHES)):
        for kind, (plural, key, id_key, *fields) in kinds.items():
            for r in each(aws, service, f"describe_{plural}", key):
                is_default = r[id_key] == "default" or r[id_key].startswith(("default.", "default:"))
                if not is_default and r.get("SnapshotType") != "automated":
                    arn = r.get("ARN") or r[f"{id_key.removesuffix('Identifier').removesuffix('Name')}Arn"]
                    yield entry(f"{service}:{kind}", r[id_key], database_tags(aws, service, arn), r, *fields)
    for name in each(aws, "dynamodb", "list_tables", "TableNames"):
        r = aws.dynamodb.describe_table(TableName=name)["Table"]
        tags = list(each(aws, "dynamodb", "list_tags_of_resource", "Tags", ResourceArn=r["TableArn"]))
        yield entry("dynamodb:table", name, tags, r, "TableStatus", "DeletionProtectionEnabled")
    for r in each(aws, "dynamodb", "list_backups", "BackupSummaries"):
        yield entry("dynamodb:backup", r["BackupName"], {}, r, "TableName", "BackupStatus")


def list_eks(aws: Aws) -> Iterator[Json]:
    members = (
        ("nodegroup", "nodegroup", "nodegroups"),
        ("fargate_profile", "fargateProfile", "fargateProfileNames"),
        ("addon", "addon", "addons"),
    )
    for cluster in each(aws, "eks", "list_clusters", "clusters"):
        r = aws.eks.describe_cluster(name=cluster)["cluster"]
        yield entry("eks:cluster", cluster, r.get("tags"), r, "status", "deletionProtection")
        for noun, field, key in members:
            for name in each(aws, "eks", f"list_{noun}s", key, clusterName=cluster):
                r = getattr(aws.eks, f"describe_{noun}")(clusterName=cluster, **{f"{field}Name": name})[field]
                yield entry(f"eks:{noun.replace('_', '-')}", f"{cluster}/{name}", r.get("tags"), r, "status")


def list_ecs(aws: Aws) -> Iterator[Json]:
    ecs, tagged = aws.ecs, {"include": ["TAGS"]}
    for cluster in each(aws, "ecs", "list_clusters", "clusterArns"):
        r = ecs.describe_clusters(clusters=[cluster], **tagged)["clusters"][0]
        if r["status"] == "INACTIVE":
            continue
        yield entry("ecs:cluster", name := r["clusterName"], r.get("tags"), r, "status")
        for arn in each(aws, "ecs", "list_services", "serviceArns", cluster=cluster):
            r = ecs.describe_services(cluster=cluster, services=[arn], **tagged)["services"][0]
            if r["status"] != "INACTIVE":
                yield entry("ecs:service", f"{name}/{r['serviceName']}", r.get("tags"), r, "status", "desiredCount")
        # A task that is told to stop is listed apart, though it still runs.
        listed = (
            each(aws, "ecs", "list_tasks", "taskArns", cluster=cluster, desiredStatus=it)
            for it in ("RUNNING", "STOPPED")
        )
        for arn in {arn for arns in listed for arn in arns}:
            r = ecs.describe_tasks(cluster=cluster, tasks=[arn], **tagged)["tasks"][0]
            if r["lastStatus"] != "STOPPED":
                yield entry("ecs:task", f"{name}/{arn.split('/')[-1]}", r.get("tags"), r, "desiredStatus", "group")
    for status in ("ACTIVE", "INACTIVE"):
        for arn in each(aws, "ecs", "list_task_definitions", "taskDefinitionArns", status=status):
            tags = ecs.describe_task_definition(taskDefinition=arn, **tagged).get("tags")
            yield entry("ecs:task-definition", arn.split("/")[-1], tags, status=status)


def list_functions(aws: Aws) -> Iterator[Json]:
    client = getattr(aws, "lambda")
    for r in each(aws, "lambda", "list_functions", "Functions"):
        tags = client.list_tags(Resource=r["FunctionArn"]).get("Tags")
        subnets = (r.get("VpcConfig") or {}).get("SubnetIds", [])
        yield entry("lambda:function", r["FunctionName"], tags, r, "Role", subnets=subnets)
    for r in each(aws, "lambda", "list_event_source_mappings", "EventSourceMappings"):
        tags = client.list_tags(Resource=arn).get("Tags") if (arn := r.get("EventSourceMappingArn")) else {}
        yield entry("lambda:event-source-mapping", r["UUID"], tags, r, "State", "FunctionArn", "EventSourceArn")
    for r in each(aws, "stepfunctions", "list_state_machines", "stateMachines"):
        tags = aws.stepfunctions.list_tags_for_resource(resourceArn=r["stateMachineArn"]).get("tags")
        yield entry("states:state-machine", r["name"], tags)
    for r in each(aws, "cloudformation", "describe_stacks", "Stacks"):
        if r["StackStatus"] != "DELETE_COMPLETE":
            r = aws.cloudformation.describe_stacks(StackName=r["StackId"])["Stacks"][0]
            fields = ("StackStatus", "EnableTerminationProtection")
            yield entry("cloudformation:stack", r["StackName"], r.get("Tags"), r, *fields)


def list_messaging(aws: Aws) -> Iterator[Json]:
    for arn in (r["TopicArn"] for r in each(aws, "sns", "list_topics", "Topics")):
        subscribers = each(aws, "sns", "list_subscriptions_by_topic", "Subscriptions", TopicArn=arn)
        tags = aws.sns.list_tags_for_resource(ResourceArn=arn).get("Tags")
        yield entry("sns:topic", arn.split(":")[-1], tags, subscribers=sorted(it["Endpoint"] for it in subscribers))
    for r in each(aws, "events", "list_event_buses", "EventBuses"):
        if r["Name"] != "default":
            rules = sorted(it["Name"] for it in each(aws, "events", "list_rules", "Rules", EventBusName=r["Name"]))
            tags = aws.events.list_tags_for_resource(ResourceARN=r["Arn"]).get("Tags")
            yield entry("events:event-bus", r["Name"], tags, rules=rules)
    for name in each(aws, "kinesis", "list_streams", "StreamNames"):
        yield entry("kinesis:stream", name, aws.kinesis.list_tags_for_stream(StreamName=name)["Tags"])
    for r in each(aws, "logs", "describe_log_groups", "logGroups"):
        tags = aws.logs.list_tags_for_resource(resourceArn=r["arn"].removesuffix(":*")).get("tags")
        yield entry("logs:log-group", r["logGroupName"], tags, r, "deletionProtectionEnabled")
    for kind, noun in (("alarm", "MetricAlarm"), ("composite-alarm", "CompositeAlarm")):
        for r in each(aws, "cloudwatch", "describe_alarms", f"{noun}s", AlarmTypes=[noun]):
            tags = aws.cloudwatch.list_tags_for_resource(ResourceARN=r["AlarmArn"]).get("Tags")
            yield entry(f"cloudwatch:{kind}", r["AlarmName"], tags, r, "AlarmRule")


def list_secrets(aws: Aws) -> Iterator[Json]:
    aliases = list(each(aws, "kms", "list_aliases", "Aliases"))
    managed = {r.get("TargetKeyId") for r in aliases if r["AliasName"].startswith("alias/aws/")}
    for r in aliases:
        if not r["AliasName"].startswith("alias/aws/"):
            yield entry("kms:alias", r["AliasName"], {}, r, "TargetKeyId")
    for key in {r["KeyId"] for r in each(aws, "kms", "list_keys", "Keys")} - managed:
        r = aws.kms.describe_key(KeyId=key)["KeyMetadata"]
        if r["KeyState"] != "PendingDeletion" and r.get("KeyManager") != "AWS":
            yield entry("kms:key", key, aws.kms.list_resource_tags(KeyId=key)["Tags"], r, "KeyState", "Description")
    for r in each(aws, "secretsmanager", "list_secrets", "SecretList"):
        if not r.get("DeletedDate"):
            replicas = aws.secretsmanager.describe_secret(SecretId=r["ARN"]).get("ReplicationStatus", [])
            regions = sorted(it["Region"] for it in replicas)
            yield entry("secretsmanager:secret", r["Name"], r.get("Tags"), replicas=regions)
    for r in each(aws, "ssm", "describe_parameters", "Parameters"):
        tags = aws.ssm.list_tags_for_resource(ResourceType="Parameter", ResourceId=r["Name"])["TagList"]
        yield entry("ssm:parameter", r["Name"], tags)
    every_type = {"keyTypes": aws.acm.meta.service_model.shape_for("KeyAlgorithm").enum}
    for r in each(aws, "acm", "list_certificates", "CertificateSummaryList", Includes=every_type):
        tags = aws.acm.list_tags_for_certificate(CertificateArn=r["CertificateArn"]).get("Tags")
        yield entry("acm:certificate", r["CertificateArn"], tags, r, "DomainName")
    for r in each(aws, "ecr", "describe_repositories", "repositories"):
        images = each(aws, "ecr", "list_images", "imageIds", repositoryName=r["repositoryName"])
        tags = aws.ecr.list_tags_for_resource(resourceArn=r["repositoryArn"]).get("tags")
        yield entry("ecr:repository", r["repositoryName"], tags, images=len(list(images)))


LISTERS = (list_network, list_databases, list_eks, list_ecs, list_functions, list_messaging, list_secrets)
