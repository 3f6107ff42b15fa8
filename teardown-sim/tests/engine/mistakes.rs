//! `check_all` passes a sound provider, and names each mistake that is planted in it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Mark, Observation, Provider, Resource, Result, Selector,
    Sink, Step, Tags, async_trait,
};
use teardown_sim::{
    MARK,
    conformance::{Bed, check_all},
    owned_by, owner,
};

use crate::key;

const PAGE_SIZE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mistake {
    None,
    DeniedListingIsEmpty,
    DeniedListingIsTransient,
    DeniedReadIsGone,
    DeniedBatchIsGone,
    ClaimsEverything,
    ClaimsOneStranger,
    OnlyFirstPage,
    StaleTags,
    DropsKeepMark,
    ConstantIncarnation,
    NoIncarnation,
    DeletesByName,
    DeletesByNameLater,
    MisspeltLink,
    ReleasesEveryMark,
    ReleasesNothing,
    ListingBypassesContext,
    LaterPagesBypassContext,
    ReadBypassesContext,
    DeleteBypassesContext,
    /// The kit reads before each delete, and that read fails first in a cancelled run.
    DeleteBypassesContextAfterARead,
    ReleaseBypassesContext,
    InUseIsTransient,
    LateInUseIsTransient,
}

#[derive(Clone, Default)]
struct Queue {
    uid: usize,
    tags: Tags,
    source: Option<Key>,
}

#[derive(Default)]
struct Service {
    queues: BTreeMap<Key, Queue>,
    made: usize,
    requests: u64,
    denies_reads: bool,
}

impl Service {
    fn create(&mut self, id: &str, tags: Tags, source: Option<&Key>) -> Key {
        self.made += 1;
        self.queues.insert(
            key(id),
            Queue {
                uid: self.made,
                tags,
                source: source.cloned(),
            },
        );
        key(id)
    }

    fn readable(&self) -> Result<&BTreeMap<Key, Queue>> {
        match self.denies_reads {
            true => Err(Error::new(ErrorKind::Denied, "no")),
            false => Ok(&self.queues),
        }
    }

    fn is_in_use(&self, key: &Key) -> bool {
        self.queues
            .values()
            .any(|it| it.source.as_ref() == Some(key))
    }
}

#[derive(Clone)]
struct Queues(Arc<Mutex<Service>>, Mistake);

impl Queues {
    fn service(&self) -> MutexGuard<'_, Service> {
        self.0.lock().unwrap()
    }

    async fn send<T>(
        &self,
        cx: &Context,
        is_direct: bool,
        request: impl Fn(&mut Service) -> Result<T> + Sync,
    ) -> Result<T> {
        let send = || async {
            self.service().requests += 1;
            request(&mut self.service())
        };
        if is_direct {
            send().await
        } else {
            cx.call("request", send).await
        }
    }

    fn describe(&self, key: &Key, queue: &Queue) -> Resource {
        let mut resource = Resource::new(key.clone())
            .tagged(queue.tags.clone())
            .with_data(queue.uid);
        resource.incarnation = match self.1 {
            Mistake::ConstantIncarnation => Some(key.id().into()),
            Mistake::NoIncarnation => None,
            _ => Some(queue.uid.to_string()),
        };
        if self.1 == Mistake::DropsKeepMark {
            resource.tags = resource.tags.without(&["teardown-keep"]);
        }
        let kind = if self.1 == Mistake::MisspeltLink {
            "things"
        } else {
            "thing"
        };
        resource.uses_all(queue.source.iter().map(|it| Key::new(kind, "", it.id())))
    }

    async fn page(&self, cx: &Context, number: usize) -> Result<Vec<Resource>> {
        let is_direct = self.1 == Mistake::ListingBypassesContext
            || (self.1 == Mistake::LaterPagesBypassContext && number > 0);
        let read = |service: &mut Service| {
            let page = service
                .readable()?
                .iter()
                .skip(number * PAGE_SIZE)
                .take(PAGE_SIZE);
            Ok(page.map(|(key, queue)| self.describe(key, queue)).collect())
        };
        match (self.send(cx, is_direct, read).await, self.1) {
            (Err(error), Mistake::DeniedListingIsEmpty) if error.kind() == ErrorKind::Denied => {
                Ok(Vec::new())
            }
            (Err(error), Mistake::DeniedListingIsTransient) => {
                Err(error.with_kind(ErrorKind::Transient))
            }
            (page, _) => page,
        }
    }
}

#[async_trait]
impl Provider for Queues {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark::key_prefix(MARK)]
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        for number in 0.. {
            let page = self.page(cx, number).await?;
            if page.is_empty() || (number > 0 && self.1 == Mistake::OnlyFirstPage) {
                break;
            }
            let asked = cx.selector().owners().next().unwrap();
            for mut resource in page {
                let is_picked = resource.key.id() == "prod" && asked.id().ends_with("c7k2p");
                if self.1 == Mistake::ClaimsEverything
                    || (self.1 == Mistake::ClaimsOneStranger && is_picked)
                {
                    resource.tags = owned_by(asked.id());
                }
                sink.found(resource);
            }
        }
        Ok(())
    }

    async fn observe_batch(
        &self,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Observation>>> {
        let mut answers = Vec::new();
        for item in items {
            answers.push(match self.observe(cx, item).await {
                Err(error)
                    if self.1 == Mistake::DeniedBatchIsGone
                        && error.kind() == ErrorKind::Denied =>
                {
                    Ok(Observation::Gone)
                }
                answer => answer,
            });
        }
        Ok(answers)
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        if item.token() == Some("by name") {
            self.service().queues.remove(&item.key);
            return Ok(Observation::Gone);
        }
        if item.token().is_some() {
            return Ok(Observation::Failed(Error::new(
                ErrorKind::Transient,
                "it has consumers",
            )));
        }
        let read = |service: &mut Service| {
            Ok(service
                .readable()?
                .get(&item.key)
                .map(|it| self.describe(&item.key, it)))
        };
        match (
            self.send(cx, self.1 == Mistake::ReadBypassesContext, read)
                .await,
            self.1,
        ) {
            (Err(error), Mistake::DeniedReadIsGone) if error.kind() == ErrorKind::Denied => {
                Ok(Observation::Gone)
            }
            (Ok(found), Mistake::StaleTags) => {
                Ok(found.map(|it| it.tagged(item.tags.clone())).into())
            }
            (found, _) => found.map(Observation::from),
        }
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        let reads_first = self.1 == Mistake::DeleteBypassesContextAfterARead;
        if reads_first {
            self.observe(cx, item).await?;
        }
        let delete = |service: &mut Service| {
            let is_by_name = matches!(self.1, Mistake::DeletesByName | Mistake::DeletesByNameLater);
            let is_it = |queue: &Queue| is_by_name || item.data == queue.uid;
            if !service.queues.get(&item.key).is_some_and(is_it) {
                return Err(Error::new(ErrorKind::NotFound, "no such queue"));
            }
            match self.1 {
                Mistake::DeletesByNameLater if !service.is_in_use(&item.key) => {
                    return Ok(Step::Accepted(Some("by name".into())));
                }
                _ if !service.is_in_use(&item.key) => service.queues.remove(&item.key),
                Mistake::LateInUseIsTransient => {
                    return Ok(Step::Accepted(Some("operation".into())));
                }
                Mistake::InUseIsTransient => {
                    return Err(Error::new(ErrorKind::Transient, "it has consumers"));
                }
                _ => return Err(Error::new(ErrorKind::InUse, "it has consumers")),
            };
            Ok(Step::Gone)
        };
        let is_direct = reads_first || self.1 == Mistake::DeleteBypassesContext;
        self.send(cx, is_direct, delete).await
    }

    async fn holders(&self, cx: &Context, item: &Item, _: &Error) -> Result<Vec<Resource>> {
        let read = |service: &mut Service| {
            let holders = service
                .queues
                .iter()
                .filter(|(_, it)| it.source.as_ref() == Some(&item.key));
            Ok(holders
                .map(|(key, queue)| self.describe(key, queue))
                .collect())
        };
        self.send(cx, false, read).await
    }

    async fn release(&self, cx: &Context, item: &Item) -> Result<()> {
        let keys = match self.1 {
            Mistake::ReleasesEveryMark => item.tags.iter().map(|(key, _)| key).collect(),
            Mistake::ReleasesNothing => Vec::new(),
            _ => cx.shared_marks(&item.tags),
        };
        let untag = |service: &mut Service| {
            let queue = service.queues.get_mut(&item.key).unwrap();
            queue.tags = queue.tags.without(&keys);
            Ok(())
        };
        self.send(cx, self.1 == Mistake::ReleaseBypassesContext, untag)
            .await
    }
}

#[async_trait]
impl Bed for Queues {
    type Provider = Self;

    async fn target(&self, id: &str) -> (Self, Selector) {
        (self.clone(), owner(id).into())
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        (0..count)
            .map(|at| {
                self.service()
                    .create(&format!("{owner}.{at}"), owned_by(owner), None)
            })
            .collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        self.service().queues.keys().cloned().collect()
    }

    fn page_size(&self) -> usize {
        PAGE_SIZE
    }

    async fn hold(&self, key: &Key) -> bool {
        self.service().create("holder", Tags::default(), Some(key));
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        self.service().denies_reads = deny;
        true
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        self.service()
            .queues
            .get_mut(key)
            .unwrap()
            .tags
            .insert_also(name, value);
        true
    }

    async fn recreate(&self, key: &Key) -> bool {
        let tags = self.tags(key).await.unwrap();
        self.service().create(key.id(), tags, None);
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        let source = self.service().create("source", owned_by(owner), None);
        let consumer = self
            .service()
            .create("consumer", owned_by(owner), Some(&source));
        Some(vec![consumer, source])
    }

    async fn share(&self, owner: &str, neighbour: &str) -> Option<Key> {
        let tags = [owner, neighbour].map(|id| (format!("{MARK}{id}"), "shared"));
        Some(self.service().create("lent", tags.into(), None))
    }

    async fn tags(&self, key: &Key) -> Option<Tags> {
        Some(self.service().queues.get(key)?.tags.clone())
    }

    async fn requests(&self) -> Option<u64> {
        Some(self.service().requests)
    }
}

#[tokio::test(start_paused = true)]
async fn a_sound_provider_passes_with_nothing_skipped() {
    let skipped = check_all(Queues(Arc::default(), Mistake::None))
        .await
        .unwrap();
    assert_eq!(skipped.to_string(), "no check was skipped");
}

#[tokio::test(start_paused = true)]
async fn each_planted_mistake_fails_its_own_check() {
    use Mistake::*;
    for (mistake, checks) in [
        (DeniedListingIsEmpty, &["denied listing"][..]),
        (DeniedListingIsTransient, &["denied listing"]),
        (DeniedReadIsGone, &["denied read"]),
        (DeniedBatchIsGone, &["denied read"]),
        (StaleTags, &["fresh tags"]),
        (DropsKeepMark, &["keep mark"]),
        (ConstantIncarnation, &["incarnations"]),
        (NoIncarnation, &["incarnations"]),
        (DeletesByName, &["namesakes"]),
        (MisspeltLink, &["links"]),
        (ReleasesEveryMark, &["sharing"]),
        (ReleasesNothing, &["sharing"]),
        (
            ListingBypassesContext,
            &["counted calls", "cancelled reads"],
        ),
        (LaterPagesBypassContext, &["counted calls"]),
        (ReadBypassesContext, &["counted calls", "cancelled reads"]),
        (DeleteBypassesContext, &["cancellation", "counted calls"]),
        (DeleteBypassesContextAfterARead, &["counted calls"]),
        (ReleaseBypassesContext, &["counted calls"]),
        (DeletesByNameLater, &["namesakes"]),
        (InUseIsTransient, &["refusals"]),
        (LateInUseIsTransient, &["refusals"]),
    ] {
        let failures = check_all(Queues(Arc::default(), mistake))
            .await
            .expect_err(checks[0]);
        assert_eq!(
            Vec::from_iter(failures.checks()),
            checks,
            "{mistake:?}: {failures}"
        );
    }
    // What is not listed fails the later checks too.
    let failures = check_all(Queues(Arc::default(), OnlyFirstPage))
        .await
        .unwrap_err();
    assert_eq!(failures.checks().next(), Some("paging"), "{failures}");
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_claims_what_was_there_before_is_not_let_delete_it() {
    for mistake in [Mistake::ClaimsEverything, Mistake::ClaimsOneStranger] {
        let queues = Queues(Arc::default(), mistake);
        let prod = queues.service().create("prod", owned_by("prod"), None);
        let failures = check_all(queues.clone()).await.unwrap_err();
        assert_eq!(
            failures.checks().next(),
            Some("selector handling"),
            "{failures}"
        );
        assert!(queues.service().queues.contains_key(&prod));
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_that_an_earlier_runs_holder_prevents_does_not_pass() {
    let queues = Queues(Arc::default(), Mistake::InUseIsTransient);
    check_all(queues.clone()).await.unwrap_err();
    let failures = check_all(queues).await.unwrap_err();
    assert_eq!(Vec::from_iter(failures.checks()), ["refusals"]);
    assert!(
        failures.to_string().contains("no delete was sent"),
        "{failures}"
    );
}
