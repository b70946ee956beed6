//! What programs and people rely on from one release to the next. Review each change of a snapshot.

use crate::tenter;

#[test]
fn every_help_page_is_as_published() {
    let overview = tenter("--help").exits(0).text;
    let commands = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = commands.map_while(|line| line.split_whitespace().next());
    let pages: String = names
        .filter(|name| *name != "help")
        .map(|name| format!("\n$ tenter {name} --help\n{}", tenter(&format!("{name} --help")).text))
        .collect();
    insta::assert_snapshot!("help", overview + &pages);
}

#[test]
fn the_list_of_requirements_is_as_published() {
    let listed = tenter("requirements --format json").exits(0).text;
    let rows: Vec<serde_json::Value> = serde_json::from_str(&listed).unwrap();
    let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
    insta::assert_snapshot!("requirements", lines);
}

/// The witnesses count every step of every case, so any change to a generator or a checker shows.
#[test]
fn a_seed_gives_the_same_report() {
    for suite in ["store", "authorizer", "runtime"] {
        let run = tenter(&format!("certify {suite} --seed 1 --cases 500 --jobs 1 -v")).exits(0);
        insta::with_settings!({ filters => vec![(r"\d+\.\d s", "_ s")] }, {
            insta::assert_snapshot!(format!("{suite}_passes"), run.text);
        });
    }
}

#[test]
fn a_seed_gives_the_same_failure() {
    for (suite, fault, requirement) in [
        ("store", "tenant-lower-cased", "store.read-isolated"),
        ("authorizer", "expiry-not-inherited", "delegation.only-narrows"),
        ("runtime", "recovery-runs-as-nobody", "principal.survives-crash"),
    ] {
        let flags = format!("--seed 1 --cases 500 --jobs 1 --only {requirement}");
        let adapter = format!("tenter serve {suite} --fault {fault}");
        let mut report = tenter(&format!("certify {suite} {flags} -- {adapter}")).exits(1).report;
        report["stats"]["seconds"].take();
        insta::assert_snapshot!(format!("{suite}_fails"), format!("{report:#}"));
    }
}
