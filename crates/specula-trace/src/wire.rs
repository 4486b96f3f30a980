//! Structs and enums to and from [`Value`], so that one JSON reader serves every file.

use crate::Value;

/// A type with a stored form.
pub trait Wire: Sized {
    fn to_value(&self) -> Value;
    fn from_value(value: Value) -> Result<Self, String>;

    /// What a missing field means, if it may be missing.
    fn absent() -> Option<Self> {
        None
    }

    /// Whether a field with this value is left out.
    fn is_absent(&self) -> bool {
        false
    }

    fn parse(json: &str) -> Result<Self, String> {
        Self::from_value(Value::from_json(json).map_err(|error| error.to_string())?)
    }
}

pub(crate) fn take_field<T: Wire>(fields: &mut crate::Fields, name: &str) -> Result<T, String> {
    match fields.iter().position(|(key, _)| key == name) {
        Some(index) => T::from_value(fields.remove(index).1).map_err(|error| format!("`{name}`: {error}")),
        None => T::absent().ok_or_else(|| format!("`{name}` is missing")),
    }
}

/// Declares a struct that is stored as a record.
macro_rules! wire_struct {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl $crate::Wire for $name {
            fn to_value(&self) -> $crate::Value {
                let mut fields = Vec::new();
                $(if !$crate::Wire::is_absent(&self.$field) {
                    fields.push((stringify!($field).to_owned(), $crate::Wire::to_value(&self.$field)));
                })*
                $crate::Value::Record(fields)
            }

            fn from_value(value: $crate::Value) -> Result<Self, String> {
                let mut fields = <$crate::Fields as $crate::Wire>::from_value(value)?;
                let read = Self { $($field: $crate::wire::take_field(&mut fields, stringify!($field))?,)* };
                match fields.first() {
                    None => Ok(read),
                    Some((name, _)) => Err(format!("unknown key `{}`", name.escape_debug())),
                }
            }
        }
    };
}

/// Declares an enum without data that is stored as a word.
macro_rules! wire_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl $crate::Wire for $name {
            fn to_value(&self) -> $crate::Value {
                $crate::Value::Str(self.word().to_owned())
            }

            fn from_value(value: $crate::Value) -> Result<Self, String> {
                match <String as $crate::Wire>::from_value(value)?.as_str() {
                    $($word => Ok(Self::$variant),)*
                    other => Err(format!("expected one of {:?}, found {other:?}", [$($word),*])),
                }
            }
        }
    };
}

pub(crate) use {wire_enum, wire_struct};

impl Wire for Value {
    fn to_value(&self) -> Value {
        self.clone()
    }

    fn from_value(value: Value) -> Result<Self, String> {
        Ok(value)
    }
}

impl Wire for String {
    fn to_value(&self) -> Value {
        Value::Str(self.clone())
    }

    fn from_value(value: Value) -> Result<Self, String> {
        match value {
            Value::Str(text) => Ok(text),
            other => Err(format!("expected a string, found {other}")),
        }
    }
}

impl Wire for bool {
    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }

    fn from_value(value: Value) -> Result<Self, String> {
        match value {
            Value::Bool(flag) => Ok(flag),
            other => Err(format!("expected true or false, found {other}")),
        }
    }

    fn absent() -> Option<Self> {
        Some(false)
    }

    fn is_absent(&self) -> bool {
        !self
    }
}

macro_rules! wire_numbers {
    ($($type:ty)*) => {$(
        impl Wire for $type {
            fn to_value(&self) -> Value {
                Value::Int(*self as i128)
            }

            fn from_value(value: Value) -> Result<Self, String> {
                let number = if let Value::Int(number) = value { Self::try_from(number).ok() } else { None };
                number.ok_or_else(|| format!("expected a number from 0 to {}, found {value}", Self::MAX))
            }
        }
    )*};
}
wire_numbers!(u32 u64 usize);

impl<T: Wire> Wire for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Unknown, T::to_value)
    }

    fn from_value(value: Value) -> Result<Self, String> {
        if value == Value::Unknown { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn to_value(&self) -> Value {
        Value::Seq(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: Value) -> Result<Self, String> {
        match value {
            Value::Seq(items) => items.into_iter().map(T::from_value).collect(),
            other => Err(format!("expected a list, found {other}")),
        }
    }

    fn absent() -> Option<Self> {
        Some(Vec::new())
    }

    fn is_absent(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Wire> Wire for Vec<(String, T)> {
    fn to_value(&self) -> Value {
        Value::Record(self.iter().map(|(name, value)| (name.clone(), value.to_value())).collect())
    }

    fn from_value(value: Value) -> Result<Self, String> {
        match value {
            Value::Record(fields) => {
                fields.into_iter().map(|(name, value)| Ok((name, T::from_value(value)?))).collect()
            }
            other => Err(format!("expected an object, found {other}")),
        }
    }

    fn absent() -> Option<Self> {
        Some(Vec::new())
    }

    fn is_absent(&self) -> bool {
        self.is_empty()
    }
}

impl Wire for [u64; 2] {
    fn to_value(&self) -> Value {
        self.to_vec().to_value()
    }

    fn from_value(value: Value) -> Result<Self, String> {
        Vec::<u64>::from_value(value)?.try_into().map_err(|_| "expected two numbers".to_owned())
    }
}
