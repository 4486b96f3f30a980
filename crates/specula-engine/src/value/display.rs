//! Values written as TLA+ expressions.

use std::fmt::{self, Display, Formatter, Write};

use super::symbolic::Symbolic;
use super::{Entries, Repr, Value};

/// Messages show at most this many bytes of a value.
const BRIEF: usize = 240;

fn list<T>(
    f: &mut Formatter<'_>,
    [open, separator, close]: [&str; 3],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(T, &mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index == 0 { "" } else { separator })?;
        crate::with_stack(|| write(item, f))?;
    }
    f.write_str(close)
}

fn quoted(text: &str, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_char('"')?;
    for character in text.chars() {
        match character {
            '"' => f.write_str("\\\""),
            '\\' => f.write_str("\\\\"),
            '\n' => f.write_str("\\n"),
            '\r' => f.write_str("\\r"),
            '\t' => f.write_str("\\t"),
            '\u{c}' => f.write_str("\\f"),
            other => f.write_char(other),
        }?;
    }
    f.write_char('"')
}

/// The text of a key that can be written as a record field.
fn field_name(key: &Value) -> Option<&'static str> {
    key.name().map(super::Name::as_str).filter(|text| {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && text.bytes().any(|byte| byte.is_ascii_alphabetic())
    })
}

fn function(entries: Entries<'_>, f: &mut Formatter<'_>) -> fmt::Result {
    if entries.keys.iter().all(|key| field_name(key).is_some()) {
        list(f, ["[", ", ", "]"], entries.iter(), |(key, value), f| {
            write!(f, "{} |-> {value}", field_name(key).unwrap_or_default())
        })
    } else {
        list(f, ["(", " @@ ", ")"], entries.iter(), |(key, value), f| write!(f, "{key} :> {value}"))
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::False => f.write_str("FALSE"),
            Repr::True => f.write_str("TRUE"),
            Repr::Int(n) => write!(f, "{n}"),
            Repr::Big(n) => write!(f, "{n}"),
            Repr::Str(name) => quoted(name.as_str(), f),
            Repr::Model(name) => f.write_str(name.as_str()),
            Repr::Tuple(items) => list(f, ["<<", ", ", ">>"], items.slice(), Display::fmt),
            Repr::Set(items) => list(f, ["{", ", ", "}"], items.slice(), Display::fmt),
            Repr::Map(map) => function(Entries::of(map), f),
            Repr::Lazy(lazy) => {
                let few =
                    self.interval_bounds().is_none() && self.known_size().is_some_and(|size| size <= 64);
                match few.then(|| lazy.expanded()) {
                    Some(Ok(listed)) => Display::fmt(listed, f),
                    _ => Display::fmt(&lazy.form, f),
                }
            }
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Display for Symbolic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interval(low, high) => write!(f, "{low}..{high}"),
            Self::Nat => f.write_str("Nat"),
            Self::Int => f.write_str("Int"),
            Self::Real => f.write_str("Real"),
            Self::Strings => f.write_str("STRING"),
            Self::Subsets(base) => write!(f, "SUBSET ({base})"),
            Self::Sequences(base) => write!(f, "Seq({base})"),
            Self::Functions(domain, range) => write!(f, "[{domain} -> {range}]"),
            Self::Product(shape, parts) if shape.keys().iter().all(|key| key.name().is_some()) => {
                list(f, ["[", ", ", "]"], shape.keys().iter().zip(parts), |(key, part), f| {
                    write!(f, "{} : {part}", key.as_str().unwrap_or_default())
                })
            }
            Self::Product(_, parts) => list(f, ["((", ") \\X (", "))"], parts, Display::fmt),
            Self::Union(parts) => list(f, ["UNION {", ", ", "}"], parts, Display::fmt),
            Self::Intersection(a, b) => write!(f, "(({a}) \\cap ({b}))"),
            Self::Difference(a, b) => write!(f, "(({a}) \\ ({b}))"),
            Self::Custom(set) => set.fmt(f),
            Self::Function(domain, _) => write!(f, "[x \\in {domain} |-> ...]"),
        }
    }
}

/// Stops the formatter once it is full, so that a huge value costs nothing to abbreviate.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            if self.0.len() >= BRIEF {
                return Err(fmt::Error);
            }
            self.0.push(character);
        }
        Ok(())
    }
}

impl Value {
    /// The value as TLA+, cut short if it is long.
    pub fn brief(&self) -> String {
        let mut text = Bounded(String::new());
        if write!(text, "{self}").is_err() {
            text.0.push_str(" ...");
        }
        text.0
    }
}
