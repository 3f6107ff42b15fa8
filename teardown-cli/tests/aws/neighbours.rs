//! Ours in someone else's network, and theirs on what is ours.

use serde_json::json;

use crate::{
    account::{Account, text},
    support::Run,
};

/// An untagged VPC whose main route table leads to a NAT gateway, with `ours` and `theirs` to tag things with.
const NETWORK: &str = "\
ec2 = aws.ec2
ours, theirs = [{'Key': 'env', 'Value': 'ci'}], [{'Key': 'kubernetes.io/cluster/live', 'Value': 'owned'}]
vpc = ec2.create_vpc(CidrBlock='10.7.0.0/16')['Vpc']['VpcId']
public, private = (ec2.create_subnet(VpcId=vpc, CidrBlock=f'10.7.{n}.0/24')['Subnet']['SubnetId'] for n in (0, 1))
ec2.attach_internet_gateway(InternetGatewayId=ec2.create_internet_gateway()['InternetGateway']['InternetGatewayId'], VpcId=vpc)
address = ec2.allocate_address(Domain='vpc')['AllocationId']
nat = ec2.create_nat_gateway(SubnetId=public, AllocationId=address)['NatGateway']['NatGatewayId']
main = ec2.describe_route_tables(Filters=[{'Name': 'vpc-id', 'Values': [vpc]}])['RouteTables'][0]['RouteTableId']
ec2.create_route(RouteTableId=main, DestinationCidrBlock='0.0.0.0/0', NatGatewayId=nat)
";

fn destroy(account: &Account, flags: &[&str]) -> Run {
    account
        .teardown(&[
            "destroy",
            "--yes",
            "--aws-region",
            "us-east-1",
            "--tag",
            "env=ci",
        ])
        .args(flags)
        .run()
}

#[test]
fn our_gateway_stays_for_another_clusters_subnet_that_uses_the_main_route_table() {
    let account = Account::empty("us-east-1");
    let tags = "ec2.create_tags(Resources=[nat], Tags=ours)\nec2.create_tags(Resources=[private], Tags=theirs)";
    let subnet = account.boto(&format!("{NETWORK}{tags}\nprint(private)"));
    destroy(&account, &[]).exits(3).says(&subnet);
    assert_eq!(account.mutations(), [""; 0]);

    account.boto(&format!(
        "vpc = aws.ec2.describe_subnets(SubnetIds=['{subnet}'])['Subnets'][0]['VpcId']\n\
         table = aws.ec2.create_route_table(VpcId=vpc)['RouteTable']['RouteTableId']\n\
         aws.ec2.associate_route_table(RouteTableId=table, SubnetId='{subnet}')"
    ));
    account.server.faults(
        &json!([{ "action": "DescribeLoadBalancers", "error": "AccessDenied", "status": 403 }]),
    );
    destroy(&account, &["--skip-kind", "loadbalancer"]).exits(0);
    assert_eq!(account.mutations(), ["ec2:DeleteNatGateway"]);
}

#[test]
fn a_gateway_that_has_our_address_in_someones_network_is_not_removed_as_a_blocker() {
    let account = Account::empty("us-east-1");
    let gateway = account.boto(&format!(
        "{NETWORK}ec2.create_tags(Resources=[address], Tags=ours)\nprint(nat)"
    ));
    destroy(&account, &["--remove-blockers"])
        .exits(3)
        .says(&gateway)
        .says("in which nothing is ours");
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn a_shared_gateway_is_released_though_nothing_else_in_its_network_is_ours() {
    let account = Account::empty("us-east-1");
    let mark = "[{'Key': 'kubernetes.io/cluster/gone', 'Value': 'shared'}]";
    account.boto(&format!(
        "{NETWORK}ec2.create_tags(Resources=[nat], Tags={mark})"
    ));
    let destroy = [
        "destroy",
        "--yes",
        "--aws-region",
        "us-east-1",
        "--tag",
        "kubernetes.io/cluster/gone=owned",
    ];
    account.teardown(&destroy).run().exits(0);
    assert_eq!(account.mutations(), ["ec2:DeleteTags"]);
}

#[test]
fn our_access_point_goes_from_someones_file_system() {
    let mut account = Account::empty("us-east-1");
    let system = account.boto(
        "it = aws.efs.create_file_system(CreationToken='x', Tags=[{'Key': 'env', 'Value': 'prod'}])['FileSystemId']\n\
         aws.efs.create_access_point(FileSystemId=it)\n\
         print(it)",
    );
    account.baseline = account.inventory();
    account
        .boto(&format!("aws.efs.create_access_point(FileSystemId='{system}', Tags=[{{'Key': 'env', 'Value': 'ci'}}])"));
    assert_eq!(account.kinds_left(), ["efs:access-point"]);
    destroy(&account, &[]).exits(0);
    account.assert_at_baseline();
}

#[test]
fn our_endpoint_service_stays_for_a_kept_endpoint_in_another_network() {
    let account = Account::with_cluster();
    let made = account.scenario(&["every-kind", "--foreign-consumer"]);
    let (endpoint, service) = (
        text(&made["foreign_endpoint"]),
        text(&made["endpoint_service"]),
    );
    account.boto(&format!(
        "aws.ec2.create_tags(Resources=['{endpoint}'], Tags=[{{'Key': 'teardown-keep', 'Value': 'true'}}])"
    ));
    account.destroy(&[]).exits(3).says(endpoint);
    assert!(
        account
            .inventory()
            .contains_key(&format!("ec2:vpc-endpoint-service {service}"))
    );
    assert!(
        !account
            .mutations()
            .iter()
            .any(|action| action.contains("RejectVpcEndpointConnections"))
    );
}

#[test]
fn another_clusters_instance_profile_stays_though_it_holds_our_role() {
    let account = Account::empty("us-east-1");
    account.boto(
        "tags = [{'Key': 'kubernetes.io/cluster/demo-x7k2p', 'Value': 'owned'}]\n\
         aws.iam.create_role(RoleName='nodes', AssumeRolePolicyDocument='{}', Tags=tags)\n\
         aws.iam.create_instance_profile(InstanceProfileName='other-q9w8z-worker-profile')\n\
         aws.iam.add_role_to_instance_profile(InstanceProfileName='other-q9w8z-worker-profile', RoleName='nodes')",
    );
    let before = account.inventory();
    let tag = "kubernetes.io/cluster/demo-x7k2p=owned";
    account
        .teardown(&[
            "destroy",
            "--yes",
            "--aws-region",
            "us-east-1",
            "--tag",
            tag,
        ])
        .run()
        .says("other-q9w8z-worker-profile");
    assert_eq!(account.inventory(), before);
}
