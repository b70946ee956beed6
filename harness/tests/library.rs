//! Certifying a trait implementation from inside `cargo test`.

use std::collections::HashMap;
use std::time::Duration;

use tenter::store::{Event, Store};
use tenter::{Certify, Error, Open, Status, Verdict};

struct MapStore {
    logs: HashMap<(String, String), Vec<Event>>,
    key: fn(&str) -> String,
}

impl Store for MapStore {
    fn open(&mut self, _open: &Open) -> Result<(), Error> {
        self.logs.clear();
        Ok(())
    }

    fn append(&mut self, tenant: &str, execution: &str, event: &Event) -> Result<(), Error> {
        self.logs.entry(((self.key)(tenant), execution.into())).or_default().push(event.clone());
        Ok(())
    }

    fn read(&mut self, tenant: &str, execution: &str, from: u64) -> Result<Vec<Event>, Error> {
        let log = self.logs.get(&((self.key)(tenant), execution.into())).into_iter().flatten();
        Ok(log.filter(|event| event.sequence >= from).cloned().collect())
    }
}

fn certify(key: fn(&str) -> String) -> Certify {
    Certify::store(move || MapStore { logs: HashMap::new(), key }).seed(1).cases(1000)
}

/// The only test that depends on the working folder.
#[test]
fn assert_fails_with_the_shrunk_steps_and_replays_them_first() {
    let folder = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let cut = |tenant: &str| tenant.chars().take(500).collect();
    let failure = |cases| {
        *std::panic::catch_unwind(|| certify(cut).cases(cases).assert())
            .unwrap_err()
            .downcast::<String>()
            .unwrap()
    };

    certify(cut).cases(0).assert();
    let text = failure(8000);
    assert!(
        text.contains("FAIL store.read-isolated")
            && text.contains("  2. tenant")
            && text.contains("cut to a fixed length"),
        "{text}"
    );
    assert!(failure(0).contains("FAIL store.read-isolated"));
    certify(str::to_owned).assert();
}

#[test]
fn a_panic_is_a_violation() {
    let report = certify(|tenant| {
        if tenant.is_empty() { std::panic::resume_unwind(Box::new("empty")) } else { tenant.into() }
    })
    .run()
    .unwrap();
    assert_eq!(report.status("store.no-crash"), Some(Status::Violated), "{report}");
    assert_eq!(report.status("store.read-isolated"), Some(Status::Held));
}

#[test]
fn a_call_that_never_returns_is_a_violation() {
    let stuck = certify(|_| {
        loop {
            std::thread::park();
        }
    });
    assert_eq!(
        stuck.timeout(Duration::from_millis(100)).run().unwrap().status("store.no-crash"),
        Some(Status::Violated)
    );
}

#[test]
fn a_profile_that_the_subject_cannot_support_is_inconclusive() {
    let report = certify(str::to_owned).cases(10).profile("adr-0024").run().unwrap();
    assert_eq!(
        (report.verdict(), report.status("store.list-isolated")),
        (Verdict::Inconclusive, Some(Status::Unsupported))
    );
}

#[cfg(feature = "tokio")]
#[test]
fn an_async_subject_is_certified_on_tokio() {
    use tenter::authorizer::{AsyncAuthorizer, Configuration, Effect};

    struct Table(Configuration, bool);

    impl AsyncAuthorizer for Table {
        async fn configure(&mut self, configuration: &Configuration) -> Result<(), Error> {
            self.0 = configuration.clone();
            Ok(())
        }

        async fn authorize(&mut self, effect: &Effect) -> Result<bool, Error> {
            let (grants, tool, unknown_is_open) =
                (self.0.grants.get(&effect.workflow_id).cloned(), effect.tool_id.clone(), self.1);
            tokio::spawn(
                async move { grants.map_or(unknown_is_open, |grants| grants.contains(&tool)) },
            )
            .await
            .map_err(Error::internal)
        }
    }

    for (unknown_is_open, verdict) in [(false, Verdict::Pass), (true, Verdict::Fail)] {
        let subject = move || {
            tenter::OnTokio::new(async move { Table(Configuration::default(), unknown_is_open) })
        };
        assert_eq!(
            Certify::authorizer(subject).seed(1).cases(50).run().unwrap().verdict(),
            verdict
        );
    }
}
