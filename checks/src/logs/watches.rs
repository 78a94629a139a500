//! Every phrase that a text is searched for, and what a line with it means.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::search::matches;
use super::vocabulary::{clues, signatures, symptoms};
use super::{details, own_table};
use crate::symptoms::clues::{ROCMINFO_LISTS_A_GPU, TORCH_SAYS_TRUE};
use crate::symptoms::failures::ERROR;
use crate::symptoms::{Clue, Signature, Symptom, gpu_errors, no_gpu, sentences, statements};

/// What to do with a line that has a signature.
#[derive(Clone, Copy)]
pub(super) enum Handling {
    /// Quote it, and count its repeats.
    Count(&'static str),
    GpuError,
    /// Quote the first that no fault has a remark on.
    Error,
    Sentence,
    Solved,
    Relapse,
    Change,
    NewTopic,
    /// A success, which ends these symptoms if a change lies between.
    Ends(&'static [&'static Symptom]),
    /// Note where it is; only the first matters.
    Note(&'static Clue),
    /// Take a value from it, and say whether that is now settled.
    Extract(details::Extract),
    /// Quote it for the finding that the doctor's own table names in it.
    Report,
}

impl Handling {
    /// Whether it is for what a person writes or types, which a program's own output does not have.
    pub(super) fn is_for_people(self) -> bool {
        matches!(
            self,
            Self::Sentence | Self::Solved | Self::Relapse | Self::Change | Self::NewTopic
        )
    }
}

pub(super) static WATCHES: LazyLock<Vec<(Signature, Handling)>> = LazyLock::new(|| {
    use Handling::*;
    let mut all = Vec::from_iter(signatures().map(|(key, signature)| (signature, Count(key))));
    let mut watch = |signatures: &[Signature], handling| {
        all.extend(
            signatures.iter().flat_map(Signature::each).map(|signature| (signature, handling)),
        )
    };
    watch(ERROR.signatures, Error);
    for symptom in symptoms().filter(|symptom| symptom.is_vague && symptom.key != ERROR.key) {
        watch(symptom.signatures, Count(symptom.key));
    }
    watch(&[Signature::new(gpu_errors::PHRASES)], GpuError);
    watch(&[Signature::new(sentences::PHRASES)], Sentence);
    watch(&[statements::SOLVED], Solved);
    watch(&[statements::IS_BACK], Relapse);
    watch(&[statements::CHANGE], Change);
    watch(&[statements::NEW_TOPIC], NewTopic);
    watch(&[ROCMINFO_LISTS_A_GPU, TORCH_SAYS_TRUE], Ends(&no_gpu::OF_THE_RUNTIME));
    watch(&[TORCH_SAYS_TRUE], Ends(&no_gpu::OF_TORCH));
    clues().for_each(|clue| watch(clue.signatures, Note(clue)));
    for (phrase, lines_after, extract) in details::extractors() {
        watch(&[Signature::new(phrase).and_next(*lines_after)], Extract(*extract));
    }
    for start in own_table::STARTS {
        let whole = Signature::new(start.phrase).and_next(own_table::WRAPPED_LINES);
        all.push((whole, Report));
    }
    all
});

pub fn phrases() -> impl Iterator<Item = &'static str> {
    WATCHES.iter().map(|(signature, _)| signature.phrase)
}

pub(super) static PHRASES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).prefilter(false);
    builder.build(phrases()).expect("the phrases are constants")
});

/// The phrases that say something by themselves, as a wrapped line may cut one in two.
pub fn known_phrases_in(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let all = matches(&PHRASES, text, 0..text.len());
    all.filter(|(phrase, _)| !WATCHES[*phrase].1.is_for_people()).map(|(_, place)| place)
}
