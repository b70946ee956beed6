//! How long things take on this subject, and so how long to wait for what may never come.

use std::time::Duration;

const FIRST_GRACE: Duration = Duration::from_millis(200);
const GRACES: [Duration; 2] = [Duration::from_millis(15), Duration::from_millis(1500)];
const LEAST_PATIENCE: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub(super) struct Pace {
    /// A running mean of the time from a request to its first call to the world.
    usual: Option<Duration>,
    /// The longest that a case has waited for something that did come.
    slowest: Option<Duration>,
}

impl Pace {
    pub fn reacted_in(&mut self, time: Duration) {
        self.usual = Some(self.usual.map_or(time, |usual| (usual * 7 + time) / 8));
    }

    pub fn waited(&mut self, time: Duration) {
        self.slowest = self.slowest.max(Some(time));
    }

    /// For a request to take effect, where it should have none.
    pub fn grace(&self) -> Duration {
        self.usual.map_or(FIRST_GRACE, |usual| (usual * 2).clamp(GRACES[0], GRACES[1]))
    }

    /// Before a case is set aside, so that it does not hold up the others.
    pub fn patience(&self) -> Option<Duration> {
        self.slowest.map(|slowest| LEAST_PATIENCE.max(slowest * 4))
    }
}
