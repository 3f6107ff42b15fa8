//! A stack's members, and the keys by which we know them.

use aws_sdk_cloudformation::types::ResourceStatus;
use teardown_core::{Data, Key, Resource, Result};

use super::{LOGICAL_ID_TAG, STACK_TAG};
use crate::{
    arn::last_segment,
    environments::{cloud_control, memory::learnt, names::*, refs, service::pages},
    kinds::{self, AUTO_SCALING_GROUP, BUCKET, QUEUE, dns, ec2, efs, elb, iam},
    session::Session,
};

/// CloudFormation's types, less their `AWS::`, whose physical id leads to one of our kinds.
const TYPES: &[(&str, &str)] = &[
    ("AutoScaling::AutoScalingGroup", AUTO_SCALING_GROUP),
    ("CertificateManager::Certificate", CERTIFICATE),
    ("CloudFormation::Stack", STACK),
    ("CloudWatch::Alarm", ALARM),
    ("CloudWatch::CompositeAlarm", ALARM),
    ("DocDB::DBCluster", DB_CLUSTER),
    ("DocDB::DBInstance", DB_INSTANCE),
    ("DynamoDB::Table", TABLE),
    ("EC2::CarrierGateway", ec2::CARRIER_GATEWAY),
    ("EC2::DHCPOptions", ec2::DHCP_OPTIONS),
    ("EC2::EgressOnlyInternetGateway", ec2::EGRESS_ONLY_GATEWAY),
    ("EC2::FlowLog", FLOW_LOG),
    ("EC2::Host", ec2::HOST),
    ("EC2::Instance", ec2::INSTANCE),
    ("EC2::InternetGateway", ec2::INTERNET_GATEWAY),
    ("EC2::LaunchTemplate", ec2::LAUNCH_TEMPLATE),
    ("EC2::NatGateway", ec2::NAT_GATEWAY),
    ("EC2::NetworkAcl", ec2::NETWORK_ACL),
    ("EC2::NetworkInterface", ec2::INTERFACE),
    ("EC2::PlacementGroup", ec2::PLACEMENT_GROUP),
    ("EC2::RouteTable", ec2::ROUTE_TABLE),
    ("EC2::SecurityGroup", ec2::SECURITY_GROUP),
    ("EC2::SecurityGroupEgress", ec2::GROUP_RULE),
    ("EC2::SecurityGroupIngress", ec2::GROUP_RULE),
    ("EC2::Subnet", ec2::SUBNET),
    ("EC2::TransitGatewayAttachment", TRANSIT_ATTACHMENT),
    ("EC2::TransitGatewayVpcAttachment", TRANSIT_ATTACHMENT),
    ("EC2::VPC", ec2::VPC),
    ("EC2::VPCEndpoint", ec2::ENDPOINT),
    ("EC2::VPCEndpointService", ec2::ENDPOINT_SERVICE),
    ("EC2::VPCPeeringConnection", ec2::PEERING),
    ("EC2::Volume", ec2::VOLUME),
    ("ECR::Repository", REPOSITORY),
    ("ECS::Cluster", ECS_CLUSTER),
    ("ECS::Service", ECS_SERVICE),
    ("ECS::TaskDefinition", TASK_DEFINITION),
    ("EFS::AccessPoint", efs::ACCESS_POINT),
    ("EFS::FileSystem", efs::FILE_SYSTEM),
    ("EFS::MountTarget", efs::MOUNT_TARGET),
    ("EKS::Addon", ADDON),
    ("EKS::Cluster", EKS_CLUSTER),
    ("EKS::FargateProfile", FARGATE_PROFILE),
    ("EKS::Nodegroup", NODE_GROUP),
    ("ElastiCache::CacheCluster", CACHE),
    ("ElastiCache::ParameterGroup", CACHE_PARAMETERS),
    ("ElastiCache::ReplicationGroup", CACHE_GROUP),
    ("ElastiCache::ServerlessCache", SERVERLESS_CACHE),
    ("ElastiCache::SubnetGroup", CACHE_SUBNETS),
    ("ElasticLoadBalancing::LoadBalancer", elb::CLASSIC_BALANCER),
    ("ElasticLoadBalancingV2::LoadBalancer", elb::BALANCER),
    ("ElasticLoadBalancingV2::TargetGroup", elb::TARGET_GROUP),
    ("Events::Rule", "events:rule"),
    ("IAM::InstanceProfile", iam::PROFILE),
    ("IAM::ManagedPolicy", iam::POLICY),
    ("IAM::OIDCProvider", iam::OIDC_PROVIDER),
    ("IAM::Role", iam::ROLE),
    ("IAM::User", iam::USER),
    ("KMS::Alias", ALIAS),
    ("KMS::Key", KEY),
    ("Lambda::EventSourceMapping", MAPPING),
    ("Lambda::Function", FUNCTION),
    ("Logs::LogGroup", LOG_GROUP),
    ("Neptune::DBCluster", DB_CLUSTER),
    ("Neptune::DBInstance", DB_INSTANCE),
    ("RDS::DBCluster", DB_CLUSTER),
    ("RDS::DBClusterParameterGroup", DB_CLUSTER_PARAMETERS),
    ("RDS::DBInstance", DB_INSTANCE),
    ("RDS::DBParameterGroup", DB_PARAMETERS),
    ("RDS::DBSubnetGroup", DB_SUBNETS),
    ("RDS::OptionGroup", DB_OPTIONS),
    ("Route53::HostedZone", dns::ZONE),
    ("S3::Bucket", BUCKET),
    ("SNS::Topic", TOPIC),
    ("SQS::Queue", QUEUE),
    ("SSM::Parameter", PARAMETER),
    ("SecretsManager::Secret", SECRET),
];

/// These have ARNs that their physical ids do not give, so their keys here have the name `CLUSTER/NAME` for an id.
pub(super) const KNOWN_BY_NAME: [&str; 3] = [ADDON, FARGATE_PROFILE, NODE_GROUP];

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(super) logical_id: String,
    pub(super) type_name: String,
    pub(super) physical_id: String,
    pub(super) status: Option<ResourceStatus>,
    pub(super) reason: Option<String>,
    /// `None` if its type is none of our kinds.
    pub(super) key: Option<Key>,
}

impl Member {
    /// One that could not be made may have the name of what was there before it.
    pub(super) fn exists(&self) -> bool {
        !matches!(
            self.status,
            Some(ResourceStatus::DeleteComplete | ResourceStatus::CreateFailed)
        )
    }

    pub(super) fn is_custom(&self) -> bool {
        self.type_name.starts_with("Custom::")
            || self.type_name == "AWS::CloudFormation::CustomResource"
    }

    /// Whether a resource is this member of the stack with that id.
    pub(super) fn is(&self, resource: &Resource, stack: &str) -> bool {
        match &self.key {
            Some(key) => *key == key_as_member(resource),
            None => {
                let has_its_tags = resource.tags.get(STACK_TAG) == Some(stack)
                    && resource.tags.get(LOGICAL_ID_TAG) == Some(&self.logical_id);
                // A bucket's policy has the bucket's name for an id, and so do other such attachments.
                let may_be_it = self.is_custom() || !kinds::is_known(resource.key.kind());
                has_its_tags || (may_be_it && resource.key.id() == self.physical_id)
            }
        }
    }
}

/// Whether a store has the tags of a stack that has let go of it: in an update, or as a volume's last snapshot.
pub(super) fn was_let_go(resource: &Resource, stack: &str, members: &[Member]) -> bool {
    let kind = resource.key.kind();
    let has_data = match kinds::is_known(kind) {
        true => kinds::handler(kind).spec().kind.data != Data::None,
        false => cloud_control::holds_data(kind),
    };
    let Some(logical_id) = resource
        .tags
        .get(LOGICAL_ID_TAG)
        .filter(|_| has_data && kind != STACK)
    else {
        return false;
    };
    if resource.tags.get(STACK_TAG) != Some(stack)
        || members.iter().any(|it| it.is(resource, stack))
    {
        return false;
    }
    // A member of another kind may pass its tags on, as an instance does to its disks.
    match members.iter().find(|it| it.logical_id == logical_id) {
        Some(member) => member.key.as_ref().is_some_and(|it| {
            it.kind() == kind || (it.kind(), kind) == (ec2::VOLUME, ec2::SNAPSHOT)
        }),
        None => true,
    }
}

pub(super) fn key_as_member(resource: &Resource) -> Key {
    let key = &resource.key;
    match &resource.name {
        Some(name) if KNOWN_BY_NAME.contains(&key.kind()) => {
            Key::new(key.kind(), key.scope(), name)
        }
        _ => key.clone(),
    }
}

fn key_of(aws: &Session<'_>, type_name: &str, id: &str) -> Option<Key> {
    let &(_, kind) = TYPES
        .iter()
        .find(|(known, _)| type_name.strip_prefix("AWS::") == Some(known))?;
    Some(match kind {
        _ if id.starts_with("arn:") && !KNOWN_BY_NAME.contains(&kind) => refs::by_arn(aws, id)?,
        QUEUE => aws.key(kind, last_segment(id)),
        ec2::GROUP_RULE if !id.starts_with("sgr-") => return None,
        dns::ZONE | iam::PROFILE | iam::ROLE | iam::USER => Key::new(kind, "", last_segment(id)),
        FLOW_LOG | TRANSIT_ATTACHMENT => aws.key(kind, id),
        _ if ALL.contains(&kind) && !KNOWN_BY_NAME.contains(&kind) => refs::by_name(aws, kind, id),
        _ => aws.key(kind, &id.replace('|', "/")),
    })
}

/// With a `version`, the answer is remembered: CloudFormation allows few calls a second.
pub(super) async fn of(
    aws: &Session<'_>,
    stack: &str,
    version: Option<&str>,
) -> Result<Vec<Member>> {
    let place = version.map(|it| (stack.to_owned(), it.to_owned()));
    if let Some(known) = place
        .as_ref()
        .and_then(|it| learnt(aws).stack_members.get(it).cloned())
    {
        return Ok(known);
    }
    let request = aws
        .cloudformation()
        .list_stack_resources()
        .stack_name(stack);
    let listed = pages!(
        aws,
        "cloudformation:ListStackResources",
        request,
        stack_resource_summaries
    )?;
    let members = listed.into_iter().filter_map(|it| {
        let (type_name, physical_id) = (
            it.resource_type?,
            it.physical_resource_id.filter(|it| !it.is_empty())?,
        );
        Some(Member {
            key: key_of(aws, &type_name, &physical_id),
            logical_id: it.logical_resource_id?,
            type_name,
            physical_id,
            status: it.resource_status,
            reason: it.resource_status_reason,
        })
    });
    let members: Vec<Member> = members.collect();
    learnt(aws)
        .stack_members
        .extend(place.map(|it| (it, members.clone())));
    Ok(members)
}
