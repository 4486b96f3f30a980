//! Packs values straight into a reused buffer, so that recording a step does not allocate.

use specula_trace::Value;
use specula_trace::packed::{Reader, tag};

use crate::run;

/// Ends cycles of `Rc`, and stays within what the reader accepts.
const MAX_DEPTH: u32 = 40;
/// Ends cycles that branch. Past this many bytes of one event, whatever has parts is recorded as unknown.
const MAX_BYTES: usize = 1 << 20;

/// How much of the state may be read without racing or locking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    /// Plain data, and the lock that the step holds.
    Plain,
    /// Through `&self`: atomics too. The reader drops them if another step overlapped.
    Shared,
    /// An argument, a result or the data of a held lock: plain data and projections.
    Owned,
    /// Through `&mut self`: projections, and the atomics and locks that it owns.
    Exclusive,
    /// Under a driver, where nobody else runs: everything.
    Everything,
}

/// What an invariant said.
pub(crate) struct Verdict {
    pub(crate) name: &'static str,
    pub(crate) file: &'static str,
    pub(crate) line: u32,
    /// `None` if it does not apply in this state.
    pub(crate) holds: Option<bool>,
}

pub struct Encoder {
    pub(crate) bytes: Vec<u8>,
    pub(crate) sight: Sight,
    /// The address of the lock that the step holds (0 if none), and its data.
    held: (usize, Vec<u8>),
    /// A lock that was to be read is held by a parked actor.
    pub(crate) met_busy_lock: bool,
    pub(crate) failed_projection: Option<String>,
    /// Where invariants are wanted: whether nobody can move, and the verdicts so far.
    pub(crate) checks: Option<(bool, Vec<Verdict>)>,
    depth: u32,
}

impl Default for Encoder {
    fn default() -> Encoder {
        Encoder::seeing(Sight::Plain)
    }
}

impl Encoder {
    pub(crate) const fn seeing(sight: Sight) -> Encoder {
        Encoder {
            bytes: Vec::new(),
            sight,
            held: (0, Vec::new()),
            met_busy_lock: false,
            failed_projection: None,
            checks: None,
            depth: 0,
        }
    }

    /// From now on it looks into nothing, because nobody will read it.
    pub(crate) fn give_up(&mut self) {
        self.depth = MAX_DEPTH;
    }

    /// The value that `write` records; unknown if it records none.
    pub(crate) fn value(&mut self, write: impl FnOnce(&mut Encoder)) -> Value {
        let start = self.bytes.len();
        write(self);
        let value = Reader(&self.bytes[start..]).value();
        self.bytes.truncate(start);
        value.unwrap_or(Value::Unknown)
    }

    #[inline]
    pub(crate) fn byte(&mut self, byte: u8) -> &mut Self {
        self.bytes.push(byte);
        self
    }

    #[inline(always)]
    pub(crate) fn number(&mut self, number: u64) {
        let [a, b, c, d, e, f, g, h] = number.to_le_bytes();
        if number <= tag::SMALL {
            self.bytes.push(a + tag::ZERO);
        } else if number <= u32::MAX.into() {
            self.bytes.extend_from_slice(&[tag::U32, a, b, c, d]);
        } else {
            self.bytes.extend_from_slice(&[tag::U64, a, b, c, d, e, f, g, h]);
        }
    }

    #[inline]
    pub(crate) fn digits<N: TryInto<i128>>(&mut self, number: N) {
        match number.try_into() {
            Ok(wide) => match u64::try_from(wide) {
                Ok(number) => self.number(number),
                Err(_) => self.byte(tag::I128).bytes.extend_from_slice(&wide.to_le_bytes()),
            },
            Err(_) => self.opaque::<N>(),
        }
    }

    #[inline(always)]
    fn nest(&mut self, tag: u8, content: impl FnOnce(&mut Self)) {
        // A driver's search for invariants must reach every nested type, however large the state.
        if self.depth >= MAX_DEPTH || (self.bytes.len() > MAX_BYTES && self.checks.is_none()) {
            return self.unknown();
        }
        self.depth += 1;
        content(self.byte(tag));
        self.byte(tag::END);
        self.depth -= 1;
    }

    #[inline]
    pub fn unknown(&mut self) {
        self.byte(tag::UNKNOWN);
    }

    pub fn opaque<T: ?Sized>(&mut self) {
        self.byte(tag::OPAQUE).string(std::any::type_name::<T>());
    }

    #[inline(always)]
    pub fn string(&mut self, text: &str) {
        // Names are short and constant, so this becomes one store.
        let mut packed = [tag::STRING; 32];
        if let Some([_, length, bytes @ ..]) = packed.get_mut(..2 + text.len()) {
            *length = text.len() as u8 + tag::ZERO;
            bytes.copy_from_slice(text.as_bytes());
            return self.bytes.extend_from_slice(&packed[..2 + text.len()]);
        }
        self.byte(tag::STRING).number(text.len() as u64);
        self.bytes.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn record(&mut self, fields: impl FnOnce(&mut Self)) {
        self.nest(tag::RECORD, fields);
    }

    /// Starts a field.
    #[inline(always)]
    pub fn key(&mut self, name: &str) -> &mut Self {
        self.string(name);
        self
    }

    #[inline]
    pub fn tuple(&mut self, items: impl FnOnce(&mut Self)) {
        self.nest(tag::TUPLE, items);
    }

    pub(crate) fn sequence(&mut self, items: impl FnOnce(&mut Self)) {
        self.nest(tag::SEQUENCE, items);
    }

    pub(crate) fn set(&mut self, items: impl FnOnce(&mut Self)) {
        self.nest(tag::SET, items);
    }

    pub(crate) fn map(&mut self, entries: impl FnOnce(&mut Self)) {
        self.nest(tag::MAP, entries);
    }

    /// Writes the fields of the record that `write` records into the enclosing record.
    pub fn flatten(&mut self, name: &str, write: impl FnOnce(&mut Self)) {
        let start = self.bytes.len();
        let value = self.key(name).bytes.len();
        write(self);
        if self.bytes.get(value) == Some(&tag::RECORD) {
            self.bytes.pop();
            self.bytes.drain(start..=value);
        }
    }

    /// Records the number of items in what `write` records, for collections behind a lock or a cell.
    pub fn length(&mut self, write: impl FnOnce(&mut Self)) {
        match self.value(write) {
            Value::Seq(items) | Value::Set(items) => self.digits(items.len()),
            Value::Map(entries) => self.digits(entries.len()),
            Value::Str(text) => self.digits(text.len()),
            Value::Opaque(name) => self.byte(tag::OPAQUE).string(&name),
            _ => self.unknown(),
        }
    }

    #[inline]
    pub(crate) fn with_sight(&mut self, sight: Sight, write: impl FnOnce(&mut Self)) {
        let earlier = std::mem::replace(&mut self.sight, sight);
        write(self);
        self.sight = earlier;
    }

    /// Lets `write` see the data of the lock at `lock`, which `data` records.
    pub(crate) fn holding(
        &mut self,
        lock: usize,
        data: impl FnOnce(&mut Self),
        write: impl FnOnce(&mut Self),
    ) {
        let start = self.bytes.len();
        self.with_sight(Sight::Owned, data);
        self.held.0 = lock;
        self.held.1.clear();
        self.held.1.extend_from_slice(&self.bytes[start..]);
        self.bytes.truncate(start);
        self.with_sight(Sight::Plain, write);
        self.held.0 = 0;
    }

    /// Whether an atomic, or a cell that is set once, may be read.
    #[inline]
    pub(crate) fn sees_atomics(&self) -> bool {
        !matches!(self.sight, Sight::Plain | Sight::Owned)
    }

    /// Runs a projection of the user's, which may lock, only where nothing can race with it.
    pub fn projection(&mut self, write: impl FnOnce(&mut Self)) {
        if matches!(self.sight, Sight::Plain | Sight::Shared) {
            return self.unknown();
        }
        let (start, depth, sight) = (self.bytes.len(), self.depth, self.sight);
        match run::observing(|| write(self)) {
            Ok(()) => return,
            Err(run::Interruption::Abandoned) => self.met_busy_lock = true,
            Err(run::Interruption::Panic(failure)) => self.failed_projection = Some(failure.message),
        }
        (self.depth, self.sight) = (depth, sight);
        self.bytes.truncate(start);
        self.unknown();
    }

    /// Records what other threads can reach too, even if the step has `&mut self`.
    #[inline]
    pub(crate) fn aliased(&mut self, write: impl FnOnce(&mut Self)) {
        let is_ours_alone = matches!(self.sight, Sight::Owned | Sight::Exclusive);
        self.with_sight(if is_ours_alone { Sight::Plain } else { self.sight }, write);
    }

    /// Records the data behind `lock`, if it is in sight. `try_lock` is called only where no other thread runs
    /// or can reach the lock.
    pub(crate) fn locked<L: ?Sized, G>(
        &mut self,
        lock: &L,
        try_lock: impl FnOnce() -> Option<G>,
        write: impl FnOnce(&G, &mut Self),
    ) {
        if self.held.0 == crate::record::address_of(lock) {
            return self.bytes.extend_from_slice(&self.held.1);
        }
        if !matches!(self.sight, Sight::Exclusive | Sight::Everything) {
            return self.unknown();
        }
        match try_lock() {
            Some(guard) => write(&guard, self),
            None => {
                self.met_busy_lock = true;
                self.unknown();
            }
        }
    }

    #[inline]
    pub fn wants_invariants(&self) -> bool {
        self.checks.is_some()
    }

    pub fn invariant(
        &mut self,
        name: &'static str,
        place: (&'static str, u32),
        at_quiescence: bool,
        check: impl FnOnce() -> bool,
    ) {
        let Some((quiescent, verdicts)) = &mut self.checks else { return };
        let holds =
            (*quiescent || !at_quiescence).then(|| run::observing(check)).and_then(|outcome| match outcome {
                Ok(holds) => Some(holds),
                Err(run::Interruption::Panic(_)) => Some(false),
                Err(run::Interruption::Abandoned) => None,
            });
        match verdicts.iter_mut().find(|verdict| verdict.name == name) {
            Some(verdict) => verdict.holds = [verdict.holds, holds].into_iter().flatten().min(),
            None => verdicts.push(Verdict { name, file: place.0, line: place.1, holds }),
        }
    }
}
