//! Reads a hook's JSON payload within fixed bounds of size and memory.

use std::io::{ErrorKind, Read};
use std::path::PathBuf;

use serde_json::{Map, Value};

const MAX_BYTES: usize = 32 << 20;
/// A parsed value takes many times the room of `0,`.
const MAX_VALUES: usize = 250_000;

#[derive(Debug, thiserror::Error)]
pub enum PayloadError {
    #[error("the hook's payload is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the hook's payload holds more than {MAX_VALUES} values")]
    TooManyValues,
    #[error("the hook's payload is not a JSON object ({0})")]
    NotJson(#[from] serde_json::Error),
    #[error("the hook's payload has no usable `{0}`")]
    Lacks(&'static str),
    #[error("the hook's payload cannot be read ({0})")]
    Unreadable(#[from] std::io::Error),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Payload {
    fields: Map<String, Value>,
    /// The folder that the hook itself runs in, for payloads that name none.
    pub process_dir: Option<PathBuf>,
    /// The id and the event that the hook's entry names.
    pub entry: (&'static str, Option<String>),
}

impl Payload {
    /// Stops at the end of the first JSON value, since some harnesses never close the pipe.
    pub fn read(mut input: impl Read) -> Result<Self, PayloadError> {
        let (mut bytes, mut length, mut scanner) = (vec![0; 2048], 0, Scanner::default());
        loop {
            if length == bytes.len() {
                bytes.resize(length + length.min(1 << 20), 0);
            }
            match input.read(&mut bytes[length..]) {
                Ok(0) => break,
                Ok(count) => length += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(error.into()),
            }
            let end = scanner.advance(&bytes[..length]);
            if end.unwrap_or(length) > MAX_BYTES {
                return Err(PayloadError::TooLarge);
            }
            if scanner.values > MAX_VALUES {
                return Err(PayloadError::TooManyValues);
            }
            if let Some(end) = end {
                length = end;
                break;
            }
        }
        let json = &bytes[..length];
        Ok(Self {
            fields: serde_json::from_slice(json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json))?,
            process_dir: None,
            entry: ("", None),
        })
    }

    pub fn get(&self, key: &str) -> &Value {
        self.fields.get(key).unwrap_or(&Value::Null)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key).as_str().filter(|text| !text.is_empty())
    }

    /// The payload's own word goes before the entry's.
    pub fn event_name(&self) -> Option<&str> {
        self.text("hook_event_name").or(self.entry.1.as_deref())
    }

    pub fn into_value(self) -> Value {
        self.fields.into()
    }

    pub fn required(&self, key: &'static str) -> Result<String, PayloadError> {
        self.text(key).map(str::to_owned).ok_or(PayloadError::Lacks(key))
    }

    pub fn take(&mut self, key: &str) -> Value {
        self.fields.get_mut(key).map(Value::take).unwrap_or_default()
    }

    /// `named` if that is an absolute path, else the hook's own folder.
    pub fn folder(&self, named: Option<&str>) -> Result<PathBuf, PayloadError> {
        let named = named.map(PathBuf::from).filter(|path| path.has_root());
        named.or_else(|| self.process_dir.clone()).ok_or(PayloadError::Lacks("cwd"))
    }
}

/// Finds where a JSON value ends while it is still arriving.
#[derive(Default)]
struct Scanner {
    position: usize,
    depth: usize,
    in_string: bool,
    values: usize,
}

impl Scanner {
    fn advance(&mut self, bytes: &[u8]) -> Option<usize> {
        while self.position < bytes.len() {
            if self.in_string {
                let rest = &bytes[self.position..];
                let Some(found) = memchr::memchr2(b'"', b'\\', rest) else {
                    self.position = bytes.len();
                    break;
                };
                self.in_string = rest[found] == b'\\';
                self.position += found + 1 + usize::from(self.in_string);
                continue;
            }
            self.position += 1;
            match bytes[self.position - 1] {
                b'"' => self.in_string = true,
                b',' => self.values += 1,
                b'{' | b'[' => (self.depth, self.values) = (self.depth + 1, self.values + 1),
                b'}' | b']' if self.depth <= 1 => return Some(self.position),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    /// Hands out a few bytes at a time, and fails where an open pipe would hang.
    struct Drip<'a>(&'a [u8], usize);

    impl Read for Drip<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let size = self.1.min(buffer.len());
            if self.0.is_empty() {
                Err(io::Error::other("read past the value"))
            } else {
                self.0.read(&mut buffer[..size])
            }
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn reading_stops_at_the_end_of_the_value(text in r#"[\\"{}\[\],aé ]{0,40}"#, size in 1..9_usize) {
            let json = format!("\u{feff}{}", json!({"a": [{"b": text}], "c": text}));
            let payload = Payload::read(Drip(json.as_bytes(), size)).unwrap();
            prop_assert_eq!(payload.get("c"), &json!(text));
        }
    }

    #[test]
    fn limits_are_refused_before_the_input_ends() {
        let endless_string = br#"{"a":""#.chain(io::repeat(b'x'));
        assert!(matches!(Payload::read(endless_string), Err(PayloadError::TooLarge)));
        let endless_list = br#"{"a":["#.chain(io::repeat(b','));
        assert!(matches!(Payload::read(endless_list), Err(PayloadError::TooManyValues)));
    }

    #[test]
    fn what_is_not_an_object_is_an_error() {
        let deep = format!("{{\"a\":{}{}}}", "[".repeat(10_000), "]".repeat(10_000));
        for input in ["", "null", "[]", "{\"a\":", "}", "\u{0}", &deep] {
            assert!(
                matches!(Payload::read(input.as_bytes()), Err(PayloadError::NotJson(_))),
                "{input:.20}"
            );
        }
    }
}
