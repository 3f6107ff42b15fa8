//! The Kubernetes provider for teardown: deletes namespaces, Helm releases, manifests and objects of any kind, in an
//! order that lets operators clean up, and names what is stuck.
//!
//! Describe a [`Target`], make a [`Kubernetes`] for it, and give that to the engine.
//!
//! ```
//! use teardown_core::{CancellationToken, ErrorKind, Outcome, Teardown};
//! use teardown_k8s::{Kubernetes, Target, kube::Config};
//!
//! # use std::io::{BufRead, BufReader, Write};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = std::net::TcpListener::bind("127.0.0.1:0")?;
//! # let url = format!("http://{}", server.local_addr()?);
//! # let body = r#"{"kind": "Status", "status": "Failure", "reason": "Unauthorized", "code": 401}"#;
//! # let reply = format!("HTTP/1.1 401 Unauthorized\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
//! # std::thread::spawn(move || {
//! #     for mut stream in server.incoming().flatten().map(BufReader::new) {
//! #         (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
//! #         let _ = stream.get_mut().write_all(reply.as_bytes());
//! #         let _ = std::io::copy(&mut stream, &mut std::io::sink());
//! #     }
//! # });
//! let target = Target::default().resource("pxc/cluster1").in_namespace("shop");
//! // `Kubernetes::new(&target)` would find the cluster as kubectl does.
//! let cluster = Kubernetes::with_config(Config::new(url.parse()?), &target)?;
//! let selector = cluster.selector();
//! assert!(selector.owners().map(|owner| owner.id()).eq(["pxc/cluster1 in shop"]));
//!
//! let plan = Teardown::builder().provider(cluster, selector).keep("secret/cluster1-*".parse()?).plan().await?;
//! println!("{}", plan.preview());
//! let report = plan.destroy(CancellationToken::new()).await;
//!
//! // This server refuses the credentials, and a run that could not look is never clean.
//! assert_eq!(report.outcome, Outcome::Incomplete);
//! assert_eq!(report.gaps[0].error.kind(), ErrorKind::Credentials);
//! # Ok(())
//! # }
//! ```

mod api;
mod blockers;
mod changes;
mod handling;
mod helm;
mod listed;
mod memory;
mod object;
mod provider;
mod release_claims;
mod survey;
mod sweep;
mod target;

pub use kube;
pub use provider::Kubernetes;
pub use target::{Manifest, Target};
