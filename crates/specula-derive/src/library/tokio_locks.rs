// Tokio's `Semaphore`, `Mutex` and `Notify`. A task stands for its future in their queues.

const fn tokio_spawn(future: _) { tokio_task_spawn(future) }
const fn tokio_task_spawn(_future: _) { native::hole("a spawned task is not derived; give its future to the driver's `task`") }

struct Yielding(bool);

const fn tokio_task_yield_now() -> Yielding { Yielding(false) }

impl Yielding {
    const fn poll(&mut self, context: _) -> Poll<()> {
        if mem_replace(&mut self.0, true) { return Poll::Ready(()); }
        context.waker().wake_by_ref();
        Poll::Pending
    }
}

// The queue has each waiting task with the permits that it still lacks. While it has any, none is free.
#[derive(Interior, Parted)]
struct tokio_Semaphore { free: usize, queue: VecDeque<(usize, usize)>, closed: bool }

struct tokio_AcquireError;
enum tokio_TryAcquireError { Closed, NoPermits }
struct tokio_SemaphorePermit { semaphore: _, count: usize }
struct tokio_OwnedSemaphorePermit { semaphore: Arc<tokio_Semaphore>, count: usize }

impl tokio_Semaphore {
    const fn new(free: usize) -> Self { tokio_Semaphore { free, queue: VecDeque::new(), closed: false } }
    const fn const_new(free: usize) -> Self { Self::new(free) }
    const fn available_permits(&self) -> usize { start_step(); self.free }
    const fn add_permits(&self, count: usize) { start_step(); self.release(count) }
    const fn is_closed(&self) -> bool { self.closed }
    fn forget_permits(&self, count: usize) -> usize {
        let gone = count.min(self.free);
        self.free = native::exact("sub", self.free, gone);
        gone
    }
    // The queue stays, since a future that is dropped gives back what it has got so far.
    fn close(&self) {
        if !self.closed { wake_tasks(BTreeSet::from_iter(self.queue.iter().map(|(task, _)| task))); }
        self.closed = true;
    }

    fn release(&self, count: usize) {
        if count == 1 { self.release_one() } else { for _ in 0..count { self.release_one(); } }
    }
    fn release_one(&self) {
        if self.closed || self.queue.is_empty() {
            self.free = next_count(self.free);
        } else if self.queue[0].1 > 1 {
            self.queue[0].1 = native::exact("sub", self.queue[0].1, 1);
        } else {
            wake_task(self.queue.take_at(0).0);
        }
    }
    const fn try_take(&self, count: usize) -> Result<(), tokio_TryAcquireError> {
        if self.closed { return Err(tokio_TryAcquireError::Closed); }
        if self.free < count { return Err(tokio_TryAcquireError::NoPermits); }
        self.free = native::exact("sub", self.free, count);
        Ok(())
    }
    const fn take(&self, count: usize) -> _ { Acquiring { semaphore: self, count, is_queued: false } }

    const fn try_acquire(&self) -> _ { self.try_acquire_many(1) }
    const fn try_acquire_many(&self, count: u32) -> Result<tokio_SemaphorePermit, tokio_TryAcquireError> {
        start_step();
        self.try_take(count as usize)?;
        Ok(tokio_SemaphorePermit { semaphore: self, count: count as usize })
    }
    const fn try_acquire_owned(self: Arc<Self>) -> _ { self.try_acquire_many_owned(1) }
    const fn try_acquire_many_owned(self: Arc<Self>, count: u32) -> Result<tokio_OwnedSemaphorePermit, tokio_TryAcquireError> {
        start_step();
        self.try_take(count as usize)?;
        Ok(tokio_OwnedSemaphorePermit { semaphore: self, count: count as usize })
    }
    const fn acquire(&self) -> _ { self.acquire_many(1) }
    async fn acquire_many(&self, count: u32) -> Result<tokio_SemaphorePermit, tokio_AcquireError> {
        self.take(count as usize).await?;
        Ok(tokio_SemaphorePermit { semaphore: self, count: count as usize })
    }
    const fn acquire_owned(self: Arc<Self>) -> _ { self.acquire_many_owned(1) }
    async fn acquire_many_owned(self: Arc<Self>, count: u32) -> Result<tokio_OwnedSemaphorePermit, tokio_AcquireError> {
        self.take(count as usize).await?;
        Ok(tokio_OwnedSemaphorePermit { semaphore: self, count: count as usize })
    }
}

struct Acquiring { semaphore: _, count: usize, is_queued: bool }

impl Acquiring {
    fn is_waiting(&self) -> bool { self.semaphore.queue.iter().any(|(task, _)| task == specula_actor()) }
    const fn poll(&mut self, _context: _) -> Poll<Result<(), tokio_AcquireError>> {
        if self.semaphore.closed { return Poll::Ready(Err(tokio_AcquireError)); }
        if self.is_queued {
            if self.is_waiting() { return Poll::Pending; }
            self.is_queued = false;
        } else if self.semaphore.try_take(self.count).is_err() {
            if native::has_twin(self) { native::hole("a task waits twice at once for one semaphore or lock") }
            self.semaphore.queue.push_back((own_task(), native::exact("sub", self.count, self.semaphore.free)));
            (self.semaphore.free, self.is_queued) = (0, true);
            return Poll::Pending;
        }
        Poll::Ready(Ok(()))
    }
    fn leave_queue(&mut self) {
        if !self.is_waiting() { return self.semaphore.release(self.count); }
        let queue = &mut self.semaphore.queue;
        let lacking = if self.count == 1 { 1 } else { queue.iter().find(|(task, _)| task == specula_actor()).map_or(0, |(_, lacking)| lacking) };
        queue.retain(|(task, _)| task != specula_actor());
        self.semaphore.release(native::exact("sub", self.count, lacking));
    }
}

impl Drop for Acquiring { const fn drop(&mut self) { if self.is_queued { self.leave_queue() } } }

impl tokio_SemaphorePermit {
    const fn forget(mut self) { self.count = 0 }
    const fn num_permits(&self) -> usize { self.count }
}

impl tokio_OwnedSemaphorePermit {
    const fn forget(mut self) { self.count = 0 }
    const fn num_permits(&self) -> usize { self.count }
}

impl Drop for tokio_SemaphorePermit { const fn drop(&mut self) { self.semaphore.release(self.count) } }
impl Drop for tokio_OwnedSemaphorePermit { const fn drop(&mut self) { self.semaphore.release(self.count) } }

#[derive(Interior, Parted)]
struct tokio_Mutex<T> { content: T, turn: tokio_Semaphore }

struct tokio_TryLockError;

#[derive(Pointer)]
struct tokio_MutexGuard<T> { content: T, permit: tokio_SemaphorePermit }

impl<T> tokio_Mutex<T> {
    const fn new(content: T) -> Self { tokio_Mutex { content, turn: tokio_Semaphore::new(1) } }
    const fn const_new(content: T) -> Self { Self::new(content) }
    const fn default() -> Self { Self::new(T::default()) }
    const fn get_mut(&mut self) -> T { &mut self.content }
    const fn into_inner(self) -> T { self.content }
    const fn guard(&self) -> tokio_MutexGuard<T> {
        tokio_MutexGuard { content: native::guard(&mut self.content, true), permit: tokio_SemaphorePermit { semaphore: &self.turn, count: 1 } }
    }
    async fn lock(&self) -> tokio_MutexGuard<T> {
        self.turn.take(1).await;
        self.guard()
    }
    const fn try_lock(&self) -> Result<tokio_MutexGuard<T>, tokio_TryLockError> {
        start_step();
        if native::is_observing() {
            // No invariant is evaluated while the lock is some task's.
            if self.turn.free == 0 { native::leave_unjudged() }
            return Ok(tokio_MutexGuard { content: native::guard(&mut self.content, true), permit: tokio_SemaphorePermit { semaphore: &self.turn, count: 0 } });
        }
        if self.turn.try_take(1).is_ok() { Ok(self.guard()) } else { Err(tokio_TryLockError) }
    }
}

// `listening` has the tasks whose future is not notified yet, `asleep` those of them that have left a waker,
// and `chosen` those that have got a notification for one, which they pass on if they never look.
#[derive(Default, Interior, Unseen)]
struct tokio_Notify { permit: bool, queue: VecDeque<usize>, listening: BTreeSet<usize>, asleep: BTreeSet<usize>, chosen: BTreeSet<usize> }

impl tokio_Notify {
    const fn new() -> Self { Self::default() }
    const fn const_new() -> Self { Self::default() }
    const fn notified(&self) -> tokio_futures_Notified {
        self.listening.add_item(own_task());
        let future = tokio_futures_Notified { notify: self, is_queued: false, is_done: false };
        if native::has_twin(&future) { native::hole("a task has two futures of one `Notify` at once") }
        future
    }
    fn notify_one(&self) {
        let Some(task) = self.queue.pop_front() else { return self.permit = true };
        self.listening.remove(&task);
        self.chosen.add_item(task);
        if self.asleep.remove(&task) { wake_task(task); }
    }
    const fn notify_waiters(&self) {
        wake_tasks(mem_take(&mut self.asleep));
        self.listening.clear();
        self.queue.clear();
    }
    fn withdraw(&self, task: usize) {
        self.listening.remove(&task);
        self.asleep.remove(&task);
        self.queue.retain(|other| other != task);
        if self.chosen.remove(&task) { self.notify_one() }
    }
}

struct tokio_futures_Notified { notify: _, is_queued: bool, is_done: bool }

impl tokio_futures_Notified {
    const fn enable(&mut self) -> bool {
        if self.is_done { return true; }
        let (notify, task) = (&mut *self.notify, specula_actor());
        if !notify.listening.contains(&task) {
            notify.chosen.remove(&task);
            self.is_done = true;
        } else if !self.is_queued && notify.permit {
            notify.listening.remove(&task);
            (notify.permit, self.is_done) = (false, true);
        } else if !self.is_queued {
            notify.queue.push_back(task);
            self.is_queued = true;
        }
        self.is_done
    }
    const fn poll(&mut self, _context: _) -> Poll<()> {
        if self.enable() { return Poll::Ready(()); }
        self.notify.asleep.add_item(specula_actor());
        Poll::Pending
    }
}

impl Drop for tokio_futures_Notified { const fn drop(&mut self) { if !self.is_done { self.notify.withdraw(specula_actor()) } } }
