//! Running, shrinking and replaying, written once for all suites.

mod certify;
mod erased;
mod evidence;
mod load;
mod replay;
mod search;
mod session;
mod shrink;
mod suite;
mod trial;
mod workers;

pub use certify::{Budget, Options};
pub use erased::{AnySuite, Listing, Target};
pub use load::{load, parse};
pub use session::{DEFAULT_TIMEOUT, Session, Setting};
pub use shrink::names_in;
pub use suite::{Rerun, Shape, Suite};
pub use trial::{Finding, Outcome, StepRecord, Stop, Trial};

type Requirements<S> = crate::set::Set<<S as crate::case::Vocabulary>::Requirement>;
type Capabilities<S> = crate::set::Set<<S as crate::subject::Protocol>::Capability>;
