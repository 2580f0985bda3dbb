use serde_json::Value;

use super::Decimal;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types(u8);

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    /// Whole or not.
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ANY: Self = Self(127);

    const NAMED: [(&str, Self); 7] = [
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("null", Self::NULL),
    ];

    /// Also reads the names that documents use by mistake.
    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            "file" | "text" => "string",
            "int" | "long" | "int32" | "int64" => "integer",
            "float" | "double" | "decimal" => "number",
            "bool" => "boolean",
            "any" => return Some(Self::ANY),
            name => name,
        };
        Self::NAMED.iter().find(|(known, _)| *known == name).map(|(_, types)| *types)
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.is_i64() || Decimal::of(number).is_whole() => Self::INTEGER,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn has(self, other: Self) -> bool {
        self.and(other) == other
    }

    pub fn allows(self, value: &Value) -> bool {
        self == Self::ANY || self.has(Self::of(value))
    }

    /// Each type in the set with its name. `integer` is left out beside `number`.
    pub fn each(self) -> impl Iterator<Item = (&'static str, Self)> {
        let covered = move |one: Self| one == Self::INTEGER && self.has(Self::NUMBER);
        Self::NAMED.into_iter().filter(move |(_, one)| self.has(*one) && !covered(*one))
    }

    /// A scalar as the type it was meant to have: 5 for `"5"`, or `"5"` for 5. Anything else is unchanged.
    pub fn coerce(self, value: Value) -> Value {
        let other = match &value {
            _ if self.allows(&value) => None,
            Value::Number(_) | Value::Bool(_) => Some(Value::String(value.to_string())),
            Value::String(text) => text.parse().map(Value::Number).ok().or_else(|| text.parse().map(Value::Bool).ok()),
            _ => None,
        };
        other.filter(|other| self.allows(other)).unwrap_or(value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// `readOnly` members need not be there, and formats count.
    Request,
    /// `writeOnly` members need not be there, and formats count only where they tell branches apart.
    Reply,
}
