//! The step that a thread is in the middle of.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use specula_trace::packed::{Reader, part, tag};

use super::Site;
use super::path::Taken;
use super::process::Process;
use super::spool::Spool;
use crate::observe::{Encoder, Sight, State};
use crate::run::{self, Link};

thread_local! {
    /// It has no destructor, so that the destructors of the user's own thread-locals can still take steps.
    static CONTEXT: ManuallyDrop<RefCell<Context>> = const { ManuallyDrop::new(RefCell::new(Context::new())) };
    static FAREWELL: Farewell = const { Farewell };
}

/// Ends the thread's recording when the thread ends.
struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        borrow(|context| {
            if context.link.is_none() {
                context.close();
            }
            context.spool.iter().for_each(Spool::end);
            std::mem::replace(context, Context { thread: context.thread, ..Context::new() })
        });
    }
}

/// `None` if the recorder itself called the code that got here.
#[inline(always)]
fn borrow<R>(work: impl FnOnce(&mut Context) -> R) -> Option<R> {
    CONTEXT.try_with(|context| Some(work(&mut *context.try_borrow_mut().ok()?))).ok().flatten()
}

/// Runs `work` unless recording is off, or the recorder itself called the code that got here.
#[inline(always)]
pub(crate) fn with_context<R>(work: impl FnOnce(&mut Context) -> R) -> Option<R> {
    if !super::is_on() {
        return None;
    }
    borrow(|context| (!context.muted && context.has_sink()).then(|| work(context))).flatten()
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
    start: u64,
    /// Its subject's [`identity`]; 0 if it has none.
    object: u64,
    /// It has `&mut self`, so what it saw at its start is better than what a lock shows later.
    owns_object: bool,
    has_locked: bool,
    /// The first two synchronisation points that an atomic step passed.
    passed: [Option<&'static Site>; 2],
}

pub(crate) struct Context {
    /// Set on the threads of a driver's run, and then there is no spool.
    link: Option<Rc<Link>>,
    spool: Option<Spool>,
    /// The thread's number in the recording, and that of the thread that spawned its present work.
    thread: Option<u64>,
    owner: Option<u64>,
    muted: bool,
    pub(super) open: Option<Open>,
    /// Counts the steps that have started.
    pub(super) started: u64,
    /// Inside an action or a `step!`, where further marks are only helpers.
    pub(super) atomic: bool,
    /// The site and address of the lock that the user's next call takes.
    pub(crate) taking: Option<(&'static Site, usize)>,
    /// The parts of the open event so far.
    pub(crate) line: Encoder,
    /// An operation has begun and has no event yet.
    pub(super) entered: bool,
    /// Its arguments, which its first event gets.
    pub(super) entry_args: Encoder,
    /// The branches that the next event to close gets.
    path: Vec<Taken>,
    /// Those that were added to the last event after it closed.
    trailing: Vec<Taken>,
}

impl Context {
    const fn new() -> Context {
        Context {
            link: None,
            spool: None,
            thread: None,
            owner: None,
            muted: false,
            open: None,
            started: 0,
            atomic: false,
            taking: None,
            line: Encoder::seeing(Sight::Owned),
            entered: false,
            entry_args: Encoder::seeing(Sight::Owned),
            path: Vec::new(),
            trailing: Vec::new(),
        }
    }

    /// Makes the thread part of a driver's run, or no longer so.
    pub(crate) fn attach(link: Option<Rc<Link>>) {
        _ = FAREWELL.try_with(|_| ());
        borrow(|context| {
            context.spool.iter().for_each(Spool::end);
            std::mem::replace(context, Context { link, ..Context::new() })
        });
    }

    /// Stops or resumes recording on this thread, and gives the earlier setting.
    pub(crate) fn mute(muted: bool) -> bool {
        borrow(|context| std::mem::replace(&mut context.muted, muted)).unwrap_or(false)
    }

    #[inline]
    fn has_sink(&mut self) -> bool {
        self.spool.is_some() || self.link.is_some() || self.open_spool()
    }

    #[cold]
    fn open_spool(&mut self) -> bool {
        let Some(process) = Process::get() else {
            run::note_foreign_thread();
            return false;
        };
        self.spool = Spool::open(process, *self.thread.get_or_insert_with(|| process.serial()));
        self.muted = self.spool.is_none();
        if FAREWELL.try_with(|_| ()).is_err() {
            self.spool.iter().for_each(Spool::end);
        }
        self.spool.is_some()
    }

    #[inline]
    pub(crate) fn link(&self) -> Option<Rc<Link>> {
        self.link.clone()
    }

    #[inline]
    pub(crate) fn is_atomic(&self) -> bool {
        self.atomic
    }

    /// The thread that this one's steps are on behalf of. A driver's threads have none.
    pub(super) fn owner(&mut self) -> Option<u64> {
        self.owner.or(self.thread)
    }

    /// Sets the owner, and gives the earlier one. A step that the work left open ends with it.
    pub(super) fn work_for(&mut self, owner: Option<u64>) -> Option<u64> {
        let (before, earlier) = (self.owner(), self.owner);
        if !self.atomic && self.link.is_none() {
            self.make_way();
            self.owner = owner;
            if let (Some(owner), Some(spool)) =
                (self.owner().filter(|now| Some(*now) != before), &mut self.spool)
            {
                spool.set_owner(owner);
            }
        }
        earlier
    }

    /// The time at which a step with this opening starts.
    #[inline]
    fn start(&self, opening: Opening) -> u64 {
        let Some(spool) = &self.spool else { return 0 };
        let start = if opening == Opening::Exclusive { spool.process.tick() } else { spool.process.now() };
        spool.mark(Some(start));
        start
    }

    /// Starts the event of `site`, after closing any other.
    #[inline]
    pub(crate) fn open(&mut self, site: &'static Site, opening: Opening) {
        self.make_way();
        if site.action.is_empty() {
            return self.link.iter().for_each(|link| link.spend_turn(site));
        }
        self.line.bytes.clear();
        self.started += 1;
        let start = self.start(opening);
        self.open = Some(Open {
            site,
            opening,
            start,
            object: 0,
            owns_object: false,
            has_locked: false,
            passed: [None; 2],
        });
        if opening != Opening::Tentative {
            self.take_turn(site);
        }
    }

    /// A tentative step turned out to be a real one.
    #[inline]
    pub(crate) fn confirm(&mut self) {
        let Some(open) = self.open.as_mut().filter(|open| open.opening == Opening::Tentative) else { return };
        open.opening = Opening::Interval;
        let site = open.site;
        self.take_turn(site);
    }

    #[inline]
    fn take_turn(&mut self, site: &'static Site) {
        if let Some(link) = &self.link {
            link.spend_turn(site);
        }
        if std::mem::take(&mut self.entered) {
            // Before what a tentative step has recorded itself, which then prevails.
            self.entry_args.bytes.append(&mut self.line.bytes);
            std::mem::swap(&mut self.entry_args.bytes, &mut self.line.bytes);
        }
    }

    /// Ends the open step before another one starts.
    #[inline(always)]
    pub(crate) fn make_way(&mut self) {
        match &self.open {
            None => {}
            Some(open) if open.opening == Opening::Tentative => {
                self.open = None;
                self.spool.iter().for_each(|spool| spool.mark(None));
            }
            Some(_) => self.close(),
        }
    }

    /// Notes a synchronisation point inside an atomic step, which may have one.
    #[inline]
    pub(crate) fn pass(&mut self, point: &'static Site) {
        let Some(open) = &mut self.open else { return };
        // `self.lock()` may be a marked helper, whose own lock is then the same point.
        let wrapper = self.taking.take().map(|(wrapper, _)| std::ptr::from_ref(wrapper));
        if let Some(free) =
            open.passed.iter_mut().find(|slot| slot.is_none() || slot.map(std::ptr::from_ref) == wrapper)
        {
            *free = Some(point);
        }
        // `&mut self` on a handle does not keep others from what the handles share.
        if !open.has_locked {
            open.opening = Opening::Interval;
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
        if !self.atomic {
            self.open(site, Opening::Interval);
        }
        let Some(open) = self.open.as_ref().filter(|open| !open.has_locked) else { return };
        // A helper's lock may be another object's.
        let subject =
            subject.filter(|subject| !open.owns_object && [0, identity(*subject)].contains(&open.object));
        if open.object == 0 {
            self.subject(subject);
        }
        let start = self.start(Opening::Exclusive);
        let Some(open) = &mut self.open else { return };
        (open.opening, open.start, open.has_locked) = (Opening::Exclusive, start, true);
        match subject {
            // A driver sees the whole state after each step.
            _ if self.link.is_some() => {}
            Some(subject) => self.line.byte(part::BEFORE).holding(lock, data, |out| subject.variables(out)),
            // What it saw before it had the lock is stale by now.
            None if !open.owns_object => self.line.byte(part::BEFORE).unknown(),
            None => {}
        }
    }

    /// Says which object the open step acts on.
    #[inline]
    pub(crate) fn subject(&mut self, subject: Option<&dyn State>) {
        if let (Some(subject), Some(open)) = (subject, &mut self.open) {
            open.object = identify(subject, &mut self.line);
        }
    }

    #[inline]
    pub(super) fn state_before(&mut self, subject: &dyn State, sight: Sight) {
        let Some(open) = self.open.as_mut().filter(|_| self.link.is_none()) else { return };
        open.owns_object = sight == Sight::Exclusive;
        let part = if open.owns_object { part::BEFORE } else { part::RACY_BEFORE };
        self.line.byte(part).with_sight(sight, |out| subject.variables(out));
    }

    #[inline]
    pub(super) fn state_after(&mut self, subject: &dyn State, sight: Sight) {
        let part = match &self.open {
            Some(_) if sight == Sight::Exclusive => part::AFTER,
            // Once the lock is given back, what `&self` shows may be the next holder's work.
            Some(open) if !open.has_locked => part::RACY_AFTER,
            _ => return,
        };
        self.line.byte(part).with_sight(sight, |out| subject.variables(out));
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

    #[inline]
    pub(super) fn took(&mut self, taken: Taken) {
        if !self.path.contains(&taken) {
            self.path.push(taken);
        }
        self.settle_path();
    }

    /// Where no event is under way or due, branches belong to the last one.
    #[inline]
    pub(super) fn settle_path(&mut self) {
        if self.open.is_none() && !self.entered {
            self.extend_last_path();
        }
    }

    #[cold]
    fn extend_last_path(&mut self) {
        for taken in self.path.drain(..) {
            if let Some(link) = &self.link {
                let mut packed = Encoder::default();
                taken.write("", &mut packed);
                Reader(&packed.bytes[1..]).branch().into_iter().for_each(|branch| link.add_branch(branch));
            } else if let Some(spool) = self.spool.as_mut().filter(|_| !self.trailing.contains(&taken)) {
                spool.add_branch(&taken);
                self.trailing.push(taken);
            }
        }
    }

    /// Finishes the open event, if any, and hands it on.
    #[inline]
    pub(crate) fn close(&mut self) {
        self.confirm();
        let Some(Open { site, opening, start, passed, .. }) = self.open else { return };
        self.open = None;
        if let [Some(first), Some(second)] = passed {
            self.note_split([first, second]);
        }
        self.path.iter().for_each(|taken| taken.write(site.file, &mut self.line));
        self.path.clear();
        self.trailing.clear();
        if let Some(spool) = &mut self.spool {
            let end = if opening == Opening::Exclusive { start } else { spool.process.tick() };
            spool.write(site, &mut self.line.bytes, [start, end]);
            if spool.is_full {
                self.line.give_up();
                self.entry_args.give_up();
            }
        } else if let Some(link) = &self.link {
            link.emit(Reader(&self.line.byte(part::END).bytes).event(site.describe()));
        }
    }

    #[cold]
    fn note_split(&mut self, points: [&Site; 2]) {
        self.line.byte(part::SPLIT);
        points.iter().for_each(|point| self.line.string(&format!("{}:{}", point.file, point.line)));
    }
}

/// Tells objects apart. A struct and its first field have one address, so the type counts too.
#[inline]
fn identity(subject: &dyn State) -> u64 {
    super::address_of(subject) as u64 ^ u64::from(subject.type_hash()) << 48
}

#[inline]
pub(super) fn identify(subject: &dyn State, out: &mut Encoder) -> u64 {
    let object = identity(subject);
    let [a, b, c, d, e, f, g, h] = object.to_le_bytes();
    out.bytes.extend_from_slice(&[part::OBJECT, tag::U64, a, b, c, d, e, f, g, h, part::ID]);
    if !subject.id(out) {
        out.bytes.pop();
    }
    object
}

#[inline]
pub(super) fn write_argument(out: &mut Encoder, name: &str, value: impl FnOnce(&mut Encoder)) {
    value(out.byte(part::ARGUMENT).key(name));
}
