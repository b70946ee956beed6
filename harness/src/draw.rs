//! Choices, made from bytes. Running out of bytes gives the simplest choice, never an error.

use std::ops::RangeInclusive;

use arbitrary::Unstructured;

/// More than the longest generated case consumes at its usual length.
pub(crate) const CASE_BYTES: usize = 4096;

pub(crate) struct Draw<'a, 'b> {
    bytes: &'b mut Unstructured<'a>,
    /// What is left of the first four bytes, which [`Draw::sweep`] reads digit by digit.
    ordinal: usize,
}

/// The bytes of case `index`. They begin with a counter, so consecutive cases sweep in order.
pub(crate) fn seeded(seed: u64, index: u64, length: usize) -> Vec<u8> {
    let mut of_seed = fastrand::Rng::with_seed(seed);
    let ordinal = of_seed.u32(..1 << 30).wrapping_add(index as u32);
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(of_seed.u64(..) ^ fastrand::Rng::with_seed(index).u64(..))
        .fill(&mut bytes);
    bytes[..4].copy_from_slice(&ordinal.to_le_bytes());
    bytes
}

impl<'a, 'b> Draw<'a, 'b> {
    pub fn new(bytes: &'b mut Unstructured<'a>) -> Self {
        Self { ordinal: bytes.arbitrary::<u32>().unwrap_or(0) as usize, bytes }
    }

    /// A number from 0 up to but not including `bound`; 0 if there is none.
    pub fn below(&mut self, bound: usize) -> usize {
        // One byte would favour the low choices of a long list.
        let wide = if bound <= 32 {
            self.bytes.arbitrary::<u8>().map(u32::from)
        } else {
            self.bytes.arbitrary::<u16>().map(u32::from)
        };
        wide.unwrap_or(0) as usize % bound.max(1)
    }

    pub fn within(&mut self, range: RangeInclusive<u64>) -> u64 {
        range.start() + self.below((range.end().saturating_sub(*range.start()) + 1) as usize) as u64
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        (255 - u32::from(self.bytes.arbitrary::<u8>().unwrap_or(0))) * 100 < percent * 256
    }

    pub fn maybe<T>(&mut self, percent: u32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.chance(percent).then(|| make(self))
    }

    /// One of a list that is not empty.
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn any<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).cloned()
    }

    pub fn weighted<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        let point = self.below(choices.iter().map(|(weight, _)| weight).sum());
        locate(choices, point).0
    }

    pub fn subset<T: Clone>(&mut self, percent: u32, choices: &[T]) -> Vec<T> {
        choices.iter().filter(|_| self.chance(percent)).cloned().collect()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// Like [`Draw::pick`], but the cases that get here take the choices in turn. That reaches all
    /// of a long list in the fewest cases, where chance would leave some out.
    pub fn sweep<T: Clone>(&mut self, choices: &[T]) -> T {
        let choice = choices[self.ordinal % choices.len()].clone();
        self.ordinal /= choices.len();
        choice
    }

    /// Gives each choice a fixed share of the cases.
    pub fn share<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        let total = choices.iter().map(|(weight, _)| weight).sum::<usize>().max(1);
        let (choice, weight, offset) = locate(choices, self.ordinal % total);
        self.ordinal = self.ordinal / total * weight + offset;
        choice
    }

    /// Starts a new sweep from a random point, for choices that are not the point of the case.
    pub fn reshuffle(&mut self) {
        self.ordinal = self.bytes.arbitrary::<u32>().unwrap_or(0) as usize;
    }
}

/// The choice whose stretch of the line holds `point`, its weight, and how far in the point is.
fn locate<T: Copy>(choices: &[(usize, T)], mut point: usize) -> (T, usize, usize) {
    for &(weight, choice) in choices {
        if point < weight {
            return (choice, weight, point);
        }
        point -= weight;
    }
    (choices[0].1, 1, 0)
}
