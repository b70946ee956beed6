use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::{Folder, Run, tenter};

/// Answers `hello` and `open`, and runs `otherwise` for any other request.
fn adapter(otherwise: &str) -> String {
    let hello = r#"{\"protocol\":1,\"name\":\"sh\",\"version\":\"1\",\"capabilities\":[]}"#;
    format!(
        r#"echo 'some log' >&2
        while read -r line; do
            id=${{line#*:}}; id=${{id%%,*}}
            case $line in
                *'"op":"hello"'*) echo "{{\"id\":$id,\"ok\":{hello}}}" ;;
                *'"op":"open"'*) echo "{{\"id\":$id,\"ok\":{{}}}}" ;;
                *) {otherwise} ;;
            esac
        done"#
    )
}

fn certify(otherwise: &str, flags: &str) -> Run {
    Folder::new().write("a.sh", adapter(otherwise)).run(&format!(
        "certify store --seed 1 --cases 4 --jobs 1 --generated-only {flags} -- sh a.sh"
    ))
}

#[test]
fn an_adapter_that_does_not_start_is_an_error() {
    tenter("certify store -- ./missing").exits(4).says("did not start");
    let run = tenter("certify store -- sh -c 'echo no database >&2; exit 7'")
        .exits(4)
        .says("hello")
        .says("exit status: 7")
        .says("| no database");
    assert_eq!(run.report["verdict"], "error");
    tenter("certify store -- tenter serve runtime").exits(4).says("does not serve the store suite");
    tenter("certify store --timeout 300ms -- sh -c 'cat >/dev/null; echo'")
        .exits(4)
        .says("does it flush");
}

#[test]
fn a_broken_protocol_names_the_request_the_cause_and_the_log() {
    for (reply, cause) in [
        ("echo debugging", "something other than a reply"),
        (r#"echo '{"id":999,"ok":{}}'"#, "wrong id"),
        (r#"echo "{\"id\":$id,\"ok\":{\"events\":7}}""#, "wrong shape"),
        (r#"echo "{\"id\":$id}""#, "wrong shape"),
        (r#"echo "{\"id\":$id,\"error\":{\"kind\":\"oops\"}}""#, "wrong shape"),
        (
            r#"echo "{\"id\":$id,\"error\":{\"kind\":\"unavailable\",\"message\":\"no route\"}}""#,
            "unavailable: no route",
        ),
    ] {
        certify(reply, "").exits(4).says(cause).says(r#"failed on {"op":"#).says("| some log");
    }
}

#[test]
fn dying_or_hanging_is_a_violation_and_the_run_goes_on() {
    for (reaction, flags) in [
        ("exit 3", ""),
        ("sleep 100", "--timeout 700ms"),
        (r#"echo "{\"id\":$id,\"error\":{\"kind\":\"internal\"}}""#, ""),
    ] {
        let run = certify(reaction, flags).exits(1);
        assert_eq!(run.with_status("violated"), ["store.no-crash"]);
        assert_eq!(
            (run.report["stats"]["cases"].as_u64(), run.report["failures"][0]["steps"].as_u64()),
            (Some(4), Some(1))
        );
    }
}

#[test]
fn a_failure_that_does_not_repeat_is_still_one() {
    let script = "if mkdir once 2>/dev/null; then tenter serve store --fault forgets-everything; else tenter serve store; fi";
    let run = Folder::new()
        .write("a.sh", script)
        .run("certify store --seed 1 --cases 3 --jobs 1 --generated-only -- sh a.sh")
        .exits(1)
        .says("not reproduced");
    assert_eq!(run.report["failures"][0]["reproduced"], false);
}

#[test]
fn a_subjects_text_cannot_steer_the_terminal_or_ci() {
    let run = certify(r"printf '\033[2J\n::error::x ##[error]\n' >&2; exit 1", "")
        .exits(1)
        .says(r"\u{1b}[2J");
    assert!(
        !run.text.contains('\x1b')
            && !run.text.contains("##[")
            && run.text.lines().all(|line| !line.trim_start().starts_with("::"))
    );
}

fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    (0..6000)
        .find_map(|_| look().or_else(|| (std::thread::sleep(Duration::from_millis(10)), None).1))
        .unwrap()
}

#[test]
fn no_descendant_outlives_an_interrupt_or_a_kill() {
    for signal in [Signal::INT, Signal::KILL] {
        let folder = Folder::new();
        folder.write("a.sh", adapter("sleep 1000 & echo $! >pid.new; mv pid.new pid; wait"));
        let mut child = folder
            .command("certify store --jobs 1 --timeout 0 -- sh a.sh")
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let grandchild = eventually(|| std::fs::read_to_string(folder.path("pid")).ok());
        kill_process(Pid::from_child(&child), signal).unwrap();
        let exit = child.wait().unwrap().code();
        let state = || {
            std::process::Command::new("ps")
                .args(["-o", "stat=", "-p", grandchild.trim()])
                .output()
                .unwrap()
                .stdout
        };
        eventually(|| state().first().is_none_or(|state| *state == b'Z').then_some(()));
        if signal == Signal::INT {
            assert_eq!(
                (exit, folder.report()["verdict"].as_str()),
                (Some(3), Some("inconclusive"))
            );
        }
    }
}

#[test]
fn an_interrupt_lets_the_adapter_close() {
    let script = "tee requests | tenter serve store; touch closed";
    for subject in ["store -- sh a.sh", "runtime --store-command 'sh a.sh'"] {
        let folder = Folder::new();
        let line = format!("certify --jobs 1 --cases 100000000 {subject}");
        let mut child =
            folder.write("a.sh", script).command(&line).stdout(Stdio::null()).spawn().unwrap();
        let sent = || std::fs::metadata(folder.path("requests")).ok();
        eventually(|| sent().filter(|file| file.len() > 10_000));
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(3), "{subject}");
        assert!(folder.path("closed").exists(), "{subject}");
    }
}

#[test]
fn a_time_limit_covers_the_scenarios_of_a_slow_runtime() {
    let slow =
        r#"while read -r line; do sleep 0.2; printf '%s\n' "$line"; done | tenter serve runtime"#;
    let run =
        Folder::new().write("a.sh", slow).run("certify runtime --time 1s -- sh a.sh").exits(3);
    assert!(run.report["suites"][0]["extent"]["unfinished"].as_u64().unwrap() > 0);
}
