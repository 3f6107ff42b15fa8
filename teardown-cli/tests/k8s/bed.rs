//! A control plane, and the command pointed at it.

use std::{ops::Deref, path::Path, sync::LazyLock, time::Instant};

use teardown_k8s::kube::{Config, config::Kubeconfig};
use teardown_testbed::ControlPlane;

use crate::support::{Run, Teardown, wait_until};

pub(crate) struct Bed(ControlPlane);

impl Deref for Bed {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.0
    }
}

impl Bed {
    /// For tests that keep to their own namespaces, labels and API groups.
    pub(crate) fn shared() -> &'static Self {
        static SHARED: LazyLock<Bed> = LazyLock::new(Bed::start);
        &SHARED
    }

    /// For tests that break the whole cluster.
    pub(crate) fn start() -> Self {
        Self(ControlPlane::start())
    }

    pub(crate) fn teardown(&self, args: &str) -> Teardown {
        teardown_at(&self.kubeconfig(), args)
    }

    pub(crate) fn destroy(&self, args: &str) -> Run {
        self.teardown(&format!("destroy --yes {args}")).run()
    }

    /// For a case that is stuck already. It prints its time, which `--nocapture` shows.
    #[track_caller]
    pub(crate) fn explain_stuck(&self, args: &str) -> Run {
        let started = Instant::now();
        let run = self
            .teardown(&format!("explain --stuck-after 0s {args}"))
            .run();
        println!(
            "explain {args} took {:.2?}\n{}",
            started.elapsed(),
            run.stdout
        );
        run.exits(3)
    }

    /// Waits until the end of a terminating pod's grace period.
    pub(crate) fn wait_out_grace(&self, pod: &str) {
        let mut end = None;
        wait_until("the pod is deleted", || {
            end = self.get(pod)["metadata"]["deletionTimestamp"]
                .as_str()
                .map(|time| time.parse().unwrap());
            end.is_some()
        });
        wait_until("its grace period ends", || {
            Some(teardown_core::Timestamp::now()) > end
        });
    }
}

/// For the library, which in a test's process would pick up a proxy from the environment.
pub(crate) fn config_at(kubeconfig: &Path) -> Config {
    let mut config = Config::try_from(Kubeconfig::read_from(kubeconfig).unwrap()).unwrap();
    (config.default_retry, config.proxy_url) = (false, None);
    config
}

pub(crate) fn teardown_at(kubeconfig: &Path, args: &str) -> Teardown {
    Teardown::new(args.split_whitespace())
        .env("KUBECONFIG", kubeconfig)
        .with_report()
}
