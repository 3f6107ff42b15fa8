//! The provider: its regions, clients and credentials.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use aws_sdk_sts::operation::get_caller_identity::GetCallerIdentityOutput;
use teardown_core::{
    Context, Error, ErrorKind, Identity, Item, Key, Mark, Remedy, Resource, Result, Sink,
    StartError,
    kit::{ByKind, KindHandler},
};
use tokio::sync::OnceCell;

use crate::{
    Metadata,
    arn::{Arn, global_index_region, is_region, last_segment},
    clients::{Clients, Endpoints, signing_region},
    credentials::{Cached, as_role},
    discovery, environments,
    errors::DISABLE_PROTECTION,
    kinds::{ec2, iam, regional},
    marks, preflight,
    session::{Caller, Session},
};

/// Finds and deletes resources in one AWS account.
#[derive(Debug)]
pub struct Aws {
    config: SdkConfig,
    credentials: Cached,
    endpoints: Endpoints,
    given_regions: Vec<String>,
    /// If every enabled region is the target, these are learnt with the caller's identity.
    enabled_regions: Option<OnceLock<Vec<String>>>,
    /// Present if the target is a `metadata.json`.
    pub(crate) cluster: Option<Metadata>,
    clients: Mutex<HashMap<String, Arc<Clients>>>,
    zone_role: OnceCell<(Cached, Arc<Clients>)>,
    caller: OnceLock<Caller>,
    /// Set once the other regions are known to hold nothing of the owners'.
    pub(crate) nothing_elsewhere: OnceLock<()>,
    /// The snapshots that EC2 has deleted or not found. Their tags may still be listed for a while.
    pub(crate) gone_snapshots: tokio::sync::Mutex<HashSet<String>>,
    /// By volume, the snapshots that this run has started. EC2 may not list them at once.
    pub(crate) started_snapshots: tokio::sync::Mutex<HashMap<Key, String>>,
    pub(crate) preflight: preflight::Memory,
    pub(crate) memory: environments::Memory,
}

impl Aws {
    /// Looks where `metadata` says, with its `serviceEndpoints` and `hostedZoneRole`.
    pub fn for_cluster(config: &SdkConfig, metadata: &Metadata) -> Self {
        let mut aws = Self::new(config, vec![metadata.region().into()]);
        aws.endpoints = Endpoints {
            urls: metadata.platform.endpoints().into(),
            home_region: metadata.region().into(),
        };
        aws.cluster = Some(metadata.clone());
        aws
    }

    /// Looks in these regions. IAM and DNS are held while the owner has instances or networks in any other.
    pub fn in_regions<R: AsRef<str>>(
        config: &SdkConfig,
        regions: impl IntoIterator<Item = R>,
    ) -> Result<Self, StartError> {
        let mut regions: Vec<String> = regions
            .into_iter()
            .map(|region| region.as_ref().into())
            .collect();
        regions.sort();
        regions.dedup();
        match regions.iter().find(|region| !is_region(region)) {
            Some(region) => Err(StartError::Input(format!(
                "{region:?} is not the name of an AWS region"
            ))),
            None if regions.is_empty() => Err(StartError::Input("no AWS region was given".into())),
            None => Ok(Self::new(config, regions)),
        }
    }

    /// Looks in every region that the account has enabled. The region of `config` is asked which those are.
    pub fn in_all_regions(config: &SdkConfig) -> Result<Self, StartError> {
        let mut aws = Self::in_regions(config, config.region())?;
        aws.enabled_regions = Some(OnceLock::new());
        Ok(aws)
    }

    /// The target's regions. There is always one.
    pub(crate) fn regions(&self) -> &[String] {
        let enabled = self.enabled_regions.as_ref().and_then(OnceLock::get);
        enabled.unwrap_or(&self.given_regions)
    }

    async fn learn_regions(&self, cx: &Context) -> Result<()> {
        if let Some(enabled) = self
            .enabled_regions
            .as_ref()
            .filter(|it| it.get().is_none())
        {
            let mut regions = discovery::other_regions(&self.session(cx, "")).await?;
            regions.extend_from_slice(&self.given_regions);
            regions.sort();
            enabled.get_or_init(|| regions);
        }
        Ok(())
    }

    fn new(config: &SdkConfig, regions: Vec<String>) -> Self {
        Self {
            config: config.clone(),
            credentials: Cached::new(config.credentials_provider()),
            endpoints: Endpoints::default(),
            given_regions: regions,
            enabled_regions: None,
            cluster: None,
            clients: Mutex::default(),
            zone_role: OnceCell::new(),
            caller: OnceLock::new(),
            nothing_elsewhere: OnceLock::new(),
            gone_snapshots: Default::default(),
            started_snapshots: Default::default(),
            preflight: Default::default(),
            memory: Default::default(),
        }
    }

    /// An empty region stands for the global services.
    pub(crate) fn session<'a>(&'a self, cx: &'a Context, region: &str) -> Session<'a> {
        static UNKNOWN: Caller = Caller {
            partition: String::new(),
            account: String::new(),
            arn: String::new(),
        };
        let region = if region.is_empty() {
            self.given_regions.first().map_or("", String::as_str)
        } else {
            region
        };
        let mut known = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || {
            Arc::new(Clients::new(
                &self.config,
                &self.credentials,
                region,
                self.endpoints.clone(),
            ))
        };
        let clients = known.entry(region.into()).or_insert_with(new).clone();
        Session {
            provider: self,
            cx,
            caller: self.caller.get().unwrap_or(&UNKNOWN),
            clients,
        }
    }

    /// A session as `hostedZoneRole`, and the role's account.
    pub(crate) async fn zone_role_session<'a>(
        &'a self,
        cx: &'a Context,
    ) -> Option<(Session<'a>, &'a str)> {
        let role = self.cluster.as_ref()?.platform.zone_role()?;
        let base = self.session(cx, "");
        let assume = || async {
            let mut sts = base.config.to_builder();
            if let Some(url) = self.endpoints.get(&["sts"], &base.region) {
                sts = sts.endpoint_url(url);
                if let Some(region) = signing_region("sts", &base.region, Some(url)) {
                    sts = sts.region(Region::new(region));
                }
            }
            let credentials = Cached::new(Some(as_role(&sts.build(), role).await));
            // Route 53 is global, so the region matters only to the tag index.
            let clients = Clients::new(
                &self.config,
                &credentials,
                global_index_region(&base.caller.partition).unwrap_or(&base.region),
                self.endpoints.clone(),
            );
            (credentials, Arc::new(clients))
        };
        let clients = self.zone_role.get_or_init(assume).await.1.clone();
        Some((Session { clients, ..base }, Arn::parse(role)?.account))
    }

    /// Only what was found through `hostedZoneRole` names an account.
    pub(crate) async fn session_for<'a>(
        &'a self,
        cx: &'a Context,
        resource: &Resource,
    ) -> Session<'a> {
        if resource.account.is_some()
            && let Some((session, _)) = self.zone_role_session(cx).await
        {
            return session;
        }
        self.session(cx, resource.key.scope())
    }

    /// Says where a listing failed, unless that is the only region.
    pub(crate) fn in_region(&self, region: &str, error: Error) -> Error {
        if region.is_empty() || self.regions() == [region] {
            return error;
        }
        error.with_detail(&format!("in {region}"))
    }

    /// An opt-in region may refuse credentials that the others take.
    async fn ask_who_calls(&self, cx: &Context) -> Result<GetCallerIdentityOutput> {
        let ask = async |region: &str| {
            let aws = self.session(cx, region);
            aws.send("sts:GetCallerIdentity", || {
                aws.sts().get_caller_identity().send()
            })
            .await
        };
        let mut answer = ask("").await;
        for region in self.given_regions.iter().skip(1) {
            if answer
                .as_ref()
                .is_err_and(|it| it.kind() == ErrorKind::Credentials)
            {
                answer = ask(region).await;
            }
        }
        answer
    }

    fn own_identity(&self, arn: Arn<'_>) -> Vec<Key> {
        match arn.resource.split('/').collect::<Vec<_>>()[..] {
            ["user", ..] => vec![iam::key(iam::USER, last_segment(arn.resource))],
            // A role that an instance assumes has the instance's id as its session name.
            ["assumed-role", role, session] => {
                let instances = self
                    .regions()
                    .iter()
                    .map(|region| Key::new(ec2::INSTANCE, region, session));
                instances.chain([iam::key(iam::ROLE, role)]).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[async_trait]
impl ByKind for Aws {
    const NAME: &str = "aws";

    fn handlers(&self) -> &[&dyn KindHandler<Self>] {
        regional::all()
    }

    fn other_kinds(&self) -> Option<&dyn KindHandler<Self>> {
        Some(&regional::OTHERS)
    }

    fn other_listings(&self) -> &[&str] {
        &discovery::CHECKS
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        let reply = self.ask_who_calls(cx).await?;
        self.learn_regions(cx).await?;
        let unreadable = || {
            Error::new(
                ErrorKind::Invalid,
                "the caller's identity has no readable ARN",
            )
        };
        let arn = reply.arn().and_then(Arn::parse).ok_or_else(unreadable)?;
        let account = reply.account().unwrap_or(arn.account);
        self.caller.get_or_init(|| Caller {
            partition: arn.partition.into(),
            account: account.into(),
            arn: reply.arn().unwrap_or_default().into(),
        });
        let description = format!("AWS account {account} ({})", self.regions().join(", "));
        Ok(Identity::new(account, description)
            .with_principal(reply.arn())
            .with_caller(self.own_identity(arn)))
    }

    fn marks(&self) -> Vec<Mark> {
        marks::all()
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        discovery::run(self, cx, sink).await;
        Ok(())
    }

    async fn holders(&self, cx: &Context, item: &Item, _refusal: &Error) -> Result<Vec<Resource>> {
        let aws = self.session_for(cx, item).await;
        let holders = discovery::holders(&aws, item).await?;
        Ok(holders
            .into_iter()
            .map(|it| environments::explain(&aws, it))
            .collect())
    }

    async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
        preflight::ask(&self.session(cx, item.key.scope()), item).await
    }

    fn remedies(&self) -> Vec<Remedy> {
        let own = [
            Remedy::new(
                DISABLE_PROTECTION,
                "Someone may have protected it on purpose.",
            ),
            Remedy::new(
                marks::DELETE_BACKUPS,
                "A backup may be the only copy of the cluster's data.",
            ),
        ];
        own.into_iter().chain(environments::remedies()).collect()
    }

    async fn refresh_credentials(&self) {
        self.credentials.forget().await;
        if let Some((assumed, _)) = self.zone_role.get() {
            assumed.forget().await;
        }
    }
}
