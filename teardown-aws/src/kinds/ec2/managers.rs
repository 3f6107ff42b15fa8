//! Which service is behind a network interface. EC2 says so only in its type, requester and description.

use aws_sdk_ec2::types::NetworkInterface;

/// Lower-case text to find in an interface's type, requester or description, and the service that it shows. The first
/// match counts.
const SIGNS: [(&str, &str); 30] = [
    ("lambda vpc eni", "Lambda"),
    ("transit_gateway", "Transit Gateway"),
    ("transit gateway", "Transit Gateway"),
    ("global_accelerator", "Global Accelerator"),
    ("api_gateway", "API Gateway"),
    ("iot_rules", "IoT Core"),
    ("codestar", "CodeConnections"),
    ("quicksight", "QuickSight"),
    ("instance_connect", "EC2 Instance Connect"),
    ("instance connect", "EC2 Instance Connect"),
    ("clientvpn", "Client VPN"),
    ("route 53 resolver", "Route 53 Resolver"),
    ("rdsnetworkinterface", "RDS"),
    ("amazon-rds", "RDS"),
    ("dbproxy", "RDS Proxy"),
    ("elasticache", "ElastiCache"),
    ("redshift", "Redshift"),
    ("elasticsearch", "OpenSearch Service"),
    ("amazon eks", "EKS"),
    (":ecs:", "ECS"),
    ("dmsnetworkinterface", "Database Migration Service"),
    ("amazon msk", "MSK"),
    ("amazon fsx", "FSx"),
    ("sagemaker", "SageMaker"),
    ("for directory", "Directory Service"),
    ("workspaces", "WorkSpaces"),
    ("attached to glue", "Glue"),
    ("cloudfront", "CloudFront"),
    ("amazon-elb", "Elastic Load Balancing"),
    ("lambda", "Lambda"),
];

pub(super) fn service_behind(interface: &NetworkInterface) -> String {
    let kind = interface.interface_type().map(|kind| kind.as_str());
    let requester = interface.requester_id().filter(|id| !id.is_empty());
    let signs = [kind, requester, interface.description()].map(Option::unwrap_or_default);
    let signs = signs.join(" ").to_lowercase();
    match SIGNS.iter().find(|(sign, _)| signs.contains(sign)) {
        Some((_, service)) => (*service).into(),
        None => format!(
            "an AWS service ({})",
            requester.or(kind).unwrap_or("interface")
        ),
    }
}
