use std::{fmt, time::Duration};

use http::Method;
use kube::{Client, Config};
use serde_json::{Value, json};
use teardown_core::{
    Context, Data, Error, ErrorKind, Identity, Item, Key, Kind, Observation, Provider, Remedy,
    Resource, Result, Selector, Sink, StartError, Step, async_trait,
};

use crate::{
    Target,
    api::{Call, Connection, DELETES_AT_ONCE, Server, config, kind, unless_denied, unless_missing},
    blockers,
    changes::exemption,
    memory::Memory,
    object::Object,
    target::Scope,
};

/// One list answers for this many objects.
const OBSERVED_AT_ONCE: usize = 100_000;

/// Deletes one [`Target`] from one cluster. Give it to the engine together with its [`selector`](Self::selector).
pub struct Kubernetes {
    connection: Connection,
    scope: Scope,
    memory: Memory,
}

impl Kubernetes {
    /// Finds the cluster as kubectl does: by the target's kubeconfig, `KUBECONFIG`, `~/.kube/config`, or the pod's
    /// service account. It makes no remote call. A kubeconfig may have up to 16 MiB.
    pub fn new(target: &Target) -> Result<Self, StartError> {
        target.validate()?;
        Self::with_config(config::load(target)?, target)
    }

    /// Uses `config` and not the target's kubeconfig and context. Its retries are turned off, since the engine retries.
    pub fn with_config(config: Config, target: &Target) -> Result<Self, StartError> {
        Self::on(Connection::from_config(config), target)
    }

    /// Uses `client` and not the target's kubeconfig and context. Make it with [`Config::default_retry`] off.
    ///
    /// A client does not tell its server's address, so the run has no [account](Identity::account).
    pub fn with_client(client: Client, target: &Target) -> Result<Self, StartError> {
        Self::on(Connection::from_client(client), target)
    }

    fn on(connection: Connection, target: &Target) -> Result<Self, StartError> {
        Ok(Self {
            connection,
            scope: Scope::of(target)?,
            memory: Memory::default(),
        })
    }

    /// Where the target's resources, releases and manifests are, unless it [says](Target::in_namespace).
    pub fn context_namespace(&self) -> &str {
        &self.connection.default_namespace
    }

    /// Replaces the [context's namespace](Self::context_namespace), so that a stored target keeps its meaning.
    #[must_use]
    pub fn with_context_namespace(mut self, name: impl Into<String>) -> Self {
        self.connection.default_namespace = name.into();
        self
    }

    /// The target, in the engine's terms. For a [sweep](Target::sweeping) it is empty, since the engine finds the owners.
    pub fn selector(&self) -> Selector {
        self.scope.selector()
    }

    fn job<'a>(&'a self, cx: &'a Context) -> Job<'a> {
        Job {
            server: Server {
                connection: &self.connection,
                cx,
            },
            scope: &self.scope,
            memory: &self.memory,
        }
    }
}

impl fmt::Debug for Kubernetes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Kubernetes");
        fields
            .field("server", &self.connection.url())
            .field("scope", &self.scope)
            .finish_non_exhaustive()
    }
}

/// One call from the engine.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) server: Server<'a>,
    pub(crate) scope: &'a Scope,
    pub(crate) memory: &'a Memory,
}

impl<'a> Job<'a> {
    /// The namespace of an object or a release that does not name one.
    pub(crate) fn home(self) -> &'a str {
        self.scope
            .in_namespace
            .as_ref()
            .unwrap_or(&self.server.connection.default_namespace)
    }

    /// An object's own facts, with what this run has learnt about it.
    pub(crate) fn facts(self, object: &Object) -> Resource {
        let resource = self.with_standing(object, object.resource());
        if self.has_left_sweep(object) {
            resource
                .kept_because("it does not match the sweep, or has replaced the namespace that did")
        } else if self.memory.was_let_go(object) && !object.is_terminating() {
            resource.kept_because("what it went with has let go of it")
        } else if object.is(kind::NAMESPACE) && self.memory.was_restored(object) {
            resource.made_by_remedy()
        } else {
            self.with_sweeps_marks(object, resource)
        }
    }

    /// Explains a denial that probably follows from this run's deleting its own access.
    pub(crate) fn blame_lost_access(self, error: Error) -> Error {
        let Some(source) = self
            .memory
            .lost_access
            .get()
            .filter(|_| error.kind() == ErrorKind::Denied)
        else {
            return error;
        };
        let cause = format!(
            "this run's own permissions were deleted with {source}, so it cannot see whether the \
             deletion finishes"
        );
        Error::new(ErrorKind::Denied, cause).with_hint("Confirm it with other credentials.")
    }

    pub(crate) fn keeps(self, object: &Object) -> bool {
        self.server.cx.keeps(&self.facts(object))
    }

    /// Reads the object again. Returns `None` if it is gone or a namesake has replaced it.
    pub(crate) async fn reread(self, resource: &Resource) -> Result<Option<Object>> {
        let found = self
            .server
            .get(&self.memory.kind(resource.key.kind())?, &resource.key)
            .await?;
        Ok(found.filter(|object| resource.incarnation.as_ref() == Some(&object.uid)))
    }

    /// `None` on a server before 1.28, which cannot say.
    async fn user(self) -> Result<Option<String>> {
        let review =
            json!({ "apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview" });
        let call = Call::get(
            "create selfsubjectreviews",
            "/apis/authentication.k8s.io/v1/selfsubjectreviews".into(),
        );
        let answer = unless_denied(unless_missing(
            self.server
                .json::<Value>(call.sending(Method::POST, review))
                .await,
        ))?;
        let review = answer.flatten().unwrap_or_default();
        let user = &review["status"]["userInfo"];
        let groups = user["groups"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        // Everyone is in the system's groups, so a binding for those is not what lets this run delete.
        let own_groups = groups.filter(|group| !group.starts_with("system:"));
        let name = user["username"].as_str();
        self.memory
            .people
            .get_or_init(|| own_groups.chain(name).map(Into::into).collect());
        Ok(name.map(Into::into))
    }
}

#[async_trait]
impl Provider for Kubernetes {
    fn name(&self) -> &str {
        "k8s"
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        let (user, mut identity) = (self.job(cx).user().await?, Identity::default());
        identity.account = self.connection.url();
        let place = identity
            .account
            .as_ref()
            .map(|url| format!(" at {url}"))
            .unwrap_or_default();
        identity.description = format!("Kubernetes{place}");
        identity.principal.clone_from(&user);
        let account = user
            .as_ref()
            .and_then(|user| user.strip_prefix("system:serviceaccount:")?.split_once(':'));
        if let Some((namespace, name)) = account {
            let caller = self
                .memory
                .caller
                .get_or_init(|| Key::new(kind::SERVICE_ACCOUNT, namespace, name));
            identity.caller.push(caller.clone());
        }
        Ok(identity)
    }

    fn kind(&self, name: &str) -> Kind {
        let mut kind = Kind::default();
        kind.concurrency = DELETES_AT_ONCE;
        kind.container = matches!(name, kind::NAMESPACE | kind::DEFINITION);
        kind.observe_batch = if name == exemption::KIND {
            1
        } else {
            OBSERVED_AT_ONCE
        };
        kind.estimate = Duration::from_secs(match name {
            kind::NAMESPACE => 6,
            kind::POD | kind::VOLUME => 5,
            _ => 1,
        });
        if kind::holds_data(name) {
            kind.data = Data::Storage;
        }
        kind
    }

    fn kinds(&self) -> Vec<String> {
        self.memory.kind_names()
    }

    fn auxiliary_kinds(&self) -> Vec<String> {
        vec![exemption::KIND.into()]
    }

    async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
        self.job(cx).preflight(item).await
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let job = self.job(cx);
        if cx.is_census() {
            return job.census(sink).await;
        }
        job.discover(sink)
            .await
            .map_err(|error| job.blame_lost_access(error))
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        let job = self.job(cx);
        job.explained(item, job.delete(item).await).await
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        let mut seen = self.observe_batch(cx, std::slice::from_ref(item)).await?;
        seen.pop()
            .unwrap_or_else(|| Err(Error::new(ErrorKind::Invalid, "no observation was made")))
    }

    async fn observe_batch(
        &self,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Observation>>> {
        // The answers share their requests, so splitting a failed batch would only repeat them.
        let job = self.job(cx);
        Ok(match job.observe(items).await {
            Ok(seen) => seen.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(job.blame_lost_access(error)); items.len()],
        })
    }

    async fn holders(&self, cx: &Context, item: &Item, _: &Error) -> Result<Vec<Resource>> {
        let job = self.job(cx);
        job.holders(item)
            .await
            .map_err(|error| job.blame_lost_access(error))
    }

    async fn detach(&self, cx: &Context, from: &Item, to: &Resource) -> Result<()> {
        self.job(cx).detach(from, to).await
    }

    fn remedies(&self) -> Vec<Remedy> {
        blockers::remedies()
    }

    async fn apply_remedy(&self, cx: &Context, item: &Item, remedy: &str) -> Result<String> {
        let job = self.job(cx);
        job.explained(item, job.apply_remedy(item, remedy).await)
            .await
    }

    async fn refresh_credentials(&self) {
        self.connection.forget_credentials().await;
    }
}
