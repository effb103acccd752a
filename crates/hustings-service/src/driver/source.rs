//! Polling only those sources that have news.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

/// A queue or stream that, once pending, is left alone until it wakes its task.
///
/// A turn looks at all of a node's sources, and most have nothing. To poll an empty channel costs
/// four atomic writes, which would be a quarter of the work of handing a lock over.
pub(super) struct Source<S> {
    pub(super) inner: S,
    bell: Arc<Bell>,
    /// It rings `bell`.
    waker: Waker,
}

struct Bell {
    has_rung: AtomicBool,
    task: Waker,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.has_rung.store(true, Ordering::Release);
        self.task.wake_by_ref();
    }
}

impl<S> Source<S> {
    pub(super) fn new(inner: S) -> Self {
        let (bell, waker) = Self::bell_for(Waker::noop());
        Self { inner, bell, waker }
    }

    fn bell_for(task: &Waker) -> (Arc<Bell>, Waker) {
        let bell = Arc::new(Bell { has_rung: AtomicBool::new(true), task: task.clone() });
        (bell.clone(), bell.into())
    }

    /// The result of `poll`, which must be the same operation at every call.
    pub(super) fn poll<T>(
        &mut self,
        cx: &Context<'_>,
        poll: impl FnOnce(&mut S, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        if !self.bell.task.will_wake(cx.waker()) {
            (self.bell, self.waker) = Self::bell_for(cx.waker());
        }
        let has_rung = &self.bell.has_rung;
        if !(has_rung.load(Ordering::Relaxed) && has_rung.swap(false, Ordering::Acquire)) {
            return Poll::Pending;
        }
        let polled = poll(&mut self.inner, &mut Context::from_waker(&self.waker));
        if polled.is_ready() {
            // There may be more, and nothing would ring for it.
            has_rung.store(true, Ordering::Release);
        }
        polled
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

    use super::*;

    #[tokio::test]
    async fn a_quiet_source_is_left_alone_and_misses_nothing() {
        let (sender, receiver) = unbounded_channel();
        let (mut source, mut polls) = (Source::new(receiver), 0);
        let mut look = async || {
            let mut counted = |queue: &mut UnboundedReceiver<u8>, cx: &mut Context<'_>| {
                polls += 1;
                queue.poll_recv(cx)
            };
            (poll_fn(|cx| Poll::Ready(source.poll(cx, &mut counted))).await, polls)
        };
        assert_eq!([look().await, look().await], [(Poll::Pending, 1); 2]);
        [1, 2].into_iter().try_for_each(|item| sender.send(item)).unwrap();
        assert_eq!(look().await, (Poll::Ready(Some(1)), 2));
        assert_eq!(look().await, (Poll::Ready(Some(2)), 3));
        assert_eq!([look().await, look().await], [(Poll::Pending, 4); 2]);
        drop(sender);
        assert_eq!(look().await, (Poll::Ready(None), 5));
    }

    #[tokio::test]
    async fn a_source_wakes_the_task_that_polled_it_last() {
        let (sender, receiver) = unbounded_channel();
        let mut source = Source::new(receiver);
        let elsewhere = Context::from_waker(Waker::noop());
        assert!(source.poll(&elsewhere, UnboundedReceiver::poll_recv).is_pending());
        let waiting =
            tokio::spawn(poll_fn(move |cx| source.poll(cx, UnboundedReceiver::poll_recv)));
        tokio::task::yield_now().await;
        sender.send(7).unwrap();
        assert_eq!(waiting.await.unwrap(), Some(7));
    }
}
