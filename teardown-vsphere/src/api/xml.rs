//! The XML of SOAP: a reply as a tree, and text that is safe in a request.

use std::fmt;

use quick_xml::{
    NsReader, XmlVersion,
    escape::{escape, unescape},
    events::{BytesStart, Event},
    name::{Namespace, ResolveResult},
};
use teardown_core::Result;
use teardown_https::malformed;

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";
const DEEPEST: usize = 128;

/// An element, known by its name without a prefix. One that is absent reads as empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Element {
    pub(crate) name: String,
    /// Its `xsi:type`, without a prefix.
    pub(crate) class: String,
    /// The `type` of the object that it refers to.
    target_type: String,
    pub(crate) text: String,
    pub(crate) children: Vec<Element>,
}

static ABSENT: Element = Element {
    name: String::new(),
    class: String::new(),
    target_type: String::new(),
    text: String::new(),
    children: Vec::new(),
};

impl Element {
    /// The document, whose one child is its root element.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        Self::read(&mut NsReader::from_str(&text))
            .ok_or_else(|| malformed("is not well-formed XML of at most 128 levels"))
    }

    fn read(reader: &mut NsReader<&[u8]>) -> Option<Self> {
        reader.config_mut().expand_empty_elements = true;
        let mut parents = Vec::new();
        let mut current = Self::default();
        loop {
            match reader.read_event().ok()? {
                Event::Start(_) if parents.len() == DEEPEST => return None,
                Event::Start(start) => {
                    parents.push(current);
                    current = Self::open(&start, reader)?;
                }
                Event::End(_) => {
                    let child = std::mem::replace(&mut current, parents.pop()?);
                    current.children.push(child);
                }
                Event::Text(text) => current.text.push_str(&text),
                Event::CData(text) => current.text.push_str(&text),
                Event::GeneralRef(name) => {
                    let entity = format!("&{};", &*name);
                    current.text.push_str(&unescape(&entity).ok()?);
                }
                Event::Eof => return parents.is_empty().then_some(current),
                _ => {}
            }
        }
    }

    fn open(start: &BytesStart<'_>, reader: &NsReader<&[u8]>) -> Option<Self> {
        let mut element = Self {
            name: start.local_name().into_inner().into(),
            ..Self::default()
        };
        for attribute in start.attributes() {
            let attribute = attribute.ok()?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
            let (namespace, name) = reader.resolver().resolve_attribute(attribute.key);
            match (namespace, name.into_inner()) {
                (ResolveResult::Bound(Namespace(SCHEMA_INSTANCE)), "type") => {
                    element.class = value.rsplit(':').next()?.into();
                }
                (ResolveResult::Unbound, "type") => element.target_type = value.into(),
                _ => {}
            }
        }
        Some(element)
    }

    pub(crate) fn exists(&self) -> bool {
        !self.name.is_empty()
    }

    pub(crate) fn all<'e>(&'e self, name: &'e str) -> impl Iterator<Item = &'e Self> {
        self.children.iter().filter(move |it| it.name == name)
    }

    /// The first element at a path such as `backing.fileName`.
    pub(crate) fn at(&self, path: &str) -> &Self {
        path.split('.').fold(self, |parent, name| {
            let mut children = parent.children.iter();
            children.find(|it| it.name == name).unwrap_or(&ABSENT)
        })
    }

    pub(crate) fn first_child(&self) -> &Self {
        self.children.first().unwrap_or(&ABSENT)
    }

    pub(crate) fn text_at(&self, path: &str) -> &str {
        &self.at(path).text
    }

    pub(crate) fn reference(&self) -> Reference {
        Reference::new(&self.target_type, &self.text)
    }
}

/// Names a managed object within one vCenter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Reference {
    pub(crate) class: String,
    pub(crate) id: String,
}

impl Reference {
    pub(crate) fn new(class: &str, id: &str) -> Self {
        Self {
            class: class.into(),
            id: id.into(),
        }
    }

    /// As an element of a request.
    pub(crate) fn xml(&self, name: &str) -> String {
        let (class, id) = (escape(&self.class), escape(&self.id));
        format!(r#"<{name} type="{class}">{id}</{name}>"#)
    }
}

/// An element of a request that holds only text.
pub(crate) fn text(name: &str, value: impl fmt::Display) -> String {
    format!("<{name}>{}</{name}>", escape(value.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_read_by_its_namespace_and_text_survives_escaping() {
        let name = r#"a<&>"'é"#;
        let xml = format!(
            r#"<p:a xmlns:p="urn:p" xmlns:i="{SCHEMA_INSTANCE}"><b i:type="p:Ref" type="Folder">f-1</b>{}</p:a>"#,
            text("c", name)
        );
        let document = Element::parse(xml.as_bytes()).unwrap();
        assert_eq!(document.at("a.b").class, "Ref");
        assert_eq!(
            document.at("a.b").reference(),
            Reference::new("Folder", "f-1")
        );
        assert_eq!(document.text_at("a.c"), name);
    }

    #[test]
    fn what_is_cut_short_or_too_deep_is_refused() {
        let deep = "<a>".repeat(100_000) + &"</a>".repeat(100_000);
        for xml in ["<a><b></b>", "<a>&unknown;</a>", "</a>", &deep] {
            assert!(Element::parse(xml.as_bytes()).is_err());
        }
    }
}
