//! The provider keeps the engine's contract.

use teardown_aws::{Aws, BehaviorVersion, Credentials, SdkConfig, SharedCredentialsProvider};
use teardown_core::{Key, Selector, async_trait};
use teardown_sim::conformance::{Bed, check};

use crate::account::Account;

/// Route tables, whose listing has the smallest page.
struct RouteTables {
    account: Account,
    vpc: String,
}

fn keys(ids: &str) -> Vec<Key> {
    ids.split_whitespace()
        .map(|id| Key::new("ec2:route-table", "us-east-1", id))
        .collect()
}

#[async_trait]
impl Bed for RouteTables {
    type Provider = Aws;

    async fn target(&self, owner: &str) -> (Aws, Selector) {
        let keys = SharedCredentialsProvider::new(Credentials::new(
            "testing", "testing", None, None, "test",
        ));
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .credentials_provider(keys);
        let config = config.endpoint_url(&self.account.server.url);
        let owner = teardown_aws::owner_of([(format!("kubernetes.io/cluster/{owner}"), "owned")]);
        (
            Aws::in_regions(&config.build(), ["us-east-1"]).unwrap(),
            owner.into(),
        )
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        keys(&self.account.boto(&format!(
            "tags = [{{'ResourceType': 'route-table', 'Tags': [{{'Key': 'kubernetes.io/cluster/{owner}', 'Value': 'owned'}}]}}]\n\
             for _ in range({count}): print(aws.ec2.create_route_table(VpcId='{}', TagSpecifications=tags)['RouteTable']['RouteTableId'])",
            self.vpc
        )))
    }

    async fn inventory(&self) -> Vec<Key> {
        keys(&self.account.boto(
            "for it in aws.ec2.describe_route_tables()['RouteTables']: print(it['RouteTableId'])",
        ))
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
}

#[tokio::test]
async fn the_provider_conforms() {
    let account = Account::empty("us-east-1");
    let vpc = account.boto("print(aws.ec2.create_vpc(CidrBlock='10.9.0.0/16')['Vpc']['VpcId'])");
    check(RouteTables { account, vpc }).await.unwrap();
}
