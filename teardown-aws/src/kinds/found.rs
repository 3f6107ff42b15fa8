use aws_smithy_types::DateTime;
use teardown_core::{Error, Key, Resource, Tags, Timestamp};

/// A resource, and the leads that discovery should follow from it.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub(crate) resource: Resource,
    /// If the resource is ours, the rest of this VPC may hold or need it.
    pub(crate) vpc: Option<String>,
    /// What holds it, to be looked up by id.
    pub(crate) holders: Vec<Key>,
    /// What may be ours if it is, to be looked up by id.
    pub(crate) parts: Vec<Key>,
    /// Its tags have not been read, since its kind is plentiful. It is looked up only if it links to something of ours.
    pub(crate) is_unread: bool,
}

impl From<Resource> for Found {
    fn from(resource: Resource) -> Self {
        Self {
            resource,
            vpc: None,
            holders: Vec::new(),
            parts: Vec::new(),
            is_unread: false,
        }
    }
}

impl Found {
    pub(crate) fn new(key: Key, tags: Tags) -> Self {
        let mut resource = Resource::new(key).tagged(tags);
        resource.name = resource
            .tags
            .get("Name")
            .filter(|name| !name.is_empty())
            .map(Into::into);
        resource.into()
    }

    pub(crate) fn with(mut self, change: impl FnOnce(Resource) -> Resource) -> Self {
        self.resource = change(self.resource);
        self
    }

    /// Adds one link or claim for each key.
    pub(crate) fn each(
        self,
        keys: impl IntoIterator<Item = Key>,
        link: impl Fn(Resource, Key) -> Resource,
    ) -> Self {
        self.with(|resource| keys.into_iter().fold(resource, link))
    }

    pub(crate) fn uses(self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.each(keys, Resource::uses)
    }

    pub(crate) fn used_by(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        let keys: Vec<_> = keys.into_iter().collect();
        self.holders.extend(keys.iter().cloned());
        self.each(keys, Resource::used_by)
    }

    /// The resource stays if any of `keys` stays, so discovery looks them up.
    pub(crate) fn needed_by(mut self, keys: Vec<Key>) -> Self {
        self.holders.extend(keys.iter().cloned());
        self.each(keys, Resource::needed_by)
    }

    pub(crate) fn with_parts(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.parts.extend(keys);
        self
    }

    pub(crate) fn in_vpc(mut self, vpc: Option<&str>) -> Self {
        self.vpc = vpc.map(Into::into);
        self
    }

    /// Lies in a VPC, and has to go before it.
    pub(crate) fn holds_vpc(self, vpc: Option<&str>) -> Self {
        let key = vpc.map(|vpc| Key::new(super::ec2::VPC, self.resource.key.scope(), vpc));
        self.in_vpc(vpc).uses(key)
    }

    pub(crate) fn data(mut self, field: &str, value: impl Into<serde_json::Value>) -> Self {
        self.resource.data[field] = value.into();
        self
    }

    pub(crate) fn size(self, bytes: Option<i64>) -> Self {
        let bytes = bytes.and_then(|it| u64::try_from(it).ok());
        self.with(|resource| bytes.into_iter().fold(resource, Resource::with_size))
    }

    pub(crate) fn draining(mut self, draining: bool) -> Self {
        self.resource.draining = draining;
        self
    }

    pub(crate) fn obstacle(mut self, obstacle: Option<Error>) -> Self {
        self.resource.obstacle = self.resource.obstacle.or(obstacle);
        self
    }

    pub(crate) fn incarnation(mut self, incarnation: Option<&str>) -> Self {
        self.resource.incarnation = incarnation.map(Into::into);
        self
    }

    pub(crate) fn created(mut self, time: Option<&DateTime>) -> Self {
        self.resource.created = time.and_then(|time| Timestamp::from_second(time.secs()).ok());
        self
    }

    /// The strings in a list in the resource's data.
    pub(crate) fn strings<'r>(
        resource: &'r Resource,
        field: &str,
    ) -> impl Iterator<Item = &'r str> + use<'r> {
        resource.data[field]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(serde_json::Value::as_str)
    }
}

/// Converts an SDK's list of tags. Each service has its own type, with optional or required fields.
macro_rules! tags {
    ($list:expr) => {
        $list
            .iter()
            .filter_map(|tag| {
                let (key, value): (Option<&str>, Option<&str>) =
                    (tag.key().into(), tag.value().into());
                Some((key?, value.unwrap_or_default()))
            })
            .collect::<teardown_core::Tags>()
    };
}

pub(crate) use tags;
