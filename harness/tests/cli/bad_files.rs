use crate::{Folder, tenter};

const CASE: &str = r#"{"version": 1, "suite": "store", "steps": [
  {"append": {"tenant": "té", "execution": "run", "event": {"payload": 1}}},
  {"subscribe": {"tenant": "t2", "execution": "run", "subscription": "s1"}},
  {"poll": {"subscription": "s1"}},
  {"read": {"tenant": "t2", "execution": "run"}}
]}"#;

#[test]
fn a_mistake_in_a_case_is_named_with_its_file_and_place() {
    for (from, to, message) in [
        (r#""version": 1"#, r#""version": 2"#, "`version` is 2"),
        (
            r#""payload": 1"#,
            r#""payload": 1, "metdata": {}"#,
            "unknown field at steps.0.event.metdata",
        ),
        (r#"{"read": {"tenant""#, r#"{"read": {"tenent""#, "steps.3.tenent"),
        (r#"{"poll""#, r#"{"pol""#, "line 4"),
        (
            r#"{"subscription": "s1"}}"#,
            r#"{"subscription": "s2"}}"#,
            r#"at steps.2 (step 3): no earlier step defines the subscription "s2""#,
        ),
        ("\n]}", ",\n]}", "at line 6 column 1"),
        (r#""steps""#, r#""checks": ["store.nonsense"], "steps""#, "store.nonsense"),
    ] {
        Folder::new()
            .write("case.json", CASE.replace(from, to))
            .run("replay case.json")
            .exits(2)
            .says("case.json: ")
            .says(message);
    }
}

#[test]
fn a_case_reads_the_same_however_an_editor_saves_it() {
    let utf16 =
        [0xfeff].into_iter().chain(CASE.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for saved in
        [format!("\u{feff}{CASE}").into_bytes(), CASE.replace('\n', "\r\n").into_bytes(), utf16]
    {
        Folder::new()
            .write("my café.json", saved)
            .run("replay 'my café.json'")
            .exits(0)
            .says("1 passed");
    }
    let latin1: Vec<u8> = CASE.chars().map(|character| character as u8).collect();
    Folder::new()
        .write("case.json", latin1)
        .run("replay case.json")
        .exits(2)
        .says("line 2 is not UTF-8");
}

#[test]
fn a_path_without_a_case_is_wrong_usage() {
    tenter("replay missing.json").exits(2).says("missing.json: No such file");
    tenter("replay .").exits(2).says("there is no case here");
}

#[test]
fn a_lost_command_never_certifies_the_built_in_subject() {
    tenter("certify store --").exits(2).says("no command follows");
    Folder::new()
        .write("tenter.toml", "")
        .run("certify store")
        .exits(2)
        .says("tenter.toml: it has no `command`");
}

#[test]
fn a_vector_may_not_contradict_the_rules() {
    let vectors = r#"{"version": 1, "kind": "policy", "vectors": [
        {"id": "p", "class": "c", "requirement": "access.scoped", "about": "", "valid": true, "action": "query"}]}"#;
    Folder::new()
        .write("v.json", vectors)
        .run("replay v.json")
        .exits(2)
        .says("the rules give false");
}

/// The cap is on the data segment, which is far below what reading any of these whole would take.
#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let folder = Folder::new();
    folder.write(
        "deep.json",
        CASE.replace(r#""payload": 1"#, &format!(r#""payload": {}"#, "[".repeat(1_000_000))),
    );
    for (arguments, exit, message) in [
        ("replay /dev/zero", 2, "larger than the limit of 32 MiB"),
        ("replay deep.json", 2, "deep.json: "),
        ("certify store --config /dev/zero", 2, "larger than the limit"),
        ("certify store --jobs 1 -- cat /dev/zero", 4, "longer than the limit of 64 MiB"),
    ] {
        let script = format!("ulimit -d 2000000; exec '{}' {arguments}", crate::TENTER);
        let output = std::process::Command::new("sh")
            .args(["-c", &script])
            .current_dir(folder.path(""))
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.code() == Some(exit) && text.contains(message),
            "{arguments}: {text}"
        );
    }
}

#[test]
fn a_bad_name_in_a_flow_is_named_with_its_place() {
    let flows = r#"{"wf": [{"gate": "go"}, {"effect": {"toolId": "db:Drop"}}]}"#;
    let step = format!(r#"{{"configure": {{"secret": "{}", "flows": {flows}}}}}"#, "s".repeat(32));
    Folder::new()
        .write("case.json", format!(r#"{{"version": 1, "suite": "runtime", "steps": [{step}]}}"#))
        .run("replay case.json")
        .exits(2)
        .says(r#"instruction 1 of the flow "wf": "Drop" is no plain name"#);
}
