//! Typed values, as recorded from Rust or read from a model.

/// Named values, in the order of their declaration.
pub type Fields = Vec<(String, Value)>;

/// A Rust value as a trace holds it. An enum is a string, or a record with a `tag` if any variant has data.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Bool(bool),
    Int(i128),
    Str(String),
    Seq(Vec<Value>),
    Tuple(Vec<Value>),
    /// Sorted.
    Set(Vec<Value>),
    /// Sorted by key.
    Map(Vec<(Value, Value)>),
    Record(Fields),
    /// Some entries of a map: one field of the instances that a step could see, by their ids.
    Partial(Vec<(Value, Value)>),
    /// A TLA+ model value. It equals nothing that Rust records.
    Symbol(String),
    /// A value of the named type, which the recorder cannot look into.
    Opaque(String),
    /// Out of the step's sight, such as data behind a lock that it does not hold.
    Unknown,
}

impl Value {
    pub fn set(mut items: Vec<Value>) -> Value {
        items.sort();
        Value::Set(items)
    }

    pub fn map(mut entries: Vec<(Value, Value)>) -> Value {
        entries.sort();
        Value::Map(entries)
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        match self {
            Value::Record(fields) => fields.iter().find(|(key, _)| key == name).map(|(_, value)| value),
            _ => None,
        }
    }

    /// Whether every part of the value is known.
    pub fn is_exact(&self) -> bool {
        !self.any(&mut |part| matches!(part, Value::Opaque(_) | Value::Unknown | Value::Partial(_)))
    }

    /// Whether `test` holds for this value or for any inside it.
    pub fn any(&self, test: &mut dyn FnMut(&Value) -> bool) -> bool {
        test(self)
            || match self {
                Value::Seq(items) | Value::Tuple(items) | Value::Set(items) => {
                    items.iter().any(|item| item.any(test))
                }
                Value::Map(entries) | Value::Partial(entries) => {
                    entries.iter().any(|(key, value)| key.any(test) || value.any(test))
                }
                Value::Record(fields) => fields.iter().any(|(_, value)| value.any(test)),
                _ => false,
            }
    }

    /// The value as TLA+ sees sequences, tuples, records and maps: a function.
    pub fn entries(&self) -> Option<Vec<(Value, &Value)>> {
        Some(match self {
            Value::Seq(items) | Value::Tuple(items) => (1..).map(Value::Int).zip(items).collect(),
            Value::Map(entries) | Value::Partial(entries) => {
                entries.iter().map(|(key, value)| (key.clone(), value)).collect()
            }
            Value::Record(fields) => {
                fields.iter().map(|(key, value)| (Value::Str(key.clone()), value)).collect()
            }
            _ => return None,
        })
    }
}
