//! The provider keeps the engine's contract.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use serde_json::json;
use teardown_aws::{Aws, BehaviorVersion, Credentials, SdkConfig, SharedCredentialsProvider};
use teardown_core::{Key, Selector, Tags, async_trait};
use teardown_sim::conformance::{Bed, check_all};
use teardown_testbed::{Server, run_python};

const REGION: &str = "us-east-1";

struct Account(Server);

impl Account {
    fn start() -> Self {
        Self(Server::start("strict_aws", &["--time-scale", "0.01"]))
    }

    /// Runs Python with boto3's clients, and returns what it prints.
    fn boto(&self, code: &str) -> String {
        let start = format!(
            "import json\n\
             from aws_fixture.account import trust\n\
             from aws_fixture.client import Aws, tag_list\n\
             aws = Aws({:?}, {REGION:?})\n\
             mark = lambda owner, value='owned': tag_list({{f'kubernetes.io/cluster/{{owner}}': value}})\n\
             tagged = lambda kind, tags: {{'TagSpecifications': [{{'ResourceType': kind, 'Tags': tags}}]}}",
            self.0.url
        );
        run_python(&["-c", &format!("{start}\n{code}")])
            .trim()
            .into()
    }

    /// The code prints a kind and an id on each line.
    fn keys(&self, scope: &str, code: &str) -> Vec<Key> {
        let lines = self.boto(code);
        lines
            .lines()
            .map(|line| line.split_once(' ').unwrap())
            .map(|(kind, id)| Key::new(kind, scope, id))
            .collect()
    }

    fn target(&self, owner: &str) -> (Aws, Selector) {
        let keys = SharedCredentialsProvider::new(Credentials::new(
            "testing", "testing", None, None, "test",
        ));
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .credentials_provider(keys);
        let config = config.endpoint_url(&self.0.url).build();
        let owner = teardown_aws::owner_of([(format!("kubernetes.io/cluster/{owner}"), "owned")]);
        (Aws::in_regions(&config, [REGION]).unwrap(), owner.into())
    }

    fn deny(&self, action: &str, deny: bool) -> bool {
        let rule = json!({"action": action, "error": "AccessDenied", "status": 403});
        self.0.faults(&Vec::from_iter(deny.then_some(rule)).into());
        true
    }
}

/// Route tables, whose listing has the smallest page.
struct RouteTables {
    account: Account,
    vpc: String,
}

impl RouteTables {
    fn make(&self, tags: &str, count: usize) -> Vec<Key> {
        self.account.keys(REGION, &format!(
            "for _ in range({count}):\n \
               table = aws.ec2.create_route_table(VpcId='{}', **tagged('route-table', {tags}))['RouteTable']\n \
               print('ec2:route-table', table['RouteTableId'])",
            self.vpc
        ))
    }
}

#[async_trait]
impl Bed for RouteTables {
    type Provider = Aws;

    async fn target(&self, owner: &str) -> (Aws, Selector) {
        self.account.target(owner)
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        self.make(&format!("mark('{owner}')"), count)
    }

    async fn inventory(&self) -> Vec<Key> {
        self.account.keys(REGION,
            "for it in aws.ec2.describe_route_tables()['RouteTables']: print('ec2:route-table', it['RouteTableId'])\n\
             for it in aws.ec2.describe_subnets()['Subnets']: print('ec2:subnet', it['SubnetId'])\n\
             for it in aws.ec2.describe_vpcs()['Vpcs']: print('ec2:vpc', it['VpcId'])",
        )
    }

    fn page_size(&self) -> usize {
        100
    }

    async fn hold(&self, key: &Key) -> bool {
        self.account.boto(&format!(
            "subnet = aws.ec2.create_subnet(VpcId='{}', CidrBlock='10.9.0.0/24')['Subnet']['SubnetId']\n\
             aws.ec2.associate_route_table(RouteTableId='{}', SubnetId=subnet)",
            self.vpc,
            key.id()
        ));
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        self.account.deny("DescribeRouteTables", deny)
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        let id = key.id();
        self.account.boto(&format!(
            "aws.ec2.create_tags(Resources=['{id}'], Tags=tag_list({{'{name}': '{value}'}}))"
        ));
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        Some(self.account.keys(REGION, &format!(
            "vpc = aws.ec2.create_vpc(CidrBlock='10.8.0.0/16', **tagged('vpc', mark('{owner}')))['Vpc']['VpcId']\n\
             subnet = aws.ec2.create_subnet(VpcId=vpc, CidrBlock='10.8.0.0/24', **tagged('subnet', mark('{owner}')))\n\
             print('ec2:subnet', subnet['Subnet']['SubnetId'])\n\
             print('ec2:vpc', vpc)"
        )))
    }

    async fn share(&self, owner: &str, neighbour: &str) -> Option<Key> {
        self.make(
            &format!("mark('{owner}', 'shared') + mark('{neighbour}', 'shared')"),
            1,
        )
        .pop()
    }

    async fn tags(&self, key: &Key) -> Option<Tags> {
        let tags = self.account.boto(&format!(
            "table = aws.ec2.describe_route_tables(RouteTableIds=['{}'])['RouteTables'][0]\n\
             print(json.dumps({{it['Key']: it['Value'] for it in table['Tags']}}))",
            key.id()
        ));
        serde_json::from_str(&tags).ok()
    }

    async fn requests(&self) -> Option<u64> {
        Some(self.account.0.total("calls"))
    }
}

/// Roles, whose names can be reused.
struct Roles(Account);

#[async_trait]
impl Bed for Roles {
    type Provider = Aws;

    async fn target(&self, owner: &str) -> (Aws, Selector) {
        self.0.target(owner)
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        self.0.keys("", &format!(
            "for name in (f'{owner}.{{number}}' for number in range({count})):\n \
               aws.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust(), Tags=mark('{owner}'))\n \
               print('iam:role', name)"
        ))
    }

    async fn inventory(&self) -> Vec<Key> {
        self.0.keys(
            "",
            "for it in aws.iam.list_roles()['Roles']: print('iam:role', it['RoleName'])",
        )
    }

    fn page_size(&self) -> usize {
        1
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        self.0.deny("iam:*", deny)
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        self.0.boto(&format!(
            "aws.iam.tag_role(RoleName='{}', Tags=tag_list({{'{name}': '{value}'}}))",
            key.id()
        ));
        true
    }

    async fn recreate(&self, key: &Key) -> bool {
        self.0.boto(&format!(
            "name = '{}'\n\
             tags = aws.iam.list_role_tags(RoleName=name)['Tags']\n\
             aws.iam.delete_role(RoleName=name)\n\
             aws.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust(), Tags=tags)",
            key.id()
        ));
        true
    }
}

#[tokio::test]
async fn route_tables_conform() {
    let account = Account::start();
    let vpc = account.boto("print(aws.ec2.create_vpc(CidrBlock='10.9.0.0/16')['Vpc']['VpcId'])");
    let skipped = check_all(RouteTables { account, vpc }).await.unwrap();
    // EC2 never reuses an id, and the refusal for a route table names no holder.
    assert_eq!(Vec::from_iter(skipped.checks()), ["namesakes", "holders"]);
}

#[tokio::test]
async fn roles_conform() {
    let skipped = check_all(Roles(Account::start())).await.unwrap();
    assert_eq!(
        Vec::from_iter(skipped.checks()),
        ["counted calls", "links", "sharing", "refusals"]
    );
}
