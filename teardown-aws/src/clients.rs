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

use crate::{credentials::Cached, reply_limit::ReplyLimit};

/// URLs by the installer's names for the services, in lower case and without spaces.
#[derive(Clone, Debug, Default)]
pub(crate) struct Endpoints {
    pub(crate) urls: Arc<BTreeMap<String, String>>,
    pub(crate) home_region: String,
}

impl Endpoints {
    /// An endpoint with the cluster's region in its name cannot serve another region, but Route 53 has none.
    pub(crate) fn get(&self, names: &[&str], region: &str) -> Option<&str> {
        let url = names.iter().find_map(|name| self.urls.get(*name))?;
        let serves_any = names == ["route53"] || !url.contains(&self.home_region);
        (serves_any || region == self.home_region).then_some(url.as_str())
    }
}

/// The region that a global service wants in a signature. The SDK knows it only for the service's usual URL.
pub(crate) fn signing_region(
    service: &str,
    region: &str,
    url: Option<&str>,
) -> Option<&'static str> {
    let partition = region.rsplitn(3, '-').nth(2)?;
    let host = url.and_then(|url| Some(url::Url::parse(url).ok()?.host_str()?.to_owned()));
    match (service, partition) {
        ("sts", _) => (host.as_deref() == Some("sts.amazonaws.com")).then_some("us-east-1"),
        ("iam", "cn") => Some("cn-north-1"),
        ("route53", "cn") => Some("cn-northwest-1"),
        ("iam" | "route53", "us-gov") => Some("us-gov-west-1"),
        ("iam" | "route53", "us-iso") => Some("us-iso-east-1"),
        ("iam" | "route53", "us-isob") => Some("us-isob-east-1"),
        ("iam" | "route53", "us-isof") => Some("us-isof-south-1"),
        ("iam" | "route53", "us" | "eu" | "ap" | "sa" | "ca" | "me" | "af" | "il" | "mx") => {
            Some("us-east-1")
        }
        _ => None,
    }
}

macro_rules! clients {
    ($($(#[$only:meta])? $service:ident: $sdk:ident, $names:expr $(, $adjust:expr)?;)*) => {
        #[derive(Debug)]
        pub(crate) struct Clients {
            pub(crate) region: String,
            pub(crate) config: SdkConfig,
            endpoints: Endpoints,
            $($(#[$only])? $service: OnceLock<$sdk::Client>,)*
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
                Self { region: region.into(), config, endpoints, $($(#[$only])? $service: OnceLock::new(),)* }
            }

            $($(#[$only])? pub(crate) fn $service(&self) -> &$sdk::Client {
                self.$service.get_or_init(|| {
                    let mut config = $sdk::config::Builder::from(&self.config).interceptor(ReplyLimit);
                    let url = self.endpoints.get(&$names, &self.region);
                    if let Some(url) = url {
                        config = config.endpoint_url(url);
                    }
                    if let Some(region) = signing_region(stringify!($service), &self.region, url.or(self.config.endpoint_url())) {
                        config = config.region(Region::new(region));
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
    elbv2: aws_sdk_elasticloadbalancingv2, ["elbv2", "elasticloadbalancingv2", "elasticloadbalancing"];
    events: aws_sdk_eventbridge, ["events", "eventbridge"];
    iam: aws_sdk_iam, ["iam"];
    route53: aws_sdk_route53, ["route53"];
    // A private endpoint rarely has a DNS name for each bucket.
    s3: aws_sdk_s3, ["s3"], aws_sdk_s3::config::Builder::force_path_style;
    sqs: aws_sdk_sqs, ["sqs"];
    sts: aws_sdk_sts, ["sts"];
    tagging: aws_sdk_resourcegroupstagging, ["resourcegroupstaggingapi", "tagging"];

    #[cfg(feature = "environments")] acm: aws_sdk_acm, ["acm"];
    #[cfg(feature = "environments")] cloud_control: aws_sdk_cloudcontrol, ["cloudcontrol", "cloudcontrolapi"];
    #[cfg(feature = "environments")] cloudformation: aws_sdk_cloudformation, ["cloudformation"];
    #[cfg(feature = "environments")] cloudwatch: aws_sdk_cloudwatch, ["cloudwatch", "monitoring"];
    #[cfg(feature = "environments")] dynamodb: aws_sdk_dynamodb, ["dynamodb"];
    #[cfg(feature = "environments")] ecr: aws_sdk_ecr, ["ecr"];
    #[cfg(feature = "environments")] ecs: aws_sdk_ecs, ["ecs"];
    #[cfg(feature = "environments")] eks: aws_sdk_eks, ["eks"];
    #[cfg(feature = "environments")] elasticache: aws_sdk_elasticache, ["elasticache"];
    #[cfg(feature = "environments")] kms: aws_sdk_kms, ["kms"];
    #[cfg(feature = "environments")] lambda: aws_sdk_lambda, ["lambda"];
    #[cfg(feature = "environments")] logs: aws_sdk_cloudwatchlogs, ["logs", "cloudwatchlogs"];
    #[cfg(feature = "environments")] rds: aws_sdk_rds, ["rds"];
    #[cfg(feature = "environments")] secrets: aws_sdk_secretsmanager, ["secretsmanager"];
    #[cfg(feature = "environments")] sns: aws_sdk_sns, ["sns"];
    #[cfg(feature = "environments")] ssm: aws_sdk_ssm, ["ssm"];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_named_after_a_region_serves_only_that_one_unless_it_is_route_53s() {
        let urls =
            ["route53", "tagging"].map(|name| (name.into(), "https://eu-west-1.proxy.test".into()));
        let endpoints = Endpoints {
            urls: Arc::new(urls.into()),
            home_region: "eu-west-1".into(),
        };
        assert!(endpoints.get(&["route53"], "us-east-1").is_some());
        assert!(endpoints.get(&["tagging"], "us-east-1").is_none());
        assert!(endpoints.get(&["tagging"], "eu-west-1").is_some());
    }

    #[test]
    fn global_services_are_signed_for_their_partitions_home() {
        for (service, region, url, expected) in [
            ("iam", "eu-west-1", None, Some("us-east-1")),
            ("iam", "cn-northwest-1", None, Some("cn-north-1")),
            ("route53", "cn-north-1", None, Some("cn-northwest-1")),
            ("route53", "us-gov-east-1", None, Some("us-gov-west-1")),
            ("iam", "us-iso-west-1", None, Some("us-iso-east-1")),
            ("iam", "eusc-de-east-1", None, None),
            (
                "sts",
                "eu-west-1",
                Some("https://sts.amazonaws.com/"),
                Some("us-east-1"),
            ),
            (
                "sts",
                "eu-west-1",
                Some("https://sts.eu-west-1.amazonaws.com"),
                None,
            ),
            ("ec2", "eu-west-1", None, None),
        ] {
            assert_eq!(
                signing_region(service, region, url),
                expected,
                "{service} {region}"
            );
        }
    }
}
