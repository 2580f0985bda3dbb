use restest_document::schema::{Bound, Decimal, formats};
use restest_plugin_api::Random;

use super::Limits;

const TRIES: usize = 24;
/// A double holds 15 digits for sure, and most servers read a number into one.
const SURE_DIGITS: i32 = 14;

pub(super) fn invent(limits: &Limits, random: &mut dyn Random) -> Option<Decimal> {
    let inclusive = |limit| Bound { limit, exclusive: false };
    let width = limits.format.as_deref().and_then(formats::width);
    let lower = limits.lower.into_iter().chain(width.map(|(least, _)| inclusive(least))).reduce(Bound::tighter_lower);
    let upper = limits.upper.into_iter().chain(width.map(|(_, most)| inclusive(most))).reduce(Bound::tighter_upper);
    let within = |number| lower.is_none_or(|b| b.is_below(number)) && upper.is_none_or(|b| b.is_above(number));
    let step = limits.step();
    if step.is_none() && !limits.steps.is_empty() {
        return Some(Decimal::ZERO).filter(|zero| within(*zero));
    }
    let mut exact_only = None;
    for attempt in 0..TRIES {
        let unit = match step {
            Some(step) => step,
            None => free_unit(lower, upper, attempt, random),
        };
        let Some(number) = multiple(coarse_enough(unit, lower, upper, attempt), lower, upper, random) else { continue };
        if within(number) && survives_rounding(limits, number, lower, upper) {
            return Some(number);
        }
        exact_only = exact_only.or(Some(number).filter(|number| within(*number)));
    }
    let ends = lower.into_iter().chain(upper).map(|bound| bound.limit);
    exact_only
        .into_iter()
        .chain(ends)
        .find(|number| within(*number) && step.is_none_or(|step| number.is_multiple_of(step)))
}

/// For a number with no `multipleOf`: whole or a few decimals, and finer when the range is narrow.
fn free_unit(lower: Option<Bound>, upper: Option<Bound>, attempt: usize, random: &mut dyn Random) -> Decimal {
    let usual = -(random.below(3) as i32);
    let gap = lower.zip(upper).and_then(|(lower, upper)| upper.limit.plus(lower.limit.negated()));
    let fitting = gap.map_or(0, |gap| gap.magnitude() - i32::from(attempt > 0));
    Decimal::ONE.shifted(usual.min(fitting))
}

/// When the range lies far from zero, counting in `unit`s would overflow or be lost in rounding.
fn coarse_enough(unit: Decimal, lower: Option<Bound>, upper: Option<Bound>, attempt: usize) -> Decimal {
    let above = lower.map(|bound| bound.limit).filter(|limit| *limit > Decimal::ZERO);
    let nearest = above.or(upper.map(|bound| bound.limit).filter(|limit| *limit < Decimal::ZERO));
    let digits = if attempt < TRIES / 2 { SURE_DIGITS - 8 * (attempt as i32 % 2) } else { 30 };
    nearest.map_or(unit, |nearest| unit.shifted((nearest.magnitude() - unit.magnitude() - digits).max(0)))
}

fn multiple(unit: Decimal, lower: Option<Bound>, upper: Option<Bound>, random: &mut dyn Random) -> Option<Decimal> {
    const FAR: i128 = 10_i128.pow(33);
    let last = |bound: Bound| {
        let count = bound.limit.floor_div(unit)?;
        Some(count - i128::from(bound.exclusive && bound.limit.is_multiple_of(unit)))
    };
    let most = upper.and_then(last).unwrap_or(FAR).min(FAR);
    let least = lower.and_then(|b| last(Bound { limit: b.limit.negated(), ..b })).map_or(-FAR, |n| -n).max(-FAR);
    if least > most {
        return None;
    }
    // Small positive numbers are the likeliest to mean something; the rest of the range gets its turn.
    let per_one = Decimal::ONE.floor_div(unit).unwrap_or(1).clamp(1, 1000) as usize;
    let reach = [5, 5, 5, 20, 20, 100, 100, 10_000][random.below(8)] * per_one;
    let offset = random.below(reach) as i128;
    let count = match random.below(20) {
        0 | 1 if most - least < 1 << 31 => least + random.below((most - least + 1) as usize) as i128,
        2 => 0.clamp(least, most),
        3 if least < 0 && least > -(1 << 31) => (-1).min(most) - offset % ((-1).min(most) - least + 1),
        _ if most < 1 => most - offset % (most - least + 1),
        _ => least.max(1) + offset % (most - least.max(1) + 1),
    };
    unit.times(count)
}

/// Whether the number is still valid for a reader that holds it in binary floating point.
fn survives_rounding(limits: &Limits, number: Decimal, lower: Option<Bound>, upper: Option<Bound>) -> bool {
    let single = limits.format.as_deref() == Some("float");
    if number.is_whole() && number.magnitude() < 7 && limits.steps.iter().all(|step| step.is_whole()) && !single {
        return true;
    }
    let held = if single { f64::from(number.to_f64() as f32) } else { number.to_f64() };
    let inside = |bound: Bound, sign: f64| {
        let limit = bound.limit.to_f64();
        let rounded = if single { f64::from(limit as f32) } else { limit };
        if bound.exclusive { (held - limit) * sign > 0.0 && held != rounded } else { (held - limit) * sign >= 0.0 }
    };
    lower.is_none_or(|bound| inside(bound, 1.0))
        && upper.is_none_or(|bound| inside(bound, -1.0))
        && limits.steps.iter().all(|step| (number.to_f64() / step.to_f64()).fract() == 0.0)
}
