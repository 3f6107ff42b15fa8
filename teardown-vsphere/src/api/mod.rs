//! The APIs of one vCenter: vim25, storage policies and container storage over SOAP, and tags over REST.

mod faults;
mod properties;
mod soap;
mod tagging;
mod tasks;
mod xml;

pub(crate) use faults::{STALE_ARGUMENT, from_localized_fault};
pub(crate) use properties::{BEGINNINGS, Object};
pub(crate) use soap::{Service, VCenter};
pub(crate) use tagging::Label;
pub(crate) use tasks::Task;
pub(crate) use xml::{Element, Reference, text};
