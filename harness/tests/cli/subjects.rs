//! A verdict is about the subject and the cases that the user named.

use crate::{Folder, tenter};

const LEAKY: &str = "tenter serve store --fault key-without-tenant";
const NO_SEARCH: &str = "--cases 0 --generated-only --only store.read-isolated";

#[test]
fn a_flag_without_effect_is_refused() {
    for line in [
        "certify authorizer --store-command false",
        "certify store --authorizer-command false",
        "certify authorizer --subject sqlite",
        "certify store --subject sqlite -- false",
        "certify store --subject sqlite --store-command false",
        "certify store --store-command false -- false",
        "certify store --cases 1 --time 1s",
    ] {
        tenter(line).exits(2);
    }
}

#[test]
fn the_verdict_names_its_subject() {
    let verdict = |line| {
        let text = tenter(line).exits(0).text;
        text.lines().find(|line| line.starts_with("PASS")).unwrap().to_owned()
    };
    assert!(verdict("certify store --cases 0").contains("built-in memory"));
    let served = verdict("certify store --cases 0 -- tenter serve store");
    assert!(served.contains("memory") && !served.contains("built-in"), "{served}");
}

#[test]
fn the_usual_regressions_are_never_dropped_in_silence() {
    let folder = Folder::new();
    folder.run(&format!("certify store --cases 0 --only store.read-isolated -- {LEAKY}")).exits(1);
    std::fs::rename(folder.path("tenter-out/failures"), folder.path("tenter-regressions")).unwrap();
    std::fs::create_dir_all(folder.path("other/cases")).unwrap();
    let settings = format!("command = {:?}\n", shlex::split(LEAKY).unwrap());
    folder.write("other/plain.toml", &settings);
    folder.write("other/keyed.toml", settings + "regressions = ['cases']");
    for file in ["other/plain.toml", "other/keyed.toml"] {
        folder.run(&format!("certify store {NO_SEARCH} --config {file}")).exits(1);
    }
    folder
        .run(&format!("certify store {NO_SEARCH} --regressions other/cases -- {LEAKY}"))
        .exits(3)
        .says("took the place of tenter-regressions");
    folder.run("certify authorizer --regressions tenter-regressions").exits(2).says("no effect");
}

#[test]
fn a_second_configuration_alone_is_no_witness_of_freshness() {
    let configure = |grants| {
        format!(
            r#"{{"configure": {{"secret": "{}", "grants": {{"wf": {grants}}}}}}}"#,
            "s".repeat(32)
        )
    };
    let ask = r#"{"authorize": {"workflowId": "wf", "toolId": "pay", "now": 0}}"#;
    for (first, exit) in [(r#"["pay"]"#, 3), ("[]", 0)] {
        let steps = [&configure(first), ask, &configure(r#"["pay"]"#), ask].join(",");
        let head = r#""version": 1, "suite": "authorizer", "checks": ["authorizer.fresh"]"#;
        Folder::new()
            .write("case.json", format!(r#"{{{head}, "steps": [{steps}]}}"#))
            .run("replay case.json")
            .exits(exit);
    }
}

#[test]
fn a_small_case_that_asks_for_gigabytes_is_refused() {
    let event = format!(r#"{{"payload": "{}", "times": 20000}}"#, "x".repeat(250_000));
    let step = format!(r#"{{"append": {{"tenant": "t1", "execution": "run", "event": {event}}}}}"#);
    Folder::new()
        .write("case.json", format!(r#"{{"version": 1, "suite": "store", "steps": [{step}]}}"#))
        .run("replay case.json")
        .exits(2)
        .says("64 MiB");
}
