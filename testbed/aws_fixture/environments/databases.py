"""RDS and ElastiCache. A database or cache is in a VPC only if `extra` names a subnet group."""

from typing import Any

from ..client import Json
from .base import Env, Network

LOGIN = {"MasterUsername": "app", "MasterUserPassword": "not-a-secret"}


def rds(env: Env, operation: str, noun: str, params: Json, extra: Json) -> str:
    return str(getattr(env.aws.rds, operation)(**params | env.listed() | extra)[noun][f"{noun}Arn"])


def db_subnet_group(env: Env, name: str, net: Network, **extra: Any) -> str:
    params = {"DBSubnetGroupName": name, "DBSubnetGroupDescription": name, "SubnetIds": net.private}
    return rds(env, "create_db_subnet_group", "DBSubnetGroup", params, extra)


def db_parameter_group(env: Env, name: str, **extra: Any) -> str:
    params = {"DBParameterGroupName": name, "DBParameterGroupFamily": "mysql8.0", "Description": name}
    return rds(env, "create_db_parameter_group", "DBParameterGroup", params, extra)


def db_cluster_parameter_group(env: Env, name: str, **extra: Any) -> str:
    params = {"DBClusterParameterGroupName": name, "DBParameterGroupFamily": "aurora-mysql8.0", "Description": name}
    return rds(env, "create_db_cluster_parameter_group", "DBClusterParameterGroup", params, extra)


def option_group(env: Env, name: str, **extra: Any) -> str:
    params = {"OptionGroupName": name, "OptionGroupDescription": name, "EngineName": "mysql"}
    return rds(env, "create_option_group", "OptionGroup", params | {"MajorEngineVersion": "8.0"}, extra)


def db_instance(env: Env, name: str, **extra: Any) -> str:
    params: Json = {"DBInstanceIdentifier": name, "DBInstanceClass": "db.t4g.medium", "Engine": "aurora-mysql"}
    if "DBClusterIdentifier" not in extra:
        params |= {"Engine": "mysql", "AllocatedStorage": 20, **LOGIN}
    return rds(env, "create_db_instance", "DBInstance", params, extra)


def db_replica(env: Env, name: str, source: str, **extra: Any) -> str:
    params = {"DBInstanceIdentifier": name, "SourceDBInstanceIdentifier": source}
    return rds(env, "create_db_instance_read_replica", "DBInstance", params, extra)


def db_cluster(env: Env, name: str, instances: int = 1, **extra: Any) -> str:
    """Its instances are NAME-1, NAME-2 and so on."""
    params = {"DBClusterIdentifier": name, "Engine": "aurora-mysql", **LOGIN}
    arn = rds(env, "create_db_cluster", "DBCluster", params, extra)
    for i in range(instances):
        db_instance(env, f"{name}-{i + 1}", DBClusterIdentifier=name, Engine=(params | extra)["Engine"])
    return arn


def db_snapshot(env: Env, name: str, instance: str, **extra: Any) -> str:
    params = {"DBSnapshotIdentifier": name, "DBInstanceIdentifier": instance}
    return rds(env, "create_db_snapshot", "DBSnapshot", params, extra)


def db_cluster_snapshot(env: Env, name: str, cluster: str, **extra: Any) -> str:
    params = {"DBClusterSnapshotIdentifier": name, "DBClusterIdentifier": cluster}
    return rds(env, "create_db_cluster_snapshot", "DBClusterSnapshot", params, extra)


def cache(env: Env, operation: str, noun: str, params: Json, extra: Json) -> str:
    return str(getattr(env.aws.elasticache, operation)(**params | env.listed() | extra)[noun]["ARN"])


def cache_subnet_group(env: Env, name: str, net: Network, **extra: Any) -> str:
    params = {"CacheSubnetGroupName": name, "CacheSubnetGroupDescription": name, "SubnetIds": net.private}
    return cache(env, "create_cache_subnet_group", "CacheSubnetGroup", params, extra)


def cache_parameter_group(env: Env, name: str, **extra: Any) -> str:
    params = {"CacheParameterGroupName": name, "CacheParameterGroupFamily": "redis7", "Description": name}
    return cache(env, "create_cache_parameter_group", "CacheParameterGroup", params, extra)


def cache_cluster(env: Env, name: str, **extra: Any) -> str:
    params = {"CacheClusterId": name, "Engine": "memcached", "CacheNodeType": "cache.t4g.micro", "NumCacheNodes": 1}
    return cache(env, "create_cache_cluster", "CacheCluster", params, extra)


def replication_group(env: Env, name: str, **extra: Any) -> str:
    params: Json = {"ReplicationGroupId": name, "ReplicationGroupDescription": name, "Engine": "redis"}
    params |= {"CacheNodeType": "cache.t4g.micro", **({} if "NumNodeGroups" in extra else {"NumCacheClusters": 2})}
    return cache(env, "create_replication_group", "ReplicationGroup", params, extra)


def serverless_cache(env: Env, name: str, **extra: Any) -> str:
    params = {"ServerlessCacheName": name, "Engine": "valkey"}
    return cache(env, "create_serverless_cache", "ServerlessCache", params, extra)
