//! Someone's controller. There is no kubelet, so it runs in the test.

use std::{
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{bed::Bed, proxy::Gateway};

/// It stops when it is dropped.
pub(crate) struct Controller(Option<(Sender<()>, JoinHandle<()>)>);

impl Controller {
    pub(crate) fn run(
        bed: &Bed,
        pace: Duration,
        mut step: impl FnMut(&Gateway) + Send + 'static,
    ) -> Self {
        let api = Gateway::start(bed, &bed.kubeconfig());
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(pace) == Err(RecvTimeoutError::Timeout) {
                step(&api);
            }
        });
        Self(Some((stop, thread)))
    }

    /// Lets the terminating objects in `collections` go, but only while all at the paths in `needs` exists.
    pub(crate) fn finalizing(bed: &Bed, collections: &[&str], needs: &[&str]) -> Self {
        Self::finalizing_with(bed, collections, needs, |_, _| true)
    }

    /// The same, once `clean_up` is done. It waits one turn, so that a teardown that does not wait kills it first.
    pub(crate) fn finalizing_with(
        bed: &Bed,
        collections: &[&str],
        needs: &[&str],
        clean_up: impl Fn(&Gateway, &Value) -> bool + Send + 'static,
    ) -> Self {
        let own = |paths: &[&str]| Vec::from_iter(paths.iter().map(|it| it.to_string()));
        let (collections, needs) = (own(collections), own(needs));
        let mut due: Vec<(String, Value)> = Vec::new();
        Self::run(bed, Duration::from_millis(500), move |api| {
            let get = |path: &str| api.call("GET", path, &Value::Null);
            for (path, object) in due.drain(..) {
                if needs.iter().all(|it| get(it).is_some()) && clean_up(api, &object) {
                    api.call(
                        "PATCH",
                        &path,
                        &json!({ "metadata": { "finalizers": null } }),
                    );
                }
            }
            for collection in &collections {
                let list = get(collection).unwrap_or_default();
                for item in list["items"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|it| it["metadata"]["deletionTimestamp"].is_string())
                {
                    let path = format!(
                        "{}/{}",
                        collection.split('?').next().unwrap(),
                        item["metadata"]["name"].as_str().unwrap()
                    );
                    due.push((path, item.clone()));
                }
            }
        })
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
