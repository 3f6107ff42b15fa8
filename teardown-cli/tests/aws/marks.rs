//! The marks of a cluster's makers and controllers, and what carries none.

use serde_json::json;

use crate::account::{ACCOUNT, Account, ID};

const CONTROLLERS: [&str; 7] = [
    "elbv2.k8s.aws/cluster",
    "ingress.k8s.aws/cluster",
    "cluster.k8s.amazonaws.com/name",
    "ebs.csi.aws.com/cluster-name",
    "eks:eks-cluster-name",
    "karpenter.k8s.aws/cluster",
    "karpenter.sh/managed-by",
];

#[test]
fn each_controllers_mark_works_both_ways() {
    let account = Account::blank();
    let theirs = account.small_cluster(&format!(
        "for at, key in enumerate({CONTROLLERS:?}):\n\
         \x20   it.group(f'ours-{{at}}', {{key: it.id}})\n\
         \x20   print(it.group(f'theirs-{{at}}', {{key: 'other'}}))\n\
         print(it.make('create_volume', 'Volume', {{'karpenter.sh/discovery': it.id}}, Size=1, AvailabilityZone=it.zones[0]))"
    ));
    let run = account.destroy(&["--remove-blockers"]).exits(3);
    let mut left = account.leftovers();
    for id in theirs.lines() {
        let kind = if id.starts_with("sg-") {
            "security-group"
        } else {
            "volume"
        };
        assert!(
            left.remove(&format!("ec2:{kind} {id}")).is_some(),
            "{id} went"
        );
        assert!(kind == "volume" || run.resource(id)["verdict"] == "foreign");
    }
    let groups = left
        .values()
        .filter(|it| it["kind"] == "ec2:security-group");
    assert_eq!(
        groups.count(),
        1,
        "only the default group should be left too"
    );
}

#[test]
fn a_controllers_mark_alone_stands_for_no_cluster_in_a_sweep_or_a_selector() {
    let account = Account::blank();
    let group = account.small_cluster(
        "it.make('create_volume', 'Volume', {'ebs.csi.aws.com/cluster-name': 'ci-live'}, Size=1, AvailabilityZone=it.zones[0])\n\
         print(it.group('front', {'elbv2.k8s.aws/cluster': it.id}))",
    );
    let region = ["--aws-region", "us-east-1", "--yes"];
    let sweep = [
        "sweep",
        "--account",
        ACCOUNT,
        "--include",
        "ci-*",
        "--older-than",
        "0s",
    ];
    account.teardown(&sweep).args(region).run().exits(0);
    assert_eq!(account.mutations(), [""; 0]);
    let by_tag = ["destroy", "--tag", &format!("elbv2.k8s.aws/cluster={ID}")];
    let run = account.teardown(&by_tag).args(region).run().exits(0);
    assert_eq!(run.resource(&group)["outcome"], "deleted");
    assert_eq!(account.mutations(), ["ec2:DeleteSecurityGroup"]);
}

#[test]
fn only_a_vpcs_untouched_first_route_table_is_one_of_its_defaults() {
    let account = Account::blank();
    let tables = account.small_cluster(
        "print(it.make('create_route_table', 'RouteTable', {}, VpcId=it.vpc))\n\
         print(it.make('create_route_table', 'RouteTable', {'team': 'red'}, VpcId=it.vpc))\n\
         print(it.route_table({}, [], GatewayId=it.gateway(it.owned)))\n\
         print(table := it.make('create_route_table', 'RouteTable', {}, VpcId=it.vpc))\n\
         aws.ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)",
    );
    let plan = account.read_only("plan", &[]).exits(3);
    let verdicts = Vec::from_iter(
        tables
            .lines()
            .map(|id| plan.resource(id)["verdict"].clone()),
    );
    assert_eq!(verdicts, ["derived", "stray", "stray", "stray"]);
}

#[test]
fn an_interface_that_the_cni_made_for_anothers_instance_stays() {
    let account = Account::blank();
    let interface = account.small_cluster(
        "node = it.instance({CLUSTER + 'other': 'owned'}, it.profile('other', None, {}), SubnetId=subnet)['InstanceId']\n\
         print(it.make('create_network_interface', 'NetworkInterface', {'node.k8s.amazonaws.com/instance_id': node}, SubnetId=subnet))",
    );
    account.destroy(&["--remove-blockers"]).exits(3);
    assert!(
        account
            .leftovers()
            .contains_key(&format!("ec2:network-interface {interface}"))
    );
}

#[test]
fn backups_of_each_kind_are_kept_and_an_untagged_bootstrap_bucket_is_named() {
    let account = Account::blank();
    let kept = account.small_cluster(
        "print(it.make('register_image', 'Image', it.owned | {'dlm:managed': 'true'}, Name='nightly'))\n\
         it.bucket('backups', it.owned | {'velero.io/backup-location': 'default'}, 'backups/a')\n\
         print('backups')\n\
         aws.s3.create_bucket(Bucket=f'openshift-bootstrap-data-{it.id}')",
    );
    account
        .server
        .faults(&json!([{ "action": "ListBuckets", "error": "AccessDenied", "status": 403 }]));
    let run = account
        .destroy(&[])
        .exits(0)
        .says(&format!("openshift-bootstrap-data-{ID}"));
    assert!(kept.lines().all(|id| run.resource(id)["outcome"] == "kept"));
    assert_eq!(
        account.kinds_left(),
        [
            "ec2:image",
            "ec2:snapshot",
            "s3:bucket",
            "s3:object-version"
        ]
    );
}

#[test]
fn a_host_goes_after_its_instance_and_only_a_persistent_spot_request_is_cancelled() {
    let account = Account::blank();
    let persistent = account.small_cluster(
        "where = {'AvailabilityZone': it.zones[0], 'InstanceType': 'm5.large', 'Quantity': 1}\n\
         host = aws.ec2.allocate_hosts(**where, **specifications(it.owned, 'dedicated-host'))['HostIds'][0]\n\
         launch = {'ImageId': PUBLIC_IMAGE, 'SubnetId': subnet}\n\
         aws.ec2.run_instances(MinCount=1, MaxCount=1, Placement={'HostId': host}, **launch, **specifications(it.owned, 'instance'))\n\
         for kind in ('one-time', 'persistent'):\n\
         \x20   request = aws.ec2.request_spot_instances(Type=kind, LaunchSpecification=launch)['SpotInstanceRequests'][0]\n\
         \x20   aws.ec2.create_tags(Resources=[request['SpotInstanceRequestId'], request['InstanceId']], Tags=tag_list(it.owned))\n\
         print(request['SpotInstanceRequestId'])",
    );
    let run = account.destroy(&[]).exits(0);
    account.assert_at_baseline();
    let requests = run
        .resources()
        .iter()
        .filter(|it| it["kind"] == "ec2:spot-instances-request");
    assert_eq!(
        Vec::from_iter(requests.map(|it| &it["id"])),
        [&json!(persistent)]
    );
    assert_eq!(
        run.resources()
            .iter()
            .find(|it| it["kind"] == "ec2:dedicated-host")
            .unwrap()["attempts"],
        1
    );
    let calls = account.mutations();
    let cancel = calls
        .iter()
        .position(|it| it == "ec2:CancelSpotInstanceRequests");
    assert!(
        cancel.is_some() && cancel < calls.iter().rposition(|it| it == "ec2:TerminateInstances")
    );
}

#[test]
fn a_controllers_mark_with_the_clusters_name_is_named_and_karpenters_alone_is_found() {
    let account = Account::blank();
    account.small_cluster(
        "vpc = it.make('create_vpc', 'Vpc', {}, CidrBlock='10.9.0.0/16')\n\
         theirs = it.make('create_subnet', 'Subnet', {}, VpcId=vpc, CidrBlock='10.9.0.0/24')\n\
         it.balancer('by-name', {'elbv2.k8s.aws/cluster': 'demo'}, {}, Subnets=[theirs], Scheme='internal')\n\
         tags = specifications({'karpenter.k8s.aws/cluster': it.id}, 'launch-template')\n\
         aws.ec2.create_launch_template(LaunchTemplateName='idle', LaunchTemplateData={'ImageId': PUBLIC_IMAGE}, **tags)",
    );
    let run = account.destroy(&[]).exits(0);
    run.says("by-name")
        .says("has the cluster's name, demo, and not its id");
    let left = account.kinds_left();
    assert!(left.iter().any(|it| it == "elbv2:loadbalancer"), "{left:?}");
    assert!(
        left.iter().all(|it| it != "ec2:launch-template"),
        "{left:?}"
    );
}
