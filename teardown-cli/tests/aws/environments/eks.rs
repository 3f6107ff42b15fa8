//! An EKS cluster goes whole, or its members stay.

use serde_json::Value;

use super::DELETE_DATA;
use crate::account::{ACCOUNT, Account, Inventory, text};

/// The cluster `ci-shop`, beside `ci-shop-2` in the baseline.
fn two_clusters(flags: &[&str]) -> (Account, Value) {
    let mut account = Account::with("");
    account.scenario(&["eks-cluster", "--name", "ci-shop-2"]);
    account.baseline = account.inventory();
    let made = account.scenario(&[&["eks-cluster", "--name", "ci-shop"], flags].concat());
    (account, made)
}

/// The network and the roles were only lent to the cluster.
#[track_caller]
fn assert_only_what_was_lent_is_left(left: &Inventory, made: &Value) {
    let lent = [
        "vpc",
        "subnet",
        "route-table",
        "network-acl",
        "internet-gateway",
        "natgateway",
        "elastic-ip",
        "dhcp-options",
        "vpc-endpoint",
        "role",
        "role-inline-policy",
    ];
    let others = left
        .values()
        .filter(|it| !lent.contains(&text(&it["kind"]).split_once(':').unwrap().1));
    let others: Vec<&str> = others.map(|it| text(&it["kind"])).collect();
    // The NAT gateway's interface, the network's own group and the VPC's default one.
    assert_eq!(
        others,
        [
            "ec2:network-interface",
            "ec2:security-group",
            "ec2:security-group"
        ],
        "{:?}",
        left.keys()
    );
    assert!(left.contains_key(&format!("ec2:security-group {}", text(&made["group"]))));
    assert!(
        left.values()
            .all(|it| it["tags"].get("kubernetes.io/cluster/ci-shop").is_none())
    );
}

#[test]
fn a_named_cluster_goes_with_what_its_controllers_made() {
    let (account, made) = two_clusters(&[]);
    account
        .destroy_named("--eks-cluster", "ci-shop", &DELETE_DATA)
        .exits(0);
    assert_only_what_was_lent_is_left(&account.leftovers(), &made);
    account.assert_no_refusals();
}

#[test]
fn so_does_a_cluster_that_alone_has_the_tag() {
    let (account, made) = two_clusters(&["--env", "pr-123"]);
    account.destroy_tagged(&DELETE_DATA).exits(0);
    assert_only_what_was_lent_is_left(&account.leftovers(), &made);
    account.assert_no_refusals();
}

#[test]
fn a_sweep_names_the_control_plane_and_leaves_its_nodes() {
    let (account, _) = two_clusters(&[]);
    let before = account.inventory();
    let sweep = [
        "sweep",
        "--aws-region",
        "us-east-1",
        "--account",
        ACCOUNT,
        "--yes",
        "--include",
        "ci-shop",
        "--older-than",
        "0s",
    ];
    account.teardown(&sweep).run().exits(3).says("eks:cluster");
    assert!(account.inventory().keys().eq(before.keys()));
}

#[test]
fn a_cluster_that_is_kept_or_protected_loses_nothing() {
    let (account, _) = two_clusters(&["--env", "pr-123"]);
    account
        .destroy_tagged(&["--data", "delete", "--keep", "eks:cluster/ci-shop"])
        .exits(0);
    account
        .destroy_named(
            "--eks-cluster",
            "ci-shop",
            &["--keep", "nodegroup/*", "--data", "delete"],
        )
        .exits(3);
    account.build("aws.eks.update_cluster_config(name='ci-shop', deletionProtection=True)");
    account
        .destroy_tagged(&DELETE_DATA)
        .exits(3)
        .says("deletion protection is on");
    assert!(
        account.mutations().iter().all(|it| it == "ec2:DeleteTags"),
        "{:?}",
        account.mutations()
    );
}

#[test]
fn our_node_group_in_a_strangers_cluster_goes_only_with_the_remedy_and_through_eks() {
    let mut account = Account::with(
        "eks.cluster(nobody, 'shared', role(nobody, 'eks', 'eks'), network(nobody, 'net')); role(nobody, 'node', 'ec2')",
    );
    account.baseline = account.inventory();
    account.build(
        "net = Network('', [], aws.eks.describe_cluster(name='shared')['cluster']['resourcesVpcConfig']['subnetIds'], '', None)\n\
         eks.node_group(env, 'preview', 'shared', aws.iam.get_role(RoleName='node')['Role']['Arn'], net)",
    );
    account
        .destroy_tagged(&[])
        .exits(3)
        .says("aws.delete-managed");
    account
        .destroy_tagged(&["--allow", "aws.delete-managed"])
        .exits(0);
    account.assert_at_baseline();
    assert_eq!(account.mutations(), ["eks:DeleteNodegroup"]);
}

#[test]
fn fargate_profiles_go_one_at_a_time() {
    let account = Account::with(
        "net = network(env, 'net'); eks.cluster(env, 'shop', role(env, 'eks', 'eks'), net); pod = role(env, 'pod', 'eks-fargate-pods')\n\
         for name in 'abc': eks.fargate_profile(nobody, name, 'shop', pod, net)",
    );
    account.destroy_tagged(&[]).exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn a_balancer_gets_out_of_the_way_of_the_stack_that_has_the_cluster_and_its_network() {
    let mut account = Account::with("role(nobody, 'eks', 'eks')");
    account.baseline = account.inventory();
    account.build(
        "subnet = lambda n, zone: member('EC2::Subnet', Properties={'VpcId': {'Ref': 'V'}, 'CidrBlock': f'10.0.{n}.0/24', 'AvailabilityZone': zone})\n\
         shop = {'Name': 'shop', 'RoleArn': aws.iam.get_role(RoleName='eks')['Role']['Arn'], 'ResourcesVpcConfig': {'SubnetIds': [{'Ref': 'A'}, {'Ref': 'B'}]}}\n\
         stack(nobody, 'eksctl-shop-cluster', {'V': member('EC2::VPC', Properties={'CidrBlock': '10.0.0.0/16'}), 'A': subnet(1, 'us-east-1a'),\n\
           'B': subnet(2, 'us-east-1b'), 'C': member('EKS::Cluster', Properties=shop)}, Tags=tag_list({'alpha.eksctl.io/cluster-name': 'shop'}))\n\
         net = aws.eks.describe_cluster(name='shop')['cluster']['resourcesVpcConfig']\n\
         owned = tag_list({'kubernetes.io/cluster/shop': 'owned'})\n\
         group = aws.ec2.create_security_group(GroupName='k8s-elb-a1', Description='a1', VpcId=net['vpcId'],\n\
           TagSpecifications=[{'ResourceType': 'security-group', 'Tags': owned}])['GroupId']\n\
         aws.elb.create_load_balancer(LoadBalancerName='a1', Subnets=net['subnetIds'], SecurityGroups=[group], Tags=owned,\n\
           Listeners=[{'Protocol': 'TCP', 'LoadBalancerPort': 80, 'InstancePort': 30080}])",
    );
    account.destroy_named("--eks-cluster", "shop", &[]).exits(0);
    account.assert_at_baseline();
}

#[test]
fn a_cluster_that_alone_has_the_tag_stays_while_its_balancer_does() {
    let (account, made) = two_clusters(&["--env", "pr-123"]);
    let flags = ["--data", "delete"];
    account.deny(&["DeleteLoadBalancer"]);
    assert_ne!(account.destroy_tagged(&flags).code, 0);
    account.deny(&[]);
    account.destroy_tagged(&flags).exits(0);
    assert_only_what_was_lent_is_left(&account.leftovers(), &made);
}
