//! Reads the properties of managed objects.

use std::collections::HashSet;

use teardown_core::{Context, Error, ErrorKind, Result};
use teardown_https::malformed;

use super::{Element, Reference, STALE_ARGUMENT, Service, VCenter, from_localized_fault, text};

/// How many times a listing may start over.
pub(crate) const BEGINNINGS: usize = 5;
const GONE: &str = "ManagedObjectNotFound";

/// A managed object, with the properties that were asked for.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub(crate) reference: Reference,
    content: Element,
}

impl Object {
    /// `None` if the object has gone.
    fn new(content: &Element) -> Option<Self> {
        let mut missing = content.all("missingSet");
        let is_gone = missing.any(|it| it.at("fault.fault").class == GONE);
        (!is_gone).then(|| Self {
            reference: content.at("obj").reference(),
            content: content.clone(),
        })
    }

    /// A property that could not be read is an error, and never an empty value.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(missing) = self.content.all("missingSet").next() else {
            return Ok(());
        };
        let error = not_gone(from_localized_fault(missing.at("fault")));
        Err(error.with_detail(&format!(
            "reading {} of {}",
            missing.text_at("path"),
            self.reference.id
        )))
    }

    /// One that is not set reads as empty.
    pub(crate) fn property(&self, name: &str) -> &Element {
        let mut all = self.content.all("propSet");
        let found = all.find(|it| it.text_at("name") == name);
        found.unwrap_or(&self.content).at("val")
    }

    /// vSphere escapes `/`, `\` and `%` in the names of its inventory.
    pub(crate) fn name(&self) -> String {
        let escaped = &self.property("name").text;
        escaped
            .replace("%2f", "/")
            .replace("%5c", "\\")
            .replace("%25", "%")
    }
}

/// Makes a not-found error transient, for when it is about something other than the resource.
fn not_gone(error: Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => error.with_kind(ErrorKind::Transient),
        _ => error,
    }
}

fn property_set(class: &str, paths: &[&str]) -> String {
    let paths: String = paths.iter().map(|it| text("pathSet", it)).collect();
    format!("<propSet>{}{paths}</propSet>", text("type", class))
}

impl VCenter {
    /// `None` if it has gone.
    pub(crate) async fn read(
        &self,
        cx: &Context,
        object: &Reference,
        paths: &[&str],
    ) -> Result<Option<Object>> {
        let spec = format!(
            "{}<objectSet>{}</objectSet>",
            property_set(&object.class, paths),
            object.xml("obj")
        );
        match self.retrieve(cx, &spec).await {
            Ok(found) => match found.first() {
                Some(content) => Object::new(content)
                    .map(|it| it.check().map(|()| it))
                    .transpose(),
                None => Err(malformed("describes no object")),
            },
            Err(error) if error.code() == Some(GONE) => Ok(None),
            Err(error) => Err(not_gone(error)),
        }
    }

    /// Every object of these classes that the user may see, with the properties given for its class.
    ///
    /// The caller has to [check](Object::check) each, since the user may see an object and not all of it.
    pub(crate) async fn inventory(
        &self,
        cx: &Context,
        wanted: &[(&str, &[&str])],
    ) -> Result<Vec<Object>> {
        let mut beginnings = 1;
        let contents = loop {
            let session = self.sign_in(cx).await?;
            let error = match self.read_view(cx, wanted).await {
                Ok(contents) => break contents,
                Err(error) => error,
            };
            // A page token cannot be reused after its reply is lost. The token and the view both end with their
            // session.
            let has_lost_its_place =
                error.code() == Some(STALE_ARGUMENT) || self.sign_in(cx).await? != session;
            if !has_lost_its_place || beginnings == BEGINNINGS {
                return Err(not_gone(error));
            }
            beginnings += 1;
        };
        // Each datacenter has folders.
        if contents.is_empty() {
            let message = format!(
                "the user {} cannot see any object in vCenter {}",
                self.user(),
                self.address()
            );
            return Err(Error::new(ErrorKind::Denied, message));
        }
        Ok(contents.iter().filter_map(Object::new).collect())
    }

    async fn read_view(&self, cx: &Context, wanted: &[(&str, &[&str])]) -> Result<Vec<Element>> {
        let content = self.content(cx).await?;
        let manager = content.at("viewManager").reference();
        let classes: String = wanted
            .iter()
            .map(|(class, _)| text("type", class))
            .collect();
        let arguments = content.at("rootFolder").reference().xml("container")
            + &classes
            + &text("recursive", true);
        let made = self
            .invoke(
                cx,
                Service::Vim,
                "CreateContainerView",
                &manager,
                &arguments,
            )
            .await?;
        let view = made.at("returnval").reference();

        let properties: String = wanted
            .iter()
            .map(|(class, paths)| property_set(class, paths))
            .collect();
        let members = r#"<selectSet xsi:type="TraversalSpec"><type>ContainerView</type><path>view</path></selectSet>"#;
        let spec = format!(
            "{properties}<objectSet>{}<skip>true</skip>{members}</objectSet>",
            view.xml("obj")
        );
        let contents = self.retrieve(cx, &spec).await;
        // A view that stays ends with the session.
        let _ = self
            .invoke(cx, Service::Vim, "DestroyView", &view, "")
            .await;
        contents
    }

    async fn retrieve(&self, cx: &Context, spec: &str) -> Result<Vec<Element>> {
        let collector = self.content(cx).await?.at("propertyCollector").reference();
        let mut method = "RetrievePropertiesEx";
        let mut arguments = format!("<specSet>{spec}</specSet><options></options>");
        let mut contents = Vec::new();
        let mut tokens = HashSet::new();
        loop {
            let answer = self
                .invoke(cx, Service::Vim, method, &collector, &arguments)
                .await?;
            let page = answer.at("returnval");
            contents.extend(page.all("objects").cloned());
            let token = page.text_at("token");
            if token.is_empty() {
                return Ok(contents);
            }
            // vCenter may give one token for all pages, so only a repeat of both means a loop.
            if !tokens.insert((token.to_owned(), page.text_at("objects.obj").to_owned())) {
                return Err(malformed("repeats a page"));
            }
            method = "ContinueRetrievePropertiesEx";
            arguments = text("token", token);
        }
    }
}
