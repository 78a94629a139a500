//! What people and programs say in words of their own. That counts for less than a known line.

use std::sync::LazyLock;

use regex::Regex;

use super::failures::*;
use super::no_gpu::{APP_HAS_NO_GPU, ONLY_THE_CPU, OPENCL_HAS_NO_GPU, TORCH_HAS_NO_GPU};
use super::statements::{assertions, is_stated};
use super::{Search, Symptom};
use crate::text::pattern::ascii;
use crate::text::words::Words;

/// One of these is in each sentence that `symptoms_of` knows. The longer ones are rare, and so are
/// still read late in a log that is full of the shorter ones.
pub(crate) const PHRASES: &str = "gpu|no gpu|gpu not|card|radeon|0 xt|0xt|accelerator|agent|device|\
    no device|cuda|cpu|processor|platform|layers|hang|hung|freez|froze|stuck|stall|deadlock|respon|\
    never|exit|finish|state|sleep|slow|sluggish|forever|performance|minutes|/s|per second|memory|\
    vram|oom|crash|segfault|abort|dies|screen|nan|black|gibberish|garb|nonsense|wrong|incorrect|\
    corrupt|install|fail|work|sits|crawl|ryzen";

/// Each symptom's words, and the words after them that give them another meaning.
static COMPLAINTS: [(&Symptom, &str, &str); 6] = [
    (
        &HANG,
        "hang|hangs|hanging|hung|freezes|freezing|froze|is frozen|system freeze|stuck|stalls|\
         stalled|deadlock*|unresponsive|not respond*|stops responding|never finish*|never exit*|\
         never return*|never complet*|never ends|never reach*|never load*|not exit|not finish|\
         d state|state d|uninterruptible sleep|sits there|just sits",
        "the|with this|here",
    ),
    (&OUT_OF_MEMORY, "out of memory|out of vram|oom|not enough memory|not enough vram", "retrying"),
    (&CRASH, "crash|crashes|crashed|crashing|segfault*|aborts|aborted|dies|blue screen", "course"),
    (
        &WRONG_OUTPUT,
        "nan|nans|black image*|black output*|completely black|all black|solid black|out black|gibberish|garbage|garbled|nonsense|wrong result*|\
         wrong output*|wrong values|incorrect result*|incorrect output*|corrupted output*",
        "collect*|to num|check*",
    ),
    (
        &SLOW,
        "slow|slowly|slower|slowdown|sluggish|crawls|takes forever|poor performance|low performance|\
         bad performance|terrible performance",
        "tokenizer*|path|image|processor|down",
    ),
    (&APT_FAILED, "install fail*|installation fail*|to install rocm fail*|not install rocm", "if"),
];
/// A log's own remarks, code, and commands.
const NO_COMPLAINT: &str = "warn|INFO |[INFO|DEBUG|deprecat|Error(|print(|assert |#include|\
    File \"|://|pip freeze";

pub(crate) fn symptoms_of(line: &str) -> Vec<&'static Symptom> {
    let (clauses, is_a_remark) = (assertions(line), line.has(NO_COMPLAINT));
    let complaints = clauses.iter().filter(|_| !is_a_remark).flat_map(complaints);
    let mut found = Vec::from_iter(clauses.iter().filter_map(no_gpu).chain(complaints));
    let fails =
        |words: &Words| is_stated(words, "fails|not work|not working|stopped working", "tests");
    let is_failing = found.is_empty() && !is_a_remark && clauses.iter().any(fails);
    found.extend(is_failing.then_some(&ERROR));
    found
}

fn complaints(clause: &Words) -> impl Iterator<Item = &'static Symptom> {
    const GPU_WORK: &str =
        "gpu|cuda|tensor*|torch|pytorch|train*|inference|generat*|sampl*|kernel*";
    const NO_WORK: &str = "install*|load*|download*|import*|build*|compil*|rocminfo";
    let is_at_work = clause.has(GPU_WORK) && !clause.has(NO_WORK);
    let is_a_rate = clause.has("tok s|tokens s|t s|it s|s it|tokens per second|minutes");
    let compares = clause
        .has("only gets|only get|alone|instead of|drops|dropped|versus|used to|normally")
        || (clause.has("takes|took|taking")
            && clause.has("minutes")
            && clause.has("vae*|decod*|per")
            && !clause.has("as"));
    let stated =
        COMPLAINTS.iter().filter(|(_, phrases, others)| is_stated(clause, phrases, others));
    let exact = move |symptom: &'static Symptom| match symptom.key {
        key if key == HANG.key && is_at_work => &WORK_HANGS,
        key if key == APT_FAILED.key && clause.has("pip|uv|torch|pytorch|wheel*") => &PIP_FAILED,
        _ => symptom,
    };
    let is_the_network = clause.has("download*|internet");
    let all = stated
        .map(move |(symptom, ..)| exact(symptom))
        .chain((is_a_rate && compares).then_some(&SLOW));
    all.filter(move |symptom| !(is_the_network && symptom.key == SLOW.key))
}

fn no_gpu(clause: &Words) -> Option<&'static Symptom> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let words = "a|an|any|the|my|your|of|number|amd|radeon|rx|rocm|hip|cuda|opencl|hsa|or|\
                     compatible|supported|usable|capable|suitable|visible|available|graphics";
        let gpu = r"gpus?|cards?|radeon|accelerators?|agents?|devices?|platforms?|\d{4} ?xtx?";
        let gpu = format!("(?:(?:{words}) )*(?:{gpu})");
        let see = "(?:detect|find|found|see|recogni|list|show|available|visible|discover|us[ei]|\
                   utili[sz]|access|present|appear|pick|enumerat)[a-z]*";
        let cpu = "(?:only )?(?:the |my )?(?:cpu|processor|ryzen)";
        let forms = [
            format!(
                r"no {gpu}(?: \w+){{0,2}} {see}|0 gpus {see}|no {gpu} $|{see} (?:no|0|zero) {gpu}"
            ),
            format!(
                "(?:{gpu}|cuda) (?:(?:is|are|was|were|still|does) )*(?:not (?:being )?{see}|unavailable)"
            ),
            format!(
                "(?:not|never|unable to|fail[a-z]* to|no longer) (?:[a-z]+ )?{see} (?:up )?{gpu}"
            ),
            r"(?:device count|gpus available|gpu count|number of devices)(?: \w+){0,2} 0 $".into(),
            format!(
                "(?:back|fallback|defaults?|defaulting|runs?|running|stays?) (?:only )?(?:to|on) {cpu}"
            ),
            format!("(?:uses|using|only {see}|{see} only) {cpu}|offloaded 0 [1-9][0-9]* layers"),
        ];
        ascii(&format!(" (?:{})(?: |$)", forms.join("|")))
    });
    const OTHERS: &str = "nvidia|igpu|integrated|intel|tpu|xpu|vulkan|name|memory|vram|usage|smi|\
        lspci|task manager|if|when no|not only|raise|print|echo|assert|fine|works|second|both|peer|encoder|audio";
    let found = Words::of(PATTERN.find(&clause.0)?.as_str());
    let is_any_device = found.has("device*|agent*|platform*")
        && !clause.has("gpu*|cuda|rocm*|hip|hsa|amd|opencl|torch|pytorch");
    Some(match () {
        () if is_any_device || clause.has(OTHERS) => return None,
        () if clause.has("rocminfo") => &ONLY_THE_CPU,
        () if clause.has("opencl|clinfo") => &OPENCL_HAS_NO_GPU,
        () if clause.has("torch|pytorch") && !clause.has("only torch") => &TORCH_HAS_NO_GPU,
        () => &APP_HAS_NO_GPU,
    })
}

#[cfg(test)]
mod tests;
