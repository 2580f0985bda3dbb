//! A thing that a check creates for itself, and the requests about it.

use std::cell::OnceCell;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use restest_model::Family;
use restest_plugin_api::Interaction;
use restest_wire::text_of;

use crate::call::{Basis, Call, Fill, Pin, Pinned};
use crate::check::Target;
use crate::lab::{Lab, Scope, Untried};

const IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
pub const LACKING: Untried = Untried::because("an operation that it needs is not in the run");

pub struct Subject<'a> {
    lab: &'a dyn Lab,
    pub family: Family,
    pub creation: Arc<Interaction>,
    /// Whether its identifier is beyond doubt, so that a 404 to it means something.
    pub is_sure: bool,
    /// The expression for each value of its path.
    address: Vec<String>,
    first_read: OnceCell<Arc<Interaction>>,
}

impl<'a> Subject<'a> {
    pub async fn create(lab: &'a dyn Lab, on: Target, fill: Fill) -> Result<Self, Untried> {
        let family = lab.model().family(on.operation).ok_or(LACKING)?;
        let creation = lab.need(Call::new(on.operation, "create", Basis::New(fill))).await?;
        let located = family.kind.and_then(|kind| lab.model().address_in(kind, &creation)).unwrap_or_default();
        let own = located.last().ok_or(Untried::because("the creation's reply doesn't say where the thing is"))?;
        let collection = creation.request.path().trim_end_matches('/');
        let path = format!("{collection}/{}", utf8_percent_encode(&text_of(&own.value), IN_A_SEGMENT));
        lab.reserve(Scope::Paths(vec![path])).await;
        let is_sure = own.is_sure;
        let address = located.into_iter().map(|part| part.from).collect();
        Ok(Self { lab, family, creation, is_sure, address, first_read: OnceCell::new() })
    }

    /// A request to it, or to something beneath it.
    pub fn call(&self, operation: usize, role: &'static str, fill: Fill) -> Call {
        let gaps = self.lab.model().api.operations[operation].parameters.iter();
        let pin = |(gap, from): (&restest_document::Param, &String)| {
            Pin::new(&gap.place, Pinned::From(self.creation.id, from.clone()))
        };
        Call::new(operation, role, Basis::New(fill)).pinned(gaps.zip(&self.address).map(pin))
    }

    pub fn update(&self, operation: usize, role: &'static str, fill: Fill) -> Call {
        Call { keeps_identity: true, ..self.call(operation, role, fill) }
    }

    pub fn deletion(&self, role: &'static str) -> Result<Call, Untried> {
        Ok(self.call(self.family.delete.ok_or(LACKING)?, role, Fill::Plain))
    }

    /// The plain read, the same every time so that its replies can be compared.
    pub fn reading(&self, role: &'static str) -> Result<Call, Untried> {
        let read = self.family.read.ok_or(LACKING)?;
        Ok(match self.first_read.get() {
            Some(first) => Call::new(read, role, Basis::Again(first.clone())),
            None => self.call(read, role, Fill::Plain),
        })
    }

    /// Reads it, whatever the answer.
    pub async fn look(&self) -> Result<Arc<Interaction>, Untried> {
        let read = self.lab.send(self.reading("read")?).await?;
        self.first_read.get_or_init(|| read.clone());
        Ok(read)
    }

    /// Reads it, and it must be there.
    pub async fn read(&self) -> Result<Arc<Interaction>, Untried> {
        let read = self.look().await?;
        if read.is_done() { Ok(read) } else { Err(Untried::step_failed(&read)) }
    }
}

/// Whether a reply says that the thing isn't there.
pub fn is_gone(read: &Interaction) -> bool {
    matches!(read.status(), Some(404 | 410))
}

/// Whether the API made up its mind about a request. One that it couldn't serve, or didn't let in, shows nothing.
pub fn decided(step: &Interaction) -> Result<(), Untried> {
    match step.status() {
        Some(202 | 300..=399 | 401 | 408 | 429 | 500..) | None => Err(Untried::step_failed(step)),
        Some(_) => Ok(()),
    }
}
