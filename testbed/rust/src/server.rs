//! The test bed's strict servers.

use std::{
    io::{BufReader, Read, Write},
    net::TcpStream,
    os::unix::net::UnixStream,
    process::Child,
};

use serde_json::Value;

use super::python::{announced, start_python};

/// A strict server on a free loopback port, stopped when dropped.
pub struct Server {
    process: Process,
    pub url: String,
    /// The host and port at which its control API answers plain HTTP.
    control: String,
}

enum Process {
    /// It gives copies of itself through the Unix socket at `forks`.
    Original { child: Child, forks: String },
    /// It ends when this connection closes.
    #[expect(dead_code, reason = "the copy ends when this connection is closed")]
    Copy(UnixStream),
}

impl Server {
    /// `module` is `strict_aws`, say.
    pub fn start(module: &str, args: &[&str]) -> Self {
        let (child, mut output) =
            start_python(&[&["-m", module, "--port", "0", "--forks"], args].concat());
        let url = announced(&mut output, "listening on ");
        let forks = announced(&mut output, "forking at ");
        Self {
            process: Process::Original { child, forks },
            control: address_of(&url),
            url,
        }
    }

    /// vSphere's server cannot be forked, and has a second port for its control API.
    pub fn start_vsphere(args: &[&str]) -> Self {
        let (child, mut output) = start_python(
            &[
                &["-m", "strict_vsphere", "--port", "0", "--until-eof"],
                args,
            ]
            .concat(),
        );
        Self {
            url: announced(&mut output, "listening on "),
            control: address_of(&announced(&mut output, "control on ")),
            process: Process::Original {
                child,
                forks: String::new(),
            },
        }
    }

    /// Its URL without TLS, which the fixtures of NSX and BOSH use.
    pub fn plain_url(&self) -> String {
        format!("http://{}", self.control)
    }

    /// Another server that starts with all that this one has now, and shares nothing with it afterwards.
    pub fn fork(&self) -> Self {
        let Process::Original { forks, .. } = &self.process else {
            panic!("a copy cannot be forked");
        };
        let connection = UnixStream::connect(forks).unwrap();
        let url = announced(&mut BufReader::new(&connection), "listening on ");
        Self {
            process: Process::Copy(connection),
            control: address_of(&url),
            url,
        }
    }

    pub fn stats(&self) -> Value {
        self.request("GET", "/_strict/stats", "")
    }

    /// One of the `totals` in the statistics, such as `calls` or `refusals`.
    pub fn total(&self, name: &str) -> u64 {
        self.stats()["totals"][name].as_u64().unwrap()
    }

    pub fn reset_stats(&self) {
        self.control("reset-stats", &Value::Null);
    }

    pub fn faults(&self, rules: &Value) {
        self.control("faults", rules);
    }

    /// Posts to `/_strict/{path}`.
    pub fn control(&self, path: &str, body: &Value) -> Value {
        self.request("POST", &format!("/_strict/{path}"), &body.to_string())
    }

    pub fn request(&self, method: &str, path: &str, body: &str) -> Value {
        let address = &self.control;
        let mut stream = TcpStream::connect(address).unwrap();
        let head = format!(
            "{method} {path} HTTP/1.0\r\nHost: {address}\r\nContent-Length: {}\r\n",
            body.len()
        );
        stream
            .write_all(format!("{head}Content-Type: application/json\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert_eq!(
            reply.split(' ').nth(1),
            Some("200"),
            "{method} {path}: {reply}"
        );
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

fn address_of(url: &str) -> String {
    url.split_once("://").unwrap().1.into()
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Process::Original { child, .. } = &mut self.process {
            // Waiting closes its input, at which it removes its socket and ends.
            let _ = child.wait();
        }
    }
}
