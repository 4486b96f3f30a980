//! Values as a Rust engineer would write them.

use std::fmt::{self, Display, Formatter};

use crate::Value;

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(value) => value.fmt(f),
            Value::Int(value) => value.fmt(f),
            Value::Str(text) => write!(f, "{text:?}"),
            Value::Symbol(name) => name.fmt(f),
            Value::Opaque(_) | Value::Unknown => f.write_str("_"),
            Value::Seq(items) => list(f, "[", items, "]"),
            Value::Tuple(items) => list(f, "(", items, ")"),
            Value::Set(items) => list(f, "{", items, "}"),
            Value::Map(entries) | Value::Partial(entries) => {
                list(f, "{", entries.iter().map(|(key, value)| format!("{key}: {value}")), "}")
            }
            Value::Record(fields) => {
                let tag = match self.field("tag") {
                    Some(Value::Str(tag)) => Some(tag.escape_debug()),
                    _ => None,
                };
                let data: Vec<_> = fields.iter().filter(|(name, _)| tag.is_none() || name != "tag").collect();
                let named = data.iter().map(|(name, value)| format!("{}: {value}", name.escape_debug()));
                match (tag, data.as_slice()) {
                    (None, _) => list(f, "{ ", named, " }"),
                    (Some(tag), []) => tag.fmt(f),
                    (Some(tag), [(name, value)]) if name == "value" => write!(f, "{tag}({value})"),
                    (Some(tag), _) => list(f, &format!("{tag} {{ "), named, " }"),
                }
            }
        }
    }
}

fn list(
    f: &mut Formatter<'_>,
    open: &str,
    items: impl IntoIterator<Item = impl Display>,
    close: &str,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
    }
    f.write_str(close)
}

#[cfg(test)]
mod tests {
    use crate::Value;

    #[test]
    fn enums_read_as_rust() {
        let json = r#"[{"tag":"None"},{"tag":"Some","value":1},{"tag":"Vote","term":2},{"a":"x\n"}]"#;
        assert_eq!(
            Value::from_json(json).unwrap().to_string(),
            r#"[None, Some(1), Vote { term: 2 }, { a: "x\n" }]"#
        );
    }
}
