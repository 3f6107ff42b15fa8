use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::Arc,
};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{MapAccess, Visitor},
};

/// A resource's tags or labels. Cheap to clone; build it with `collect`, which keeps the last value of each key.
///
/// Where a platform lets a key have several values, add them with [`insert_also`](Self::insert_also).
/// In JSON, such a key has an array, or is repeated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tags(Arc<[(String, String)]>);

impl Tags {
    /// The value of one tag. If the key has several values, this is the first in sorted order.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values(key).next()
    }

    /// Every value of one key, sorted.
    pub fn values<'t>(&'t self, key: &str) -> impl Iterator<Item = &'t str> + use<'t> {
        let start = self.0.partition_point(|(other, _)| other.as_str() < key);
        let rest = &self.0[start..];
        let count = rest.iter().take_while(|(other, _)| other == key).count();
        rest[..count].iter().map(|(_, value)| value.as_str())
    }

    /// Adds a value to a key, and keeps the values that it has. The engine reads all of them.
    ///
    /// ```
    /// let mut tags = teardown_core::Tags::from([("cluster", "red")]);
    /// tags.insert_also("cluster", "blue");
    /// assert!(tags.values("cluster").eq(["blue", "red"]));
    /// ```
    pub fn insert_also(&mut self, key: impl Into<String>, value: impl Into<String>) {
        let pair = (key.into(), value.into());
        if let Err(place) = self.0.binary_search(&pair) {
            let mut pairs = self.0.to_vec();
            pairs.insert(place, pair);
            self.0 = pairs.into();
        }
    }

    /// These tags, apart from every value of `keys`.
    #[must_use]
    pub fn without(&self, keys: &[&str]) -> Self {
        let stays = |(key, _): &&(String, String)| !keys.contains(&key.as_str());
        Self(self.0.iter().filter(stays).cloned().collect())
    }

    /// All tags, sorted by key and then by value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Whether there are no tags.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains(&self, key: &str, value: &str) -> bool {
        self.0
            .binary_search_by(|(k, v)| (k.as_str(), v.as_str()).cmp(&(key, value)))
            .is_ok()
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Tags {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        pairs
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect::<BTreeMap<_, _>>()
            .into()
    }
}

impl<K: Into<String>, V: Into<String>, const N: usize> From<[(K, V); N]> for Tags {
    fn from(pairs: [(K, V); N]) -> Self {
        pairs.into_iter().collect()
    }
}

impl From<BTreeMap<String, String>> for Tags {
    fn from(map: BTreeMap<String, String>) -> Self {
        Self(map.into_iter().collect())
    }
}

impl<S> From<HashMap<String, String, S>> for Tags {
    fn from(map: HashMap<String, String, S>) -> Self {
        map.into_iter().collect()
    }
}

/// A key that is repeated keeps all of its values.
impl From<Vec<(String, String)>> for Tags {
    fn from(mut pairs: Vec<(String, String)>) -> Self {
        pairs.sort_unstable();
        pairs.dedup();
        Self(pairs.into())
    }
}

/// A key with several values keeps only the last.
impl From<Tags> for BTreeMap<String, String> {
    fn from(tags: Tags) -> Self {
        tags.0.iter().cloned().collect()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a tag's value: a string, or an array of strings"
)]
enum Values<T> {
    One(T),
    Several(Vec<T>),
}

impl Serialize for Tags {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let by_key = self.0.chunk_by(|a, b| a.0 == b.0).map(|pairs| match pairs {
            [(key, value)] => (key, Values::One(value)),
            _ => {
                let values = pairs.iter().map(|(_, value)| value).collect();
                (&pairs[0].0, Values::Several(values))
            }
        });
        to.collect_map(by_key.collect::<Vec<_>>())
    }
}

impl<'de> Deserialize<'de> for Tags {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(EveryValue)
    }
}

/// A map would keep only one value of a repeated key, and so could lose another owner's mark.
struct EveryValue;

impl<'de> Visitor<'de> for EveryValue {
    type Value = Tags;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Tags, A::Error> {
        let mut pairs = Vec::new();
        while let Some((key, values)) = map.next_entry::<String, Values<String>>()? {
            match values {
                Values::One(value) => pairs.push((key, value)),
                Values::Several(values) => {
                    pairs.extend(values.into_iter().map(|value| (key.clone(), value)));
                }
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        Ok(Tags(pairs.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::Tags;

    #[test]
    fn json_keeps_every_value_of_a_key() {
        let expected = r#"{"a":"1","team":["blue","red"]}"#;
        for json in [expected, r#"{"team":"red","a":["1"],"team":"blue"}"#] {
            let tags: Tags = serde_json::from_str(json).unwrap();
            assert_eq!(serde_json::to_string(&tags).unwrap(), expected);
        }
    }
}
