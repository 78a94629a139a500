//! Keeping the posts of a thread's other people apart from those of whoever opened it.

use std::borrow::Cow;
use std::collections::HashSet;

use memchr::memmem;

use crate::text::lines_of;

/// One of these is in each heading of a post.
const MARKS: &str = " commented| replied|opened |author:| wrote:|day at | AM\n| PM\n| • ";
const LONGEST_HEADING: usize = 120;
const MOST_OTHERS: usize = 1000;
/// How somebody says, near the start of a post, that it is about a machine of their own.
const JOINS_IN: [&str; 9] = [
    "me too",
    "same here",
    "same issue",
    "same problem",
    "similar issue",
    "similar problem",
    "i also ",
    "m also ",
    " too, ",
];

#[derive(Default)]
pub struct Speakers {
    opener: Option<String>,
    /// Where the opener has no name, those who have said that they have a machine of their own.
    others: HashSet<String>,
    speaker: Option<String>,
    /// The lines with words since the start of the text or of the post, and the last of them.
    lines: usize,
    previous: String,
    pub has_left_out_a_post: bool,
}

enum Heading {
    Opening(String),
    /// As a web page has it. The first of these opens the thread if only a title precedes it.
    Post(String),
    Comment(String),
}

impl Speakers {
    /// Other people's lines become empty, so that the rest keep their numbers.
    pub fn openers_part<'a>(&mut self, block: &'a [u8]) -> Cow<'a, [u8]> {
        let has_a_heading =
            MARKS.split('|').any(|mark| memmem::find(block, mark.as_bytes()).is_some());
        if self.speaker.is_none() && !has_a_heading {
            self.lines += lines_of(block).take(2).count();
            return block.into();
        }
        let mut text = Vec::with_capacity(block.len());
        for line in lines_of(block) {
            self.follow(String::from_utf8_lossy(line).trim());
            let is_left_out = self.is_anothers();
            self.has_left_out_a_post |= is_left_out;
            text.extend_from_slice(match is_left_out {
                true => &line[line.len() - usize::from(line.ends_with(b"\n"))..],
                false => line,
            });
        }
        text.into()
    }

    fn is_anothers(&self) -> bool {
        self.speaker.as_ref().is_some_and(|name| match &self.opener {
            Some(opener) => name != opener,
            None => self.others.contains(name),
        })
    }

    fn follow(&mut self, line: &str) {
        if line.is_empty() {
            return;
        }
        let is_first = self.speaker.is_none();
        match (line.len() <= LONGEST_HEADING).then(|| heading(line, &self.previous)).flatten() {
            Some(Heading::Opening(name)) if is_first => self.open(name),
            Some(Heading::Post(name)) if is_first && self.lines <= 1 => self.open(name),
            Some(Heading::Post(name) | Heading::Comment(name)) => {
                (self.speaker, self.lines) = (Some(name), 0)
            }
            // GitHub's badge.
            _ if line == "Author" && self.lines <= 2 && self.opener.is_none() => {
                self.opener = self.speaker.clone()
            }
            _ => {
                self.lines += 1;
                let joins_in = || JOINS_IN.iter().any(|word| line.to_lowercase().contains(word));
                if self.lines <= 6 && self.others.len() < MOST_OTHERS && joins_in() {
                    self.others.extend(self.speaker.clone());
                }
            }
        }
        self.previous = line[..line.floor_char_boundary(LONGEST_HEADING)].into();
    }

    fn open(&mut self, name: String) {
        (self.opener, self.speaker) = (Some(name.clone()), Some(name));
    }
}

fn heading(line: &str, previous: &str) -> Option<Heading> {
    let name = |word: &str| {
        let name = word.trim_matches(['*', '@', '_']).trim_end_matches("[bot]").to_lowercase();
        let is_a_login = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_a_pronoun = ["", "i", "we", "you", "he", "she", "they", "someone"].contains(&&*name);
        (is_a_login && !is_a_pronoun).then_some(name)
    };
    let is_a_time = |words: &[&str]| {
        let starts = ["on", "yesterday", "last", "now", "a", "an", "about", "at", "this"];
        words.first().is_none_or(|word| starts.contains(word) || word.starts_with(char::is_numeric))
    };
    let words =
        Vec::from_iter(line.trim_start_matches('#').trim_end_matches(':').split_whitespace());
    Some(match words[..] {
        [who, "opened", "this", "issue", ..] => Heading::Opening(name(who)?),
        ["opened", ref when @ ..] if !when.is_empty() && is_a_time(when) => {
            Heading::Opening(name(previous)?)
        }
        [who, "commented" | "replied", ref when @ ..] if is_a_time(when) => {
            Heading::Post(name(who)?)
        }
        ["on", _, day, ..] if words.len() <= 4 && day.starts_with(char::is_numeric) => {
            Heading::Comment(name(previous)?)
        }
        // Discord's and Reddit's.
        [who, "-", "Today" | "Yesterday", "at", ..] | [who, "-", .., "AM" | "PM"] => {
            Heading::Post(name(who)?)
        }
        [who, "•", .., "ago"] => Heading::Post(name(who.trim_start_matches("u/"))?),
        [who, "wrote"] => Heading::Post(name(who)?),
        // As `gh issue view` prints them.
        ["author:", who] if previous.starts_with("state:") => Heading::Opening(name(who)?),
        ["author:", who] if line.contains('\t') => Heading::Comment(name(who)?),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(text: &str) -> String {
        let part = Speakers::default().openers_part(text.as_bytes()).into_owned();
        let part = String::from_utf8(part).unwrap();
        assert_eq!(part.matches('\n').count(), text.matches('\n').count());
        part.lines()
            .filter(|line| line.starts_with(char::is_numeric))
            .map(|first| &first[..1])
            .collect()
    }

    #[test]
    fn only_the_openers_posts_stay() {
        for text in [
            "A title\n\none commented 3 days ago\n1\ntwo commented on May 4\n2\none commented\n3\n",
            "A\nB\nC\none opened this issue on May 4\n1\n**two** commented:\n2\n@One replied\n3\n",
            "A title\nOpen\none\nopened on May 4\n1\ntwo commented yesterday\n2\none wrote:\n3\n",
            "title:\tA\nstate:\tOPEN\nauthor:\tone\n1\nauthor:\ttwo\n2\nauthor:\tone\n3\n",
            "one\nopened on May 4\n1\ntwo\non May 5, 2026\n2\none\non May 6\n3\n",
            "one - Today at 9:02\n1\ntwo - 5/4/2026 9:05 AM\n2\none - Today at 9:07\n3\n",
            "u/one • 5h ago\n1\nu/two • 4h ago\n2\nu/one • 3h ago\n3\n",
            "A title\n1\ntwo commented\nSame here.\n2\none commented\n3\n",
        ] {
            assert_eq!(kept(text), "13", "{text}");
        }
    }

    #[test]
    fn where_the_opener_is_not_known_nobody_is_taken_for_them() {
        for text in [
            "A title\n1\ntwo commented\n2\none commented\n3\n",
            "author:\ttwo\n1\n2\nauthor:\tone\n3\n",
            "1\nI commented on that line\n2\nsomebody commented out the import\n3\n",
        ] {
            assert_eq!(kept(text), "123", "{text}");
        }
    }
}
