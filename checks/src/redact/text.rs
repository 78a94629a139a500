//! Hiding what is private in one string.

use std::cell::RefCell;
use std::collections::HashMap;

use super::Identity;
use super::names::Name;
use super::tree::Kind;
use crate::logs;
use crate::text::sensitive::folders::{self, Root};
use crate::text::sensitive::{Word, addresses, is_name_char, replace, secrets, urls};
use crate::text::shell::{HIDDEN, HOME, HOST, USER, WINDOWS_HOME};

pub(super) struct Redactor<'a> {
    identity: &'a Identity,
    names: &'a [Name],
    aliases: RefCell<HashMap<String, usize>>,
    /// Programs share most of their libraries, so most strings come several times.
    done: RefCell<HashMap<(String, Kind), String>>,
}

impl<'a> Redactor<'a> {
    pub fn new(identity: &'a Identity, names: &'a [Name]) -> Self {
        Self { identity, names, aliases: RefCell::default(), done: RefCell::default() }
    }

    pub fn hide(&self, text: &str, kind: Kind) -> String {
        let mut done = self.done.borrow_mut();
        done.entry((text.into(), kind)).or_insert_with(|| self.hide_anew(text, kind)).clone()
    }

    fn hide_anew(&self, text: &str, kind: Kind) -> String {
        if kind == Kind::Secret {
            return HIDDEN.into();
        }
        // One may be part of a longer one.
        let mut known: Vec<_> = self.identity.secrets.iter().filter(|s| !s.is_empty()).collect();
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let text = known.iter().fold(text.to_owned(), |text, secret| text.replace(*secret, HIDDEN));
        let hidden = self.by_shape_and_name(&text, kind);
        if hidden == text {
            return hidden;
        }
        // Where a name or a secret ends is a guess, which must not take a fault's message with it.
        let phrases = logs::signatures().map(|(_, signature)| signature.phrase);
        let mut lost = phrases.filter(|phrase| {
            text.contains(phrase) && phrase.contains(' ') && !hidden.contains(phrase)
        });
        match lost.find_map(|phrase| Some((phrase, text.split_once(phrase)?))) {
            Some((phrase, (before, after))) => {
                self.by_shape_and_name(before, kind) + phrase + &self.by_shape_and_name(after, kind)
            }
            None => hidden,
        }
    }

    fn by_shape_and_name(&self, text: &str, kind: Kind) -> String {
        let mut text = replace(text, |word| Some((secrets::find(word)?, HIDDEN.into())));
        text = replace(&text, urls::find);
        for (index, home) in self.identity.homes.iter().enumerate() {
            let is_the_shells = index == 0 && (home != "/root" || kind != Kind::ContainerWord);
            text = self.own_home(text, home.trim_end_matches('/'), is_the_shells);
        }
        text = replace(&text, |word| {
            let home = folders::find(word)?;
            let name = &text[home.name.clone()];
            let whole = home.root.filter(|_| kind == Kind::Prose);
            Some(match whole.and_then(|(at, root)| Some((at, self.mark_of_home(root, name)?))) {
                Some((at, mark)) => (at..home.name.end, mark.into()),
                None => (home.name, self.alias(name)),
            })
        });
        text = replace(&text, |word| self.address(word, kind, &text));
        self.names.iter().fold(text, |text, name| {
            let lower = text.to_ascii_lowercase();
            substitute(text, &lower, &name.text.to_ascii_lowercase(), |before, found, after| {
                let is_a_word = !before.ends_with(|c: char| c.is_alphanumeric())
                    && !after.starts_with(char::is_alphabetic);
                let is_a_mark = before.ends_with(['$', '%']) && !found.contains(char::is_lowercase);
                (is_a_word && !is_a_mark).then(|| self.mark(name.mark, found, kind))
            })
        })
    }

    /// `$HOME` stands only where a shell would put exactly this back.
    fn own_home(&self, text: String, home: &str, is_the_shells: bool) -> String {
        if !text.contains(home) || home.len() < 2 || home == "/root" && !is_the_shells {
            return text;
        }
        let (folder, name) = home.rsplit_once('/').unwrap_or(("", home));
        substitute(text.clone(), &text, home, |before, _, after| {
            let starts_a_path = !before.ends_with(|c| is_name_char(c) || c == '/');
            let is_inside_a_path =
                text.starts_with('/') && !before.is_empty() && !before.ends_with(':');
            let goes_on = after.starts_with(|c| is_name_char(c) || c == '@');
            (starts_a_path && !goes_on).then(|| match is_the_shells && !is_inside_a_path {
                true => HOME.into(),
                false => format!("{folder}/{}", self.alias(name)),
            })
        })
    }

    /// With no name of our own to go by, whichever home appears is taken for the reporter's.
    fn mark_of_home(&self, root: Root, name: &str) -> Option<&'static str> {
        let is_own = self.identity.windows_user.as_ref().is_none_or(|user| user == name);
        match root {
            Root::Linux => self.identity.homes.is_empty().then_some(HOME),
            Root::Mounted => is_own.then_some(WINDOWS_HOME),
            Root::Drive => is_own.then_some("%USERPROFILE%"),
        }
    }

    fn address(
        &self,
        word: Word,
        kind: Kind,
        text: &str,
    ) -> Option<(std::ops::Range<usize>, String)> {
        let (place, mark) = match addresses::login(word) {
            Some(login) if login.is_mail => (login.place, HIDDEN.into()),
            Some(login) => (login.place, format!("{USER}@{HOST}")),
            None => (addresses::host(word)?, HIDDEN.into()),
        };
        Some((place.clone(), self.mark(&mark, &text[place], kind)))
    }

    /// A path may go into a command, where a mark such as `$USER` would look as if it worked.
    fn mark(&self, in_prose: &str, name: &str, kind: Kind) -> String {
        if kind == Kind::Prose { in_prose.into() } else { self.alias(name) }
    }

    /// Names are numbered from the second on, so that two paths that differ still do.
    fn alias(&self, name: &str) -> String {
        let mut aliases = self.aliases.borrow_mut();
        let next = aliases.len() + 1;
        match *aliases.entry(name.into()).or_insert(next) {
            1 => HIDDEN.into(),
            number => format!("{HIDDEN}{number}"),
        }
    }
}

/// Replaces the places where `searched`, which lines up with `text`, has `needle`, if `with` agrees.
fn substitute(
    text: String,
    searched: &str,
    needle: &str,
    with: impl Fn(&str, &str, &str) -> Option<String>,
) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in searched.match_indices(needle) {
        let end = at + needle.len();
        if let Some(mark) = with(&text[..at], &text[at..end], &text[end..]) {
            result.extend([&text[done..at], &mark]);
            done = end;
        }
    }
    if done == 0 { text } else { result + &text[done..] }
}
