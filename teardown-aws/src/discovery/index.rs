//! The Resource Groups Tagging API. It lags both ways, so nothing is judged on its word alone.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_resourcegroupstagging::types::TagFilter;
use futures::future::{join_all, try_join_all};
use teardown_core::{Context, Gap, Result, Sink, Tags};

use crate::{
    Aws,
    arn::{Arn, global_index_region},
    kinds::{self, Found, Spec, tags, unsupported},
    marks,
    session::Session,
};

pub(super) const KIND: &str = "tag-index";

/// Its filters are ANDed, so each key needs a search. Past this many, one scan of everything is cheaper.
const MOST_SEARCHES: usize = 9;
const MOST_VALUES: usize = 20;

pub(super) struct Index<'a> {
    aws: &'a Aws,
    cx: &'a Context,
    /// Tags by ARN, for each region that was searched.
    regions: Vec<(&'a str, BTreeMap<String, Tags>)>,
}

impl<'a> Index<'a> {
    pub(super) async fn read(aws: &'a Aws, cx: &'a Context, sink: &Sink) -> Self {
        let home = global_index_region(&aws.session(cx, "").caller.partition);
        let names: BTreeSet<&str> = aws
            .regions()
            .iter()
            .map(String::as_str)
            .chain(home)
            .collect();
        let searches = names
            .into_iter()
            .map(|region| async move { (region, search(&aws.session(cx, region)).await) });
        let mut regions = Vec::new();
        for (region, result) in join_all(searches).await {
            match result {
                Ok(listed) => regions.push((region, listed)),
                Err(error) => {
                    sink.gap(Gap::new(KIND, aws.in_region(region, error)).holding_only::<&str>([]))
                }
            }
        }
        Self { aws, cx, regions }
    }

    pub(super) fn arns(&self, spec: &Spec, region: &str) -> Vec<String> {
        let searched = self
            .regions
            .iter()
            .filter(|(searched, _)| spec.global || *searched == region);
        let arns = searched
            .flat_map(|(_, listed)| listed.keys())
            .filter(|arn| arn_type(arn) == spec.arn_type);
        arns.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// What has our tags and no handler. Outside the target's regions, only global resources count.
    pub(super) fn unsupported(&self) -> Vec<Found> {
        let known: Vec<&str> = kinds::all()
            .map(|handler| handler.spec().arn_type)
            .collect();
        let mut found = Vec::new();
        for (region, listed) in &self.regions {
            let targeted = self.aws.regions().iter().any(|target| target == region);
            let session = self.aws.session(self.cx, region);
            let unknown = listed.iter().filter(|(arn, _)| {
                !known.contains(&&*arn_type(arn)) && (targeted || is_global(arn))
            });
            found
                .extend(unknown.filter_map(|(arn, tags)| {
                    unsupported::from_index(&session, arn, tags.clone())
                }));
        }
        found
    }
}

/// What the index has in one region, by ARN, without the global resources that it lists too.
pub(super) async fn regional(aws: &Session<'_>) -> Result<Vec<Found>> {
    let listed = search(aws)
        .await?
        .into_iter()
        .filter(|(arn, _)| !is_global(arn));
    Ok(listed
        .filter_map(|(arn, tags)| unsupported::from_index(aws, &arn, tags))
        .collect())
}

/// The ARNs of the zones that the index has for this session's account.
pub(super) async fn zones(aws: &Session<'_>) -> Result<Vec<String>> {
    let listed = search(aws).await?.into_keys();
    Ok(listed
        .filter(|arn| arn_type(arn) == kinds::dns::ZONE)
        .collect())
}

fn is_global(arn: &str) -> bool {
    arn.split(':').nth(3) == Some("") && !arn_type(arn).starts_with("s3:")
}

fn arn_type(arn: &str) -> String {
    Arn::parse(arn)
        .map(|arn| format!("{}:{}", arn.service, arn.resource_type()))
        .unwrap_or_default()
}

async fn search(aws: &Session<'_>) -> Result<BTreeMap<String, Tags>> {
    let terms = marks::index_terms(aws.cx.selector());
    let filter = |(key, values): (String, BTreeSet<String>)| {
        let values = (values.len() <= MOST_VALUES).then(|| values.into_iter().collect());
        Some(vec![
            TagFilter::builder().key(key).set_values(values).build(),
        ])
    };
    let narrows = terms.len() <= MOST_SEARCHES && !aws.cx.is_census();
    let filters = if narrows {
        terms.into_iter().map(filter).collect()
    } else {
        vec![None]
    };
    let searches = filters.into_iter().map(|filters| resources(aws, filters));
    let listed = try_join_all(searches).await?.into_iter().flatten();
    Ok(listed.filter(|(_, tags)| aws.cx.selects(tags)).collect())
}

/// What has one tag, whether or not it is selected.
pub(crate) async fn tagged(
    aws: &Session<'_>,
    key: &str,
    value: &str,
) -> Result<Vec<(String, Tags)>> {
    resources(
        aws,
        Some(vec![TagFilter::builder().key(key).values(value).build()]),
    )
    .await
}

async fn resources(
    aws: &Session<'_>,
    filters: Option<Vec<TagFilter>>,
) -> Result<Vec<(String, Tags)>> {
    let request = aws
        .tagging()
        .get_resources()
        .set_tag_filters(filters)
        .resources_per_page(100);
    let page = |token| request.clone().set_pagination_token(token).send();
    let listed = aws
        .pages("tag:GetResources", page, |page| {
            (page.resource_tag_mapping_list, page.pagination_token)
        })
        .await?;
    Ok(listed
        .iter()
        .filter_map(|it| Some((it.resource_arn.clone()?, tags!(it.tags()))))
        .collect())
}
