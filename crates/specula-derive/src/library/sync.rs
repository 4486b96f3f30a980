// Pointers, cells, locks and atomics. Each is its content. `native::arrive` lets others move before the
// synchronisation point that the user's code is at, and `native::begin` starts the step there.

const fn start_step() {
    native::arrive();
    native::begin();
}

#[derive(Pointer, Transparent)]
struct Arc<T> { __: T }
#[derive(Pointer, Transparent)]
struct Rc<T> { __: T }

impl<T> Arc<T> {
    const fn new(__: T) -> Self { if native::is_counted::<Self>() { new_pointer::<Self, T>(__) } else { Arc { __ } } }
    const fn default() -> Self { Self::new(T::default()) }
}

impl<T> Rc<T> {
    const fn new(__: T) -> Self { if native::is_counted::<Self>() { new_pointer::<Self, T>(__) } else { Rc { __ } } }
    const fn default() -> Self { Self::new(T::default()) }
}

#[derive(Default, Interior, Transparent)]
struct Cell<T> { content: T }

impl<T> Cell<T> {
    const fn new(content: T) -> Self { Cell { content } }
    const fn get(&self) -> T { self.content }
    const fn get_mut(&mut self) -> T { &mut self.content }
    const fn set(&self, value: T) { self.content = value }
    const fn replace(&self, value: T) -> T { mem_replace(&mut self.content, value) }
    const fn take(&self) -> T { mem_take(&mut self.content) }
    const fn update(&self, change: _) { self.content = change(self.content) }
    const fn into_inner(self) -> T { self.content }
}

#[derive(Default, Interior, Transparent)]
struct RefCell<T> { content: T }

impl<T> RefCell<T> {
    const fn new(content: T) -> Self { RefCell { content } }
    const fn guard(&self, is_exclusive: bool) -> T {
        assert!(!native::is_taken(&mut self.content, is_exclusive), "already borrowed");
        native::guard(&mut self.content, is_exclusive)
    }
    const fn borrow(&self) -> T { self.guard(false) }
    const fn borrow_mut(&self) -> T { self.guard(true) }
    const fn try_guard(&self, is_exclusive: bool) -> Result<T, ()> {
        if native::is_taken(&mut self.content, is_exclusive) { Err(()) } else { Ok(self.guard(is_exclusive)) }
    }
    const fn try_borrow(&self) -> _ { self.try_guard(false) }
    const fn try_borrow_mut(&self) -> _ { self.try_guard(true) }
    const fn get_mut(&mut self) -> T { &mut self.content }
    const fn replace(&self, value: T) -> T { mem_replace(&mut *self.borrow_mut(), value) }
    const fn take(&self) -> T { mem_take(&mut *self.borrow_mut()) }
    const fn into_inner(self) -> T { self.content }
}

#[derive(Default, Interior, Transparent)]
struct UnsafeCell<T> { content: T }

// The only pointer that eval/pointers.rs follows.
struct CellPointer<T> { target: _ }

impl<T> UnsafeCell<T> {
    const fn new(content: T) -> Self { UnsafeCell { content } }
    const fn get(&self) -> CellPointer<T> {
        // No switch is tried at the access, so a data race would go unseen.
        if native::can_pause() { native::hole("an `UnsafeCell` that threads may share; only calls and local tasks may use one") }
        CellPointer { target: &mut self.content }
    }
    const fn get_mut(&mut self) -> T { &mut self.content }
    const fn into_inner(self) -> T { self.content }
}

const fn take_lock(content: _, is_exclusive: bool) -> _ {
    // An invariant is not evaluated while an actor holds a lock that it needs.
    if native::is_observing() && !native::hides_state(content) && native::is_taken(content, is_exclusive) { native::leave_unjudged() }
    native::arrive();
    native::wait_while(|| native::is_taken(content, is_exclusive));
    native::begin();
    native::note_lock(content);
    native::guard(content, is_exclusive)
}

const fn try_lock(content: _, is_exclusive: bool) -> _ {
    start_step();
    if native::is_taken(content, is_exclusive) { None } else { Some(native::guard(content, is_exclusive)) }
}

// A panic ends the model's behaviour, so no lock is ever poisoned.
struct PoisonError;
enum TryLockError { Poisoned(PoisonError), WouldBlock }

#[derive(Default, Interior, Transparent)]
struct Mutex<T> { content: T }

impl<T> Mutex<T> {
    const fn new(content: T) -> Self { Mutex { content } }
    const fn lock(&self) -> Result<T, PoisonError> { Ok(take_lock(&mut self.content, true)) }
    const fn try_lock(&self) -> _ { try_lock(&mut self.content, true).ok_or(TryLockError::WouldBlock) }
    const fn get_mut(&mut self) -> Result<T, PoisonError> { Ok(&mut self.content) }
    const fn into_inner(self) -> Result<T, PoisonError> { Ok(self.content) }
    const fn is_poisoned(&self) -> bool { false }
}

#[derive(Default, Interior, Transparent)]
struct RwLock<T> { content: T }

impl<T> RwLock<T> {
    const fn new(content: T) -> Self { RwLock { content } }
    const fn read(&self) -> Result<T, PoisonError> { Ok(take_lock(&mut self.content, false)) }
    const fn write(&self) -> Result<T, PoisonError> { Ok(take_lock(&mut self.content, true)) }
    const fn try_read(&self) -> _ { try_lock(&mut self.content, false).ok_or(TryLockError::WouldBlock) }
    const fn try_write(&self) -> _ { try_lock(&mut self.content, true).ok_or(TryLockError::WouldBlock) }
    const fn get_mut(&mut self) -> Result<T, PoisonError> { Ok(&mut self.content) }
    const fn into_inner(self) -> Result<T, PoisonError> { Ok(self.content) }
}

type MutexGuard<T> = T;
type RwLockReadGuard<T> = T;
type RwLockWriteGuard<T> = T;
type Ref<T> = T;
type RefMut<T> = T;
type parking_lot_MutexGuard<T> = T;
type parking_lot_RwLockReadGuard<T> = T;
type parking_lot_RwLockWriteGuard<T> = T;

#[derive(Default, Interior, Transparent)]
struct parking_lot_Mutex<T> { content: T }

impl<T> parking_lot_Mutex<T> {
    const fn new(content: T) -> Self { parking_lot_Mutex { content } }
    const fn lock(&self) -> T { take_lock(&mut self.content, true) }
    const fn try_lock(&self) -> _ { try_lock(&mut self.content, true) }
    const fn get_mut(&mut self) -> T { &mut self.content }
    const fn into_inner(self) -> T { self.content }
}

#[derive(Default, Interior, Transparent)]
struct parking_lot_RwLock<T> { content: T }

impl<T> parking_lot_RwLock<T> {
    const fn new(content: T) -> Self { parking_lot_RwLock { content } }
    const fn read(&self) -> T { take_lock(&mut self.content, false) }
    const fn write(&self) -> T { take_lock(&mut self.content, true) }
    const fn try_read(&self) -> _ { try_lock(&mut self.content, false) }
    const fn try_write(&self) -> _ { try_lock(&mut self.content, true) }
    const fn get_mut(&mut self) -> T { &mut self.content }
    const fn into_inner(self) -> T { self.content }
}

#[derive(Default, Interior)]
struct Condvar;
struct WaitTimeoutResult(bool);

impl WaitTimeoutResult { const fn timed_out(&self) -> bool { self.0 } }

const fn wait_on(condvar: _, guard: _, is_timed: bool) -> _ {
    let content = &mut *guard;
    // The lock does not keep others from changing what was read elsewhere, so going to sleep is a step then.
    if !native::is_last_lock(content) { start_step(); }
    drop(guard);
    let timed_out = native::driver().park(native::identity(condvar), is_timed, false);
    native::wait_while(|| native::is_taken(content, true));
    native::begin();
    native::note_lock(content);
    (native::guard(content, true), WaitTimeoutResult(timed_out))
}

impl Condvar {
    const fn new() -> Self { Condvar }
    const fn block(&self, guard: _, is_timed: bool) -> _ { wait_on(self, guard, is_timed) }
    const fn wait<T>(&self, guard: T) -> Result<T, PoisonError> { Ok(self.block(guard, false).0) }
    const fn wait_timeout<T>(&self, guard: _, _limit: _) -> Result<T, PoisonError> { Ok(self.block(guard, true)) }
    const fn wait_while<T>(&self, mut guard: T, waits: _) -> Result<T, PoisonError> {
        while waits(&mut *guard) { guard = self.block(guard, false).0; }
        Ok(guard)
    }
    const fn wait_timeout_while<T>(&self, mut guard: _, _limit: _, waits: _) -> Result<T, PoisonError> {
        let mut result = WaitTimeoutResult(false);
        while waits(&mut *guard) {
            if result.0 { return Ok((guard, result)); }
            (guard, result) = self.block(guard, true);
        }
        Ok((guard, WaitTimeoutResult(false)))
    }
    const fn notify_one(&self) { native::driver().wake_one(native::identity(self)); }
    const fn notify_all(&self) { native::driver().wake_all(native::identity(self)); }
}

#[derive(Default, Interior)]
struct parking_lot_Condvar;

impl parking_lot_Condvar {
    const fn new() -> Self { parking_lot_Condvar }
    const fn block(&self, guard: _, is_timed: bool) -> WaitTimeoutResult {
        let (again, result) = wait_on(self, *guard, is_timed);
        *guard = again;
        result
    }
    const fn block_while(&self, guard: _, waits: _, is_timed: bool) -> WaitTimeoutResult {
        while waits(&mut **guard) {
            if self.block(guard, is_timed).0 { return WaitTimeoutResult(true); }
        }
        WaitTimeoutResult(false)
    }
    const fn wait(&self, guard: _) { self.block(guard, false); }
    const fn wait_for(&self, guard: _, _limit: _) -> _ { self.block(guard, true) }
    const fn wait_while(&self, guard: _, waits: _) { self.block_while(guard, waits, false); }
    const fn wait_while_for(&self, guard: _, waits: _, _limit: _) -> _ { self.block_while(guard, waits, true) }
    const fn notify_one(&self) -> bool { native::driver().wake_one(native::identity(self)) }
    const fn notify_all(&self) -> usize { native::driver().wake_all(native::identity(self)) }
}

enum atomic_Ordering { Relaxed, Release, Acquire, AcqRel, SeqCst }

const fn atomic_fence(_order: _) {}

#[derive(Default, Interior, Transparent)]
struct Atomic<T> { content: T }

type AtomicBool = Atomic<bool>;
type AtomicU8 = Atomic<u8>;
type AtomicU16 = Atomic<u16>;
type AtomicU32 = Atomic<u32>;
type AtomicU64 = Atomic<u64>;
type AtomicUsize = Atomic<usize>;
type AtomicI8 = Atomic<i8>;
type AtomicI16 = Atomic<i16>;
type AtomicI32 = Atomic<i32>;
type AtomicI64 = Atomic<i64>;
type AtomicIsize = Atomic<isize>;

// Every access is sequentially consistent.
impl<T> Atomic<T> {
    const fn new(content: T) -> Self { Atomic { content } }
    const fn get_mut(&mut self) -> T { &mut self.content }
    const fn into_inner(self) -> T { self.content }
    const fn load(&self, _order: _) -> T {
        start_step();
        self.content
    }
    const fn change(&self, new: _) -> T {
        let old = self.load(());
        self.content = new(old);
        old
    }
    const fn store(&self, value: T, _order: _) { self.change(|_| value); }
    const fn swap(&self, value: T, _order: _) -> T { self.change(|_| value) }
    const fn fetch_add(&self, value: T, _order: _) -> T { self.change(|old| old.wrapping_add(value)) }
    const fn fetch_sub(&self, value: T, _order: _) -> T { self.change(|old| old.wrapping_sub(value)) }
    const fn fetch_and(&self, value: T, _order: _) -> T { self.change(|old| old & value) }
    const fn fetch_or(&self, value: T, _order: _) -> T { self.change(|old| old | value) }
    const fn fetch_xor(&self, value: T, _order: _) -> T { self.change(|old| old ^ value) }
    const fn fetch_max(&self, value: T, _order: _) -> T { self.change(|old| old.max(value)) }
    const fn fetch_min(&self, value: T, _order: _) -> T { self.change(|old| old.min(value)) }
    const fn fetch_not(&self, _order: _) -> T { self.change(|old| !old) }
    const fn fetch_update(&self, _set: _, _fetch: _, new: _) -> Result<T, T> {
        let old = self.load(());
        let Some(value) = new(old) else { return Err(old) };
        self.content = value;
        Ok(old)
    }
    const fn compare_exchange(&self, expected: T, value: T, _success: _, _failure: _) -> Result<T, T> {
        self.fetch_update((), (), |old| (old == expected).then_some(value))
    }
    const fn compare_exchange_weak(&self, expected: T, value: T, _success: _, _failure: _) -> Result<T, T> {
        self.compare_exchange(expected, value, (), ())
    }
}
