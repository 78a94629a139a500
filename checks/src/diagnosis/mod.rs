//! What stops a consumer from starting or computing. Several checks share this, each taking the
//! findings that belong to it.

mod bridge;
mod environment;
mod runtime;
mod startup;
mod work;

pub(crate) use environment::unlisted;
pub(crate) use runtime::missing_libraries;
pub(crate) use startup::certain_objections;

use crate::CheckId;
use crate::facts::{Consumer, Facts, Request, Route};
use crate::faults::Setting;
use crate::inquiry::Inquiry;
use crate::remedy::Remedy;
use crate::report::Finding;

/// Software that the user is running, and what its trials showed.
pub(crate) struct Subject<'a> {
    pub facts: &'a Facts,
    pub consumer: &'a Consumer,
    pub setting: Setting,
    pub inquiry: Inquiry<'a>,
    pub findings: Vec<(CheckId, Finding)>,
}

impl<'a> Subject<'a> {
    pub fn new(facts: &'a Facts, request: &'a Request, consumer: &'a Consumer) -> Self {
        let setting = Setting::of_consumer(facts, Some(consumer));
        let inquiry = Inquiry::new(facts, request, consumer);
        let mut subject = Self { facts, consumer, setting, inquiry, findings: Vec::new() };
        subject.findings = [startup::findings(&subject), work::findings(&subject)].concat();
        subject
    }

    /// Whether `route` lists a GPU, with the tested fixes if need be.
    pub fn starts(&self, route: Route) -> bool {
        self.inquiry.started(route).is_some()
    }
}

/// A reason, seen without running anything, why the runtime should not start.
pub(crate) struct Objection {
    pub check: CheckId,
    pub finding: Finding,
    pub remedy: Option<Remedy>,
}

impl Objection {
    fn new(check: CheckId, finding: Finding) -> Self {
        Self { check, finding, remedy: None }
    }

    fn cured_by(self, remedy: Option<Remedy>) -> Self {
        Self { remedy, ..self }
    }
}
