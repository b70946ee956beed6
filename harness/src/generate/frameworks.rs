//! One implementation for each framework, which serves every generator.

use super::{FromBytes, Generated};

#[cfg(feature = "arbitrary")]
impl<'a, T: FromBytes> arbitrary::Arbitrary<'a> for Generated<T> {
    fn arbitrary(input: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Self::new(input.bytes(T::BYTES.min(input.len()))?.to_vec()))
    }

    fn size_hint(_depth: usize) -> (usize, Option<usize>) {
        (0, Some(T::BYTES))
    }
}

#[cfg(feature = "proptest")]
impl<T: FromBytes> proptest::arbitrary::Arbitrary for Generated<T> {
    type Parameters = ();
    type Strategy = proptest::strategy::BoxedStrategy<Self>;

    fn arbitrary_with((): ()) -> Self::Strategy {
        use proptest::prelude::*;
        // Words, so that there are few enough places for its shrinker to try.
        let words = proptest::collection::vec(any::<[u8; 8]>(), T::BYTES / 8);
        (words, 0..=T::BYTES * 8)
            .prop_map(|(words, kept)| Self::new(words.concat().into_iter().take(kept).collect()))
            .boxed()
    }
}

#[cfg(feature = "quickcheck")]
impl<T: FromBytes> quickcheck::Arbitrary for Generated<T> {
    fn arbitrary(source: &mut quickcheck::Gen) -> Self {
        // Its own integers favour 0 and the maximum, which would skew every choice.
        let all: Vec<u8> = (0..=u8::MAX).collect();
        Self::new((0..T::BYTES).filter_map(|_| source.choose(&all).copied()).collect())
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let bytes = self.bytes.clone();
        let heads: Vec<_> = (1..8)
            .map(|halvings| bytes[..bytes.len() - bytes.len().div_ceil(1 << halvings)].to_vec())
            .filter(|head| head.len() < bytes.len())
            .collect();
        let places: Vec<_> = (0..bytes.len().min(96)).filter(|index| bytes[*index] != 0).collect();
        let zeroed = places
            .into_iter()
            .map(move |index| [&bytes[..index], &[0], &bytes[index + 1..]].concat());
        Box::new(heads.into_iter().chain(zeroed).map(Self::new))
    }
}
