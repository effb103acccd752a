//! The nodes' mpsc inboxes.
//!
//! With many nodes, cache misses set the pace. A general channel takes over a kilobyte, as tokio's
//! does, or allocates for each message. Here an inbox is one cache line of one array, and holds its
//! first message itself.

use std::future::poll_fn;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::{Context, Poll, Waker};

use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use crate::witness::lock;

/// An inbox that must allocate makes room for so many messages, rather than grow step by step.
const FIRST_SPILL: usize = 16;

/// An unbounded inbox for each node. Any task may send; the node's own task receives.
pub(crate) struct Inboxes<T> {
    inboxes: Box<[Inbox<T>]>,
    closed: AtomicBool,
}

#[repr(align(64))]
struct Inbox<T> {
    waiting: Mutex<(SmallVec<[T; 1]>, Waker)>,
    /// Where the node's task lies in memory, as a hint for the cache.
    task_address: AtomicUsize,
}

impl<T> Inboxes<T> {
    pub(crate) fn new(nodes: usize) -> Self {
        let empty = |_| Inbox {
            waiting: Mutex::new((SmallVec::new(), Waker::noop().clone())),
            task_address: AtomicUsize::new(0),
        };
        Self { inboxes: (0..nodes).map(empty).collect(), closed: AtomicBool::new(false) }
    }

    #[inline]
    pub(crate) fn send(&self, node: usize, item: T) {
        let (items, receiver) = &mut *lock(&self.inboxes[node].waiting);
        match items.len() {
            0 => receiver.wake_by_ref(),
            1 => items.reserve(FIRST_SPILL - 1),
            _ => {}
        }
        items.push(item);
    }

    /// Ends every receiver. What has not been received never will be.
    pub(crate) fn close(&self) {
        if !self.closed.swap(true, Ordering::AcqRel) {
            self.inboxes.iter().for_each(|inbox| lock(&inbox.waiting).1.wake_by_ref());
        }
    }

    #[inline]
    pub(crate) fn warm(&self, node: usize) {
        prefetch_index(&self.inboxes, node);
    }

    /// Fetches the head of the node's task, which is as far as a small machine reaches.
    #[inline]
    pub(crate) fn warm_task(&self, node: usize) {
        let origin: &[u8] = &[];
        let address = self.inboxes[node].task_address.load(Ordering::Relaxed);
        for offset in [0, 64] {
            prefetch_index(
                origin,
                address.wrapping_sub(origin.as_ptr().addr()).wrapping_add(offset),
            );
        }
    }

    /// Takes all that waits for `node`, and has the task woken when there is more.
    #[inline]
    fn take(&self, node: usize, cx: &Context<'_>) -> Option<SmallVec<[T; 1]>> {
        let inbox = &self.inboxes[node];
        let (items, receiver) = &mut *lock(&inbox.waiting);
        if !receiver.will_wake(cx.waker()) {
            receiver.clone_from(cx.waker());
            inbox.task_address.store(receiver.data().addr(), Ordering::Relaxed);
        }
        (!self.closed.load(Ordering::Acquire)).then(|| mem::take(items))
    }
}

/// A node, as its inbox sees it.
pub(crate) trait Receiver {
    type Item;

    fn inbox(&self) -> (&Inboxes<Self::Item>, usize);
    fn receive(&mut self, item: Self::Item);
}

/// A node's task: it receives until the inboxes close, a batch in each of its turns.
pub(crate) fn serve(mut node: impl Receiver) -> impl Future<Output = ()> {
    poll_fn(move |cx| {
        let (inboxes, index) = node.inbox();
        let Some(batch) = inboxes.take(index, cx) else { return Poll::Ready(()) };
        batch.into_iter().for_each(|item| node.receive(item));
        Poll::Pending
    })
}

/// Closes the inboxes when it is dropped, whether or not the run got to its end.
pub(crate) struct Closer<'a, T>(pub(crate) &'a Inboxes<T>);

impl<T> Drop for Closer<'_, T> {
    fn drop(&mut self) {
        self.0.close();
    }
}
