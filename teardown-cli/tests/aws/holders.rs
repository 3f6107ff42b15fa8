//! What holds a network without being ours to delete, and what is left pointing at us.

use serde_json::json;

use crate::account::{Account, ID, text};

const VPN_GATEWAY: &str = "gateway = aws.ec2.create_vpn_gateway(Type='ipsec.1')['VpnGateway']['VpnGatewayId']\n\
                           aws.ec2.attach_vpn_gateway(VpnGatewayId=gateway, VpcId=it.vpc)\n\
                           print(gateway)";

#[test]
fn the_plan_names_each_holder_with_the_service_behind_it() {
    let account = Account::blank();
    let ids = account.small_cluster(&format!(
        "{VPN_GATEWAY}\n\
         reply = aws.ec2.create_local_gateway_route_table_vpc_association(LocalGatewayRouteTableId='lgw-rtb-1', VpcId=it.vpc)\n\
         print(reply['LocalGatewayRouteTableVpcAssociation']['LocalGatewayRouteTableVpcAssociationId'])\n\
         group, other = it.group('nodes', it.owned), it.make('create_vpc', 'Vpc', {{}}, CidrBlock='10.9.0.0/16')\n\
         aws.ec2.associate_security_group_vpc(GroupId=group, VpcId=other)\n\
         print(f'{{group}}/{{other}}')\n\
         for signs, owner in [\n\
           (('transit_gateway', '', 'Network Interface for Transit Gateway Attachment tgw-attach-1'), None),\n\
           (('interface', 'amazon-rds', 'RDSNetworkInterface'), None),\n\
           (('interface', 'AROA:resolver', 'Route 53 Resolver: rslvr-in-1:rni-1'), None),\n\
           (('interface', 'a-new-service', 'Something new'), None),\n\
           (('interface', 'amazon-elb', 'ELB app/theirs/1a2b'), '444455556666'),\n\
         ]: print(aws.seed('managed-interface', subnet=subnet, groups=[], signs=signs, owner=owner)['interface'])"
    ));
    let services = [
        "Site-to-Site VPN",
        "Outposts",
        "Amazon VPC",
        "Transit Gateway",
        "RDS",
        "Route 53 Resolver",
        "a-new-service",
        "the account 444455556666",
    ];
    let plan = account.read_only("plan", &[]).exits(3);
    assert_eq!(ids.lines().count(), services.len());
    for (id, service) in ids.lines().zip(services) {
        let cause = text(&plan.resource(id)["error"]["message"]);
        assert!(
            cause.split(": ").next().unwrap().contains(service),
            "{id}: {cause}"
        );
    }
    account.destroy(&["--remove-blockers"]).exits(3);
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn a_gateway_that_may_not_be_listed_is_named_by_its_route_or_else_by_the_missing_action() {
    for has_route in [true, false] {
        let account = Account::blank();
        let route = if has_route {
            "it.route_table(it.owned, [], GatewayId=gateway)"
        } else {
            ""
        };
        let gateway = account.small_cluster(&format!("{VPN_GATEWAY}\n{route}"));
        let denial = json!([{ "action": "DescribeVpnGateways", "error": "UnauthorizedOperation", "status": 403 }]);
        account.server.faults(&denial);
        if has_route {
            account.read_only("plan", &[]).exits(5).says(&gateway);
        } else {
            let run = account.destroy(&["--resource-deadline", "8s"]).exits(4);
            let vpc = run
                .resources()
                .iter()
                .find(|it| it["kind"] == "ec2:vpc")
                .unwrap();
            assert!(
                text(&vpc["error"]["hint"]).contains("ec2:DescribeVpnGateways"),
                "{vpc}"
            );
        }
    }
}

#[test]
fn a_record_that_points_at_us_goes_within_our_domain_and_is_named_outside_it() {
    let account = Account::blank();
    account.small_cluster(
        "host = it.balancer('front', it.owned, {}, Subnets=[subnet], Scheme='internal')\n\
         address = it.make('allocate_address', 'Allocation', it.owned, Domain='vpc')\n\
         address = aws.ec2.describe_addresses(AllocationIds=[address])['Addresses'][0]['PublicIp']\n\
         for zone, domain in [(it.public_zone, it.domain), (it.public_zone, BASE_DOMAIN), (create_zone(aws, 'shop.test', []), 'shop.test')]:\n\
         \x20   add_records(aws, zone, alias(f'front.{domain}.', f'dualstack.{host}'), record(f'ssh.{domain}.', 'A', address))\n\
         \x20   add_records(aws, zone, record(f'zonal.{domain}.', 'CNAME', f'{it.zones[0]}.{host}'))",
    );
    let run = account.destroy(&[]).exits(0);
    let left = account.leftovers();
    let names = left
        .values()
        .filter_map(|it| it["record"]["Name"].as_str())
        .filter(|it| *it != "shop.test.");
    let names = Vec::from_iter(names);
    assert_eq!(names.len(), 6, "{names:?}");
    let warnings = run.report["warnings"].as_array().unwrap();
    for name in names {
        let is_named = warnings
            .iter()
            .map(text)
            .any(|it| it.contains(name) && it.contains("will dangle"));
        assert!(is_named && !name.contains(".demo."), "{name}: {warnings:?}");
    }
}

#[test]
fn a_domain_that_is_not_believed_is_still_searched_for_records_that_point_at_us() {
    let account = Account::blank();
    account.small_cluster(
        "host = it.balancer('front', it.owned, {}, Subnets=[subnet], Scheme='internal')\n\
         add_records(aws, it.public_zone, alias(f'api.{it.domain}.', host), record(f'api-int.{it.domain}.', 'A', '192.0.2.1'))",
    );
    let identifier = json!([{ format!("kubernetes.io/cluster/{ID}"): "owned" }]);
    account.edit_metadata(|it| it["aws"]["identifier"] = identifier);
    account.destroy(&[]).exits(0).says("proves nothing");
    let left = Vec::from_iter(account.leftovers().into_keys());
    assert!(left.len() == 1 && left[0].contains("api-int."), "{left:?}");
}
