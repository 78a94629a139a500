//! Questions whose answer follows them.

use super::Search;
use crate::text::words::Words;

/// The first of `answers` that follows the question: in its sentence, or on a line of its own.
fn answer(text: &str, question: &str, answers: &str) -> Option<String> {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let (before, after) = (&first[..first.position_of(question)?], first.after(question)?);
    let is_code = Words::of(before).has("if|assert|not") || after.contains("==");
    let is_an_answer = |word: &&str| answers.split('|').any(|item| item == *word);
    let said = Words::of(after).first(5).0.split(' ').find(is_an_answer).map(String::from);
    let printed = rest.lines().filter(|line| !line.has("=|(|return")).find_map(|line| {
        Words::of(line).0.split_whitespace().last().filter(is_an_answer).map(String::from)
    });
    said.or(printed).filter(|_| !is_code)
}

pub(super) fn answers_false(text: &str) -> bool {
    answer(text, "cuda.is_available", "true|false").is_some_and(|value| value == "false")
}

pub(super) fn answers_true(text: &str) -> bool {
    answer(text, "cuda.is_available", "true|false").is_some_and(|value| value == "true")
        && !text.lines().next().is_some_and(|line| line.has("should|expect|want|to return|to be"))
}

/// Whether a shell is asked for a variable, and prints 1.
pub(super) fn echoes_one(text: &str) -> bool {
    text.split_once('\n').is_some_and(|(command, value)| {
        command.has("echo |printenv ")
            && value.trim_end().rsplit(char::is_whitespace).next() == Some("1")
    })
}

/// Whether a count or a list of GPUs is empty.
pub(super) fn answers_none(text: &str) -> bool {
    let lists_none = text.lines().any(|line| line.trim_end().ends_with("[]"));
    answer(text, "cuda.device_count", "0|1|2|3|4").is_some_and(|value| value == "0")
        || (lists_none && text.has("GPU"))
        || (text.has("[CpuDevice") && !text.has("RocmDevice"))
}

/// Whether the first name that AMD's issue script prints under "GPU:" is a processor's.
pub(super) fn lists_a_processor(text: &str) -> bool {
    let mut lines = text.lines().filter(|line| line.contains(char::is_alphanumeric));
    lines.next().is_some_and(|line| line.after("GPU:").is_some_and(|gpu| gpu.trim().is_empty()))
        && lines
            .next()
            .is_some_and(|next| next.has("Name:") && next.has("Ryzen|Intel|EPYC|Processor"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_of_false_is_a_failure() {
        for (text, is_false) in [
            ("print(torch.cuda.is_available())\nW sysfs nodes path does not exist\nFalse", true),
            (">>> torch.cuda.is_available()\n> False\nTrue", true),
            ("`torch.cuda.is_available()` returns `false`.", true),
            ("torch.cuda.is_available()\nTrue\nFalse", false),
            ("`torch.cuda.is_available()` returns `True`.\nFalse", false),
            ("if torch.cuda.is_available():\n    return False", false),
            ("x = torch.cuda.is_available()\nshuffle = False", false),
            ("If torch.cuda.is_available() returns False, read on", false),
            ("torch.backends.mps.is_available()\nFalse", false),
        ] {
            assert_eq!(answers_false(text), is_false, "{text}");
        }
    }
}
