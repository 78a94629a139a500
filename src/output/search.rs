//! The terms, checks and faults that some words of the user's are about.

use owo_colors::Style;
use rocdxg_doctor_checks::{CheckId, faults};

use super::explain::title_of;
use super::{Page, terms};

const MOST_LISTED: usize = 8;
/// Words for a situation that no one fault covers, and where to start in it.
const SITUATIONS: [(&[&str], &str); 2] = [
    (
        &["upgrade", "update", "changed"],
        "If it worked before an update, see what has changed since: rocdxg-doctor diff",
    ),
    (
        &["slow", "frozen", "freeze", "hang", "stuck"],
        "For a job that is frozen or slow now, run: rocdxg-doctor run --pid PID",
    ),
];
/// Words of the doctor's own messages, which a report does not stop to explain.
const OWN_WORDS: [(&[&str], &str); 12] = [
    (&["ready"], "READY means that every essential check passed"),
    (&["degraded"], "DEGRADED means that there is a warning, but nothing was proved to fail"),
    (&["broken"], "BROKEN means that a check failed"),
    (
        &["inconclusive"],
        "INCONCLUSIVE means that nothing failed, but an essential test could not be done",
    ),
    (
        &["fixed", "partly fixed", "not fixed"],
        "FIXED means that your command was started again and opened the GPU or, if you named none, \
         that the tests pass in a new terminal. PARTLY FIXED means that a fault remains",
    ),
    (
        &["changed"],
        "CHANGED means that the tests pass after a fix, but your own program was not seen to get the GPU",
    ),
    (&["inferred"], "Inferred means that the doctor deduced something, and did not see it happen"),
    (
        &["hsa", "agent", "agents"],
        "HSA is the interface of ROCm's runtime, which calls each processor and GPU an agent",
    ),
    (&["drop-in", "dropin"], "A drop-in is a small file that adds settings to a systemd service"),
    (
        &["deadline", "--deadline"],
        "--deadline SECONDS stops your command after that time, or the whole run if you name no command",
    ),
    (
        &["sigabrt", "sigsegv"],
        "SIGABRT and SIGSEGV are crashes. With the first a program gives up, and with the second it has used memory that is not its own",
    ),
    (
        &["sigint", "sigterm", "sigkill"],
        "SIGINT, which Ctrl-C sends, and SIGTERM ask a program to end. SIGKILL ends it by force",
    ),
];
/// Each pair means the same.
const SYNONYMS: [[&str; 2]; 4] =
    [["upgrad", "updat"], ["rocr", "rocm's runtime"], ["frozen", "hang"], ["oom", "out of memory"]];

pub struct Matches {
    meanings: Vec<&'static str>,
    situations: Vec<&'static str>,
    /// Ids and titles, the best first.
    topics: Vec<[&'static str; 2]>,
}

impl Matches {
    /// `query` is in lower case.
    pub fn of(query: &str) -> Option<Self> {
        let stems = Vec::from_iter(query.split_whitespace().map(stem));
        let has_all = |text: &str| {
            let text = text.to_lowercase();
            stems.iter().all(|stem| spellings(stem).any(|spelling| starts_a_word(&text, spelling)))
        };
        let checks =
            CheckId::ALL.iter().map(|check| (check.name(), title_of(*check), check.about()));
        let topics = faults::all().map(|fault| (fault.id, fault.title, fault.explanation));
        let rank = |(id, title, text)| {
            let places = [format!("{id} {title}"), format!("{id} {title} {text}")];
            Some((places.iter().position(|place| has_all(place))?, [id, title]))
        };
        let mut ranked = Vec::from_iter(topics.chain(checks).filter_map(rank));
        ranked.sort_by_key(|(rank, _)| *rank);
        let is_meant =
            |(words, _): &&(&[&str], _)| words.iter().any(|word| stems.contains(&stem(word)));
        let situations = Vec::from_iter(SITUATIONS.iter().filter(is_meant).map(|(_, step)| *step));
        let topics = Vec::from_iter(ranked.into_iter().map(|(_, topic)| topic));
        let own_words = OWN_WORDS.iter().filter(|(words, _)| words.contains(&query));
        let mut meanings = terms::named_by(query);
        meanings.extend(own_words.map(|(_, meaning)| *meaning));
        let count = meanings.len() + situations.len() + topics.len();
        (count > 0).then_some(Self { meanings, situations, topics })
    }

    pub fn render(&self, mut page: Page) -> String {
        self.meanings.iter().for_each(|meaning| page.paragraph("", &format!("{meaning}.")));
        self.situations.iter().for_each(|step| page.note(step));
        if !self.topics.is_empty() {
            page.blank();
            let count = match self.topics.len() {
                count if count > MOST_LISTED => format!(" (the first {MOST_LISTED} of {count})"),
                _ => String::new(),
            };
            page.paragraph("", &format!("Findings and checks that mention it{count}:"));
            let rows =
                self.topics.iter().map(|topic| (topic.map(String::from), Style::new().bold()));
            page.table(&Vec::from_iter(rows.take(MOST_LISTED)));
            page.note("For all that is known about one of these: rocdxg-doctor explain ID");
        }
        page.finish()
    }
}

fn stem(word: &str) -> &str {
    let mut shorter = ["ing", "ed", "es", "e", "s"].iter().filter_map(|end| word.strip_suffix(end));
    shorter.find(|stem| stem.len() >= 4).unwrap_or(word)
}

fn spellings(stem: &str) -> impl Iterator<Item = &str> {
    SYNONYMS.into_iter().filter(move |pair| pair[0] == stem).map(|pair| pair[1]).chain([stem])
}

fn starts_a_word(text: &str, part: &str) -> bool {
    text.match_indices(part).any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
}
