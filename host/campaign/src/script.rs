//! Work of several steps, written as plain `async` code. No runtime is involved: whoever runs a script grants each
//! wish that it yields, and hands back the answers.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use restest_checks::{Scope, Untried};
use restest_model::Ruling;
use restest_model::access::Cell;
use restest_model::states::StateNote;
use restest_plugin_api::Interaction;

use crate::gate::Step;
use crate::message::Landed;

pub enum Wish {
    Send(Vec<Step>),
    Wait(f64),
    /// Until the requests that show what the run made have been answered.
    Settle,
}

/// What a script says without waiting for an answer.
pub enum Note {
    Ruling(Ruling, Vec<Arc<Interaction>>),
    /// With when the attempt's first step was sent.
    Reserve(Scope, f64),
    Access(Cell),
    State(StateNote),
}

#[derive(Clone)]
pub struct Answer {
    pub landed: Landed,
    /// The ids of the findings that it showed. Only a trial waits to be told.
    pub findings: Vec<String>,
}

pub type Granted = Result<Vec<Answer>, Untried>;

#[derive(Default)]
struct Mailbox {
    wish: Option<Wish>,
    granted: Option<Granted>,
    notes: Vec<Note>,
}

#[derive(Clone, Default)]
pub struct Port(Rc<RefCell<Mailbox>>);

impl Port {
    pub async fn ask(&self, wish: Wish) -> Granted {
        self.0.borrow_mut().wish = Some(wish);
        std::future::poll_fn(|_| self.0.borrow_mut().granted.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    pub fn note(&self, note: Note) {
        self.0.borrow_mut().notes.push(note);
    }
}

pub enum Progress<T> {
    Wish(Wish),
    Done(T),
}

pub struct Script<T> {
    port: Port,
    work: Pin<Box<dyn Future<Output = T>>>,
}

impl<T> Script<T> {
    pub fn new<F: Future<Output = T> + 'static>(work: impl FnOnce(Port) -> F) -> Self {
        let port = Port::default();
        Self { work: Box::pin(work(port.clone())), port }
    }

    /// Runs it to its next wish. `granted` is `None` at the start. Once it is done, it must not be called again.
    pub fn advance(&mut self, granted: Option<Granted>) -> (Vec<Note>, Progress<T>) {
        self.port.0.borrow_mut().granted = granted;
        let poll = self.work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        let mut mailbox = self.port.0.borrow_mut();
        let progress = match poll {
            Poll::Ready(result) => Progress::Done(result),
            Poll::Pending => Progress::Wish(mailbox.wish.take().unwrap_or(Wish::Wait(0.0))),
        };
        (std::mem::take(&mut mailbox.notes), progress)
    }
}
