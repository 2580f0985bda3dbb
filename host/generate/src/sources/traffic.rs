use std::rc::Rc;

use restest_plugin_api::{Case, Location, Question, Random, Suggestion, ValueProvider};
use restest_teach::traffic::Traffic;
use restest_wire::place::{Root, after, spots};

use crate::memory::SharedMemory;
use crate::shape::Shape;

/// The user's recordings. A value that an earlier reply gave is taken from that operation's live replies.
pub struct Recordings(pub Rc<Traffic>, pub SharedMemory);

impl ValueProvider for Recordings {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let memory = self.1.borrow();
        let position = memory.api.position(question.operation)?;
        let (operation, recorded) = (&memory.api.operations[position], random.pick(self.0.requests.get(&position)?)?);
        let (mut case, mut givers): (Case, Vec<(&str, u64)>) = (recorded.case.clone(), vec![]);
        for link in &recorded.links {
            let (Some(root), Some((value, interaction))) =
                (Root::of(operation, &link.place), memory.linked.value(link, random))
            else {
                continue;
            };
            let stated = restest_wire::place::Place::parse(&memory.api, operation, &link.place)
                .ok()
                .and_then(|place| place.schema());
            let value = stated.map_or(value.clone(), |schema| memory.api.schemas[schema].types.coerce(value));
            givers.extend(root.set(&mut case, &link.pointer, value).then_some((link.place.as_str(), interaction)));
        }
        let all = spots(operation, &case);
        let spot = *random.pick(&Vec::from_iter(all.iter().filter(|spot| spot.place == question.place)))?;
        let giver = givers
            .iter()
            .find(|(place, _)| after(place, question.place).is_some())
            .map(|(_, interaction)| *interaction);
        // A recorded id names a thing of another database more often than not.
        if giver.is_none() && question.location == Location::Path && random.chance(0.5) {
            return None;
        }
        // Built from its parts, each keeps its own origin, and the other sources fill what was taken out.
        let is_in_parts = Shape::of(question)?.is_container()
            && question.location == Location::Body
            && (!recorded.is_whole || (giver.is_some() && random.chance(0.5)));
        let mut suggestion = if is_in_parts { Suggestion::piecewise() } else { Suggestion::new(spot.value.clone()) };
        suggestion.interaction = giver.filter(|_| !is_in_parts);
        // The rest of the request goes with it.
        let is_linked = |place: &str| recorded.links.iter().any(|link| after(&link.place, place).is_some());
        let belongs = |other: &&restest_wire::place::Spot<'_>| match other.root.location {
            Location::Path => false,
            Location::Body => {
                is_in_parts
                    && other.pointer.matches('/').count() == 1
                    && !other.value.is_object()
                    && !other.value.is_array()
            }
            _ => other.pointer.is_empty(),
        };
        let others = all.iter().filter(belongs).filter(|other| {
            question.pointer.is_empty()
                && giver.is_none() | is_in_parts
                && other.place != question.place
                && !is_linked(&other.place)
        });
        suggestion.row = others.map(|other| (other.place.clone(), other.value.clone())).collect();
        Some(suggestion)
    }
}
