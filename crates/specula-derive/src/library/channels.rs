// `std::sync::mpsc`, as the scheduler simulates it. An end is the number of its channel.

struct Channel<T> {
    messages: VecDeque<T>,
    // 0 if it has no bound.
    capacity: usize,
    senders: usize,
    has_receiver: bool,
    receiving: Option<usize>,
    // The first message went to a receiver that waited for it, and takes no room.
    is_handed_over: bool,
    sending: BTreeSet<usize>,
}

#[derive(Unseen)]
struct mpsc_Sender<T>(usize);
#[derive(Unseen)]
struct mpsc_SyncSender<T>(usize);
#[derive(Unseen)]
struct mpsc_Receiver<T>(usize);

struct mpsc_SendError<T>(T);
struct mpsc_RecvError;
enum mpsc_TrySendError<T> { Full(T), Disconnected(T) }
enum mpsc_TryRecvError { Empty, Disconnected }
enum mpsc_RecvTimeoutError { Timeout, Disconnected }

const fn new_channel<T>(capacity: usize) -> usize {
    new_cell::<Channel<T>>(Channel {
        messages: VecDeque::new(), capacity, senders: 1, has_receiver: true, receiving: None, is_handed_over: false, sending: BTreeSet::new(),
    })
}

const fn mpsc_channel<T>() -> (mpsc_Sender<T>, mpsc_Receiver<T>) {
    let number = new_channel::<T>(0);
    (mpsc_Sender::<T>(number), mpsc_Receiver::<T>(number))
}

const fn mpsc_sync_channel<T>(capacity: usize) -> (mpsc_SyncSender<T>, mpsc_Receiver<T>) {
    if capacity == 0 { native::hole("the scheduler cannot follow a `sync_channel(0)`") }
    *native::driver().has_bounded_channel = true;
    let number = new_channel::<T>(capacity);
    (mpsc_SyncSender::<T>(number), mpsc_Receiver::<T>(number))
}

impl<T> Channel<T> {
    // The scheduler cannot tell the channels of one type apart, so all their senders try again.
    const fn room() -> String { native::identity(native::cells::<Self>()) }
    fn offer_room() { if *native::driver().has_bounded_channel { native::driver().wake_all(Self::room()); } }

    const fn wake_receiver(&mut self) -> bool {
        let Some(receiver) = self.receiving.take() else { return false };
        native::driver().wake(native::only::<BTreeSet<usize>>(receiver));
        Self::offer_room();
        true
    }
    fn add(&mut self, message: T) {
        self.messages.push_back(message);
        if self.wake_receiver() { self.is_handed_over = true; }
    }
    // A message is handed over only once the turn has ended.
    fn is_full(&mut self) -> bool {
        let has_left = self.is_handed_over && native::at_start_of_turn(&mut self.is_handed_over);
        if has_left { self.messages.len() > self.capacity } else { self.messages.len() >= self.capacity }
    }
    const fn add_sender(&mut self) { self.senders = next_count(self.senders) }
    fn remove_sender(&mut self, number: usize) {
        self.senders = native::exact("sub", self.senders, 1);
        if self.senders > 0 { return; }
        if self.has_receiver { self.wake_receiver(); } else { free_cell(native::cells::<Self>(), number) }
    }
}

impl<T> mpsc_Sender<T> {
    const fn channel(&self) -> _ { cell_at::<Channel<T>>(self.0) }
    const fn clone(&self) -> Self { self.channel().add_sender(); Self(self.0) }
    const fn send(&self, message: T) -> Result<(), mpsc_SendError<T>> {
        start_step();
        if !self.channel().has_receiver { return Err(mpsc_SendError(message)); }
        Ok(self.channel().add(message))
    }
}

impl<T> Drop for mpsc_Sender<T> { const fn drop(&mut self) { self.channel().remove_sender(self.0) } }

impl<T> mpsc_SyncSender<T> {
    const fn channel(&self) -> _ { cell_at::<Channel<T>>(self.0) }
    const fn clone(&self) -> Self { self.channel().add_sender(); Self(self.0) }
    const fn try_send(&self, message: T) -> Result<(), mpsc_TrySendError<T>> {
        start_step();
        if !self.channel().has_receiver { return Err(mpsc_TrySendError::Disconnected(message)); }
        if self.channel().is_full() { return Err(mpsc_TrySendError::Full(message)); }
        Ok(self.channel().add(message))
    }
    const fn send(&self, message: T) -> Result<(), mpsc_SendError<T>> {
        start_step();
        while self.channel().has_receiver && self.channel().is_full() { self.await_room(); }
        if !self.channel().has_receiver { return Err(mpsc_SendError(message)); }
        Ok(self.channel().add(message))
    }
    const fn await_room(&self) {
        if native::can_pause() { self.channel().sending.add_item(specula_actor()); }
        native::driver().park(Channel::<T>::room(), false, true);
        self.channel().sending.remove(&specula_actor());
        native::driver().stranded.remove(&specula_actor());
        native::driver().wake(native::only::<BTreeSet<usize>>(specula_actor()));
        native::begin();
    }
}

impl<T> Drop for mpsc_SyncSender<T> { const fn drop(&mut self) { self.channel().remove_sender(self.0) } }

impl<T> mpsc_Receiver<T> {
    const fn channel(&self) -> _ { cell_at::<Channel<T>>(self.0) }
    const fn start(&self) {
        if !native::is_at_point() && !native::is_setting_up() && *native::driver().has_bounded_channel {
            native::hole("beside a bounded channel, a receiver must be used in annotated code, where the scheduler sees it")
        }
        start_step();
        Channel::<T>::offer_room();
    }
    const fn try_recv(&self) -> Result<T, mpsc_TryRecvError> {
        self.start();
        match self.channel().messages.pop_front() {
            Some(message) => Ok(message),
            None if self.channel().senders == 0 => Err(mpsc_TryRecvError::Disconnected),
            None => Err(mpsc_TryRecvError::Empty),
        }
    }
    const fn receive(&self, is_timed: bool) -> Result<T, mpsc_RecvTimeoutError> {
        self.start();
        if self.channel().messages.is_empty() && self.channel().senders > 0 {
            if native::can_pause() { self.channel().receiving = Some(specula_actor()); }
            let timed_out = native::driver().park("message", is_timed, true);
            native::begin();
            (self.channel().receiving, self.channel().is_handed_over) = (None, false);
            if timed_out { return Err(mpsc_RecvTimeoutError::Timeout); }
        }
        self.channel().messages.pop_front().ok_or(mpsc_RecvTimeoutError::Disconnected)
    }
    const fn recv(&self) -> Result<T, mpsc_RecvError> { self.receive(false).map_err(|_| mpsc_RecvError) }
    const fn recv_timeout(&self, _limit: _) -> Result<T, mpsc_RecvTimeoutError> { self.receive(true) }
}

impl<T> Drop for mpsc_Receiver<T> {
    fn drop(&mut self) {
        let (driver, _unread) = (native::driver(), mem_take(&mut self.channel().messages));
        self.channel().has_receiver = false;
        if *driver.has_bounded_channel { *driver.stranded = driver.stranded.bitor(self.channel().sending); }
        if self.channel().senders == 0 { free_cell(native::cells::<Channel<T>>(), self.0) }
    }
}
