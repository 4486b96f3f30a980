//! Writes JSON straight into a reused buffer, so that recording a step does not allocate.

use specula_trace::{Value, write_json_string};

use crate::run;

/// Ends cycles of `Rc`, and stays within what the reader accepts.
const MAX_DEPTH: u32 = 40;

/// How much of the state may be read without racing or locking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sight {
    /// Plain data, and the lock that the step holds.
    #[default]
    Plain,
    /// Through `&self`: atomics too. The reader drops them if another step overlapped.
    Shared,
    /// Through `&mut self`: also projections, and the atomics that it owns.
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

/// Every value is written with a comma after it; closing a bracket takes the last one back.
#[derive(Default)]
pub struct Encoder {
    pub(crate) text: String,
    pub(crate) sight: Sight,
    /// The address of the lock that the step holds (0 if none), and its data.
    pub(crate) held: (usize, String),
    /// A lock that was to be read is held by a parked actor.
    pub(crate) met_busy_lock: bool,
    pub(crate) failed_projection: Option<String>,
    /// Where invariants are wanted: whether nobody can move, and the verdicts so far.
    pub(crate) checks: Option<(bool, Vec<Verdict>)>,
    depth: u32,
}

impl Encoder {
    pub(crate) fn seeing(sight: Sight) -> Encoder {
        Encoder { sight, ..Encoder::default() }
    }

    /// The value that `write` records; unknown if it records none.
    pub(crate) fn value(&mut self, write: impl FnOnce(&mut Encoder)) -> Value {
        let start = self.text.len();
        write(self);
        self.take_value(start)
    }

    fn take_value(&mut self, start: usize) -> Value {
        let value = Value::from_json(self.text[start..].trim_end_matches(','));
        self.text.truncate(start);
        value.unwrap_or(Value::Unknown)
    }

    #[inline]
    pub(crate) fn raw(&mut self, json: &str) {
        self.text.push_str(json);
    }

    #[inline]
    pub(crate) fn close(&mut self, bracket: &str) {
        if self.text.as_bytes().last() == Some(&b',') {
            self.text.pop();
        }
        self.text.push_str(bracket);
    }

    #[inline]
    pub(crate) fn digits(&mut self, number: impl itoa::Integer) {
        self.text.push_str(itoa::Buffer::new().format(number));
        self.text.push(',');
    }

    #[inline]
    fn nest(&mut self, open: &str, close: &str, content: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.unknown();
        }
        self.depth += 1;
        self.raw(open);
        content(self);
        self.close(close);
        self.depth -= 1;
    }

    #[inline]
    pub fn unknown(&mut self) {
        self.raw("null,");
    }

    pub fn opaque<T: ?Sized>(&mut self) {
        self.nest("{\"#unserializable\":", "},", |out| out.string(std::any::type_name::<T>()));
    }

    pub fn string(&mut self, text: &str) {
        write_json_string(&mut self.text, text);
        self.text.push(',');
    }

    #[inline]
    pub fn record(&mut self, fields: impl FnOnce(&mut Self)) {
        self.nest("{", "},", fields);
    }

    /// Starts a field. The name is an identifier, so it needs no escapes.
    #[inline]
    pub fn key(&mut self, name: &str) -> &mut Self {
        self.text.push('"');
        self.raw(name);
        self.raw("\":");
        self
    }

    pub fn tuple(&mut self, items: impl FnOnce(&mut Self)) {
        self.nest("{\"#tup\":[", "]},", items);
    }

    pub(crate) fn sequence(&mut self, items: impl FnOnce(&mut Self)) {
        self.nest("[", "],", items);
    }

    pub(crate) fn set(&mut self, items: impl FnOnce(&mut Self)) {
        self.nest("{\"#set\":[", "]},", items);
    }

    pub(crate) fn map(&mut self, entries: impl FnOnce(&mut Self)) {
        self.nest("{\"#map\":[", "]},", entries);
    }

    /// Writes the fields of the record that `write` records into the enclosing record.
    pub fn flatten(&mut self, name: &str, write: impl FnOnce(&mut Self)) {
        let start = self.text.len();
        write(self);
        let written = &self.text[start..];
        if written.starts_with('{') && !written.starts_with("{\"#") {
            self.text.truncate(self.text.len() - "},".len());
            self.text.remove(start);
            self.raw(if self.text.len() > start { "," } else { "" });
        } else {
            self.text.insert_str(start, &format!("\"{name}\":"));
        }
    }

    /// Records the number of items in what `write` records, for collections behind a lock or a cell.
    pub fn length(&mut self, write: impl FnOnce(&mut Self)) {
        match self.value(write) {
            Value::Seq(items) | Value::Set(items) => self.digits(items.len()),
            Value::Map(entries) => self.digits(entries.len()),
            Value::Str(text) => self.digits(text.len()),
            other => self.raw(&(other.to_json() + ",")),
        }
    }

    /// Runs a projection of the user's, which may lock, only where nothing can race with it.
    pub fn projection(&mut self, write: impl FnOnce(&mut Self)) {
        if !matches!(self.sight, Sight::Exclusive | Sight::Everything) {
            return self.unknown();
        }
        let (start, depth) = (self.text.len(), self.depth);
        match run::observing(|| write(self)) {
            Ok(()) => return,
            Err(run::Interruption::Abandoned) => self.met_busy_lock = true,
            Err(run::Interruption::Panic(failure)) => self.failed_projection = Some(failure.message),
        }
        self.depth = depth;
        self.text.truncate(start);
        self.unknown();
    }

    /// Records what other threads can reach too, even if the step has `&mut self`.
    #[inline]
    pub(crate) fn aliased(&mut self, write: impl FnOnce(&mut Self)) {
        let sight = self.sight;
        if sight == Sight::Exclusive {
            self.sight = Sight::Plain;
        }
        write(self);
        self.sight = sight;
    }

    /// Records the data behind `lock`, if it is in sight. `try_lock` is called only under a driver.
    pub(crate) fn locked<L: ?Sized, G>(
        &mut self,
        lock: &L,
        try_lock: impl FnOnce() -> Option<G>,
        write: impl FnOnce(&G, &mut Self),
    ) {
        if self.held.0 == crate::record::address_of(lock) {
            return self.text.push_str(&self.held.1);
        }
        if self.sight != Sight::Everything {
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
