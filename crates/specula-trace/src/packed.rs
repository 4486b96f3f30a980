//! The binary form in which the recorder writes values and events. It is private to one version of this crate.

use crate::{Branch, Event, Fields, Site, Value};

/// The first byte of a value. Numbers are little-endian.
pub mod tag {
    pub const UNKNOWN: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const U32: u8 = 3;
    pub const U64: u8 = 4;
    pub const I128: u8 = 5;
    /// Then the length as a number, and the bytes.
    pub const STRING: u8 = 6;
    /// Then the type's name as a string.
    pub const OPAQUE: u8 = 7;
    /// This and the next two have their items up to [`END`].
    pub const SEQUENCE: u8 = 8;
    pub const TUPLE: u8 = 9;
    pub const SET: u8 = 10;
    /// Its items are sequences of a key and a value.
    pub const MAP: u8 = 11;
    /// Its items are names and values by turns.
    pub const RECORD: u8 = 12;
    pub const END: u8 = 13;
    /// This byte and those above it are the numbers from 0.
    pub const ZERO: u8 = 16;
    /// The largest number that takes one byte.
    pub const SMALL: u64 = (u8::MAX - ZERO) as u64;
}

/// The first byte of a part of an event. A later part replaces an earlier one.
pub mod part {
    pub const END: u8 = 0;
    /// Then a number. Another object than before voids the id and the state so far.
    pub const OBJECT: u8 = 1;
    pub const ID: u8 = 2;
    /// Then a name and a value.
    pub const ARGUMENT: u8 = 3;
    pub const BEFORE: u8 = 4;
    /// Read through `&self` with no lock, so valid only if no other step overlapped.
    pub const RACY_BEFORE: u8 = 5;
    pub const AFTER: u8 = 6;
    pub const RACY_AFTER: u8 = 7;
    pub const RESULT: u8 = 8;
    pub const PANICKED: u8 = 9;
    /// Then two strings.
    pub const SPLIT: u8 = 10;
    /// Then a byte of [`branch`](super::branch) flags, and four bytes each of line and column. These add up.
    pub const BRANCH: u8 = 11;
}

/// The flags of a branch.
pub mod branch {
    pub const YES: u8 = 1;
    pub const REPEATS: u8 = 2;
    /// A string with the file follows the column.
    pub const HAS_FILE: u8 = 4;
}

/// Far above what the recorder writes, far below what overflows a stack.
const MAX_DEPTH: usize = 200;

/// An event, and whether its `before` and its `after` are racy.
pub(crate) type Unpacked = (Event, [bool; 2]);

/// Reads packed bytes from the front.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn take(&mut self, count: usize) -> Result<&'a [u8], String> {
        let (taken, rest) = self.0.split_at_checked(count).ok_or("it ends inside a record")?;
        self.0 = rest;
        Ok(taken)
    }

    pub(crate) fn byte(&mut self) -> Result<u8, String> {
        Ok(self.take(1)?[0])
    }

    fn fixed(&mut self, width: usize) -> Result<Value, String> {
        let mut bytes = [0; 16];
        bytes[..width].copy_from_slice(self.take(width)?);
        Ok(Value::Int(i128::from_le_bytes(bytes)))
    }

    pub fn value(&mut self) -> Result<Value, String> {
        self.nested(0)
    }

    pub(crate) fn read<T: crate::Wire>(&mut self) -> Result<T, String> {
        T::from_value(self.value()?)
    }

    fn nested(&mut self, depth: usize) -> Result<Value, String> {
        if depth > MAX_DEPTH {
            return Err(format!("a value is nested more than {MAX_DEPTH} deep"));
        }
        let depth = depth + 1;
        Ok(match self.byte()? {
            tag::UNKNOWN => Value::Unknown,
            tag::FALSE => Value::Bool(false),
            tag::TRUE => Value::Bool(true),
            tag::U32 => self.fixed(4)?,
            tag::U64 => self.fixed(8)?,
            tag::I128 => self.fixed(16)?,
            tag::STRING => {
                let length = crate::Wire::from_value(self.nested(depth)?)?;
                Value::Str(String::from_utf8_lossy(self.take(length)?).into_owned())
            }
            tag::OPAQUE => Value::Opaque(crate::Wire::from_value(self.nested(depth)?)?),
            tag::SEQUENCE => Value::Seq(self.items(depth)?),
            tag::TUPLE => Value::Tuple(self.items(depth)?),
            tag::SET => Value::set(self.items(depth)?),
            tag::MAP => map_of(self.items(depth)?),
            tag::RECORD => Value::Record(self.fields(depth)?),
            small @ tag::ZERO.. => Value::Int((small - tag::ZERO).into()),
            other => return Err(format!("no value starts with byte {other}")),
        })
    }

    fn is_at_end(&mut self) -> bool {
        self.0.strip_prefix(&[tag::END]).map(|rest| self.0 = rest).is_some()
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Value>, String> {
        let mut items = Vec::new();
        while !self.is_at_end() {
            items.push(self.nested(depth)?);
        }
        Ok(items)
    }

    fn fields(&mut self, depth: usize) -> Result<Fields, String> {
        let mut fields = Vec::new();
        while !self.is_at_end() {
            fields.push((crate::Wire::from_value(self.nested(depth)?)?, self.nested(depth)?));
        }
        fields.shrink_to_fit();
        Ok(fields)
    }

    /// Reads the parts of an event.
    pub fn event(&mut self, site: Site) -> Result<Event, String> {
        Ok(self.unpack(site)?.0)
    }

    pub(crate) fn unpack(&mut self, site: Site) -> Result<Unpacked, String> {
        let (mut event, mut racy) = (Event::new(site), [false; 2]);
        loop {
            match self.byte()? {
                part::END => break,
                part::OBJECT => {
                    let object = Some(self.read()?);
                    if std::mem::replace(&mut event.object, object) != object {
                        (event.instance, event.before, event.after) = Default::default();
                    }
                }
                part::ID => event.instance = self.read()?,
                part::ARGUMENT => event.args.push((self.read()?, self.value()?)),
                which @ (part::BEFORE | part::RACY_BEFORE) => {
                    (event.before, racy[0]) = (self.state()?, which == part::RACY_BEFORE);
                }
                which @ (part::AFTER | part::RACY_AFTER) => {
                    (event.after, racy[1]) = (self.state()?, which == part::RACY_AFTER);
                }
                part::RESULT => event.result = self.read()?,
                part::BRANCH => event.add_branch(self.branch()?),
                part::PANICKED => event.panicked = true,
                part::SPLIT => event.split_at = vec![self.read()?, self.read()?],
                other => return Err(format!("no part of an event starts with byte {other}")),
            }
        }
        if let Some(id) = &event.instance {
            for (_, value) in event.before.iter_mut().chain(&mut event.after) {
                *value = Value::Partial(vec![(id.clone(), std::mem::replace(value, Value::Unknown))]);
            }
        }
        Ok((event, racy))
    }

    /// Reads what follows [`part::BRANCH`].
    pub fn branch(&mut self) -> Result<Branch, String> {
        let flags = self.byte()?;
        let (line, column) =
            (crate::Wire::from_value(self.fixed(4)?)?, crate::Wire::from_value(self.fixed(4)?)?);
        let file = if flags & branch::HAS_FILE == 0 { None } else { Some(self.read()?) };
        Ok(Branch {
            file,
            line,
            column,
            answer: flags & branch::YES != 0,
            repeats: flags & branch::REPEATS != 0,
        })
    }

    fn state(&mut self) -> Result<Fields, String> {
        let mut state = self.read::<Option<Fields>>()?.unwrap_or_default();
        state.retain(|(_, value)| *value != Value::Unknown);
        Ok(state)
    }
}

/// A map of which the recorder gave up on some entry is unknown as a whole.
fn map_of(items: Vec<Value>) -> Value {
    let entry = |item| match item {
        Value::Seq(pair) => <[Value; 2]>::try_from(pair).ok().map(|[key, value]| (key, value)),
        _ => None,
    };
    items.into_iter().map(entry).collect::<Option<_>>().map_or(Value::Unknown, Value::map)
}
