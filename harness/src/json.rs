//! JSON as the protocol compares and limits it.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The largest integer that the protocol carries.
pub(crate) const MAX_INTEGER: i64 = (1 << 53) - 1;

/// Equality of JSON values, where `1` and `1.0` are one number.
pub(crate) fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}

/// The integer that a number spells, in whatever notation.
pub(crate) fn integer(value: &Value) -> Option<i64> {
    let whole = |number: &f64| number.fract() == 0.0 && number.abs() <= MAX_INTEGER as f64;
    value.as_f64().filter(whole).map(|number| number as i64)
}

/// Whether any part of a value, itself included, passes the test.
pub(crate) fn any_part(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    test(value)
        || match value {
            Value::Array(items) => items.iter().any(|item| any_part(item, test)),
            Value::Object(members) => members.values().any(|member| any_part(member, test)),
            _ => false,
        }
}

/// Whether no subject may refuse the value. The limits leave room for the envelope around it and
/// for the widest escaping, since a subject may measure either.
pub(crate) fn is_plain(value: &Value) -> bool {
    weight(value) < PLAIN_BYTES
}

/// See [`is_plain`].
pub(crate) const PLAIN_BYTES: usize = 3500;

/// An upper bound on the value's size as text. NUL and deep nesting alone pass the limit.
pub(crate) fn weight(value: &Value) -> usize {
    fn of_text(text: &str) -> usize {
        let of_byte = |byte| match byte {
            0 => PLAIN_BYTES,
            b'0'..=b'9' | b'a'..=b'z' | b' ' | b'-' => 1,
            _ => 6,
        };
        4 + text.bytes().map(of_byte).sum::<usize>()
    }
    fn within(value: &Value, levels: u8) -> usize {
        match (value, levels.checked_sub(1)) {
            (Value::String(text), _) => of_text(text),
            (Value::Array(_) | Value::Object(_), None) => PLAIN_BYTES,
            (Value::Array(items), Some(rest)) => {
                4 + items.iter().map(|item| within(item, rest)).sum::<usize>()
            }
            (Value::Object(members), Some(rest)) => {
                4 + members
                    .iter()
                    .map(|(key, member)| of_text(key) + within(member, rest))
                    .sum::<usize>()
            }
            _ => 20,
        }
    }
    within(value, 5)
}

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For `deserialize_with`, where a null is a value and not an absence.
pub(crate) fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}
