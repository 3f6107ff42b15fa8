//! Lists the managed services, and warns of what their deletion leaves behind.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;
use http::Method;
use serde_json::Value;
use teardown_core::{Api, Error, ErrorKind, Gap, Resource, Result, Tags};
use tokio::sync::Mutex;

use super::{
    ALL, DATAPROC, GKE, Places, Service,
    table::{REPOSITORY, SECRET, SQL, SUBSCRIPTION, TOPIC},
};
use crate::{
    cloud::{items, last_segment, next_token, segment, text, texts},
    compute::{kinds::PEERING, peerings},
    error, iam,
    managers::{self, DATAPROC_LABEL},
    scoped::DEFAULT_UNIVERSE,
    search::Search,
};

/// The locations of each API, which are asked for once.
#[derive(Default)]
pub(crate) struct Locations(Mutex<HashMap<&'static str, BTreeSet<String>>>);

pub(crate) struct Listed {
    pub(crate) resource: Resource,
    pub(crate) body: Value,
}

#[derive(Default)]
pub(crate) struct Listing {
    found: Vec<Listed>,
    incomplete: HashSet<&'static str>,
}

impl Listing {
    /// All but Dataproc. A skipped kind is listed too if it may need others, so that it keeps them.
    pub(crate) async fn read(search: &Search<'_>, locations: &Locations) -> Self {
        let wanted = ALL.iter().filter(|it| {
            it.kind != DATAPROC
                && (it.kind == GKE || !it.needs().is_empty() || search.wants(it.kind))
        });
        let lists: Vec<_> = wanted
            .map(|service| list(search, locations, service))
            .collect();
        let mut listing = Self::default();
        for part in join_all(lists).await {
            listing.add(part);
        }
        listing.warn_of_what_stays(search).await;
        listing
    }

    /// Dataproc has no listing across regions, but its machines' labels name theirs, as does the asset inventory.
    pub(crate) async fn add_dataproc<'t>(
        &mut self,
        search: &Search<'_>,
        locations: &Locations,
        labels: impl Iterator<Item = &'t Tags>,
        mut regions: Vec<String>,
    ) {
        let members = labels.filter(|it| it.get(DATAPROC_LABEL).is_some());
        regions
            .extend(members.map(|it| it.get("goog-dataproc-location").unwrap_or("global").into()));
        if let Some(service) = super::by_kind(DATAPROC) {
            locations
                .0
                .lock()
                .await
                .entry(service.api)
                .or_default()
                .extend(regions);
            self.add(list(search, locations, service).await);
        }
    }

    fn add(&mut self, part: Self) {
        self.found.extend(part.found);
        self.incomplete.extend(part.incomplete);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Listed> {
        self.found.iter()
    }

    pub(crate) fn is_complete(&self, kind: &str) -> bool {
        !self.incomplete.contains(kind)
    }

    pub(crate) fn into_resources(self) -> impl Iterator<Item = Resource> {
        self.found
            .into_iter()
            .map(|it| managers::guard(it.resource))
    }

    async fn warn_of_what_stays(&self, search: &Search<'_>) {
        let &Search {
            cloud, cx, sink, ..
        } = search;
        let is_ours = |it: &&Resource| !cx.is_census() && cx.selects(&it.tags) && !cx.keeps(it);
        let ours: Vec<&Resource> = self.iter().map(|it| &it.resource).filter(is_ours).collect();
        let of_kind = |kind| ours.iter().filter(move |it| it.key.kind() == kind);
        for instance in of_kind(SQL).filter(|it| it.used().any(peerings::is_connection)) {
            sink.note(format!("Google may hold the private connection of {} for up to four days after it is deleted", instance.key));
        }
        let project = cloud.site.project();
        let going: HashSet<_> = of_kind(SUBSCRIPTION)
            .map(|it| format!("projects/{project}/subscriptions/{}", it.key.id()))
            .collect();
        for topic in of_kind(TOPIC) {
            let path = format!(
                "v1/projects/{}/topics/{}/subscriptions",
                segment(project),
                segment(topic.key.id())
            );
            let pages = match pages(
                search,
                "pubsub.topics.subscriptions.list".into(),
                "pubsub",
                &path,
            )
            .await
            {
                Ok(pages) => pages,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => {
                    sink.note(format!(
                        "other people's subscriptions to {} could not be listed: {error}",
                        topic.key
                    ));
                    continue;
                }
            };
            for name in pages
                .iter()
                .flat_map(|page| texts(page, "subscriptions"))
                .filter(|it| !going.contains(*it))
            {
                sink.note(format!(
                    "{name} stays, and gets no more messages once {} is deleted",
                    topic.key
                ));
            }
        }
    }
}

async fn list(search: &Search<'_>, locations: &Locations, service: &'static Service) -> Listing {
    let mut listing = Listing::default();
    let mut errors = Vec::new();
    let places = places(search, locations, service, &mut errors).await;
    let lists: Vec<_> = places
        .iter()
        .map(|place| list_at(search, service, place))
        .collect();
    for (place, pages) in places.iter().zip(join_all(lists).await) {
        let pages = pages.unwrap_or_else(|error| {
            errors.push((place.clone(), error));
            Vec::new()
        });
        for page in pages {
            let (bodies, down) = unpack(service, page);
            errors.extend((!down.is_empty()).then(|| (place.clone(), error::unreachable(&down))));
            for body in bodies {
                match service.describe(search.cloud, place, &body) {
                    Ok(resource) => listing.found.push(Listed { resource, body }),
                    Err(error) => errors.push((place.clone(), error)),
                }
            }
        }
    }
    // One refusal everywhere is a refusal of the whole service.
    let is_everywhere = errors.len() >= places.len();
    let mut has_gap = false;
    for (place, error) in errors {
        listing.incomplete.insert(service.kind);
        // A private network may not reach a region's own host.
        let has_its_own_host = service.host(&place) != service.api;
        let is_excused =
            is_excused(search, &error).await || (has_its_own_host && error::is_silence(&error));
        let gap = match service.needs() {
            [] => Gap::new(service.kind, error).holding_only([PEERING]),
            needs => Gap::new(service.kind, error)
                .holding_only(needs.iter().copied())
                .even_if_skipped(),
        };
        if is_excused && (is_everywhere || place.is_empty()) && !has_its_own_host {
            search.pass_over(service.title, gap);
        } else if is_excused {
            let places = if is_everywhere { "its regions" } else { &place };
            search.pass_over_place(format!("{} in {places}", service.title), &place, gap);
        } else if !std::mem::replace(&mut has_gap, true) {
            search.sink.gap(gap);
        }
    }
    listing
}

/// A cluster's own network may reach only the installer's APIs, and a sovereign cloud lacks many services.
async fn is_excused(search: &Search<'_>, error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Denied | ErrorKind::NotFound | ErrorKind::Unsupported => true,
        ErrorKind::Invalid => error.code() == Some("HTTP 404"),
        _ if error::is_silence(error) => {
            search.is_installers
                || search
                    .cloud
                    .universe()
                    .await
                    .is_ok_and(|it| it != DEFAULT_UNIVERSE)
        }
        _ => false,
    }
}

async fn places(
    search: &Search<'_>,
    locations: &Locations,
    service: &Service,
    errors: &mut Vec<(String, Error)>,
) -> Vec<String> {
    let mut places = match service.places {
        Places::Project => return vec![String::new()],
        Places::Everywhere => return vec!["-".into()],
        Places::ProjectAndEachLocation => vec![String::new()],
        Places::EachLocation | Places::Regions => Vec::new(),
    };
    let known = locations.0.lock().await.get(service.api).cloned();
    if let Some(known) = known {
        places.extend(known);
        return places;
    }
    let path = format!(
        "v1/projects/{}/locations",
        segment(search.cloud.site.project())
    );
    match pages(
        search,
        format!("{}.locations.list", service.api),
        service.api,
        &path,
    )
    .await
    {
        Ok(pages) => {
            let ids = pages
                .iter()
                .flat_map(|page| texts(page, "locations.locationId"));
            let ids: BTreeSet<String> = ids.filter(|it| *it != "global").map(Into::into).collect();
            places.extend(ids.iter().cloned());
            locations.0.lock().await.insert(service.api, ids);
        }
        Err(error) => errors.push((String::new(), error)),
    }
    places
}

async fn list_at(search: &Search<'_>, service: &Service, place: &str) -> Result<Vec<Value>> {
    let path = format!(
        "{}/{}",
        service.parent(search.cloud, place),
        service.collection
    );
    let pages = pages(
        search,
        service.permission("list"),
        &service.host(place),
        &path,
    )
    .await?;
    let is_a_list = |page: &Value| {
        page[service.list_field()].is_array() || page[service.list_field()].is_null()
    };
    if !pages.iter().all(is_a_list) {
        return Err(error::malformed_reply());
    }
    Ok(pages)
}

async fn pages(search: &Search<'_>, api: String, host: &str, path: &str) -> Result<Vec<Value>> {
    let page = |token: Option<String>| async move {
        let query = [("pageToken", &*token.unwrap_or_default())];
        let page = search
            .cloud
            .json(Method::GET, host, path, &query, None)
            .await?;
        if !page.is_object() {
            return Err(error::malformed_reply());
        }
        let next = next_token(&page);
        Ok((vec![page], next))
    };
    search.cx.pages(Api::new(api), page).await
}

/// The resources on a page, and the places that it could not cover.
fn unpack(service: &Service, page: Value) -> (Vec<Value>, Vec<String>) {
    let named = ["missingZones", "unreachable"]
        .iter()
        .flat_map(|field| texts(&page, field));
    let warned = items(&page["warnings"])
        .iter()
        .filter(|it| it["code"] == "REGION_UNREACHABLE");
    let mut down: Vec<String> = named
        .chain(warned.map(|it| text(&it["region"])))
        .map(Into::into)
        .collect();
    // Memorystore lists a placeholder for a location that is down.
    let all = items(&page[service.list_field()]).iter().cloned();
    let (placeholders, bodies): (Vec<_>, _) =
        all.partition(|it| last_segment(text(&it["name"])) == "-");
    down.extend(placeholders.iter().map(|it| text(&it["name"]).into()));
    (bodies, down)
}

impl Service {
    /// The kinds that this service's resources need, and that Google would delete even while they are in use.
    fn needs(&self) -> &'static [&'static str] {
        match self.api {
            "run" => &[SECRET, SQL, REPOSITORY, iam::ACCOUNT],
            "pubsub" if self.kind != TOPIC => &[TOPIC],
            _ => &[],
        }
    }

    fn list_field(&self) -> &str {
        if self.kind == SQL {
            "items"
        } else {
            self.collection
        }
    }
}
