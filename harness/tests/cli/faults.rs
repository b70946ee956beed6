use serde_json::{Value, json};

use crate::{Folder, tenter};

const SCENARIOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios");

/// One seed of the whole matrix. Each requirement has a fault, so each is shown to be able to fail.
#[test]
fn every_catalogued_fault_is_caught_under_its_requirement() {
    let suites = "--suite store --suite authorizer --suite runtime";
    let run = tenter(&format!("faults --seeds 1 {suites}")).exits(0);
    assert!(run.text.matches(" 1/1 ").count() >= 360, "{}", run.text);
}

#[test]
fn a_child_that_escalates_after_a_kill_is_caught() {
    tenter("faults --seeds 1 child-gets-configured-tools-after-a-kill").exits(0).says(" 1/1 ");
}

#[test]
#[ignore = "each find is confirmed by many replays or restarts; scripts/test-all runs it"]
fn every_service_and_workflow_fault_is_caught_under_its_requirement() {
    let run = tenter("faults --seeds 1 --suite service --suite workflow").exits(0);
    assert!(run.text.matches(" 1/1 ").count() >= 120, "{}", run.text);
}

/// For each requirement there is a case that exposes a fault, and has one witness on the kernel.
/// The faults of the `service` suite have shapes of their own, and this test beside them. Those
/// of `rls` are the schemas in `tests/rls`.
#[test]
#[ignore = "it takes minutes; scripts/test-all runs it"]
fn one_witness_of_each_requirement_can_expose_a_fault() {
    let suites = ["store", "authorizer", "runtime", "workflow"];
    let matrix = tenter(&format!("faults --seeds 1 --suite {}", suites.join(" --suite "))).text;
    let cells = |line| -> Vec<&str> { str::split(line, '|').map(str::trim).collect() };
    let rows: Vec<_> = matrix.lines().map(cells).filter(|row| row.len() > 2).collect();
    let listed: Vec<Value> =
        serde_json::from_str(&tenter("requirements --format json").text).unwrap();
    let mut unproven = Vec::new();
    for requirement in listed.iter().filter(|one| suites.iter().any(|suite| one["suite"] == *suite))
    {
        let [id, suite] = ["id", "suite"].map(|member| requirement[member].as_str().unwrap());
        let faults = rows.iter().filter(|row| row[2] == id).map(|row| row[1]).collect();
        let audit = Audit { suite, id, faults };
        let is_proven =
            audit.by_a_written_case() || audit.by_a_shrunk_case() || audit.by_a_scenario();
        unproven.extend((!is_proven).then_some(id));
    }
    assert_eq!(unproven, [""; 0]);
}

struct Audit<'a> {
    suite: &'a str,
    id: &'a str,
    faults: Vec<&'a str>,
}

impl Audit<'_> {
    fn by_a_shrunk_case(&self) -> bool {
        self.faults.iter().any(|fault| {
            let options = format!("--fail-fast --timeout 5s {}", self.served(fault));
            let found = tenter(&self.line(&options)).exits(1);
            let witnesses = self.witnesses(&found.report["failures"][0]["case"]["steps"]);
            // Every request is a witness that the subject does not crash, and one of them crashes it.
            witnesses == 1 || witnesses > 1 && self.id.ends_with(".no-crash")
        })
    }

    /// Where neither a shrunk case nor a scenario has exactly one witness.
    fn by_a_written_case(&self) -> bool {
        let run = json!({"tenant": "t1", "execution": "run"});
        let append =
            json!({"append": {"tenant": "t1", "execution": "run", "event": {"payload": 1}}});
        let steps = match self.id {
            "store.durable" => json!([append, {"kill": {}}, {"read": run}]),
            "owner.unreadable-denies" => json!([
                {"configure": {"secret": "s".repeat(32), "flows": {"wf": [{"gate": "go"}]}, "access": {}}},
                {"start": {"execution": "run", "workflowId": "wf", "input": 1, "caller": {"actor": "ann"}}},
                {"query": {"execution": "run", "caller": {"actor": "eve"}, "fault": {"kind": "readFails", "at": 0}}},
            ]),
            _ => return false,
        };
        self.witnesses(&steps) == 1 && self.exposes_a_fault(&steps)
    }

    /// A shrunk case can expose a fault with less than a witness takes. A scenario is then cut off
    /// after its first witness.
    fn by_a_scenario(&self) -> bool {
        let mut files = std::fs::read_dir(format!("{SCENARIOS}/{}", self.suite)).unwrap();
        files.any(|file| {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let scenario: Value = serde_json::from_str(&text).unwrap();
            let steps = scenario["steps"].as_array().unwrap();
            let mut starts = (1..=steps.len()).map(|length| json!(steps[..length]));
            text.contains(self.id)
                && starts.any(|start| self.witnesses(&start) == 1 && self.exposes_a_fault(&start))
        })
    }

    fn exposes_a_fault(&self, steps: &Value) -> bool {
        self.faults.iter().any(|fault| self.row(steps, &self.served(fault))["status"] == "violated")
    }

    fn witnesses(&self, steps: &Value) -> u64 {
        let subjects = match self.suite {
            "store" => vec!["--subject sqlite".to_owned()],
            "authorizer" => {
                ["", "--kind policy", "--kind exchange", "--kind jwt", "--kind templated-jwt"]
                    .map(|kind| format!("-- tenter serve authorizer {kind}"))
                    .into()
            }
            _ => vec![String::new()],
        };
        let mut counts =
            subjects.iter().filter_map(|one| self.row(steps, one)["witnesses"].as_u64());
        counts.find(|count| *count > 0).unwrap_or(0)
    }

    fn row(&self, steps: &Value, subject: &str) -> Value {
        let case = json!({"version": 1, "suite": self.suite, "violated": self.id, "steps": steps});
        let line = self.line(&format!("--cases 0 --regressions case.json {subject}"));
        Folder::new().write("case.json", case.to_string()).run(&line).report["requirements"][0]
            .take()
    }

    fn line(&self, options: &str) -> String {
        let Self { suite, id, .. } = self;
        format!("certify {suite} --seed 1 --jobs 1 --generated-only --only {id} {options}")
    }

    fn served(&self, fault: &str) -> String {
        format!("-- tenter serve {} --fault {fault}", self.suite)
    }
}
