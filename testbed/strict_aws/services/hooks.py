"""Importing this registers the hooks of every service."""

from . import (  # noqa: F401
    acm,
    alarms,
    cloudcontrol,
    cloudformation,
    dynamodb,
    ecs,
    ecs_tasks,
    eks,
    eks_members,
    elasticache,
    elasticache_groups,
    events,
    functions,
    kms,
    logs,
    rds,
    rds_groups,
    rds_snapshots,
    ssm,
    transit,
)
