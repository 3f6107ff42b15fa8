//! SDK clients for one region, made when first used, with the SDK's own retries and timeouts off.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use aws_config::{
    BehaviorVersion, Region, SdkConfig, identity::IdentityCache, retry::RetryConfig,
    timeout::TimeoutConfig,
};
use aws_credential_types::provider::SharedCredentialsProvider;

use crate::credentials::Cached;

/// URLs by the installer's names for the services.
#[derive(Clone, Debug, Default)]
pub(crate) struct Endpoints {
    pub(crate) urls: Arc<BTreeMap<String, String>>,
    pub(crate) home_region: String,
}

impl Endpoints {
    /// An endpoint with the cluster's region in its name cannot serve another region.
    pub(crate) fn get(&self, names: &[&str], region: &str) -> Option<&str> {
        let url = names.iter().find_map(|name| self.urls.get(*name))?;
        (region == self.home_region || !url.contains(&self.home_region)).then_some(url.as_str())
    }
}

macro_rules! clients {
    ($($service:ident: $sdk:ident, $names:expr $(, $adjust:expr)?;)*) => {
        #[derive(Debug)]
        pub(crate) struct Clients {
            pub(crate) region: String,
            pub(crate) config: SdkConfig,
            endpoints: Endpoints,
            $($service: OnceLock<$sdk::Client>,)*
        }

        impl Clients {
            pub(crate) fn new(base: &SdkConfig, credentials: &Cached, region: &str, endpoints: Endpoints) -> Self {
                let config = base
                    .to_builder()
                    .behavior_version(base.behavior_version().unwrap_or_else(BehaviorVersion::latest))
                    .region(Region::new(region.to_owned()))
                    .credentials_provider(SharedCredentialsProvider::new(credentials.clone()))
                    .identity_cache(IdentityCache::no_cache())
                    .retry_config(RetryConfig::disabled())
                    .timeout_config(TimeoutConfig::disabled())
                    .build();
                Self { region: region.into(), config, endpoints, $($service: OnceLock::new(),)* }
            }

            $(pub(crate) fn $service(&self) -> &$sdk::Client {
                self.$service.get_or_init(|| {
                    let mut config = $sdk::config::Builder::from(&self.config);
                    let url = self.endpoints.get(&$names, &self.region);
                    if let Some(url) = url {
                        config = config.endpoint_url(url);
                    }
                    $(let config = $adjust(config, url.or(self.config.endpoint_url()).is_some());)?
                    $sdk::Client::from_conf(config.build())
                })
            })*
        }
    };
}

clients! {
    autoscaling: aws_sdk_autoscaling, ["autoscaling"];
    ec2: aws_sdk_ec2, ["ec2"];
    efs: aws_sdk_efs, ["efs", "elasticfilesystem"];
    elb: aws_sdk_elasticloadbalancing, ["elb", "elasticloadbalancing"];
    elbv2: aws_sdk_elasticloadbalancingv2, ["elbv2", "elasticloadbalancing"];
    events: aws_sdk_eventbridge, ["events", "eventbridge"];
    iam: aws_sdk_iam, ["iam"];
    route53: aws_sdk_route53, ["route53"];
    // A private endpoint rarely has a DNS name for each bucket.
    s3: aws_sdk_s3, ["s3"], aws_sdk_s3::config::Builder::force_path_style;
    sqs: aws_sdk_sqs, ["sqs"];
    sts: aws_sdk_sts, ["sts"];
    tagging: aws_sdk_resourcegroupstagging, ["resourcegroupstaggingapi", "tagging"];
}
