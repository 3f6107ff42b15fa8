//! One vCenter's SOAP services, and the session that they share.

use std::sync::Arc;

use reqwest::Method;
use teardown_core::{Api, Context, Error, ErrorKind, Result, StartError};
use teardown_https::{Client, Reply, Tls, malformed};
use tokio::sync::{Mutex, OnceCell};

use super::{
    Element, Reference,
    faults::{NO_SESSION, STALE_ARGUMENT, from_fault, from_localized_fault},
    tagging::Tagging,
    text,
};
use crate::metadata::Login;

const TRUST_HINT: &str = "Put the vCenter's CA in SSL_CERT_FILE, or its certificate's thumbprint in TEARDOWN_VSPHERE_THUMBPRINT.";
const COOKIE: &str = "vmware_soap_session=";
/// The API version for the first call, which every vCenter that OpenShift supports accepts. Later calls use the
/// server's own version.
const FIRST_VERSION: &str = "6.5";
/// The most sessions that one call may open. If it needs more, something is ending them faster than they can be used.
pub(super) const SESSIONS_FOR_A_CALL: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Service {
    Vim,
    Policies,
    Volumes,
}

impl Service {
    fn path_and_namespace(self) -> (&'static str, &'static str) {
        match self {
            Self::Vim => ("/sdk", "urn:vim25"),
            Self::Policies => ("/pbm", "urn:pbm"),
            Self::Volumes => ("/vsanHealth", "urn:vsan"),
        }
    }
}

pub(crate) struct VCenter {
    pub(super) http: Client,
    pub(super) login: Login,
    pub(super) tagging: Tagging,
    content: OnceCell<Element>,
    /// The session's cookie. A refused password is remembered, since trying it again can lock the account.
    session: Mutex<Option<Result<Arc<str>>>>,
}

impl VCenter {
    pub(crate) fn new(login: &Login, tls: &Tls) -> Result<Self, StartError> {
        Ok(Self {
            http: Client::new(&login.server, 443, tls, TRUST_HINT)?,
            login: login.clone(),
            tagging: Tagging::default(),
            content: OnceCell::new(),
            session: Mutex::default(),
        })
    }

    /// The scope of its resources' keys.
    pub(crate) fn address(&self) -> &str {
        self.http.address()
    }

    pub(crate) fn user(&self) -> &str {
        &self.login.user
    }

    pub(super) fn api(&self, name: &'static str) -> Api {
        Api::new(name).bucket(self.address().to_owned())
    }

    /// What the server says of itself, and the objects at which its services begin.
    pub(crate) async fn content(&self, cx: &Context) -> Result<&Element> {
        let method = "RetrieveServiceContent";
        let body = Reference::new("ServiceInstance", "ServiceInstance").xml("_this");
        let ask = || async {
            let reply = self.post(Service::Vim, method, &body, None).await?;
            let content = answer(&reply)?.at("returnval").clone();
            match content.at("propertyCollector").exists() {
                true => Ok(content),
                false => Err(malformed("is not a vCenter's")),
            }
        };
        self.content
            .get_or_try_init(|| cx.call(self.api(method), ask))
            .await
    }

    pub(crate) async fn sign_in(&self, cx: &Context) -> Result<Arc<str>> {
        let mut session = self.session.lock().await;
        if let Some(known) = &*session {
            return known.clone();
        }
        let manager = self.content(cx).await?.at("sessionManager").reference();
        let Login { user, password, .. } = &self.login;
        let body = manager.xml("_this") + &text("userName", user) + &text("password", password);
        // A refusal is the inner error, which the engine does not repeat.
        let ask = || async {
            let reply = self.post(Service::Vim, "Login", &body, None).await?;
            match answer(&reply) {
                Ok(_) => cookie(&reply).map(Ok),
                Err(error) if error.kind() == ErrorKind::Credentials => {
                    Ok(Err(self.refused_login()))
                }
                Err(error) if error.kind() == ErrorKind::Invalid => Err(Error::new(
                    ErrorKind::Invalid,
                    format!("{} rejected the login request as invalid", self.address()),
                )),
                Err(error) => Err(error),
            }
        };
        let outcome = cx.call(self.api("Login"), ask).await?;
        session.insert(outcome).clone()
    }

    pub(super) fn refused_login(&self) -> Error {
        let message = format!("{} refused the password of {}", self.address(), self.user());
        Error::new(ErrorKind::Credentials, message)
            .with_code("InvalidLogin")
            .with_hint("Correct the user or password in metadata.json.")
    }

    /// Calls a method of `this`, and gives the element that holds each `returnval`.
    pub(crate) async fn invoke(
        &self,
        cx: &Context,
        service: Service,
        method: &'static str,
        this: &Reference,
        arguments: &str,
    ) -> Result<Element> {
        let body = this.xml("_this") + arguments;
        for _ in 0..SESSIONS_FOR_A_CALL {
            let cookie = self.sign_in(cx).await?;
            let ask = || async {
                match answer(&self.post(service, method, &body, Some(&cookie)).await?) {
                    Err(error) if error.code() == Some(NO_SESSION) => Ok(None),
                    // The same argument would be refused again, so the caller has to begin anew.
                    Err(error) if error.code() == Some(STALE_ARGUMENT) => {
                        Ok(Some(Err(error.with_operation(method))))
                    }
                    answer => Ok(Some(Ok(answer?))),
                }
            };
            if let Some(answer) = cx.call(self.api(method), ask).await? {
                return answer;
            }
            let mut session = self.session.lock().await;
            session.take_if(|it| it.as_ref() == Ok(&cookie));
        }
        Err(self.sessions_end().with_operation(method))
    }

    pub(super) fn sessions_end(&self) -> Error {
        let message = format!(
            "{} accepts the login, but then rejects the session that it issued",
            self.address()
        );
        Error::new(ErrorKind::Transient, message).with_code(NO_SESSION)
    }

    async fn post(
        &self,
        service: Service,
        method: &str,
        body: &str,
        cookie: Option<&str>,
    ) -> Result<Reply> {
        let (path, namespace) = service.path_and_namespace();
        let own_version = self.content.get().map(|it| it.text_at("about.apiVersion"));
        // As in VMware's Go client, the volume service is told the version of vim25.
        let (action, header) = match (service, cookie) {
            (Service::Policies, Some(cookie)) => {
                let session = text("vcSessionCookie", cookie.trim_matches('"'));
                (
                    "urn:pbm/2.0".into(),
                    format!("<s:Header>{session}</s:Header>"),
                )
            }
            _ => (
                format!("urn:vim25/{}", own_version.unwrap_or(FIRST_VERSION)),
                String::new(),
            ),
        };
        let envelope = format!(
            r#"<?xml version="1.0" encoding="UTF-8"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xsd="http://www.w3.org/2001/XMLSchema">{header}<s:Body><{method} xmlns="{namespace}">{body}</{method}></s:Body></s:Envelope>"#
        );
        let mut request = self
            .http
            .request(Method::POST, path)
            .header("Content-Type", "text/xml; charset=utf-8")
            .header("SOAPAction", action)
            .body(envelope);
        if let Some(cookie) = cookie {
            request = request.header("Cookie", format!("{COOKIE}{cookie}"));
        }
        self.http.send(request).await
    }
}

fn cookie(reply: &Reply) -> Result<Arc<str>> {
    let mut cookies = reply.headers.get_all("set-cookie").into_iter();
    let value = cookies.find_map(|it| it.to_str().ok()?.strip_prefix(COOKIE)?.split(';').next());
    value
        .map(Arc::from)
        .ok_or_else(|| malformed("has no session"))
}

fn answer(reply: &Reply) -> Result<Element> {
    let document = Element::parse(&reply.body);
    let fault = document.as_ref().map(|it| it.at("Envelope.Body.Fault"));
    if let Some(fault) = fault.ok().filter(|it| it.exists()) {
        return Err(from_fault(
            fault.at("detail").first_child(),
            fault.text_at("faultstring"),
        ));
    }
    if !reply.status.is_success() {
        return Err(reply.foreign_error());
    }
    let answer = document?.at("Envelope.Body").first_child().clone();
    if !answer.name.ends_with("Response") {
        return Err(malformed("is no SOAP response"));
    }
    // A read without a session succeeds, with a fault in place of each property.
    let objects = answer.at("returnval").all("objects");
    let mut missing = objects.flat_map(|it| it.all("missingSet"));
    let no_session = missing.find(|it| it.at("fault.fault").class == NO_SESSION);
    if let Some(error) = no_session.map(|it| from_localized_fault(it.at("fault"))) {
        return Err(error);
    }
    drop(missing);
    Ok(answer)
}
