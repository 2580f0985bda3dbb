//! Work of several steps, each built from the answers before it, written as plain `async` code.
//!
//! No runtime is involved: whoever runs a script sends each step that it yields, and hands back the answer.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use restest_plugin_api::{Case, Interaction, Purpose};

pub struct Step {
    pub case: Case,
    pub purpose: Purpose,
    /// The finding that this request puts to the test.
    pub trial: Option<String>,
}

#[derive(Clone)]
pub struct Answer {
    pub interaction: Arc<Interaction>,
    /// The ids of the findings that it showed. Only a trial waits to be told.
    pub findings: Vec<String>,
}

#[derive(Default)]
struct Mailbox {
    step: Option<Step>,
    answer: Option<Option<Answer>>,
}

#[derive(Clone, Default)]
pub struct Port(Rc<RefCell<Mailbox>>);

impl Port {
    /// `None` when the step couldn't be sent.
    pub async fn send(&self, step: Step) -> Option<Answer> {
        self.0.borrow_mut().step = Some(step);
        std::future::poll_fn(|_| self.0.borrow_mut().answer.take().map_or(Poll::Pending, Poll::Ready)).await
    }
}

pub struct Script {
    port: Port,
    work: Pin<Box<dyn Future<Output = ()>>>,
}

impl Script {
    pub(crate) fn new<F: Future<Output = ()> + 'static>(work: impl FnOnce(Port) -> F) -> Self {
        let port = Port::default();
        Self { work: Box::pin(work(port.clone())), port }
    }

    /// The first step; `None` if there is none.
    pub fn start(&mut self) -> Option<Step> {
        match self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(()) => None,
            Poll::Pending => self.port.0.borrow_mut().step.take(),
        }
    }

    /// The next step. After `None` the script is finished, and must not be called again.
    pub fn resume(&mut self, answer: Option<Answer>) -> Option<Step> {
        self.port.0.borrow_mut().answer = Some(answer);
        self.start()
    }
}
