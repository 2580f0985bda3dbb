//! The requests that delete what a run made.

use restest_generate::{Extent, Generator, Lane, Repair, Stream};
use restest_ownership::Leftover;
use restest_plugin_api::{Case, Origin};

/// A deletion that failed may work once those after it have.
pub const PASSES: usize = 3;

/// Children come before parents, and the newest first, since it may refer to an older one.
pub fn in_deletion_order(generator: &Generator) -> Vec<Leftover> {
    let (mut things, _) = generator.ownership().borrow().leftovers();
    things.sort_unstable_by_key(|thing| std::cmp::Reverse((thing.path.len(), thing.made_in)));
    things
}

pub fn deletion(generator: &Generator, thing: &Leftover) -> Option<Case> {
    let origin = Origin::new("observed", Some(thing.made_in));
    let path: Vec<_> = thing.path.iter().map(|value| (value.clone(), origin.clone())).collect();
    let gaps = generator.model.api.operations[thing.deleter].parameters.iter().take(path.len());
    let kept: Vec<String> = gaps.map(|gap| gap.place.clone()).collect();
    let (filler, random) = (generator.filler(None), &mut Stream::new(0, Lane::Probe, thing.made_in));
    let mut case = filler.draft(thing.deleter, Extent::Likeliest, &path, random).ok()?;
    filler.make_safe(thing.deleter, &mut case, Repair { kept: &kept, only_names: false }, random).ok()?;
    case.credentials = thing.credentials;
    case.user.clone_from(&thing.user);
    Some(case)
}
