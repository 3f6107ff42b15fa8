//! Records in zones that are not ours alone.

use crate::{
    account::{Account, TAG},
    support::Run,
};

fn destroy_by_tag(account: &Account, tag: &str) -> Run {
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
}

fn delete_balancers(account: &Account) {
    account.boto(
        "for it in aws.elbv2.describe_load_balancers()['LoadBalancers']: aws.elbv2.delete_load_balancer(LoadBalancerArn=it['LoadBalancerArn'])\n\
         for it in aws.elb.describe_load_balancers()['LoadBalancerDescriptions']: aws.elb.delete_load_balancer(LoadBalancerName=it['LoadBalancerName'])",
    );
}

#[test]
fn a_public_record_that_points_at_a_live_cluster_stays() {
    let account = Account::with_cluster();
    account.scenario(&["live-twin"]);
    let is_public_twin =
        |name: &String| name.starts_with("route53:record") && name.contains(".demo.example.test.");
    let before = account.inventory();
    account.destroy(&[]).exits(0).says("points elsewhere");
    let twins: Vec<_> = account
        .inventory()
        .into_iter()
        .filter(|(name, _)| is_public_twin(name))
        .collect();
    assert!(
        twins.len() >= 2 && twins.iter().all(|(name, record)| before[name] == *record),
        "{twins:?}"
    );
}

#[test]
fn public_twins_go_even_if_their_balancers_were_deleted_by_hand() {
    let account = Account::with_cluster();
    delete_balancers(&account);
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
}

#[test]
fn our_public_zone_stays_while_it_serves_another_clusters_balancer() {
    let account = Account::with_cluster();
    let zone = account.boto(
        "zone = aws.route53.create_hosted_zone(Name='ci.example.test', CallerReference='ci')['HostedZone']['Id'].split('/')[-1]\n\
         aws.route53.change_tags_for_resource(ResourceType='hostedzone', ResourceId=zone, AddTags=[{'Key': 'KubernetesCluster', 'Value': 'old'}])\n\
         target = aws.elbv2.describe_load_balancers()['LoadBalancers'][0]['DNSName']\n\
         record = {'Name': 'api.live.ci.example.test', 'Type': 'CNAME', 'TTL': 60, 'ResourceRecords': [{'Value': target}]}\n\
         aws.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={'Changes': [{'Action': 'CREATE', 'ResourceRecordSet': record}]})\n\
         print(zone)",
    );
    destroy_by_tag(&account, "KubernetesCluster=old")
        .exits(3)
        .says(&zone)
        .says("needed by elbv2:loadbalancer");
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn with_only_a_tag_the_installers_public_twins_go_though_their_balancers_are_gone() {
    let account = Account::with_cluster();
    delete_balancers(&account);
    destroy_by_tag(&account, TAG).exits(0);
    account.assert_at_baseline();
}

#[test]
fn a_public_record_stays_though_our_private_zone_has_a_copy() {
    let mut account = Account::empty("us-east-1");
    account.baseline = account.inventory();
    account.boto(
        "from aws_fixture.account import *\n\
         tags = [{'Key': 'KubernetesCluster', 'Value': 'copy'}]\n\
         vpc = aws.ec2.create_vpc(CidrBlock='10.7.0.0/16', TagSpecifications=[{'ResourceType': 'vpc', 'Tags': tags}])['Vpc']['VpcId']\n\
         add_records(aws, create_zone(aws, f'{BASE_DOMAIN}.', tags, vpc), record(f'www.{BASE_DOMAIN}.', 'A', '192.0.2.10'))",
    );
    destroy_by_tag(&account, "KubernetesCluster=copy")
        .exits(0)
        .says("our zone has a copy of it");
    account.assert_at_baseline();
}

#[test]
fn with_only_a_tag_records_for_lost_balancers_in_a_shared_zone_go_or_are_reported() {
    let account = Account::empty("us-east-1");
    account.scenario(&["byo-network", "--step", "before"]);
    account.scenario(&["byo-network", "--step", "install"]);
    delete_balancers(&account);
    let has = |name: &str| {
        account
            .inventory()
            .keys()
            .any(|it| it.starts_with("route53:record") && it.contains(name))
    };
    assert!(has("api-int.demo."));
    let run = destroy_by_tag(&account, TAG).exits(0);
    run.says("points at a balancer that is not listed");
    assert!(!has("api-int.demo.") && has(".apps.demo."));
}

#[test]
fn a_balancers_name_proves_nothing_with_a_common_id_or_in_another_region() {
    let account = Account::empty("us-east-1");
    account.boto(
        "from aws_fixture.account import *\n\
         vpc = aws.ec2.create_vpc(CidrBlock='10.7.0.0/16')['Vpc']['VpcId']\n\
         tags = [{'Key': f'kubernetes.io/cluster/{id}', 'Value': 'shared'} for id in ['prod', 'demo-x7k2p']]\n\
         zone = create_zone(aws, 'team.test.', tags, vpc)\n\
         add_records(aws, zone, alias('shop.team.test.', 'prod-ext-1a2b.elb.us-east-1.amazonaws.com.'))\n\
         add_records(aws, zone, alias('blog.team.test.', 'demo-x7k2p-ext-1a2b.elb.eu-west-1.amazonaws.com.'))",
    );
    for id in ["prod", "demo-x7k2p"] {
        destroy_by_tag(&account, &format!("kubernetes.io/cluster/{id}=owned"))
            .exits(0)
            .says("points at a balancer that is not listed");
    }
    let inventory = account.inventory();
    for name in ["shop.team.test", "blog.team.test"] {
        assert!(inventory.keys().any(|it| it.contains(name)), "{name} went");
    }
}
