/// A text as its words alone: in lower case, with a space on both sides of each.
pub(crate) struct Words(pub String);

impl Words {
    pub fn of(text: &str) -> Self {
        let text = text.to_ascii_lowercase().replace("n't", " not").replace("cannot", "can not");
        let words =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        Self(words.fold(" ".into(), |all, word| all + word + " "))
    }

    /// The parts of `line` that each make a statement of their own.
    pub fn clauses(line: &str) -> Vec<Self> {
        let breaks =
            [". ", "! ", "? ", "; ", " but ", " while ", " though ", " although ", " however"];
        // The "no" of an option denies nothing.
        let line = line.to_ascii_lowercase().replace("--no-", "--no");
        let line = breaks.iter().fold(line, |all, at| all.replace(at, "\n"));
        line.lines().map(Self::of).collect()
    }

    /// What stands before and after the first of `phrases` that is found. They have `|` between
    /// them, and a closing `*` stands for the rest of a word.
    pub fn around(&self, phrases: &str) -> Option<(Self, Self)> {
        phrases.split('|').find_map(|phrase| {
            let wanted = format!(" {phrase} ").replace("* ", "");
            let at = self.0.find(&wanted)?;
            let end = at + wanted.len() - 1;
            let end = end + self.0[end..].find(' ')?;
            Some((Self(self.0[..=at].into()), Self(self.0[end..].into())))
        })
    }

    pub fn has(&self, phrases: &str) -> bool {
        self.around(phrases).is_some()
    }

    pub fn starts_with(&self, phrases: &str) -> bool {
        phrases
            .split('|')
            .any(|phrase| self.0.starts_with(&format!(" {phrase} ").replace("* ", "")))
    }

    pub fn last(&self, count: usize) -> Self {
        Self(self.0[self.0.rmatch_indices(' ').nth(count).map_or(0, |(at, _)| at)..].into())
    }

    pub fn first(&self, count: usize) -> Self {
        let end = self.0.match_indices(' ').nth(count).map_or(self.0.len(), |(at, _)| at + 1);
        Self(self.0[..end].into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_whole_words_unless_it_ends_in_a_star() {
        let words = Words::of("It DOESN'T change; it never finishes (at all)");
        assert!(words.has("hang|does not") && !words.has("hang|finish"));
        let (before, after) = words.around("never finish*").unwrap();
        assert_eq!([before.last(2).0, after.first(1).0], [" change it ", " at "]);
    }
}
