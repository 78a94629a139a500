//! Every kind of line that the doctor knows, gathered from the faults and the symptoms.

use crate::faults;
use crate::symptoms::{Clue, HARMLESS, Search, Signature, Symptom, clues, gpu_errors, is_harmless};

pub(super) fn clues() -> impl Iterator<Item = &'static Clue> {
    clues::ALL.iter().chain(faults::all().flat_map(|fault| fault.clues)).copied()
}

pub(super) fn symptoms() -> impl Iterator<Item = &'static Symptom> {
    faults::likelihood::TABLE.iter().map(|row| row.symptom)
}

/// Every phrase of a fault, of a harmless message, or of a symptom that points at some faults, with
/// the key that its sightings carry.
pub fn signatures() -> impl Iterator<Item = (&'static str, Signature)> {
    let groups = faults::all()
        .map(|fault| (fault.id, fault.signatures))
        .chain(
            symptoms()
                .filter(|symptom| !symptom.is_vague)
                .map(|symptom| (symptom.key, symptom.signatures)),
        )
        .chain(HARMLESS.iter().map(|message| (message.key, message.signatures)));
    groups.flat_map(|(key, all)| {
        all.iter().flat_map(Signature::each).map(move |signature| (key, signature))
    })
}

/// Whether `line` is a sign of some fault.
pub fn is_telling(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    let has = |signature: Signature| {
        lower.contains(&signature.phrase.to_ascii_lowercase()) && (signature.accepts)(line)
    };
    let is_known = || signatures().any(|(_, signature)| has(signature));
    !is_harmless(line)
        && (gpu_error_in(line).is_some_and(|symptom| !symptom.is_vague) || is_known())
}

pub(crate) fn gpu_error_in(line: &str) -> Option<&'static Symptom> {
    line.has(gpu_errors::PHRASES).then(|| gpu_errors::symptom_of(line))?
}
