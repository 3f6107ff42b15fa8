//! The kinds' names. Each is its ARN's service and type, as version 0.1 reported it, so old rules still match.

use crate::kinds::iam;

pub(super) const ADDON: &str = "eks:addon";
pub(super) const ALARM: &str = "cloudwatch:alarm";
pub(super) const ALIAS: &str = "kms:alias";
pub(super) const CACHE: &str = "elasticache:cluster";
pub(super) const CACHE_GROUP: &str = "elasticache:replicationgroup";
pub(super) const CACHE_PARAMETERS: &str = "elasticache:parametergroup";
pub(super) const CACHE_SUBNETS: &str = "elasticache:subnetgroup";
pub(super) const CERTIFICATE: &str = "acm:certificate";
pub(super) const DB_CLUSTER: &str = "rds:cluster";
pub(super) const DB_CLUSTER_PARAMETERS: &str = "rds:cluster-pg";
pub(super) const DB_CLUSTER_SNAPSHOT: &str = "rds:cluster-snapshot";
pub(super) const DB_INSTANCE: &str = "rds:db";
pub(super) const DB_OPTIONS: &str = "rds:og";
pub(super) const DB_PARAMETERS: &str = "rds:pg";
pub(super) const DB_SNAPSHOT: &str = "rds:snapshot";
pub(super) const DB_SUBNETS: &str = "rds:subgrp";
pub(super) const ECS_CLUSTER: &str = "ecs:cluster";
pub(super) const ECS_SERVICE: &str = "ecs:service";
pub(super) const EKS_CLUSTER: &str = "eks:cluster";
pub(super) const FARGATE_PROFILE: &str = "eks:fargateprofile";
pub(super) const FLOW_LOG: &str = "ec2:vpc-flow-log";
pub(super) const FUNCTION: &str = "lambda:function";
pub(super) const KEY: &str = "kms:key";
pub(super) const LOG_GROUP: &str = "logs:log-group";
pub(super) const MAPPING: &str = "lambda:event-source-mapping";
pub(super) const NODE_GROUP: &str = "eks:nodegroup";
pub(super) const PARAMETER: &str = "ssm:parameter";
pub(super) const REPOSITORY: &str = "ecr:repository";
pub(super) const SECRET: &str = "secretsmanager:secret";
pub(super) const SERVERLESS_CACHE: &str = "elasticache:serverlesscache";
pub(super) const SHARED_MARK: &str = "eks:shared-mark";
pub(super) const STACK: &str = "cloudformation:stack";
pub(super) const TABLE: &str = "dynamodb:table";
pub(super) const TASK: &str = "ecs:task";
pub(super) const TASK_DEFINITION: &str = "ecs:task-definition";
pub(super) const TOPIC: &str = "sns";
pub(super) const TRANSIT_ATTACHMENT: &str = "ec2:transit-gateway-attachment";

pub(super) const ALL_AND_IDENTITIES: &[&str] = &[
    iam::ROLE,
    iam::POLICY,
    ADDON,
    ALARM,
    ALIAS,
    CACHE,
    CACHE_GROUP,
    CACHE_PARAMETERS,
    CACHE_SUBNETS,
    CERTIFICATE,
    DB_CLUSTER,
    DB_CLUSTER_PARAMETERS,
    DB_CLUSTER_SNAPSHOT,
    DB_INSTANCE,
    DB_OPTIONS,
    DB_PARAMETERS,
    DB_SNAPSHOT,
    DB_SUBNETS,
    ECS_CLUSTER,
    ECS_SERVICE,
    EKS_CLUSTER,
    FARGATE_PROFILE,
    FLOW_LOG,
    FUNCTION,
    KEY,
    LOG_GROUP,
    MAPPING,
    NODE_GROUP,
    PARAMETER,
    REPOSITORY,
    SECRET,
    SERVERLESS_CACHE,
    SHARED_MARK,
    STACK,
    TABLE,
    TASK,
    TASK_DEFINITION,
    TOPIC,
    TRANSIT_ATTACHMENT,
];

pub(super) const ALL: &[&str] = ALL_AND_IDENTITIES.split_at(2).1;
