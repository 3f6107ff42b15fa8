use teardown_core::ErrorKind::{self, *};

use super::from_code;

#[track_caller]
fn all_are(kind: ErrorKind, action: &str, codes: &str) {
    for code in codes.split_whitespace() {
        assert_eq!(
            from_code(action, code, "", Some(400)).kind(),
            kind,
            "{code} from {action}"
        );
    }
}

#[test]
fn every_spelling_of_not_found() {
    let ec2 = "InstanceID Volume AMIID Snapshot NetworkInterfaceID NatGatewayID AllocationID InternetGatewayID \
        EgressOnlyInternetGatewayId GatewayID CarrierGatewayID RouteTableID AssociationID Group SubnetID VpcEndpoint \
        VpcEndpointId VpcEndpointService VpcEndpointServiceId VpcPeeringConnectionID VpcID DhcpOptionID DhcpOptionsID \
        LaunchTemplateId KeyPair Permission NetworkAclID SecurityGroupRuleId";
    for noun in ec2.split_whitespace() {
        all_are(NotFound, "any", &format!("Invalid{noun}.NotFound"));
    }
    all_are(
        NotFound,
        "any",
        "InvalidAMIID.Unavailable InvalidPlacementGroup.Unknown NatGatewayNotFound Gateway.NotAttached \
         LoadBalancerNotFound ListenerNotFound TargetGroupNotFound NoSuchEntity NoSuchHostedZone NoSuchBucket \
         FileSystemNotFound MountTargetNotFound AccessPointNotFound QueueDoesNotExist \
         AWS.SimpleQueueService.NonExistentQueue ResourceNotFoundException",
    );
}

#[test]
fn refusals_that_mean_in_use() {
    all_are(
        InUse,
        "any",
        "VolumeInUse InvalidSnapshot.InUse InvalidPlacementGroup.InUse InvalidNetworkInterface.InUse \
         InvalidIPAddress.InUse DependencyViolation InvalidGroup.InUse ExistingVpcEndpointConnections ResourceInUse \
         DeleteConflict HostedZoneNotEmpty BucketNotEmpty FileSystemInUse DependencyTimeout ScalingActivityInProgress",
    );
}

#[test]
fn what_waiting_cannot_cure() {
    all_are(
        Protected,
        "any",
        "OperationNotPermitted ManagedRuleException",
    );
    all_are(Unsupported, "any", "CannotDelete UnmodifiableEntity");
    all_are(
        Denied,
        "any",
        "UnauthorizedOperation AccessDenied AccessDeniedException OptInRequired",
    );
    all_are(
        Credentials,
        "any",
        "InvalidClientTokenId RequestExpired ExpiredToken AuthFailure",
    );
}

#[test]
fn what_waiting_cures() {
    all_are(
        Throttled,
        "any",
        "RequestLimitExceeded Throttling ThrottledException SlowDown PriorRequestNotComplete",
    );
    all_are(
        Transient,
        "any",
        "ConcurrentModification InternalError IncorrectFileSystemLifeCycleState",
    );
    assert_eq!(
        from_code("any", "NeverSeenBefore", "", Some(503)).kind(),
        Transient
    );
    assert_eq!(
        from_code("any", "NeverSeenBefore", "", Some(400)).kind(),
        Invalid
    );
}

#[test]
fn ambiguous_codes_depend_on_the_call() {
    all_are(InUse, "ec2:ReleaseAddress", "AuthFailure");
    all_are(Protected, "ec2:DeregisterImage", "AuthFailure");
    all_are(InUse, "ec2:DeleteNetworkInterface", "InvalidParameterValue");
    all_are(Protected, "ec2:DeleteSnapshot", "InvalidParameterValue");
    all_are(Invalid, "ec2:DescribeVpcs", "InvalidParameterValue");
    let kind = |action, code, message| from_code(action, code, message, Some(400)).kind();
    assert_eq!(
        kind(
            "ec2:ReleaseAddress",
            "AuthFailure",
            "not able to validate the access credentials"
        ),
        Credentials
    );
    assert_eq!(
        kind(
            "autoscaling:DeleteAutoScalingGroup",
            "ValidationError",
            "name not found"
        ),
        NotFound
    );
    assert_eq!(
        kind(
            "autoscaling:DeleteAutoScalingGroup",
            "ValidationError",
            "name too long"
        ),
        Invalid
    );
    let change = "route53:ChangeResourceRecordSets";
    assert_eq!(
        kind(
            change,
            "InvalidChangeBatch",
            "Tried to delete a record set but it was not found"
        ),
        NotFound
    );
    assert_eq!(
        kind(
            change,
            "InvalidChangeBatch",
            "A HostedZone must contain exactly one SOA record"
        ),
        Invalid
    );
}

#[test]
fn a_denial_names_the_action() {
    let error = from_code("iam:DeleteUser", "AccessDenied", "no", Some(403));
    assert_eq!(
        error.hint(),
        Some("Allow the IAM action iam:DeleteUser, then run again.")
    );
}

#[test]
fn an_echoed_request_is_dropped() {
    let message =
        "The signature does not match.\n\nThe Canonical String was\nx-amz-security-token:SECRET";
    assert!(
        !format!(
            "{:?}",
            from_code("any", "SignatureDoesNotMatch", message, Some(403))
        )
        .contains("SECRET")
    );
}
