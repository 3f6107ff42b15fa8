//! A control plane, and the command pointed at it.

use std::{
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Instant,
};

use serde_json::Value;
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
        // A run that hangs then fails with its report.
        let limit = if args.contains("--deadline") {
            ""
        } else {
            "--deadline 2m"
        };
        self.teardown(&format!("destroy --yes {args} {limit}"))
            .run()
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

    /// A kubeconfig for the person `name`, who has a cluster role in the namespace of that name and nothing else.
    pub(crate) fn tenant(&self, name: &str, role: &str) -> PathBuf {
        self.kubectl(&format!(
            "create rolebinding tenant -n {name} --clusterrole {role} --user {name}"
        ));
        wait_until("the role counts", || {
            self.attempt(&format!("auth can-i list pods -n {name} --as {name}"), "")
                .status
                .success()
        });
        let mut config = self.admin_config();
        config["users"][0]["user"]["as"] = name.into();
        self.write(&format!("kubeconfig-{name}"), config.to_string())
    }

    pub(crate) fn admin_config(&self) -> Value {
        serde_json::from_str(&self.kubectl("config view --raw -o json")).unwrap()
    }

    /// Writes a file that lasts as long as the control plane.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.kubeconfig().with_file_name(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn has(&self, object: &str) -> bool {
        let found = self.get(object);
        found.is_object() && found["metadata"]["deletionTimestamp"].is_null()
    }

    pub(crate) fn start_audited() -> Self {
        Self(ControlPlane::start_audited())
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
