//! Runs one command to its end, and leaves nothing of it behind.

use std::{
    borrow::Cow,
    fs::File,
    io,
    pin::pin,
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use teardown_core::{Api, CancellationToken, Error, ErrorKind, Result, brief};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::RwLock,
    time::{sleep, timeout},
};

use crate::{
    Command, answer,
    group::{Group, held},
    output::Tail,
};

const LARGEST_ANSWER_MIB: u64 = 64;
/// How long to wait for a killed process to be reaped.
const REAPING: Duration = Duration::from_secs(2);
/// `EX_TEMPFAIL` of sysexits.h.
const TRY_AGAIN: i32 = 75;

/// Keeps track of running commands. Its clones share them.
#[derive(Clone, Debug, Default)]
pub struct Runner(Arc<RwLock<()>>);

pub(crate) enum Input {
    /// Nothing. The lock, if any, is held for as long as the command lives.
    Empty(Option<File>),
    /// A request, to which stdout is the answer.
    Request(Vec<u8>),
}

enum End {
    Exited(ExitStatus),
    Late(Duration),
    Flooded,
    Abandoned,
}

pub(crate) struct Ran {
    program: String,
    end: End,
    pub(crate) answer: Vec<u8>,
    pub(crate) tail: String,
}

impl Runner {
    /// Waits until every command has ended.
    ///
    /// A run that is cut short reports while its commands are still in their [grace](Command::grace) period.
    pub async fn idle(&self) {
        drop(self.0.write().await);
    }

    /// Gives `command` a request as JSON, and reads its answer as a plugin's: one object, with `"protocol": 1`.
    ///
    /// `limit` applies if the command has no [timeout](Command::timeout) of its own.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        command: &Command,
        limit: Duration,
        request: &(impl Serialize + Sync),
    ) -> Result<T> {
        let mut request = serde_json::to_vec(request)?;
        request.push(b'\n');
        let limit = command.timeout.unwrap_or(limit);
        answer::parse(&self.run(command, limit, Input::Request(request)).await?)
    }

    /// Dropping the future ends the command as its deadline would.
    pub(crate) async fn run(
        &self,
        command: &Command,
        limit: Duration,
        input: Input,
    ) -> Result<Ran> {
        let (busy, abandoned) = (self.0.clone().read_owned().await, CancellationToken::new());
        let _abandon_on_drop = abandoned.clone().drop_guard();
        let owned = command.clone();
        let supervisor = tokio::spawn(async move {
            let _busy = busy;
            supervise(&owned, limit, input, abandoned).await
        });
        supervisor.await.map_err(io::Error::other).flatten().map_err(|error| {
            Error::new(ErrorKind::Invalid, format!("cannot run {}: {error}", command.program().display()))
                .with_hint("Give a program that exists and is executable, with each argument as a string of its own.")
        })
    }
}

/// An `Api` whose timeout is longer than `command`'s, so that the command's own deadline is the one that ends it.
pub(crate) fn call(name: impl Into<Cow<'static, str>>, command: &Command, limit: Duration) -> Api {
    Api::new(name).timeout(limit + command.grace + REAPING * 5)
}

async fn supervise(
    command: &Command,
    limit: Duration,
    input: Input,
    abandoned: CancellationToken,
) -> io::Result<Ran> {
    let (lock, request) = match input {
        Input::Empty(lock) => (lock, None),
        Input::Request(request) => (None, Some(request)),
    };
    let mut process = command.prepare()?;
    // Passing the lock as the command's stdin keeps it held even if both this process and the watchdog are killed.
    process.stdin(if request.is_some() {
        Stdio::piped()
    } else {
        held(lock.as_ref())?
    });
    process.stdout(Stdio::piped()).stderr(Stdio::piped());
    let group = Group::new(command.grace, lock.as_ref()).await?;
    let mut child = match group.spawn(process) {
        Ok(child) => child,
        Err(error) => {
            group.kill().await;
            return Err(error);
        }
    };
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (tail, flooded, mut answer) = (Tail::default(), CancellationToken::new(), Vec::new());
    let end = {
        let feed = async {
            if let (Some(mut stdin), Some(request)) = (stdin, &request) {
                // Ignore a write error: a command that does not read its request is judged by its answer.
                let _ = stdin.write_all(request).await;
            }
        };
        let read = async {
            match stdout {
                Some(stdout) if request.is_some() => {
                    let mut bounded = stdout.take((LARGEST_ANSWER_MIB << 20) + 1);
                    if bounded.read_to_end(&mut answer).await.is_ok() && bounded.limit() == 0 {
                        flooded.cancel();
                    }
                }
                stdout => tail.follow(stdout).await,
            }
        };
        let ending = async {
            let end = tokio::select! {
                biased;
                status = child.wait() => status.map(End::Exited),
                () = flooded.cancelled() => Ok(End::Flooded),
                () = abandoned.cancelled() => Ok(End::Abandoned),
                () = sleep(limit) => Ok(End::Late(limit)),
            };
            // Terminate the group after a normal exit too, to end any processes that the command left in the
            // background.
            group.terminate();
            end
        };
        let mut pipes = pin!(async { tokio::join!(feed, read, tail.follow(stderr)) });
        let (end, mut closed) = alongside(ending, pipes.as_mut()).await;
        let gone = async {
            if !closed {
                pipes.as_mut().await;
                closed = true;
            }
            child.wait().await
        };
        let _ = timeout(command.grace, gone).await;
        group.kill().await;
        let _ = timeout(REAPING, child.wait()).await;
        if !closed {
            let _ = timeout(REAPING, pipes).await;
        }
        end?
    };
    let end = if flooded.is_cancelled() {
        End::Flooded
    } else {
        end
    };
    Ok(Ran {
        program: command.program().display().to_string(),
        end,
        answer,
        tail: tail.into_text(),
    })
}

/// Awaits `main` while driving `side`, and says whether `side` ended too.
async fn alongside<T>(main: impl Future<Output = T>, side: impl Future) -> (T, bool) {
    let mut main = pin!(main);
    tokio::select! {
        value = &mut main => (value, false),
        _ = side => (main.await, true),
    }
}

impl Ran {
    pub(crate) fn code(&self) -> Option<i32> {
        match self.end {
            End::Exited(status) => status.code(),
            _ => None,
        }
    }

    pub(crate) fn succeeded(self) -> Result<Self> {
        if self.code() == Some(0) {
            Ok(self)
        } else {
            Err(self.failure())
        }
    }

    pub(crate) fn failure(&self) -> Error {
        match (&self.end, self.code()) {
            (_, Some(TRY_AGAIN)) => self.error(ErrorKind::Transient, "asked to be tried again"),
            (_, Some(code)) => self.error(ErrorKind::Invalid, &format!("exited with code {code}")),
            (End::Exited(status), _) => {
                self.error(ErrorKind::Invalid, &format!("was ended by {status}"))
            }
            (End::Late(limit), _) => self
                .error(
                    ErrorKind::TimedOut,
                    &format!(
                        "did not end in {}, and was killed with its children",
                        brief(*limit)
                    ),
                )
                .with_hint("Find out what it waits for, or raise its timeout, then run again."),
            (End::Flooded, _) => self.error(
                ErrorKind::Invalid,
                &format!("printed more than {LARGEST_ANSWER_MIB} MiB, and was killed"),
            ),
            (End::Abandoned, _) => self.error(ErrorKind::Cancelled, "was stopped"),
        }
    }

    pub(crate) fn error(&self, kind: ErrorKind, what: &str) -> Error {
        let output = if self.tail.is_empty() {
            String::new()
        } else {
            format!("; its last output: {}", self.tail)
        };
        Error::new(kind, format!("{} {what}{output}", self.program))
    }
}
