//! EC2's dry runs. Some servers that imitate EC2 ignore the flag and really delete, so it is first tried harmlessly.

use std::{collections::HashMap, error::Error as StdError};

use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use teardown_core::{ErrorKind, Item, Result};

use crate::{
    errors::{SdkResult, from_sdk},
    kinds::{Found, ec2},
    session::Session,
};

const WOULD_SUCCEED: &str = "DryRunOperation";

/// What an endpoint does with the flag.
#[derive(Debug)]
pub(super) enum Endpoint {
    Amazon,
    /// It honours the flag on a read. For each kind that was tried, whether it does so on a delete of nothing.
    Imitation(HashMap<String, bool>),
    Unproven,
}

/// `false` if no dry run could safely be made.
pub(super) async fn try_out(aws: &Session<'_>, item: &Item) -> Result<bool> {
    if !item.key.kind().starts_with("ec2:") || !is_safe(aws, item).await? {
        return Ok(false);
    }
    delete(aws, item, item.key.id()).await
}

async fn is_safe(aws: &Session<'_>, item: &Item) -> Result<bool> {
    let mut endpoints = aws.provider.preflight.endpoints.lock().await;
    if !endpoints.contains_key(&aws.region) {
        endpoints.insert(aws.region.clone(), probe(aws).await?);
    }
    let tried = match endpoints.get_mut(&aws.region) {
        Some(Endpoint::Amazon) => return Ok(true),
        Some(Endpoint::Imitation(tried)) => tried,
        Some(Endpoint::Unproven) | None => return Ok(false),
    };
    if let Some(&is_honoured) = tried.get(item.key.kind()) {
        return Ok(is_honoured);
    }
    let prefix = item
        .key
        .id()
        .rsplit_once('-')
        .map_or("teardown", |(prefix, _)| prefix);
    let is_honoured = match delete(aws, item, &format!("{prefix}-0000000000000dead")).await {
        Err(denial) if denial.kind() == ErrorKind::Denied => return Err(denial),
        answer => answer.unwrap_or(false),
    };
    tried.insert(item.key.kind().into(), is_honoured);
    Ok(is_honoured)
}

async fn probe(aws: &Session<'_>) -> Result<Endpoint> {
    const ACTION: &str = "ec2:DescribeVpcs";
    let read = || async {
        let Err(error) = Box::pin(aws.ec2().describe_vpcs().dry_run(true).send()).await else {
            return Ok(Endpoint::Unproven);
        };
        let server = error
            .raw_response()
            .and_then(|it| it.headers().get("server"));
        match (from_sdk(ACTION, &error), server) {
            (answer, Some("AmazonEC2")) if answer.code() == Some(WOULD_SUCCEED) => {
                Ok(Endpoint::Amazon)
            }
            (answer, _) if answer.code() == Some(WOULD_SUCCEED) => {
                Ok(Endpoint::Imitation(HashMap::new()))
            }
            (error, _) if matches!(error.kind(), ErrorKind::Transient | ErrorKind::Throttled) => {
                Err(error)
            }
            _ => Ok(Endpoint::Unproven),
        }
    };
    aws.cx.call(aws.api(ACTION), read).await
}

/// Makes a dry run of the delete of `item`, or of a namesake of nothing. `true` if the server says that it would succeed.
async fn delete(aws: &Session<'_>, item: &Item, id: &str) -> Result<bool> {
    macro_rules! dry {
        ($action:literal, $($call:tt)+) => {
            would_succeed(aws, $action, || aws.ec2().$($call)+.dry_run(true).send()).await?
        };
    }
    let text = |field: &str| item.data[field].as_str();
    let is_real = id == item.key.id();
    Ok(match item.key.kind() {
        ec2::ADDRESS => dry!("ec2:ReleaseAddress", release_address().allocation_id(id)),
        ec2::CARRIER_GATEWAY => dry!(
            "ec2:DeleteCarrierGateway",
            delete_carrier_gateway().carrier_gateway_id(id)
        ),
        ec2::DHCP_OPTIONS => dry!(
            "ec2:DeleteDhcpOptions",
            delete_dhcp_options().dhcp_options_id(id)
        ),
        ec2::EGRESS_ONLY_GATEWAY => dry!(
            "ec2:DeleteEgressOnlyInternetGateway",
            delete_egress_only_internet_gateway().egress_only_internet_gateway_id(id)
        ),
        ec2::ENDPOINT => dry!(
            "ec2:DeleteVpcEndpoints",
            delete_vpc_endpoints().vpc_endpoint_ids(id)
        ),
        ec2::ENDPOINT_SERVICE => dry!(
            "ec2:DeleteVpcEndpointServiceConfigurations",
            delete_vpc_endpoint_service_configurations().service_ids(id)
        ),
        ec2::IMAGE => dry!("ec2:DeregisterImage", deregister_image().image_id(id)),
        ec2::INSTANCE => dry!(
            "ec2:TerminateInstances",
            terminate_instances().instance_ids(id)
        ),
        ec2::INTERFACE => dry!(
            "ec2:DeleteNetworkInterface",
            delete_network_interface().network_interface_id(id)
        ),
        ec2::INTERNET_GATEWAY => {
            let detaches = match text("vpc") {
                Some(vpc) => dry!(
                    "ec2:DetachInternetGateway",
                    detach_internet_gateway()
                        .internet_gateway_id(id)
                        .vpc_id(vpc)
                ),
                None => is_real,
            };
            detaches
                && dry!(
                    "ec2:DeleteInternetGateway",
                    delete_internet_gateway().internet_gateway_id(id)
                )
        }
        ec2::KEY_PAIR => dry!("ec2:DeleteKeyPair", delete_key_pair().key_pair_id(id)),
        ec2::LAUNCH_TEMPLATE => dry!(
            "ec2:DeleteLaunchTemplate",
            delete_launch_template().launch_template_id(id)
        ),
        ec2::NAT_GATEWAY => dry!(
            "ec2:DeleteNatGateway",
            delete_nat_gateway().nat_gateway_id(id)
        ),
        ec2::NETWORK_ACL => dry!(
            "ec2:DeleteNetworkAcl",
            delete_network_acl().network_acl_id(id)
        ),
        ec2::PEERING => dry!(
            "ec2:DeleteVpcPeeringConnection",
            delete_vpc_peering_connection().vpc_peering_connection_id(id)
        ),
        ec2::PLACEMENT_GROUP => dry!(
            "ec2:DeletePlacementGroup",
            delete_placement_group().group_name(id)
        ),
        ec2::ROUTE_TABLE => {
            let link = if is_real {
                Found::strings(item, "associations").next()
            } else {
                Some("rtbassoc-0000000000000dead")
            };
            let disassociates = match link {
                Some(link) => dry!(
                    "ec2:DisassociateRouteTable",
                    disassociate_route_table().association_id(link)
                ),
                None => true,
            };
            disassociates
                && dry!(
                    "ec2:DeleteRouteTable",
                    delete_route_table().route_table_id(id)
                )
        }
        ec2::SECURITY_GROUP => dry!(
            "ec2:DeleteSecurityGroup",
            delete_security_group().group_id(id)
        ),
        ec2::SNAPSHOT => dry!("ec2:DeleteSnapshot", delete_snapshot().snapshot_id(id)),
        ec2::SUBNET => dry!("ec2:DeleteSubnet", delete_subnet().subnet_id(id)),
        ec2::VOLUME => dry!("ec2:DeleteVolume", delete_volume().volume_id(id)),
        ec2::VPC => dry!("ec2:DeleteVpc", delete_vpc().vpc_id(id)),
        _ => false,
    })
}

async fn would_succeed<T, E, F>(
    aws: &Session<'_>,
    action: &'static str,
    request: impl Fn() -> F + Sync,
) -> Result<bool>
where
    F: Future<Output = SdkResult<T, E>> + Send,
    E: ProvideErrorMetadata + StdError + 'static,
{
    match aws.send(action, request).await {
        Err(error) if error.kind() == ErrorKind::Denied => Err(error),
        answer => Ok(answer.is_err_and(|it| it.code() == Some(WOULD_SUCCEED))),
    }
}
