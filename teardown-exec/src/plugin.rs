use teardown_core::{
    Context, Error, ErrorKind, Identity, Item, Kind, Observation, Provider, Resource, Result, Sink,
    StartError, Step, async_trait,
};

use crate::{
    Command, Runner,
    command::check_name,
    output::without_secrets,
    protocol::{Answer, Request, Selected, State, Subject, VERSION, Versioned},
    runner::{Input, Ran, call},
};

const PROCESSES_FOR_A_KIND: usize = 8;
const QUOTED_CHARACTERS: usize = 200;

/// A program that is started for each request, reads it as JSON on stdin, and answers as JSON on stdout.
///
/// `docs/exec.md` gives the protocol. An answer may have up to 64 MiB. The engine judges what the
/// plugin lists, so listing too much is safe.
#[derive(Debug)]
pub struct Plugin {
    name: String,
    command: Command,
    runner: Runner,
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
            }),
        }
    }

    async fn ask(
        &self,
        cx: &Context,
        operation: &'static str,
        item: Option<&Item>,
    ) -> Result<Answer> {
        let owners = cx
            .selector()
            .owners()
            .map(|owner| Selected {
                id: owner.id(),
                tags: owner.terms(),
            })
            .collect();
        let resource = item.map(|item| Subject {
            key: &item.key,
            incarnation: item.incarnation.as_deref(),
            data: &item.data,
            token: item.token(),
        });
        let mut request = serde_json::to_vec(&Request {
            protocol: VERSION,
            operation,
            owners,
            resource,
        })
        .map_err(|error| Error::new(ErrorKind::Invalid, error.to_string()))?;
        request.push(b'\n');
        let limit = self.command.timeout.unwrap_or(cx.limits().call_timeout);
        let ask = || async {
            let mut answer = parse(
                &self
                    .runner
                    .run(&self.command, limit, Input::Request(request.clone()))
                    .await?,
            )?;
            match answer
                .error
                .take_if(|_| !matches!(answer.state, Some(State::Failed)))
            {
                Some(error) => Err(error),
                None => Ok(answer),
            }
        };
        cx.call(call(operation, &self.command, limit), ask).await
    }

    fn misspoke(&self, operation: &str, expected: &str) -> Error {
        let cause = format!("the answer of plugin {} must have {expected}", self.name);
        Error::new(ErrorKind::Invalid, cause).with_operation(operation)
    }
}

fn parse(ran: &Ran) -> Result<Answer> {
    if ran.code() != Some(0) {
        return Err(ran.failure());
    }
    let json = ran
        .answer
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&ran.answer);
    let excerpt = |bytes: &[u8]| -> String {
        without_secrets(&bytes[..bytes.len().min(16 << 10)])
            .trim()
            .chars()
            .take(QUOTED_CHARACTERS)
            .collect()
    };
    let refuse = |error: serde_json::Error| {
        let what = match error.is_data() {
            true => format!(
                "gave a wrong answer: {}",
                excerpt(error.to_string().as_bytes())
            ),
            false if json.trim_ascii().is_empty() => "printed no answer".into(),
            false => format!(
                "printed something other than one JSON object ({error}): {:?}",
                excerpt(json)
            ),
        };
        ran.error(ErrorKind::Invalid, &what)
            .with_hint("A plugin prints its answer on stdout, and all else on stderr.")
    };
    match serde_json::from_slice(json).map_err(refuse)? {
        Versioned { protocol: VERSION } => serde_json::from_slice(json).map_err(refuse),
        Versioned { protocol } => Err(ran.error(
            ErrorKind::Unsupported,
            &format!("speaks protocol {protocol}, and teardown speaks {VERSION}"),
        )),
    }
}

#[async_trait]
impl Provider for Plugin {
    fn name(&self) -> &str {
        &self.name
    }

    async fn identify(&self, _: &Context) -> Result<Identity> {
        let mut identity = Identity::default();
        identity.description = format!("the plugin {}", self.name);
        Ok(identity)
    }

    fn kind(&self, _: &str) -> Kind {
        let mut kind = Kind::default();
        kind.concurrency = PROCESSES_FOR_A_KIND;
        kind
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let answer = self.ask(cx, "discover", None).await?;
        if answer.state.is_some() {
            return Err(answer
                .error
                .unwrap_or_else(|| self.misspoke("discover", "no `state`")));
        }
        let resources = answer
            .resources
            .ok_or_else(|| self.misspoke("discover", "`resources`"))?;
        resources
            .into_iter()
            .for_each(|resource| sink.found(resource.into()));
        answer.gaps.into_iter().for_each(|gap| sink.gap(gap));
        answer
            .warnings
            .into_iter()
            .for_each(|warning| sink.note(warning));
        Ok(())
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        let answer = self.ask(cx, "delete", Some(item)).await?;
        match (answer.state, answer.error) {
            (_, Some(error)) => Err(error),
            (Some(State::Gone), _) => Ok(Step::Gone),
            (Some(State::Deleting), _) => Ok(Step::Accepted(answer.token)),
            (Some(State::Progress), _) => Ok(Step::Progress),
            _ => Err(self.misspoke("delete", "a `state` of gone, deleting or progress")),
        }
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        let answer = self.ask(cx, "observe", Some(item)).await?;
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
                let states = "a `state` of gone, deleting, present with this very `resource`, or failed with an `error`";
                Err(self.misspoke("observe", states))
            }
        }
    }
}
