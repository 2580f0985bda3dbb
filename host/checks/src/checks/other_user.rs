use async_trait::async_trait;
use restest_model::access::{ANONYMOUS, AUTH_NOT_ENFORCED, Cell};
use restest_model::{Effect, Model, Ruling};

use crate::access::{
    INCONSISTENT_ACCESS, OTHER_USERS_DATA, OTHER_USERS_OBJECT, ROLE_NOT_ENFORCED, Route, Scene, can_be_anonymous,
    knocks_in_vain, routes, try_reading, try_writing,
};
use crate::call::Caller;
use crate::check::{About, Check, Target, Timing};
use crate::lab::{Lab, Untried};

static ABOUT: About = About {
    name: "otherUser",
    steps: "One user creates a marked thing. Another tries it wherever an id goes, and looks for it in lists",
    kinds: &[&OTHER_USERS_DATA, &OTHER_USERS_OBJECT, &ROLE_NOT_ENFORCED, &INCONSISTENT_ACCESS, &AUTH_NOT_ENFORCED],
    timing: Timing::FirstSweep,
};

pub struct OtherUser;

#[async_trait(?Send)]
impl Check for OtherUser {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn targets(&self, model: &Model) -> Vec<Target> {
        let policy = &model.access;
        let mut targets = vec![];
        for operation in model.allowed().filter(|_| !policy.users.is_empty()) {
            for (place, route) in routes(model, operation) {
                let users = policy.users.iter().filter(|_| policy.has_several_users());
                let mut callers: Vec<Caller> = users.map(|user| Caller::called(&user.name, policy)).collect();
                // Where the document requires credentials, `everyUser` and the operators see to the anonymous caller.
                let is_of_interest =
                    policy.has_several_users() || !model.api.operations[operation].requires_credentials();
                if is_of_interest && can_be_anonymous(model, operation) && !matches!(route, Route::BeneathOwn(..)) {
                    callers.push(Caller::Anonymous);
                }
                targets.extend(callers.into_iter().map(|user| Target { operation, place: place.clone(), user }));
            }
        }
        targets
    }

    async fn run(&self, on: Target, lab: &dyn Lab) -> Result<(), Untried> {
        let model = lab.model();
        let route = routes(model, on.operation).into_iter().find(|(place, _)| *place == on.place);
        let (_, route) = route.ok_or(Untried::because("the document no longer has that way to a thing"))?;
        if knocks_in_vain(lab, &on).await {
            for kind in [&AUTH_NOT_ENFORCED, &ROLE_NOT_ENFORCED] {
                lab.tell(Ruling { kind, operation: model.api.operations[on.operation].name.clone(), findings: vec![] });
            }
            let user = ANONYMOUS.into();
            lab.note_access(Cell {
                operation: on.operation,
                user,
                is_anothers: true,
                is_allowed: false,
                finding: None,
            });
            return Ok(());
        }
        let scene = Scene::set(lab, &on, &route).await?;
        if model.effects[on.operation] == Effect::Reads { try_reading(scene).await } else { try_writing(scene).await }
    }
}
