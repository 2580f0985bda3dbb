//! The things that a check has brought into rare states. They are kept there, and get some of the ordinary requests.

use restest_model::Model;
use restest_model::states::Specimen;
use restest_plugin_api::{Case, Location, Origin, Request};
use restest_wire::place::Root;

use crate::leases::is_within;

const MOST_KEPT: usize = 128;
/// Of the requests that could be about a specimen, one in this many is.
const ONE_IN: usize = 3;

#[derive(Default)]
pub struct Specimens {
    kept: Vec<Specimen>,
    chances: usize,
}

impl Specimens {
    pub fn add(&mut self, specimen: Specimen) {
        self.kept.retain(|known| (known.kind, &known.state) != (specimen.kind, &specimen.state));
        if self.kept.len() < MOST_KEPT {
            self.kept.push(specimen);
        }
    }

    /// Now and then, makes a case about a specimen. A mutant stays with the subject of its control.
    pub fn offer(&mut self, model: &Model, case: &mut Case) -> Option<()> {
        if self.kept.is_empty() || case.change.is_some() || case.method() == "DELETE" {
            return None;
        }
        let operation = model.api.position(&case.operation)?;
        let kind = *model.operations[operation].chain.last()?;
        let suits = |specimen: &&Specimen| specimen.kind == kind && !specimen.changers.contains(&operation);
        let count = self.kept.iter().filter(suits).count();
        self.chances += usize::from(count > 0);
        if count == 0 || !self.chances.is_multiple_of(ONE_IN) {
            return None;
        }
        let specimen = self.kept.iter().filter(suits).nth(self.chances / ONE_IN % count)?;
        for (gap, value) in model.api.operations[operation].parameters.iter().zip(&specimen.address) {
            Root { location: Location::Path, name: gap.name.clone() }.set(case, "", value.clone());
            case.origins.insert(gap.place.clone(), Origin::new("observed", Some(specimen.made_in)));
        }
        case.after.clone_from(&specimen.after);
        Some(())
    }

    /// Whether an ordinary request would delete one, or take it out of its state.
    pub fn is_harmed_by(&self, model: &Model, operation: usize, request: &Request) -> bool {
        // Deleting a whole collection would otherwise never be tried again.
        let deletes_one = request.method == "DELETE" && model.api.operations[operation].template.ends_in_gap();
        self.kept.iter().any(|specimen| {
            (deletes_one && is_within(&specimen.path, request.path()))
                || (specimen.changers.contains(&operation) && is_within(request.path(), &specimen.path))
        })
    }
}
