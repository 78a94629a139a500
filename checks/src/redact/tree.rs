//! Changing every string of the facts by its type. A field is private unless it is named here, so
//! a new one needs no thought. Keys and the words of enums are not strings to serde.

use serde::Serialize;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::{Error, Map, Value};

use crate::facts::{Gfx, Version};
use crate::text::sensitive::secrets::is_secret_name;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Path,
    /// One word or a list of paths, which a fix may put in a command.
    Value,
    /// A word of a container's options, in which /root is not the user's home.
    ContainerWord,
    Prose,
    /// What a variable or an option that is named like a secret is given.
    Secret,
}

/// Whether the field holds the doctor's own names for things. They are compared, never private.
fn is_ours(owner: &str, field: &str) -> bool {
    matches!(
        (owner, field),
        ("Recorded", _)
            | ("EnvChange", "variable")
            | ("Request", "allow")
            | ("Sighting", "shows")
            | ("SavedPlan", "workload")
    )
}

type Change<'a> = &'a dyn Fn(&str, Kind) -> String;

pub(super) fn map<T: Serialize + DeserializeOwned>(value: &T, change: Change) -> Result<T, Error> {
    T::deserialize(Node { value: serde_json::to_value(value)?, kind: None, change: Some(change) })
}

struct Node<'a> {
    value: Value,
    /// What the types above it say that its strings are.
    kind: Option<Kind>,
    change: Option<Change<'a>>,
}

impl<'a> Node<'a> {
    fn child(&self, value: Value, is_secret: bool) -> Self {
        Self { value, kind: is_secret.then_some(Kind::Secret), change: self.change }
    }

    /// Without an `owner`, the keys are data, as in the environment, or an enum has its tag there.
    fn fields<'de>(
        &self,
        owner: Option<&str>,
        fields: Map<String, Value>,
    ) -> MapDeserializer<'de, std::vec::IntoIter<(String, Self)>, Error> {
        let field = |(key, value): (String, Value)| {
            let is_secret = owner.is_none() && is_secret_name(&key);
            let mut node = self.child(value, is_secret);
            if (owner, &*key) == (Some("Word"), "text") {
                node.kind = Some(Kind::ContainerWord);
            }
            node.change.take_if(|_| owner.map_or(key == "kind", |owner| is_ours(owner, &key)));
            match self.change.filter(|_| key.contains(['/', '\\'])) {
                Some(change) => (change(&key, Kind::Path), node),
                None => (key, node),
            }
        };
        MapDeserializer::new(fields.into_iter().map(field).collect::<Vec<_>>().into_iter())
    }
}

/// A version and a target are saved as strings, and must open again.
fn kind_of(text: &str) -> Option<Kind> {
    if Version::leading(text).is_some_and(|version| version.to_string() == text)
        || Gfx::find(text).is_some_and(|gfx| gfx.to_string() == text)
    {
        return None;
    }
    Some(if text.starts_with('/') || !text.contains(' ') { Kind::Value } else { Kind::Prose })
}

impl<'de> Deserializer<'de> for Node<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        match self.value.take() {
            Value::String(text) => match self.change.zip(self.kind.or_else(|| kind_of(&text))) {
                Some((change, kind)) => visitor.visit_string(change(&text, kind)),
                None => visitor.visit_string(text),
            },
            Value::Array(items) => {
                let is_an_option = |word: &str| word.starts_with('-') && !word.contains(['=', ' ']);
                let mut is_next_secret = false;
                visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(|item| {
                    let asks = item.as_str().is_some_and(|w| is_an_option(w) && is_secret_name(w));
                    self.child(item, std::mem::replace(&mut is_next_secret, asks))
                })))
            }
            Value::Object(fields) => visitor.visit_map(self.fields(None, fields)),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let kind = self.kind.or(match name {
            "FilePath" => Some(Kind::Path),
            "Private" => Some(Kind::Secret),
            _ => None,
        });
        visitor.visit_newtype_struct(Self { kind, ..self })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.value.take() {
            Value::Object(fields) => visitor.visit_map(self.fields(Some(name), fields)),
            value => Self { value, ..self }.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        mut self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.value.take() {
            Value::Object(variant) => {
                visitor.visit_enum(MapAccessDeserializer::new(self.fields(Some(name), variant)))
            }
            word => word.deserialize_enum(name, variants, visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
