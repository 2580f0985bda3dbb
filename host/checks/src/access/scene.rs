//! The two users of an attempt, their things, and the request that each would send.

use std::rc::Rc;

use restest_document::SchemeKind;
use restest_model::access::Cell;
use restest_model::{Meaning, Model};
use restest_plugin_api::{Credentials, Interaction, Value};

use super::routes::Route;
use crate::call::{Basis, Call, Caller, Fill, Pin};
use crate::check::Target;
use crate::lab::{Lab, Untried};
use crate::things::{NO_MAKER, Thing, Workshop};

pub struct Scene<'a> {
    pub lab: &'a dyn Lab,
    pub on: &'a Target,
    pub route: &'a Route,
    pub owner: Workshop<'a>,
    pub intruder: Workshop<'a>,
    /// The owner's things that the request may reach. The first is the one that it names, if it names one.
    pub things: Vec<Rc<Thing>>,
}

/// Whether the API turned a caller away, or said that there is nothing.
pub fn is_refused(step: &Interaction) -> bool {
    matches!(step.status(), Some(401 | 403 | 404))
}

/// A 401 to a user may only mean that their token has run out, so it is no proof that a guard is there.
pub fn may_be_unrecognised(step: &Interaction) -> bool {
    step.status() == Some(401) && step.case.credentials != Credentials::None
}

/// Whether a request was accepted, and the reply isn't a refusal or a login page under a 200.
pub fn is_served(step: &Interaction) -> bool {
    let says_no = |reply: &Value| {
        let is_set = |name: &str| {
            reply.get(name).is_some_and(|said| said.as_str().is_some_and(|text| !text.is_empty()) || said.is_object())
        };
        is_set("error") || ["success", "ok"].iter().any(|name| reply.get(name) == Some(&Value::Bool(false)))
    };
    let text = step.response.as_ref().and_then(|reply| reply.body.text.as_deref()).unwrap_or_default();
    step.accepted() && !step.json().is_some_and(says_no) && !text.contains("type=\"password\"")
}

/// A client certificate goes with every request, so where one will do, no caller is anonymous.
pub fn can_be_anonymous(model: &Model, operation: usize) -> bool {
    let is_a_certificate =
        |name: &String| model.api.security_schemes.iter().any(|one| one.name == *name && one.kind == SchemeKind::Other);
    !model.api.operations[operation].security.iter().flatten().any(is_a_certificate)
}

/// Most APIs turn an anonymous caller away before they look at anything else, which takes one request to see.
pub async fn knocks_in_vain(lab: &dyn Lab, on: &Target) -> bool {
    let is_harmless = lab.model().api.operations[on.operation].is_safe();
    if on.user != Caller::Anonymous || !is_harmless {
        return false;
    }
    let knock = lab.send(Call::new(on.operation, "knock", Basis::New(Fill::Proven)).by(Caller::Anonymous)).await;
    knock.is_ok_and(|knock| knock.status() == Some(401))
}

impl<'a> Scene<'a> {
    pub async fn set(lab: &'a dyn Lab, on: &'a Target, route: &'a Route) -> Result<Self, Untried> {
        let policy = &lab.model().access;
        let mut scene = Err(Untried::because("it needs two users"));
        for owner in policy.counterparts(on.user.name(policy)) {
            scene = Self::set_with(lab, on, route, Caller::called(owner, policy)).await;
            if scene.as_ref().err() != Some(&Untried::NOT_ALLOWED_TO_MAKE) {
                break;
            }
        }
        scene
    }

    async fn set_with(lab: &'a dyn Lab, on: &'a Target, route: &'a Route, owner: Caller) -> Result<Self, Untried> {
        let owner = Workshop::new(lab, owner, "create");
        let mut things = vec![];
        match route {
            Route::Path(makers, _) | Route::BeneathOwn(makers, _) | Route::Reference(makers, _) => {
                things.push(owner.one_of(makers).await?);
            }
            Route::Listing(makers) => {
                let mut why_not = NO_MAKER;
                for maker in makers {
                    owner.one_of(&[*maker]).await.map_or_else(|why| why_not = why, |thing| things.push(thing));
                }
                if things.is_empty() {
                    return Err(why_not);
                }
            }
        }
        Ok(Self { lab, on, route, owner, intruder: Workshop::new(lab, on.user.clone(), "other-create"), things })
    }

    pub fn model(&self) -> &'a Model {
        self.lab.model()
    }

    pub fn subject(&self) -> &Rc<Thing> {
        &self.things[0]
    }

    /// Gives the owner's thing a row for the operation to show, if it shows rows.
    pub async fn add_a_row(&mut self) {
        let model = self.model();
        let Some(&maker) = model.makers_of_rows(self.on.operation).first() else { return };
        let pins = match self.route {
            Route::Path(..) | Route::BeneathOwn(..) if maker != self.subject().maker => Some(vec![]),
            Route::Reference(..) => {
                let refers = |place: &String| matches!(model.meaning(maker, place), Meaning::Reference(makers) if makers.contains(&self.subject().maker));
                let place = model.scalar_places(maker).into_iter().map(|(place, _)| place).find(refers);
                place.and_then(|place| self.subject().reference(&place).ok()).map(|pin| vec![pin])
            }
            _ => None,
        };
        if let Some(pins) = pins {
            let row = self.owner.make(maker, pins).await;
            self.things.extend(row);
        }
    }

    /// What makes a request be about the owner's thing.
    fn aim_at(&self, is_by_the_owner: bool) -> Result<Vec<Pin>, Untried> {
        let path = |position: &usize| self.subject().path_pins(self.model(), self.on.operation, *position);
        Ok(match self.route {
            Route::BeneathOwn(_, position) if !is_by_the_owner => Vec::from_iter(path(position)?.pop()),
            Route::Path(_, position) | Route::BeneathOwn(_, position) => path(position)?,
            Route::Reference(_, place) => vec![self.subject().reference(place)?],
            Route::Listing(_) => vec![],
        })
    }

    pub async fn owners_call(&self, role: &'static str) -> Result<Call, Untried> {
        self.owner.call(self.on.operation, role, self.aim_at(true)?).await
    }

    /// Whatever else it names is the intruder's own, if the intruder can have such things.
    pub async fn intruders_call(&self, role: &'static str) -> Result<Call, Untried> {
        let needs_own_things = matches!(self.route, Route::BeneathOwn(..) | Route::Reference(..));
        if !needs_own_things && self.on.user == Caller::Anonymous {
            return Ok(self.owners_call(role).await?.by(Caller::Anonymous));
        }
        let call = self.intruder.call(self.on.operation, role, self.aim_at(false)?).await;
        call.map_err(|why| {
            if why == Untried::NOT_ALLOWED_TO_MAKE {
                why
            } else {
                Untried(format!("as the other user, {}", why.0).into())
            }
        })
    }

    /// Whether the intruder is refused a plain read of one of these things, or of what it lies beneath, that its owner
    /// is given. Returns that read's operation.
    pub async fn refused_read(&self, things: &[Rc<Thing>]) -> Result<Option<String>, Untried> {
        let mut asked = vec![];
        for thing in things.iter().flat_map(Thing::and_parents) {
            let Some(read) = thing.call(self.model(), "GET", "probe") else { continue };
            let is_the_attempt = read.operation == self.on.operation && matches!(self.route, Route::Path(..));
            if is_the_attempt || asked.contains(&thing.creation.id) {
                continue;
            }
            asked.push(thing.creation.id);
            let theirs = self.lab.send(read.by(self.on.user.clone())).await?;
            if is_refused(&theirs) {
                // A thing that isn't there for anyone is not private.
                let control = Call::new(self.position_of(&theirs), "probe-control", Basis::Again(theirs.clone()));
                if theirs.status() != Some(404) || self.lab.send(control.by(self.owner.user.clone())).await?.accepted()
                {
                    return Ok(Some(theirs.case.operation.to_string()));
                }
            }
        }
        Ok(None)
    }

    pub fn position_of(&self, step: &Interaction) -> usize {
        self.model().api.position(&step.case.operation).unwrap_or(self.on.operation)
    }

    /// Whether it is worth asking if anyone at all may do what the intruder is about to.
    pub fn may_be_public(&self) -> bool {
        self.on.user != Caller::Anonymous && !self.model().api.operations[self.on.operation].requires_credentials()
    }

    pub fn note(&self, is_allowed: bool, finding: Option<String>) {
        let user = self.on.user.name(&self.model().access).into();
        self.lab.note_access(Cell { operation: self.on.operation, user, is_anothers: true, is_allowed, finding });
    }
}
