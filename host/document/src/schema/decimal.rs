//! Exact decimal arithmetic to 37 digits. With floats, 19.99 is no multiple of 0.01 and 2^63 - 1 equals 2^63.

use std::cmp::Ordering;
use std::fmt;

use serde_json::{Number, Value};

const MOST_DIGITS: u32 = 37;
const MOST_EXPONENT: i32 = 100_000;

/// `digits` times ten to the `exponent`, with no trailing zero in `digits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed(4))]
pub struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    pub const ZERO: Self = Self { digits: 0, exponent: 0 };
    pub const ONE: Self = Self { digits: 1, exponent: 0 };

    pub fn new(mut digits: i128, mut exponent: i32) -> Self {
        while digits != 0 && (digits % 10 == 0 || digits.unsigned_abs() >= 10_u128.pow(MOST_DIGITS)) {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        if digits == 0 { Self::ZERO } else { Self { digits, exponent: exponent.clamp(-MOST_EXPONENT, MOST_EXPONENT) } }
    }

    pub fn of(number: &Number) -> Self {
        let text = number.as_str();
        let (mantissa, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let beyond = if power.starts_with('-') { -MOST_EXPONENT } else { MOST_EXPONENT };
        let mut exponent = power.parse::<i32>().unwrap_or(beyond).clamp(-MOST_EXPONENT, MOST_EXPONENT);
        let (mut digits, mut after_point) = (0_i128, false);
        for byte in mantissa.bytes() {
            match byte {
                b'.' => after_point = true,
                b'0'..=b'9' if digits < 10_i128.pow(MOST_DIGITS - 1) => {
                    digits = digits * 10 + i128::from(byte - b'0');
                    exponent -= i32::from(after_point);
                }
                b'0'..=b'9' => exponent += i32::from(!after_point),
                _ => {}
            }
        }
        Self::new(if text.starts_with('-') { -digits } else { digits }, exponent)
    }

    /// A number, even one written in quotes.
    pub fn loosely(value: &Value) -> Option<Self> {
        match value {
            Value::Number(number) => Some(Self::of(number)),
            Value::String(text) => text.trim().parse().ok().map(|number| Self::of(&number)),
            _ => None,
        }
    }

    pub fn is_whole(self) -> bool {
        self.exponent >= 0
    }

    pub fn is_positive(self) -> bool {
        self.digits > 0
    }

    /// The power of ten of the leading digit.
    pub fn magnitude(self) -> i32 {
        self.exponent + self.digits.unsigned_abs().checked_ilog10().unwrap_or(0) as i32
    }

    /// A length or a count; one too large to matter becomes the largest.
    pub fn to_count(self) -> Option<usize> {
        let whole = self.floor_div(Self::ONE).and_then(|whole| usize::try_from(whole).ok());
        (self.digits >= 0).then(|| whole.unwrap_or(usize::MAX))
    }

    fn digits_at(self, exponent: i32) -> Option<i128> {
        if self.digits == 0 {
            Some(0)
        } else {
            self.digits.checked_mul(10_i128.checked_pow((self.exponent - exponent) as u32)?)
        }
    }

    fn aligned(self, other: Self) -> Option<(i128, i128, i32)> {
        let exponent = self.exponent.min(other.exponent);
        Some((self.digits_at(exponent)?, other.digits_at(exponent)?, exponent))
    }

    /// How many whole `step`s fit, rounding down; `None` when there are too many to count.
    pub fn floor_div(self, step: Self) -> Option<i128> {
        match self.aligned(step) {
            Some((mine, theirs, _)) => mine.checked_div_euclid(theirs),
            None if self.magnitude() < step.magnitude() => Some(if self.digits < 0 { -1 } else { 0 }),
            None => None,
        }
    }

    pub fn times(self, factor: i128) -> Option<Self> {
        let product = self.digits.checked_mul(factor).filter(|p| p.unsigned_abs() < 10_u128.pow(MOST_DIGITS))?;
        Some(Self::new(product, self.exponent))
    }

    /// This number times ten to the `power`.
    pub fn shifted(self, power: i32) -> Self {
        Self::new(self.digits, self.exponent + power)
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        let (mine, theirs, exponent) = self.aligned(other)?;
        Self::ONE.shifted(exponent).times(mine.checked_add(theirs)?)
    }

    pub fn negated(self) -> Self {
        Self { digits: -self.digits, ..self }
    }

    pub fn is_multiple_of(self, step: Self) -> bool {
        if self.digits == 0 || step.digits == 0 {
            return true;
        }
        // Past 128 tens, more factors of two and five can't change the answer.
        let tens = (self.exponent - step.exponent).min(128);
        tens >= 0 && (0..tens).fold(self.digits % step.digits, |left, _| left * 10 % step.digits) == 0
    }

    /// The smallest number that is a multiple of both.
    pub fn common_multiple(self, other: Self) -> Option<Self> {
        if self.is_multiple_of(other) || other.is_multiple_of(self) {
            return Some(self.max(other));
        }
        let (mine, theirs, _) = self.aligned(other)?;
        let (mut a, mut b) = (mine, theirs);
        while b != 0 {
            (a, b) = (b, a % b);
        }
        self.times(theirs / a)
    }

    pub fn to_f64(self) -> f64 {
        self.to_string().parse().unwrap_or(f64::NAN)
    }

    pub fn to_value(self) -> Value {
        self.to_string().parse().map_or(Value::Null, Value::Number)
    }
}

impl From<i64> for Decimal {
    fn from(whole: i64) -> Self {
        Self::new(whole.into(), 0)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        match self.aligned(*other) {
            Some((mine, theirs, _)) => mine.cmp(&theirs),
            // The one that couldn't be scaled is the further from zero.
            None if self.exponent > other.exponent => self.digits.signum().cmp(&0),
            None => 0.cmp(&other.digits.signum()),
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, digits) = (if self.digits < 0 { "-" } else { "" }, self.digits.unsigned_abs().to_string());
        let places = self.exponent.unsigned_abs() as usize;
        match self.exponent {
            0..=40 => write!(f, "{sign}{digits}{:0<places$}", ""),
            -40..0 => {
                let padded = format!("{digits:0>width$}", width = places + 1);
                let (whole, fraction) = padded.split_at(padded.len() - places);
                write!(f, "{sign}{whole}.{fraction}")
            }
            exponent => write!(f, "{sign}{digits}e{exponent}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    pub limit: Decimal,
    pub exclusive: bool,
}

impl Bound {
    pub fn tighter_lower(self, other: Self) -> Self {
        if (self.limit, self.exclusive) >= (other.limit, other.exclusive) { self } else { other }
    }

    pub fn tighter_upper(self, other: Self) -> Self {
        if (self.limit, !self.exclusive) <= (other.limit, !other.exclusive) { self } else { other }
    }

    pub fn is_below(self, number: Decimal) -> bool {
        if self.exclusive { self.limit < number } else { self.limit <= number }
    }

    pub fn is_above(self, number: Decimal) -> bool {
        if self.exclusive { self.limit > number } else { self.limit >= number }
    }
}

/// Equality as JSON Schema has it: 1 and 1.0 are the same.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a == b || Decimal::of(a) == Decimal::of(b),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
