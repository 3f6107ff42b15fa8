//! Amazon Resource Names.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arn<'a> {
    pub(crate) partition: &'a str,
    pub(crate) service: &'a str,
    pub(crate) region: &'a str,
    pub(crate) account: &'a str,
    pub(crate) resource: &'a str,
}

impl<'a> Arn<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", partition, service, region, account, resource] => Some(Self {
                partition,
                service,
                region,
                account,
                resource,
            }),
            _ => None,
        }
    }

    /// Such as `instance`; empty for buckets and queues.
    pub(crate) fn resource_type(&self) -> &'a str {
        self.resource
            .split_once(['/', ':'])
            .map_or("", |(kind, _)| kind)
    }

    /// Its service and type, such as `ec2:instance`, or its service alone.
    pub(crate) fn kind(&self) -> String {
        match self.resource_type() {
            "" => self.service.into(),
            resource_type => format!("{}:{resource_type}", self.service),
        }
    }
}

/// What follows the path, which is how IAM and Route 53 calls name a resource.
pub(crate) fn last_segment(arn: &str) -> &str {
    arn.rsplit(['/', ':']).next().unwrap_or(arn)
}

/// Where the tag index lists zones and IAM resources. In the isolated partitions, that is any region.
pub(crate) fn global_index_region(partition: &str) -> Option<&'static str> {
    match partition {
        "aws" => Some("us-east-1"),
        "aws-us-gov" => Some("us-gov-west-1"),
        "aws-cn" => Some("cn-northwest-1"),
        _ => None,
    }
}

/// A region becomes part of a host name, so it is checked before use.
pub(crate) fn is_region(name: &str) -> bool {
    let parts: Vec<_> = name.split('-').collect();
    let [words @ .., number] = &parts[..] else {
        return false;
    };
    name.len() <= 40
        && words.len() >= 2
        && words
            .iter()
            .all(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase()))
        && !number.is_empty()
        && number.bytes().all(|byte| byte.is_ascii_digit())
}
