//! Sets of one suite's requirements or capabilities.

use enumset::{EnumSet, EnumSetType};

/// An [`EnumSet`] that is built by expressions, since most members depend on a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Set<T: EnumSetType>(EnumSet<T>);

impl<T: EnumSetType> Set<T> {
    pub const NONE: Self = Self(EnumSet::empty());
    pub const ALL: Self = Self(EnumSet::all());

    pub fn of(members: &[T]) -> Self {
        members.iter().copied().collect()
    }

    /// Adds the member if `wanted`.
    pub fn with(self, member: T, wanted: bool) -> Self {
        if wanted { Self(self.0 | member) } else { self }
    }

    pub fn without(self, member: T) -> Self {
        Self(self.0 - member)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn difference(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }

    pub fn has(self, member: T) -> bool {
        self.0.contains(member)
    }

    pub fn covers(self, other: Self) -> bool {
        self.0.is_superset(other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// In the order of their declaration.
    pub fn iter(self) -> impl Iterator<Item = T> {
        self.0.iter()
    }
}

impl<T: EnumSetType> Default for Set<T> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<T: EnumSetType> From<T> for Set<T> {
    fn from(member: T) -> Self {
        Self(EnumSet::only(member))
    }
}

impl<T: EnumSetType> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(members: I) -> Self {
        Self(members.into_iter().collect())
    }
}
