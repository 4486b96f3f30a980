//! Values to and from JSON, following the Informal Trace Format (ITF) where it has a form.

use std::fmt::{self, Write};

use crate::Value;

/// Far above real state, far below what overflows a stack.
const MAX_DEPTH: usize = 200;
/// Larger integers lose digits in many JSON readers.
const MAX_PLAIN_INT: u128 = 1 << 53;

/// Text that is not a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonError {
    /// Counted in bytes, from 1.
    pub column: usize,
    pub message: String,
}

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at column {}", self.message, self.column)
    }
}

impl std::error::Error for JsonError {}

/// Appends `text` as a JSON string.
pub fn write_json_string(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            c if c < ' ' => _ = write!(out, "\\u{:04x}", c as u32),
            c => out.push(c),
        }
    }
    out.push('"');
}

impl Value {
    pub fn to_json(&self) -> String {
        let mut out = String::new();
        write_value(&mut out, self);
        out
    }

    pub fn from_json(text: &str) -> Result<Value, JsonError> {
        let mut reader = Reader { text, at: 0 };
        let value = reader.value(0)?;
        match reader.peek() {
            None => Ok(value),
            Some(_) => reader.fail("text after the value"),
        }
    }
}

fn write_value(out: &mut String, value: &Value) {
    let items = |out: &mut String, items: &[Value]| write_list(out, ['[', ']'], items, write_value);
    let entries = |out: &mut String, entries: &[(Value, Value)]| {
        write_list(out, ['[', ']'], entries, |out, (key, value)| {
            write_list(out, ['[', ']'], [key, value], write_value)
        });
    };
    match value {
        Value::Unknown => out.push_str("null"),
        Value::Bool(value) => _ = write!(out, "{value}"),
        Value::Int(value) if value.unsigned_abs() < MAX_PLAIN_INT => _ = write!(out, "{value}"),
        Value::Int(value) => write_form(out, "#bigint", |out| _ = write!(out, "\"{value}\"")),
        Value::Str(text) => write_json_string(out, text),
        Value::Symbol(name) => write_form(out, "#symbol", |out| write_json_string(out, name)),
        Value::Opaque(name) => write_form(out, "#unserializable", |out| write_json_string(out, name)),
        Value::Seq(list) => items(out, list),
        Value::Tuple(list) => write_form(out, "#tup", |out| items(out, list)),
        Value::Set(list) => write_form(out, "#set", |out| items(out, list)),
        Value::Map(list) => write_form(out, "#map", |out| entries(out, list)),
        Value::Partial(list) => write_form(out, "#partial", |out| entries(out, list)),
        Value::Record(fields) => write_list(out, ['{', '}'], fields, |out, (name, value)| {
            write_json_string(out, name);
            out.push(':');
            write_value(out, value);
        }),
    }
}

fn write_form(out: &mut String, form: &str, content: impl FnOnce(&mut String)) {
    _ = write!(out, "{{\"{form}\":");
    content(out);
    out.push('}');
}

fn write_list<T>(
    out: &mut String,
    brackets: [char; 2],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut String, T),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(out, item);
    }
    out.push(brackets[1]);
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl Reader<'_> {
    fn fail<T>(&self, message: impl Into<String>) -> Result<T, JsonError> {
        Err(JsonError { column: self.at + 1, message: message.into() })
    }

    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while bytes.get(self.at).is_some_and(u8::is_ascii_whitespace) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    fn eat(&mut self, word: &str) -> bool {
        self.peek();
        let found = self.text[self.at..].starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn expect(&mut self, word: &str) -> Result<(), JsonError> {
        if self.eat(word) { Ok(()) } else { self.fail(format!("expected `{word}`")) }
    }

    fn value(&mut self, depth: usize) -> Result<Value, JsonError> {
        if depth > MAX_DEPTH {
            return self.fail(format!("a value nested more than {MAX_DEPTH} deep"));
        }
        match self.peek() {
            Some(b'"') => self.string().map(Value::Str),
            Some(b'-' | b'0'..=b'9') => self.integer(),
            Some(b'[') => self.list("]", |reader| reader.value(depth + 1)).map(Value::Seq),
            Some(b'{') => self.object(depth),
            _ if self.eat("true") => Ok(Value::Bool(true)),
            _ if self.eat("false") => Ok(Value::Bool(false)),
            _ if self.eat("null") => Ok(Value::Unknown),
            _ => self.fail("expected a value"),
        }
    }

    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, JsonError>,
    ) -> Result<Vec<T>, JsonError> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn object(&mut self, depth: usize) -> Result<Value, JsonError> {
        let mut fields = self.list("}", |reader| {
            let name = reader.string()?;
            reader.expect(":")?;
            Ok((name, reader.value(depth + 1)?))
        })?;
        match fields.pop_if(|(name, _)| name.starts_with('#')) {
            None => Ok(Value::Record(fields)),
            Some((form, content)) => match read_form(&form, content).filter(|_| fields.is_empty()) {
                Some(value) => Ok(value),
                None => self.fail(format!("a malformed `{}` value ending", form.escape_debug())),
            },
        }
    }

    fn integer(&mut self) -> Result<Value, JsonError> {
        let rest = &self.text[self.at..];
        let length =
            rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c)).unwrap_or(rest.len());
        let Ok(number) = rest[..length].parse() else {
            return self.fail("expected an integer of at most 128 bits");
        };
        self.at += length;
        Ok(Value::Int(number))
    }

    fn string(&mut self) -> Result<String, JsonError> {
        self.expect("\"")?;
        let mut text = String::new();
        loop {
            let rest = &self.text[self.at..];
            let Some(stop) = rest.find(['"', '\\']) else { return self.fail("a string with no end") };
            text.push_str(&rest[..stop]);
            self.at += stop;
            if rest.as_bytes()[stop] == b'"' {
                self.at += 1;
                return Ok(text);
            }
            self.escape(&mut text)?;
        }
    }

    fn escape(&mut self, text: &mut String) -> Result<(), JsonError> {
        let mut units = Vec::new();
        while let Some(digits) = self.text[self.at..].strip_prefix("\\u") {
            let Some(Ok(unit)) = digits.get(..4).map(|hex| u16::from_str_radix(hex, 16)) else { break };
            units.push(unit);
            self.at += 6;
        }
        if !units.is_empty() {
            text.push_str(&String::from_utf16_lossy(&units));
            return Ok(());
        }
        text.push(match self.text.as_bytes().get(self.at + 1) {
            Some(&c @ (b'"' | b'\\' | b'/')) => char::from(c),
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            _ => return self.fail("an unknown escape"),
        });
        self.at += 2;
        Ok(())
    }
}

fn read_form(form: &str, content: Value) -> Option<Value> {
    let entries = |items: Vec<Value>| -> Option<Vec<(Value, Value)>> {
        let entry = |item| match item {
            Value::Seq(pair) => <[Value; 2]>::try_from(pair).ok().map(|[key, value]| (key, value)),
            _ => None,
        };
        items.into_iter().map(entry).collect()
    };
    Some(match (form, content) {
        ("#bigint", Value::Str(digits)) => Value::Int(digits.parse().ok()?),
        ("#symbol", Value::Str(name)) => Value::Symbol(name),
        ("#unserializable", Value::Str(name)) => Value::Opaque(name),
        ("#tup", Value::Seq(items)) => Value::Tuple(items),
        ("#set", Value::Seq(items)) => Value::set(items),
        ("#map", Value::Seq(items)) => Value::map(entries(items)?),
        ("#partial", Value::Seq(items)) => Value::Partial(entries(items)?),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_survives_json() {
        let value = Value::Record(vec![
            ("big".into(), Value::Seq(vec![Value::Int(u64::MAX.into()), Value::Int(i64::MIN.into())])),
            ("te\"xt".into(), Value::Str("a\\\n\u{1}é😀".into())),
            ("set".into(), Value::set(vec![Value::Tuple(vec![Value::Bool(true), Value::Unknown])])),
            ("map".into(), Value::map(vec![(Value::Symbol("s".into()), Value::Opaque("T".into()))])),
            ("some".into(), Value::Partial(vec![(Value::Int(-1), Value::Record(vec![]))])),
        ]);
        assert_eq!(Value::from_json(&value.to_json()), Ok(value));
        assert_eq!(Value::from_json(r#" "\ud83d\ude00\t" "#), Ok(Value::Str("😀\t".into())));
    }

    #[test]
    fn bad_text_is_an_error_with_its_place() {
        let error = |text: &str| Value::from_json(text).unwrap_err().to_string();
        assert_eq!(error("[1,1.5]"), "expected an integer of at most 128 bits at column 4");
        assert_eq!(error(r##"{"#set":3}"##), "a malformed `#set` value ending at column 11");
        assert_eq!(error(&"[".repeat(100_000)), "a value nested more than 200 deep at column 202");
    }

    #[test]
    fn no_prefix_of_a_value_panics_or_parses() {
        let text = r##"{"é":["\u00e9\\é",-1,{"#map":[[true,null]]}]}"##;
        assert!(text.char_indices().all(|(at, _)| Value::from_json(&text[..at]).is_err()));
    }
}
