//! Strategies for related names, from `relations.json`. `python/names.py` draws the same ones.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use serde::Deserialize;

/// Two streams that a faulty store may confuse, and a bystander in the tenant of the first.
pub const STREAMS: usize = 3;

#[derive(Clone, Debug)]
pub struct Stream {
    pub tenant: String,
    pub execution: String,
}

#[derive(Deserialize)]
struct Relations {
    separators: Vec<String>,
    widths: Vec<usize>,
    classes: BTreeMap<String, Vec<[String; 2]>>,
}

static RELATIONS: LazyLock<Relations> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../relations.json")).expect("relations.json is valid")
});

/// The first letters differ, so the words are never equal.
const WORDS: [&str; 2] = ["a[a-z]{0,3}", "b[a-z]{0,3}"];

#[derive(Clone, Debug)]
struct Parts {
    words: [String; 2],
    separator: &'static str,
    width: usize,
}

impl Parts {
    fn fill(&self, template: &str) -> String {
        let [a, b] = &self.words;
        let pieces = template.split(['{', '}']).enumerate();
        pieces.fold(String::new(), |name, (index, piece)| match piece {
            _ if index % 2 == 0 => name + piece,
            "a" => name + a,
            "b" => name + b,
            "upper" => name + &a.to_uppercase(),
            "sep" => name + self.separator,
            _ => name + &"w".repeat(self.width),
        })
    }
}

pub fn streams() -> impl Strategy<Value = [Stream; STREAMS]> {
    let templates = prop_oneof![
        4 => pair().prop_map(|[one, other]| [[one, "run"], [other, "run"]]),
        1 => pair().prop_map(|[one, other]| [["org", one], ["org", other]]),
        1 => Just([["{a}{sep}{b}", "run"], ["{a}", "{b}{sep}run"]]),
    ];
    let filled = (templates, any::<bool>(), parts()).prop_map(|(mut rivals, swap, parts)| {
        rivals.rotate_left(swap.into());
        [rivals[0], rivals[1], [rivals[0][0], "other"]].map(|[tenant, execution]| Stream {
            tenant: parts.fill(tenant),
            execution: parts.fill(execution),
        })
    });
    filled.prop_filter("the rivals are one stream", |[one, other, _]| {
        one.tenant != other.tenant || one.execution != other.execution
    })
}

fn pair() -> impl Strategy<Value = [&'static str; 2]> {
    let borrowed = |pair: &'static [String; 2]| pair.each_ref().map(String::as_str);
    let classes = RELATIONS.classes.values();
    Union::new(classes.map(|class| select(class.iter().map(borrowed).collect::<Vec<_>>())))
}

fn parts() -> impl Strategy<Value = Parts> {
    // A `&str` used as a strategy would compile its pattern for every value.
    let words = WORDS.map(|word| proptest::string::string_regex(word).expect("a valid pattern"));
    let separators: Vec<_> = RELATIONS.separators.iter().map(String::as_str).collect();
    (words, select(separators), select(RELATIONS.widths.as_slice()))
        .prop_map(|(words, separator, width)| Parts { words, separator, width })
}
