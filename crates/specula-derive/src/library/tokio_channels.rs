// Tokio's `oneshot` and `mpsc`. An end is the number of its channel.

struct Oneshot<T> { value: Option<T>, has_sender: bool, has_receiver: bool, is_closed: bool, waker: Option<Waker> }

#[derive(Unseen)]
struct tokio_oneshot_Sender<T>(usize);
#[derive(Unseen)]
struct tokio_oneshot_Receiver<T> { number: usize, is_spent: bool }

struct tokio_oneshot_error_RecvError;
enum tokio_oneshot_error_TryRecvError { Empty, Closed }

const fn tokio_oneshot_channel<T>() -> (tokio_oneshot_Sender<T>, tokio_oneshot_Receiver<T>) {
    let number = new_cell::<Oneshot<T>>(Oneshot { value: None, has_sender: true, has_receiver: true, is_closed: false, waker: None });
    (tokio_oneshot_Sender::<T>(number), tokio_oneshot_Receiver::<T> { number, is_spent: false })
}

impl<T> tokio_oneshot_Sender<T> {
    const fn channel(&self) -> _ { cell_at::<Oneshot<T>>(self.0) }
    const fn is_closed(&self) -> bool { self.channel().is_closed }
    const fn send(self, value: T) -> Result<(), T> {
        start_step();
        if self.is_closed() { return Err(value); }
        native::put(&mut self.channel().value, Some(value));
        Ok(())
    }
}

impl<T> Drop for tokio_oneshot_Sender<T> {
    fn drop(&mut self) {
        if !self.channel().has_receiver { return free_cell(native::cells::<Oneshot<T>>(), self.0); }
        self.channel().has_sender = false;
        if let Some(waker) = self.channel().waker.take() { waker.wake() }
    }
}

impl<T> tokio_oneshot_Receiver<T> {
    const fn channel(&self) -> _ { cell_at::<Oneshot<T>>(self.number) }
    const fn is_over(&self) -> bool { !self.channel().has_sender || self.channel().is_closed }
    const fn close(&mut self) { (self.channel().is_closed, self.channel().waker) = (true, None); }
    const fn try_recv(&mut self) -> Result<T, tokio_oneshot_error_TryRecvError> {
        start_step();
        if !self.is_over() { return Err(tokio_oneshot_error_TryRecvError::Empty); }
        self.is_spent = true;
        self.channel().value.take().ok_or(tokio_oneshot_error_TryRecvError::Closed)
    }
    const fn poll(&mut self, context: _) -> Poll<Result<T, tokio_oneshot_error_RecvError>> {
        assert!(!self.is_spent, "called after complete");
        if !self.is_over() {
            self.channel().waker = Some(context.waker());
            return Poll::Pending;
        }
        self.is_spent = true;
        Poll::Ready(self.channel().value.take().ok_or(tokio_oneshot_error_RecvError))
    }
}

impl<T> Drop for tokio_oneshot_Receiver<T> {
    fn drop(&mut self) {
        let _unread = self.channel().value.take();
        self.close();
        if self.channel().has_sender { self.channel().has_receiver = false } else { free_cell(native::cells::<Oneshot<T>>(), self.number) }
    }
}

// One without a bound has the capacity 0, and uses `room` only to be closed.
struct TaskChannel<T> { messages: VecDeque<T>, room: tokio_Semaphore, capacity: usize, senders: usize, has_receiver: bool, waker: Option<Waker> }

#[derive(Unseen)]
struct tokio_mpsc_Sender<T>(usize);
#[derive(Unseen)]
struct tokio_mpsc_Receiver<T>(usize);
#[derive(Unseen)]
struct tokio_mpsc_UnboundedSender<T>(usize);
type tokio_mpsc_UnboundedReceiver<T> = tokio_mpsc_Receiver<T>;

struct tokio_mpsc_error_SendError<T>(T);
enum tokio_mpsc_error_TrySendError<T> { Full(T), Closed(T) }
enum tokio_mpsc_error_TryRecvError { Empty, Disconnected }

const fn new_task_channel<T>(capacity: usize) -> usize {
    new_cell::<TaskChannel<T>>(TaskChannel {
        messages: VecDeque::new(), room: tokio_Semaphore::new(capacity), capacity, senders: 1, has_receiver: true, waker: None,
    })
}

const fn tokio_mpsc_channel<T>(capacity: usize) -> (tokio_mpsc_Sender<T>, tokio_mpsc_Receiver<T>) {
    assert!(capacity > 0, "mpsc bounded channel requires buffer > 0");
    let number = new_task_channel::<T>(capacity);
    (tokio_mpsc_Sender::<T>(number), tokio_mpsc_Receiver::<T>(number))
}

const fn tokio_mpsc_unbounded_channel<T>() -> (tokio_mpsc_UnboundedSender<T>, tokio_mpsc_Receiver<T>) {
    let number = new_task_channel::<T>(0);
    (tokio_mpsc_UnboundedSender::<T>(number), tokio_mpsc_Receiver::<T>(number))
}

impl<T> TaskChannel<T> {
    fn wake_receiver(&mut self) { if let Some(waker) = self.waker.take() { waker.wake() } }
    const fn add(&mut self, message: T) {
        self.messages.push_back(message);
        self.wake_receiver();
    }
    const fn add_sender(&mut self) { self.senders = next_count(self.senders) }
    fn remove_sender(&mut self, number: usize) {
        self.senders = native::exact("sub", self.senders, 1);
        if self.senders > 0 { return; }
        if self.has_receiver { self.wake_receiver() } else { free_cell(native::cells::<Self>(), number) }
    }
    fn make_room(&mut self) { if self.capacity > 0 { self.room.release(1) } }
    // Once it is closed, a sender that was given room may still hold that.
    fn is_over(&self) -> bool { self.senders == 0 || (self.room.closed && self.room.free == self.capacity) }
}

impl<T> tokio_mpsc_Sender<T> {
    const fn channel(&self) -> _ { cell_at::<TaskChannel<T>>(self.0) }
    const fn clone(&self) -> Self { self.channel().add_sender(); Self(self.0) }
    const fn is_closed(&self) -> bool { self.channel().room.closed }
    const fn capacity(&self) -> usize { self.channel().room.free }
    const fn max_capacity(&self) -> usize { self.channel().capacity }
    const fn try_send(&self, message: T) -> Result<(), tokio_mpsc_error_TrySendError<T>> {
        start_step();
        match self.channel().room.try_take(1) {
            Ok(()) => Ok(self.channel().add(message)),
            Err(tokio_TryAcquireError::Closed) => Err(tokio_mpsc_error_TrySendError::Closed(message)),
            Err(tokio_TryAcquireError::NoPermits) => Err(tokio_mpsc_error_TrySendError::Full(message)),
        }
    }
    async fn send(&self, message: T) -> Result<(), tokio_mpsc_error_SendError<T>> {
        if self.channel().room.take(1).await.is_err() { return Err(tokio_mpsc_error_SendError(message)); }
        Ok(self.channel().add(message))
    }
}

impl<T> Drop for tokio_mpsc_Sender<T> { const fn drop(&mut self) { self.channel().remove_sender(self.0) } }

impl<T> tokio_mpsc_UnboundedSender<T> {
    const fn channel(&self) -> _ { cell_at::<TaskChannel<T>>(self.0) }
    const fn clone(&self) -> Self { self.channel().add_sender(); Self(self.0) }
    const fn is_closed(&self) -> bool { self.channel().room.closed }
    const fn send(&self, message: T) -> Result<(), tokio_mpsc_error_SendError<T>> {
        start_step();
        if self.is_closed() { return Err(tokio_mpsc_error_SendError(message)); }
        Ok(self.channel().add(message))
    }
}

impl<T> Drop for tokio_mpsc_UnboundedSender<T> { const fn drop(&mut self) { self.channel().remove_sender(self.0) } }

impl<T> tokio_mpsc_Receiver<T> {
    const fn channel(&self) -> _ { cell_at::<TaskChannel<T>>(self.0) }
    const fn len(&self) -> usize { self.channel().messages.len() }
    const fn is_empty(&self) -> bool { self.len() == 0 }
    const fn is_closed(&self) -> bool { self.channel().room.closed || self.channel().senders == 0 }
    const fn close(&mut self) { self.channel().room.close() }
    const fn next_message(&self) -> Result<T, tokio_mpsc_error_TryRecvError> {
        let Some(message) = self.channel().messages.pop_front() else {
            return Err(if self.channel().is_over() { tokio_mpsc_error_TryRecvError::Disconnected } else { tokio_mpsc_error_TryRecvError::Empty });
        };
        self.channel().make_room();
        Ok(message)
    }
    const fn try_recv(&mut self) -> Result<T, tokio_mpsc_error_TryRecvError> { start_step(); self.next_message() }
    const fn poll_recv(&mut self, context: _) -> Poll<Option<T>> {
        match self.next_message() {
            Ok(message) => Poll::Ready(Some(message)),
            Err(tokio_mpsc_error_TryRecvError::Disconnected) => Poll::Ready(None),
            Err(tokio_mpsc_error_TryRecvError::Empty) => {
                self.channel().waker = Some(context.waker());
                Poll::Pending
            }
        }
    }
    async fn recv(&mut self) -> Option<T> { future_poll_fn(|context| self.poll_recv(context)).await }
}

impl<T> Drop for tokio_mpsc_Receiver<T> {
    fn drop(&mut self) {
        self.close();
        let unread = mem_take(&mut self.channel().messages);
        if self.channel().capacity > 0 { self.channel().room.free = native::exact("add", self.channel().room.free, unread.len()); }
        (self.channel().has_receiver, self.channel().waker) = (false, None);
        if self.channel().senders == 0 { free_cell(native::cells::<TaskChannel<T>>(), self.0) }
    }
}
