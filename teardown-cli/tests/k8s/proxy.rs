//! Plain HTTP to the test's own control plane, and a loopback proxy that can spoil it.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Stdio},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use serde_json::{Value, json};
use teardown_k8s::kube::Config;
use tempfile::NamedTempFile;

use crate::{
    bed::{Bed, config_at, teardown_at},
    support::Teardown,
};

/// `kubectl proxy`, which adds TLS and a kubeconfig's credentials.
pub(crate) struct Gateway {
    child: Child,
    address: String,
}

impl Gateway {
    pub(crate) fn start(bed: &Bed, kubeconfig: &Path) -> Self {
        let mut command = bed.command(kubeconfig);
        let mut child = command
            .args(["proxy", "--port", "0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        Self {
            child,
            address: line
                .trim()
                .trim_start_matches("Starting to serve on ")
                .into(),
        }
    }

    fn exchange(&self, request: &Request) -> io::Result<String> {
        let Request {
            method,
            path,
            headers,
            body,
        } = request;
        let mut stream = TcpStream::connect(&self.address)?;
        stream.write_all(
            format!(
                "{method} {path} HTTP/1.0\r\n{}\r\n\r\n{body}",
                headers.join("\r\n")
            )
            .as_bytes(),
        )?;
        io::read_to_string(stream)
    }

    /// `None` unless it succeeded. A `PATCH` is a merge patch.
    pub(crate) fn call(&self, method: &str, path: &str, body: &Value) -> Option<Value> {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let media_type = if method == "PATCH" {
            "merge-patch+json"
        } else {
            "json"
        };
        let headers = vec![
            format!("host: {}", self.address),
            format!("content-type: application/{media_type}"),
            format!("content-length: {}", body.len()),
        ];
        let reply = self
            .exchange(&Request {
                method: method.into(),
                path: path.into(),
                headers,
                body,
            })
            .ok()?;
        let (head, body) = reply.split_once("\r\n\r\n")?;
        head.split(' ')
            .nth(1)?
            .starts_with('2')
            .then(|| serde_json::from_str(body).unwrap())
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) headers: Vec<String>,
    pub(crate) body: String,
}

impl Request {
    pub(crate) fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let headers: Vec<_> = lines.collect();
        let length = headers
            .iter()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let body = io::read_to_string(reader.take(length.unwrap_or(0))).ok()?;
        let mut words = first.split(' ').map(String::from);
        Some(Self {
            method: words.next()?,
            path: words.next()?,
            headers,
            body,
        })
    }

    /// A DELETE that has a body ignores the query.
    pub(crate) fn is_dry_run(&self) -> bool {
        match self.method.as_str() {
            "DELETE" => self.body.contains(r#""dryRun":["All"]"#),
            _ => self.path.contains("dryRun=All"),
        }
    }

    pub(crate) fn is(&self, method: &str, end_of_path: &str) -> bool {
        self.method == method
            && !self.is_dry_run()
            && self.path.split('?').next().unwrap().ends_with(end_of_path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Treatment {
    Pass,
    Answer(u16),
    /// A status and a body.
    Say(u16, &'static str),
    /// The server never gets the request.
    CutBefore,
    /// The server acts, and half of its answer arrives.
    CutAfter,
    /// The answer's date is more than a year ahead.
    AYearLater,
}

pub(crate) struct Proxy {
    kubeconfig: NamedTempFile,
    address: String,
    log: Arc<Mutex<Vec<(Request, Treatment)>>>,
    stopped: Arc<AtomicBool>,
    acceptor: Option<thread::JoinHandle<()>>,
}

impl Proxy {
    /// `decide` sees each request first, and may change it.
    pub(crate) fn start(
        bed: &Bed,
        decide: impl Fn(&mut Request) -> Treatment + Send + Sync + 'static,
    ) -> Self {
        let gateway = Gateway::start(bed, &bed.kubeconfig());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let kubeconfig = NamedTempFile::new().unwrap();
        fs::write(
            &kubeconfig,
            kubeconfig_for(&format!("http://{address}")).to_string(),
        )
        .unwrap();
        let (log, stopped) = (
            Arc::new(Mutex::new(Vec::new())),
            Arc::new(AtomicBool::new(false)),
        );
        let (record, stop) = (log.clone(), stopped.clone());
        let acceptor = thread::spawn(move || {
            let serve = |mut stream: TcpStream| {
                let mut request = Request::read(&stream)?;
                let treatment = decide(&mut request);
                record.lock().unwrap().push((request.clone(), treatment));
                stream
                    .write_all(&reply(&gateway, &request, treatment).ok()?)
                    .ok()
            };
            thread::scope(|scope| {
                for stream in listener
                    .incoming()
                    .flatten()
                    .take_while(|_| !stop.load(Ordering::SeqCst))
                {
                    scope.spawn(|| serve(stream));
                }
            });
        });
        Self {
            kubeconfig,
            address,
            log,
            stopped,
            acceptor: Some(acceptor),
        }
    }

    pub(crate) fn recording(bed: &Bed) -> Self {
        Self::start(bed, |_| Treatment::Pass)
    }

    pub(crate) fn teardown(&self, args: &str) -> Teardown {
        teardown_at(self.kubeconfig.path(), args)
    }

    pub(crate) fn config(&self) -> Config {
        config_at(self.kubeconfig.path())
    }

    pub(crate) fn log(&self) -> Vec<(Request, Treatment)> {
        self.log.lock().unwrap().clone()
    }

    /// All requests that could change something, in order.
    pub(crate) fn changes(&self) -> Vec<Request> {
        let requests = self.log().into_iter().map(|(request, _)| request);
        requests
            .filter(|request| {
                request.method != "GET"
                    && !request.is("POST", "/selfsubjectreviews")
                    && !request.is_dry_run()
            })
            .collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(&self.address));
        self.acceptor.take().map(thread::JoinHandle::join);
    }
}

fn reply(gateway: &Gateway, request: &Request, treatment: Treatment) -> io::Result<Vec<u8>> {
    let passed = || gateway.exchange(request);
    Ok(match treatment {
        Treatment::Pass => passed()?.into(),
        Treatment::Answer(status) => {
            format!("HTTP/1.0 {status} Injected\r\ncontent-length: 0\r\n\r\n").into()
        }
        Treatment::Say(status, body) => format!("HTTP/1.0 {status} Injected\r\n\r\n{body}").into(),
        Treatment::CutBefore => Vec::new(),
        Treatment::CutAfter => passed().map(|whole| whole.as_bytes()[..whole.len() / 2].into())?,
        Treatment::AYearLater => {
            let later = teardown_core::Timestamp::now()
                + std::time::Duration::from_secs(400 * 24 * 3600 + 1800);
            let date = later
                .strftime("\r\nDate: %a, %d %b %Y %T GMT\r\n")
                .to_string();
            passed()?
                .replace("\r\nDate: ", "\r\nX-Date: ")
                .replacen("\r\n", &date, 1)
                .into()
        }
    })
}

pub(crate) fn kubeconfig_for(server: &str) -> Value {
    json!({
        "current-context": "test",
        "clusters": [{ "name": "test", "cluster": { "server": server } }],
        "users": [{ "name": "test", "user": {} }],
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }],
    })
}
