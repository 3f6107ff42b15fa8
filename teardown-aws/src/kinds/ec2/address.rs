//! Elastic IP addresses. One is released only once its interface is gone, never taken from it.

use async_trait::async_trait;
use teardown_core::{Error, ErrorKind, Item, Result, Step};

use super::{ADDRESS, INSTANCE, INTERFACE, filters, found, keys};
use crate::{
    kinds::{Found, Handler, Query, Spec},
    session::Session,
};

pub(crate) struct Addresses;

#[async_trait]
impl Handler for Addresses {
    fn spec(&self) -> Spec {
        Spec::new(ADDRESS).vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "allocation-id");
        // This call does not page.
        let request = || {
            aws.ec2()
                .describe_addresses()
                .set_filters(filters.clone())
                .send()
        };
        let reply = aws.send("ec2:DescribeAddresses", request).await?;
        let addresses = reply.addresses().iter().filter_map(|it| {
            let managed = |service| {
                Error::new(
                    ErrorKind::Unsupported,
                    format!("the service {service} manages it"),
                )
            };
            let address = found(aws, ADDRESS, it.allocation_id(), it.tags())?
                .data(
                    "addresses",
                    Vec::from_iter(it.public_ip().or(it.carrier_ip())),
                )
                .data("border_group", it.network_border_group())
                .obstacle(it.service_managed().map(managed));
            Some(
                address
                    .used_by(keys(aws, INTERFACE, it.network_interface_id()))
                    .used_by(keys(aws, INSTANCE, it.instance_id())),
            )
        });
        Ok(addresses.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        // Without its group, an address in a Local Zone is "not found".
        let group = item.data["border_group"]
            .as_str()
            .filter(|&group| group != aws.region);
        aws.remove("ec2:ReleaseAddress", || {
            aws.ec2()
                .release_address()
                .allocation_id(item.key.id())
                .set_network_border_group(group.map(Into::into))
                .send()
        })
        .await
    }
}
