//! Which optional parts a request has: first how many, favouring few, then which.

use restest_plugin_api::Random;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Required parts, any declared body, and what the user or the API asked for; the likeliest sources first.
    Likeliest,
    /// The same parts, with sources drawn as usual.
    Least,
    Usual,
    /// About half of the optional parts.
    Generous,
    /// Every optional part at the top that the API hasn't been seen to refuse.
    Full,
}

/// How much one optional part is wanted.
#[derive(Clone, Copy)]
pub enum Wish {
    /// Against the other parts; 1 is ordinary.
    Weight(f64),
    /// Sent this often, whatever else is.
    Chance(f64),
}

const DEEPEST_OPTIONAL: usize = 5;
const MOST_GENEROUS: usize = 16;

pub fn choose(wishes: &[Wish], extent: Extent, depth: usize, random: &mut dyn Random) -> Vec<bool> {
    if extent == Extent::Full && depth <= 1 {
        return wishes.iter().map(|(Wish::Weight(wanted) | Wish::Chance(wanted))| *wanted > 0.0).collect();
    }
    let mut weights = Vec::with_capacity(wishes.len());
    let mut chosen = Vec::with_capacity(wishes.len());
    for wish in wishes {
        weights.push(if let Wish::Weight(weight) = wish { *weight } else { 0.0 });
        chosen.push(match *wish {
            Wish::Chance(chance) if extent == Extent::Likeliest => chance >= 0.5,
            Wish::Chance(chance) => chance >= 1.0 || random.chance(chance),
            Wish::Weight(_) => false,
        });
    }
    // Parts that the API dislikes count for less, so that one of them isn't sent just for lack of others.
    let room: f64 = weights.iter().map(|weight| weight.min(1.0)).sum();
    let count = match extent {
        _ if depth > DEEPEST_OPTIONAL || room == 0.0 => 0,
        Extent::Likeliest | Extent::Least => 0,
        Extent::Generous if depth <= 1 => (room * (0.3 + 0.7 * random.fraction())).ceil() as usize,
        _ if depth <= 1 && random.chance(0.08) => 1 + random.below(room as usize),
        _ => (0..8).take_while(|_| random.chance(if depth <= 2 { 0.6 } else { 0.4 })).count(),
    };
    let most = room as usize + usize::from(count > 0 && random.chance(room.fract()));
    for _ in 0..count.min(most).min(MOST_GENEROUS) {
        let Some(position) = random.weighted(weights.iter().copied()) else { break };
        (chosen[position], weights[position]) = (true, 0.0);
    }
    chosen
}
