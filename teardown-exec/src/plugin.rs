//! A provider whose every request is a run of one program.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Value, json};
use teardown_core::{
    Api, Context, Error, ErrorKind, Identity, Item, Kind, Limits, Mark, Observation, Owner,
    Provider, Remedy, Resource, Result, Sink, Snapshot, StartError, Step, Tags, async_trait,
};

use crate::{
    Command, Runner,
    command::check_name,
    description::{DescribedKind, Description, Operation},
    protocol::{Answer, Request, Selected, State, VERSION},
    runner::call,
};

/// A program that is started for each request, reads it as JSON on stdin, and answers as JSON on stdout.
///
/// `docs/exec.md` gives the protocol. An answer may have up to 64 MiB. The engine judges what the
/// plugin lists, so listing too much is safe.
#[derive(Clone, Debug)]
pub struct Plugin {
    name: String,
    command: Command,
    runner: Runner,
    description: Option<Arc<Description>>,
}

impl Plugin {
    /// `name` stands for it in logs, reports and locks.
    pub fn new(
        name: impl Into<String>,
        command: Command,
        runner: Runner,
    ) -> Result<Self, StartError> {
        let name = name.into();
        check_name("plugin", &name)?;
        match command.fault() {
            Some(fault) => Err(StartError::Input(format!(
                "the plugin {name:?} has a command that {fault}"
            ))),
            None => Ok(Self {
                name,
                command,
                runner,
                description: None,
            }),
        }
    }

    /// Asks the program for its kinds, marks, remedies and further operations. Call it only for one that answers `describe`.
    pub async fn described(mut self) -> Result<Self, StartError> {
        let request = json!({"protocol": VERSION, "operation": "describe", "owners": []});
        let description = self
            .runner
            .ask(&self.command, Limits::default().call_timeout, &request)
            .await;
        let refuse = |error| {
            StartError::Input(format!(
                "the plugin {:?} did not describe itself: {error}",
                self.name
            ))
        };
        let description = description.and_then(Description::unless_refused);
        self.description = Some(Arc::new(description.map_err(refuse)?));
        Ok(self)
    }

    fn serves(&self, operation: Operation) -> bool {
        self.description
            .iter()
            .any(|it| it.operations.contains(&operation))
    }

    fn insist_on(&self, operation: Operation) -> Result<()> {
        if self.serves(operation) {
            return Ok(());
        }
        let cause = format!(
            "the plugin {} does not serve `{}`",
            self.name,
            operation.name()
        );
        Err(Error::new(ErrorKind::Unsupported, cause))
    }

    fn api(&self, cx: &Context, operation: Operation) -> Api {
        let limit = self.command.timeout.unwrap_or(cx.limits().call_timeout);
        let api = call(operation.name(), &self.command, limit);
        match self
            .description
            .as_ref()
            .and_then(|it| it.rates.get(&operation))
        {
            Some(rate) => api.rate(rate.burst, rate.per_second),
            None => api,
        }
    }

    /// Runs the program once.
    async fn send(&self, cx: &Context, operation: Operation, arguments: Value) -> Result<Answer> {
        let owners = cx.selector().owners().map(|owner| Selected {
            id: owner.id(),
            tags: owner.terms(),
            resources: self.description.as_ref().map(|_| owner.resources()),
        });
        let request = Request {
            protocol: VERSION,
            operation: &operation.name(),
            owners: owners.collect(),
            arguments,
        };
        let answer: Answer = self
            .runner
            .ask(&self.command, cx.limits().call_timeout, &request)
            .await?;
        answer.unless_refused()
    }

    async fn ask(&self, cx: &Context, operation: Operation, arguments: Value) -> Result<Answer> {
        cx.call(self.api(cx, operation), || {
            self.send(cx, operation, arguments.clone())
        })
        .await
    }

    /// For a change whose only good answer is `done`. Returns its `detail`.
    async fn change(
        &self,
        cx: &Context,
        operation: Operation,
        arguments: Value,
    ) -> Result<Option<String>> {
        self.insist_on(operation)?;
        let answer = self.ask(cx, operation, arguments).await?;
        match (answer.state, answer.error) {
            (_, Some(error)) => Err(error),
            (Some(State::Done), _) => Ok(answer.detail),
            _ => Err(self.misspoke(operation, "a `state` of done")),
        }
    }

    async fn ask_about_each(
        &self,
        cx: &Context,
        operation: Operation,
        items: &[Item],
    ) -> Result<Vec<Answer>> {
        let resources: Vec<Value> = items.iter().map(|item| self.subject(item)).collect();
        let answers = self
            .ask(cx, operation, json!({"resources": resources}))
            .await?
            .answers;
        answers
            .filter(|it| it.len() == items.len())
            .ok_or_else(|| self.misspoke(operation, "`answers`, one for each resource"))
    }

    fn subject(&self, item: &Item) -> Value {
        let mut subject = brief(item);
        subject["token"] = item.token().into();
        if self.description.is_some() {
            subject["tags"] = json!(item.tags);
            subject["account"] = json!(item.account);
            subject["owner"] = item.owner().map(Owner::id).into();
        }
        subject
    }

    fn step(&self, answer: Answer) -> Result<Step> {
        match (answer.state, answer.error) {
            (_, Some(error)) => Err(error),
            (Some(State::Gone), _) => Ok(Step::Gone),
            (Some(State::Deleting), _) => Ok(Step::Accepted(answer.token)),
            (Some(State::Progress), _) => Ok(Step::Progress),
            _ => Err(self.misspoke(Operation::Delete, "a `state` of gone, deleting or progress")),
        }
    }

    fn observation(&self, item: &Item, answer: Answer) -> Result<Observation> {
        let answer = answer.unless_refused()?;
        match (
            answer.state,
            answer.resource.map(Resource::from),
            answer.error,
        ) {
            (.., Some(error)) => Ok(Observation::Failed(error)),
            (Some(State::Gone), ..) => Ok(Observation::Gone),
            (Some(State::Deleting), ..) => Ok(Observation::Deleting(answer.detail)),
            (Some(State::Present), Some(fresh), _) if fresh.key == item.key => {
                Ok(Some(fresh).into())
            }
            _ => {
                let states = "a `state` of gone, deleting, present (with the `resource` that was \
                     asked about) or failed (with an `error`)";
                Err(self.misspoke(Operation::Observe, states))
            }
        }
    }

    /// Gives each page to `sink` as it comes. A later page that fails is still an error, which holds every delete.
    async fn page(
        &self,
        cx: &Context,
        sink: &Sink,
        token: Option<String>,
    ) -> Result<Option<String>> {
        let mut arguments = json!({});
        if let Some(token) = token {
            arguments["page"] = token.into();
        }
        if let Some(description) = &self.description {
            arguments["census"] = cx.is_census().into();
            arguments["skipped_kinds"] = description
                .kinds
                .keys()
                .filter(|kind| cx.skips(kind))
                .cloned()
                .collect();
        }
        let answer = self.send(cx, Operation::Discover, arguments).await?;
        if answer.state.is_some() {
            return Err(answer
                .error
                .unwrap_or_else(|| self.misspoke(Operation::Discover, "no `state`")));
        }
        let resources = answer
            .resources
            .ok_or_else(|| self.misspoke(Operation::Discover, "`resources`"))?;
        let resources: Vec<Resource> = resources.into_iter().map(Resource::from).collect();
        if let Some(description) = &self.description {
            description
                .undeclared_among(&resources)
                .for_each(|gap| sink.gap(gap));
        }
        resources.into_iter().for_each(|it| sink.found(it));
        answer.gaps.into_iter().for_each(|gap| sink.gap(gap.into()));
        answer
            .warnings
            .into_iter()
            .for_each(|warning| sink.note(warning));
        Ok(answer.next_page)
    }

    fn misspoke(&self, operation: Operation, expected: &str) -> Error {
        let cause = format!("the answer of plugin {} must have {expected}", self.name);
        Error::new(ErrorKind::Invalid, cause).with_operation(operation.name())
    }
}

fn brief(resource: &Resource) -> Value {
    let mut brief = json!(resource.key);
    brief["incarnation"] = json!(resource.incarnation);
    brief["data"] = resource.data.clone();
    brief
}

#[async_trait]
#[deny(
    clippy::missing_trait_methods,
    reason = "a plugin can say all that a provider can"
)]
impl Provider for Plugin {
    fn name(&self) -> &str {
        &self.name
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        let mut identity = Identity::default();
        identity.description = format!("the plugin {}", self.name);
        if self.serves(Operation::Identify) {
            let answer = self.ask(cx, Operation::Identify, json!({})).await?;
            let account = answer
                .account
                .ok_or_else(|| self.misspoke(Operation::Identify, "`account`"))?;
            let description = answer
                .detail
                .unwrap_or_else(|| format!("{} ({account})", identity.description));
            identity = Identity::new(account, description)
                .with_principal(answer.principal)
                .with_caller(answer.caller);
        }
        Ok(identity)
    }

    fn kind(&self, name: &str) -> Kind {
        self.description
            .as_ref()
            .map_or_else(|| DescribedKind::default().into(), |it| it.kind(name))
    }

    fn kinds(&self) -> Vec<String> {
        self.description
            .iter()
            .flat_map(|it| it.kinds.keys())
            .cloned()
            .collect()
    }

    fn auxiliary_kinds(&self) -> Vec<String> {
        let kinds = self.description.iter().flat_map(|it| &it.kinds);
        kinds
            .filter(|(_, it)| it.auxiliary)
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn marks(&self) -> Vec<Mark> {
        self.description.iter().flat_map(|it| it.marks()).collect()
    }

    fn remedies(&self) -> Vec<Remedy> {
        self.description
            .iter()
            .flat_map(|it| it.remedies())
            .collect()
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let page = |token| async move { Ok((Vec::<()>::new(), self.page(cx, sink, token).await?)) };
        cx.pages(self.api(cx, Operation::Discover), page)
            .await
            .map(drop)
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        self.step(
            self.ask(
                cx,
                Operation::Delete,
                json!({"resource": self.subject(item)}),
            )
            .await?,
        )
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        let answer = self
            .ask(
                cx,
                Operation::Observe,
                json!({"resource": self.subject(item)}),
            )
            .await?;
        self.observation(item, answer)
    }

    async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
        if !self.serves(Operation::DeleteBatch) {
            return Ok(join_all(items.iter().map(|item| self.delete(cx, item))).await);
        }
        let answers = self
            .ask_about_each(cx, Operation::DeleteBatch, items)
            .await?;
        Ok(answers
            .into_iter()
            .map(|answer| self.step(answer))
            .collect())
    }

    async fn observe_batch(
        &self,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Observation>>> {
        if !self.serves(Operation::ObserveBatch) {
            return Ok(join_all(items.iter().map(|item| self.observe(cx, item))).await);
        }
        let answers = self
            .ask_about_each(cx, Operation::ObserveBatch, items)
            .await?;
        Ok(items
            .iter()
            .zip(answers)
            .map(|(item, answer)| self.observation(item, answer))
            .collect())
    }

    async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        if !self.serves(Operation::Holders) {
            return Ok(Vec::new());
        }
        let arguments = json!({"resource": self.subject(item), "refusal": refusal});
        let holders = self.ask(cx, Operation::Holders, arguments).await?.resources;
        let holders = holders.ok_or_else(|| self.misspoke(Operation::Holders, "`resources`"))?;
        Ok(holders.into_iter().map(Resource::from).collect())
    }

    async fn release(&self, cx: &Context, item: &Item) -> Result<()> {
        let keys = cx.shared_marks(&item.tags);
        if !keys.is_empty() {
            self.change(
                cx,
                Operation::Release,
                json!({"resource": self.subject(item), "keys": keys}),
            )
            .await?;
        }
        Ok(())
    }

    async fn detach(&self, cx: &Context, from: &Item, to: &Resource) -> Result<()> {
        let arguments = json!({"resource": self.subject(from), "other": brief(to)});
        self.change(cx, Operation::Detach, arguments)
            .await
            .map(drop)
    }

    async fn adopt(&self, cx: &Context, item: &Item) -> Result<()> {
        if let Some(tags) = item.owner_tags().filter(|_| self.serves(Operation::Adopt)) {
            self.change(
                cx,
                Operation::Adopt,
                json!({"resource": self.subject(item), "tags": tags}),
            )
            .await?;
        }
        Ok(())
    }

    async fn annotate(&self, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
        let arguments = json!({"resource": self.subject(item), "tags": tags});
        self.change(cx, Operation::Annotate, arguments)
            .await
            .map(drop)
    }

    async fn snapshot(&self, cx: &Context, item: &Item) -> Result<Snapshot> {
        self.insist_on(Operation::Snapshot)?;
        let arguments =
            json!({"resource": self.subject(item), "tags": Snapshot::tags(item.key.id())});
        let answer = self.ask(cx, Operation::Snapshot, arguments).await?;
        match (answer.snapshot, answer.error) {
            (_, Some(error)) => Err(error),
            (snapshot, None) => {
                snapshot.ok_or_else(|| self.misspoke(Operation::Snapshot, "`snapshot`"))
            }
        }
    }

    async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
        let arguments = json!({"resource": self.subject(item)});
        self.change(cx, Operation::Preflight, arguments)
            .await
            .map(drop)
    }

    async fn apply_remedy(&self, cx: &Context, item: &Item, remedy: &str) -> Result<String> {
        let arguments = json!({"resource": self.subject(item), "remedy": remedy});
        let change = self.change(cx, Operation::ApplyRemedy, arguments).await?;
        Ok(change.unwrap_or_else(|| "The plugin did not say what it changed.".into()))
    }

    async fn refresh_credentials(&self) {
        if self.serves(Operation::RefreshCredentials) {
            let request = json!({"protocol": VERSION, "operation": Operation::RefreshCredentials, "owners": []});
            // A failure can be ignored here, because the request that is retried will report it.
            let _: Result<Answer> = self
                .runner
                .ask(&self.command, Limits::default().call_timeout, &request)
                .await;
        }
    }
}
