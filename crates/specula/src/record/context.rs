//! The step that a thread is in the middle of.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use specula_trace::{Fields, Kind, Wire, event_from_spool};

use super::Site;
use super::spool::Spool;
use crate::observe::{Encoder, Sight, State};
use crate::run::{self, Link};

thread_local!(static CONTEXT: RefCell<Context> = RefCell::default());

/// Runs `work` unless recording is off, or the recorder itself called the code that got here.
#[inline]
pub(crate) fn with_context<R>(work: impl FnOnce(&mut Context) -> R) -> Option<R> {
    if !super::is_on() {
        return None;
    }
    let enter = |context: &RefCell<Context>| {
        let mut context = context.try_borrow_mut().ok()?;
        (!context.muted && context.has_sink()).then(|| work(&mut context))
    };
    CONTEXT.try_with(enter).ok().flatten()
}

/// How a step takes its place in the order of the trace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    /// It has `&mut self` or a lock, so it takes the next place in the one sequence.
    Exclusive,
    /// It takes effect at some time before it closes.
    Interval,
    /// An interval that gives way to any step that starts inside it: the poll of a future.
    Tentative,
}

pub(super) struct Open {
    pub(super) site: &'static Site,
    opening: Opening,
    /// The first tick, and for an exclusive step the tick at which it became so.
    ticks: [u64; 2],
    /// The first two synchronisation points that an atomic step passed.
    passed: [Option<&'static Site>; 2],
}

#[derive(Default)]
pub(crate) struct Context {
    /// Set on the threads of a driver's run, and then there is no spool.
    link: Option<Rc<Link>>,
    spool: Option<Spool>,
    muted: bool,
    pub(super) open: Option<Open>,
    /// Inside an action or a `step!`, where further marks are only helpers.
    pub(super) atomic: bool,
    /// The site and address of the lock that the user's next call takes.
    pub(crate) taking: Option<(&'static Site, usize)>,
    /// The open event so far.
    pub(crate) line: Encoder,
    /// An operation has begun and has no event yet.
    pub(super) entered: bool,
    /// Its arguments, which its first event gets.
    pub(super) entry_args: Encoder,
    /// The tick of a tentative step that gave way; a tick in no event would look like a lost event.
    spare_tick: Option<u64>,
    /// The object and state that this thread's last event ended with, if `&mut self` or `&self` showed them.
    last_state: (usize, String),
}

impl Context {
    /// Makes the thread part of a driver's run, or no longer so.
    pub(crate) fn attach(link: Option<Rc<Link>>) {
        CONTEXT.set(Context { link, ..Context::default() });
    }

    /// Stops or resumes recording on this thread, and gives the earlier setting.
    pub(crate) fn mute(muted: bool) -> bool {
        let swap = |context: &RefCell<Context>| {
            Some(std::mem::replace(&mut context.try_borrow_mut().ok()?.muted, muted))
        };
        CONTEXT.try_with(swap).ok().flatten().unwrap_or(false)
    }

    #[inline]
    fn has_sink(&mut self) -> bool {
        if self.link.is_none() && self.spool.is_none() {
            self.spool = Spool::open();
            if self.spool.is_none() {
                run::note_foreign_thread();
                return false;
            }
        }
        true
    }

    #[inline]
    pub(crate) fn link(&self) -> Option<Rc<Link>> {
        self.link.clone()
    }

    #[inline]
    pub(crate) fn is_atomic(&self) -> bool {
        self.atomic
    }

    #[inline]
    fn tick(&mut self) -> u64 {
        self.spool.as_ref().map_or(0, Spool::tick)
    }

    /// Starts the event of `site`, after closing any other.
    #[inline]
    pub(crate) fn open(&mut self, site: &'static Site, opening: Opening) {
        self.make_way();
        if site.action.is_empty() {
            return self.link.iter().for_each(|link| link.spend_turn(site));
        }
        let spare = self.spare_tick.take();
        let first = spare.unwrap_or_else(|| self.tick());
        self.line.text.clear();
        self.open = Some(Open { site, opening: Opening::Tentative, ticks: [first; 2], passed: [None; 2] });
        if opening != Opening::Tentative {
            self.confirm();
        }
        if opening == Opening::Exclusive {
            self.become_exclusive(spare.is_some());
        }
    }

    /// A tentative step turned out to be a real one.
    #[inline]
    pub(crate) fn confirm(&mut self) {
        let Some(open) = self.open.as_mut().filter(|open| open.opening == Opening::Tentative) else { return };
        open.opening = Opening::Interval;
        self.link.iter().for_each(|link| link.spend_turn(open.site));
        if std::mem::take(&mut self.entered) {
            self.line.raw(&self.entry_args.text);
            self.entry_args.text.clear();
        }
    }

    #[inline]
    fn become_exclusive(&mut self, needs_tick: bool) {
        let Some(mut open) = self.open.take() else { return };
        if open.opening != Opening::Exclusive {
            open.opening = Opening::Exclusive;
            if needs_tick {
                open.ticks[1] = self.tick();
            }
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            self.line.key("ns").digits(now.as_secs() * 1_000_000_000 + u64::from(now.subsec_nanos()));
        }
        self.open = Some(open);
    }

    /// Ends the open step before another one starts.
    #[inline]
    pub(crate) fn make_way(&mut self) {
        match &self.open {
            None => {}
            Some(open) if open.opening == Opening::Tentative => {
                self.spare_tick = Some(open.ticks[0]);
                self.open = None;
            }
            Some(_) => self.close(),
        }
    }

    /// Notes a synchronisation point inside an atomic step, which may have one.
    pub(crate) fn pass(&mut self, point: &'static Site) {
        if let Some(free) =
            self.open.as_mut().and_then(|open| open.passed.iter_mut().find(|slot| slot.is_none()))
        {
            *free = Some(point);
        }
    }

    /// The step has taken the lock at `lock`; `data` records what that guards.
    pub(crate) fn hold(
        &mut self,
        site: &'static Site,
        lock: usize,
        subject: Option<&dyn State>,
        data: impl FnOnce(&mut Encoder),
    ) {
        if self.atomic {
            self.become_exclusive(true);
        } else {
            self.open(site, Opening::Exclusive);
            self.subject(subject);
        }
        // A driver sees the whole state after each step.
        let Some(subject) = subject.filter(|_| self.open.is_some() && self.link.is_none()) else { return };
        self.last_state.0 = 0;
        self.line.sight = Sight::Plain;
        let start = self.line.text.len();
        data(&mut self.line);
        self.line.held.0 = lock;
        self.line.held.1.clear();
        self.line.held.1.push_str(&self.line.text[start..]);
        self.line.text.truncate(start);
        subject.variables(self.line.key("held"));
        self.line.held.0 = 0;
    }

    /// Says which object the open step acts on.
    #[inline]
    pub(crate) fn subject(&mut self, subject: Option<&dyn State>) {
        if let Some(subject) = subject.filter(|_| self.open.is_some()) {
            identify(subject, &mut self.line);
        }
    }

    /// Records the state at the start of the step, unless the thread's last event ended with the same.
    #[inline]
    pub(super) fn state_before(&mut self, subject: &dyn State, sight: Sight) {
        if self.link.is_some() {
            return;
        }
        let start = self.line.text.len();
        let state = self.state("b", subject, sight);
        if self.last_state.0 == super::address_of(subject) && self.last_state.1 == self.line.text[state..] {
            self.line.text.truncate(start);
        }
        self.last_state.0 = 0;
    }

    #[inline]
    pub(super) fn state_after(&mut self, subject: &dyn State, sight: Sight) {
        // Once the lock is given back, what `&self` shows may be the next holder's work.
        if sight == Sight::Shared && self.open.as_ref().is_some_and(|open| open.opening == Opening::Exclusive)
        {
            return;
        }
        let state = self.state("a", subject, sight);
        self.last_state.0 = super::address_of(subject);
        self.last_state.1.clear();
        self.last_state.1.push_str(&self.line.text[state..]);
    }

    /// Gives the position in the line at which the state starts.
    #[inline]
    fn state(&mut self, key: &str, subject: &dyn State, sight: Sight) -> usize {
        self.line.sight = sight;
        let start = self.line.key(key).text.len();
        subject.variables(&mut self.line);
        self.line.sight = Sight::Plain;
        start
    }

    /// Records an argument or an answer of the environment, if a step is under way.
    #[inline]
    pub(crate) fn argument(&mut self, name: &str, value: impl FnOnce(&mut Encoder)) -> bool {
        let out = match &self.open {
            Some(_) => &mut self.line,
            None if self.entered => &mut self.entry_args,
            None => return false,
        };
        write_argument(out, name, value);
        true
    }

    /// Finishes the open event, if any, and hands it on.
    #[inline]
    pub(crate) fn close(&mut self) {
        self.confirm();
        let Some(Open { site, opening, mut ticks, passed }) = self.open.take() else { return };
        if opening != Opening::Exclusive {
            ticks[1] = self.tick();
        }
        if std::thread::panicking() && site.kind != Kind::Segment {
            self.line.raw("\"panicked\":true,");
        }
        if let [Some(first), Some(second)] = passed {
            let places = [first, second].map(|point| format!("{}:{}", point.file, point.line));
            self.line.key("split_at").sequence(|out| places.iter().for_each(|place| out.string(place)));
        }
        match (&self.link, &mut self.spool) {
            (Some(link), _) => {
                let json = format!("{{{}}}", self.line.text.trim_end_matches(','));
                link.emit(Fields::parse(&json).and_then(|fields| event_from_spool(site.describe(), fields)));
            }
            (None, Some(spool)) => spool.write(site, &self.line.text, ticks),
            (None, None) => {}
        }
    }
}

#[inline]
pub(super) fn identify(subject: &dyn State, out: &mut Encoder) {
    out.key("o").digits(super::address_of(subject));
    let start = out.text.len();
    if !subject.id(out.key("id")) {
        out.text.truncate(start);
    }
}

#[inline]
pub(super) fn write_argument(out: &mut Encoder, name: &str, value: impl FnOnce(&mut Encoder)) {
    out.raw("\"$");
    out.raw(name);
    out.raw("\":");
    value(out);
}
