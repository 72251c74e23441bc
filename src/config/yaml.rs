//! YAML as a tree that remembers where each value stands.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use serde_saphyr::{Spanned, UserMessageFormatter};

use super::{Issue, Location};

#[derive(Debug, Clone, PartialEq)]
pub struct Yaml {
    pub line: u32,
    pub column: u32,
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// Null, a boolean, a number or a string.
    Scalar(Json),
    List(Vec<Yaml>),
    Map(Vec<(Key, Yaml)>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Key {
    pub line: u32,
    pub column: u32,
    pub name: String,
}

impl Yaml {
    pub fn parse(file: &str, text: &str) -> Result<Self, Issue> {
        // `no` and `007` are names more often than they are false and 7.
        let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true, with_snippet: false };
        serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            let (line, column) = error.location().map_or((1, 1), |at| position(&at));
            let rendered = error.render_with_formatter(&UserMessageFormatter);
            let cause = rendered.rsplit_once(" at line ").map_or(rendered.as_str(), |(cause, _)| cause);
            let fix = if cause.contains("duplicate") {
                "keep one of the two"
            } else if cause.contains("single YAML document") {
                "remove the `---` above this line, or move what follows it to a file of its own"
            } else if text.lines().nth(line as usize - 1).is_some_and(|line| line.starts_with('\t')) {
                "indent with spaces, not tabs"
            } else if text.contains('\u{a0}') {
                "replace its no-break spaces, which come with pasted text, by plain ones"
            } else {
                "check the indentation and brackets, and quote any value that holds `: ` or starts with `*`, `[` or `{`"
            };
            Issue::error(Location::new(file, line, column), format!("this is not valid YAML: {cause}"), fix)
        })
    }

    pub fn at(&self, file: &str) -> Location {
        Location::new(file, self.line, self.column)
    }

    pub fn entries(&self) -> &[(Key, Yaml)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    pub fn get(&self, name: &str) -> Option<&Yaml> {
        self.entries().iter().find(|(key, _)| key.name == name).map(|(_, value)| value)
    }

    /// The items of the list under `name`; none if there is no such list.
    pub fn items(&self, name: &str) -> &[Yaml] {
        if let Some(Value::List(items)) = self.get(name).map(|list| &list.value) {
            items
        } else {
            &[]
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Scalar(scalar) = &self.value { scalar.as_str() } else { None }
    }

    pub fn is_null(&self) -> bool {
        self.value == Value::Scalar(Json::Null)
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Scalar(scalar) => scalar.clone(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => {
                entries.iter().map(|(key, value)| (key.name.clone(), value.to_json())).collect()
            }
        }
    }
}

impl Key {
    pub fn at(&self, file: &str) -> Location {
        Location::new(file, self.line, self.column)
    }
}

fn position(location: &serde_saphyr::Location) -> (u32, u32) {
    (location.line().max(1) as u32, location.column().max(1) as u32)
}

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Value>::deserialize(deserializer)?;
        let (line, column) = position(&spanned.referenced);
        Ok(Self { line, column, value: spanned.value })
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, scalar: $type) -> Result<Value, E> {
            Ok(Value::Scalar(scalar.into()))
        })*
    };
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Scalar(Json::Null))
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Scalar(Json::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Yaml>()? {
            let (line, column) = position(&key.referenced);
            entries.push((Key { line, column, name: key.value }, value));
        }
        Ok(Value::Map(entries))
    }
}
