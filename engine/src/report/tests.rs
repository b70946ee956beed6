//! Properties of the verdict and of the merge, on seeded reports.

use std::path::PathBuf;

use fastrand::Rng;

use super::*;

const IDS: [&str; 3] = ["a", "b", "c"];

fn failure(requirement: &str, steps: u64) -> Failure {
    Failure { requirement: requirement.into(), steps, reproduced: true, ..Failure::default() }
}

/// Any mix of witnesses, failures, errors and interruptions. `a` and `b` are required.
fn any_report(random: &mut Rng) -> Report {
    let row = |id: &str| Row {
        id: id.into(),
        status: Status::Unexercised,
        witnesses: random.u64(0..4),
        required: id != "c",
        suite: "toy".into(),
        rule: String::new(),
        source: String::new(),
        needs: String::new(),
    };
    let mut report = Report { requirements: IDS.map(row).into(), ..Report::empty(1) };
    for id in IDS {
        report.failures.extend((random.u8(..8) == 0).then(|| failure(id, random.u64(1..9))));
    }
    report.errors.extend((random.u8(..8) == 0).then(|| "lost".to_owned()));
    report.interrupted = random.u8(..8) == 0;
    report.stats.steps = random.u64(..100);
    report.judged()
}

fn reports() -> impl Iterator<Item = Report> {
    (0..2000).map(|seed| any_report(&mut Rng::with_seed(seed)))
}

fn shards(random: &mut Rng, count: u64) -> Vec<(PathBuf, Report)> {
    let shard = |index| {
        let report = Report { shard: Some(Shard { index, count }), ..any_report(random) };
        (PathBuf::from(format!("shard-{index}")), report.judged())
    };
    (1..=count).map(shard).collect()
}

#[test]
fn a_pass_is_exactly_a_whole_run_with_every_witness_and_no_trouble() {
    for report in reports() {
        let is_witnessed = report.requirements[..2].iter().all(|row| row.witnesses > 0);
        let is_clean = report.failures.is_empty() && report.errors.is_empty();
        let deserves_it = is_witnessed && is_clean && !report.interrupted;
        assert_eq!(report.verdict == Verdict::Pass, deserves_it, "{report:?}");
        assert_eq!(report.exit() == Exit::Passed, deserves_it, "{report:?}");
    }
    assert!(reports().any(|report| report.verdict == Verdict::Pass));
}

#[test]
fn a_violation_outranks_every_other_trouble_even_outside_the_profile() {
    for mut report in reports() {
        report.failures.push(failure("c", 1));
        let report = report.judged();
        assert_eq!((report.verdict, report.exit()), (Verdict::Fail, Exit::Violated));
        assert_eq!(report.requirements[2].status, Status::Violated);
    }
}

#[test]
fn a_report_that_requires_nothing_or_lacks_a_capability_never_passes() {
    for report in reports() {
        let (mut empty, mut lacking) = (report.clone(), report);
        empty.requirements.iter_mut().for_each(|row| row.required = false);
        lacking.requirements[0].status = Status::Unsupported;
        assert_ne!(empty.judged().verdict, Verdict::Pass);
        assert_ne!(lacking.judged().verdict, Verdict::Pass);
    }
}

#[test]
fn a_merge_adds_up_keeps_the_shortest_failure_and_ignores_the_order() {
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let mut parts = shards(&mut random, 3);
        assert!(parts.iter().all(|(_, part)| part.verdict != Verdict::Pass));
        let merged = Report::of_shards(parts.clone()).unwrap();

        for (place, id) in IDS.into_iter().enumerate() {
            let witnesses = parts.iter().map(|(_, part)| part.requirements[place].witnesses);
            assert_eq!(merged.requirements[place].witnesses, witnesses.sum::<u64>());
            let lengths = |report: &Report| -> Vec<u64> {
                let own = report.failures.iter().filter(|failure| failure.requirement == id);
                own.map(|failure| failure.steps).collect()
            };
            let shortest = parts.iter().flat_map(|(_, part)| lengths(part)).min();
            assert_eq!(lengths(&merged), Vec::from_iter(shortest));
        }
        let has_trouble = |part: &Report| part.interrupted || !part.errors.is_empty();
        assert!(
            merged.verdict != Verdict::Pass || !parts.iter().any(|(_, part)| has_trouble(part))
        );
        random.shuffle(&mut parts);
        assert_eq!(Report::of_shards(parts).unwrap(), merged);
    }
}

#[test]
fn a_merge_refuses_a_missing_a_repeated_or_a_foreign_shard() {
    let refusal = |change: fn(&mut Vec<(PathBuf, Report)>)| {
        let mut parts = shards(&mut Rng::with_seed(1), 2);
        change(&mut parts);
        Report::of_shards(parts).unwrap_err().to_string()
    };
    assert_eq!(refusal(|parts| parts.truncate(1)), "shard 2 of 2 is missing");
    assert!(refusal(|parts| parts[1].1.shard = parts[0].1.shard).contains("given twice"));
    assert!(refusal(|parts| parts[1].1.shard = None).contains("not the report of a shard"));
    assert_eq!(
        refusal(|parts| parts[1].1.seed = 2),
        "shard-2: its seed differs from that of shard-1"
    );
}
