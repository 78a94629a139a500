//! URLs, whole or in pieces. Any of them may be a share link or a webhook, so all but the domain and
//! the port is hidden unless the host is known to be public.

use std::net::Ipv6Addr;
use std::ops::Range;

use super::secrets::given_to;
use super::{Word, first_bytes, hosts, is_among, is_name_char, run_of};
use crate::text::shell::HIDDEN;

const LONGEST_HOST: usize = 255;
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
/// `://` in a JSON string, and in another URL.
const ESCAPED_STARTS: [&str; 5] = [r":\/\/", r":\\/\\/", r":\u002F", "%3A%2F%2F", "%253A%252F"];
/// At the end of a URL, these belong to the text around it.
const AROUND: &str = r".,;:!?*)]}\";

/// A place, and what is shown in it.
type Replacement = (Range<usize>, String);

/// The part of a URL that `word` leads to. Credentials must have been hidden already.
pub(crate) fn find(word: Word) -> Option<Replacement> {
    match word.after.strip_prefix("://") {
        Some(rest) => whole(word, rest),
        None => escaped(word)
            .or_else(|| lone_query(word))
            .or_else(|| lone_path(word))
            .or_else(|| lone_host(word)),
    }
}

fn whole(scheme: Word, rest: &str) -> Option<Replacement> {
    let user = run_of(rest, is_name_char);
    let from_host = rest[user.len()..].strip_prefix('@').unwrap_or(rest);
    let (host, port) = host_and_port(from_host);
    let tail = &from_host[host.len() + port.len()..];
    // What takes a password is not public, and a path with no host is a file's.
    let is_open = from_host.len() == rest.len() || user == "git";
    if is_open && tail.starts_with('/') && (host.is_empty() || hosts::is_public(host)) {
        return after_a_public_path(scheme, tail);
    }
    let tail = extent(tail, |_| false);
    let place = scheme.place_of(from_host, host.len() + port.len() + tail.len());
    Some((place, hosts::shown(host) + port + &hidden(tail)))
}

/// The port has its colon.
fn host_and_port(text: &str) -> (&str, &str) {
    let length = match text.strip_prefix('[') {
        Some(inside) => {
            let address = run_of(inside, |c| c.is_ascii_hexdigit() || ":.".contains(c));
            let is_one = address.parse::<Ipv6Addr>().is_ok();
            if is_one && inside[address.len()..].starts_with(']') { address.len() + 2 } else { 0 }
        }
        // A name that was hidden before has a dollar sign.
        None => run_of(text, |c| is_name_char(c) || c == '$').len(),
    };
    let (host, rest) = text.split_at(length);
    let port = rest.strip_prefix(':').map(|port| run_of(port, char::is_alphanumeric));
    let port = port.filter(|port| port.parse::<u16>().is_ok());
    (host, &rest[..port.map_or(0, |port| 1 + port.len())])
}

/// The query, or a fragment that is more than the name of a heading.
fn after_a_public_path(scheme: Word, tail: &str) -> Option<Replacement> {
    // Another URL may follow with no space, and gets its own turn.
    let path = extent(tail, |rest| rest.starts_with(['?', '#']) || rest.starts_with("://"));
    let rest = tail[path.len()..].trim_start_matches(|c| c != '?' && AROUND.contains(c));
    let end = extent(Some(rest).filter(|rest| rest.starts_with(['?', '#']))?, |_| false);
    let is_a_heading = end.strip_prefix('#').is_some_and(|name| name.chars().all(is_name_char));
    (!is_a_heading).then(|| (scheme.place_of(rest, end.len()), hidden(end)))
}

/// These are rare enough to go whole, host and all.
fn escaped(scheme: Word) -> Option<Replacement> {
    let is_next = |start: &&str| first_bytes(scheme.after, start.len()).eq_ignore_ascii_case(start);
    let rest = &scheme.after[ESCAPED_STARTS.into_iter().find(is_next)?.len()..];
    let length = extent(rest, |_| false).len();
    (length > 0).then(|| (scheme.place_of(rest, length), HIDDEN.into()))
}

/// A query that starts with `word`, whatever it follows.
fn lone_query(word: Word) -> Option<Replacement> {
    (word.before.ends_with('?') && word.after.starts_with('='))
        .then(|| (word.start()..word.end() + extent(word.after, |_| false).len(), HIDDEN.into()))
}

/// The path in a server's log or a client's error, where nothing says that the host is public.
fn lone_path(word: Word) -> Option<Replacement> {
    let rest = if METHODS.contains(&word.text) || is_among(last_part(word.text), "url uri") {
        given_to(word)?
    } else {
        // urllib3 ends its warning of a retry so: broken by 'Error(...)': /path
        let gap = run_of(word.after, |c| !is_name_char(c) && c != '/');
        gap.ends_with(")': ").then(|| &word.after[gap.len()..])?
    };
    let path = extent(Some(rest).filter(|rest| rest.starts_with('/'))?, |_| false);
    Some((word.place_of(rest, path.len()), hidden(path)))
}

/// The host in the errors of urllib3, aiohttp, curl and Go.
fn lone_host(word: Word) -> Option<Replacement> {
    let rest = match word.after.strip_prefix(" to ") {
        Some(rest) if is_among(word.text, "connect connecting connection") => rest,
        // Our own $HOSTNAME announces nothing.
        _ if word.before.ends_with('$') => return None,
        _ if is_among(last_part(word.text), "host hostname resolve lookup") => given_to(word)?,
        _ => return None,
    };
    let host = run_of(first_bytes(rest, LONGEST_HOST), is_name_char).trim_end_matches('.');
    // Otherwise it may be a library's name.
    let (_, top) = host.rsplit_once('.')?;
    let shown = top.chars().all(char::is_alphabetic).then(|| hosts::shown(host))?;
    (shown != host).then(|| (word.place_of(rest, host.len()), shown))
}

/// `url`, of `base_url` or `--url`.
fn last_part(name: &str) -> &str {
    name.rsplit(['_', '-']).next().unwrap_or(name)
}

/// As much of `text` as belongs to a URL, or less if what is left `is_next`.
fn extent(text: &str, is_next: impl Fn(&str) -> bool) -> &str {
    let ends = |&(at, c): &(usize, char)| {
        let after = &text[at + c.len_utf8()..];
        match c {
            '\'' => !after.starts_with(char::is_alphanumeric),
            // JSON, shells and Markdown escape some of a URL's signs.
            '\\' => !after.starts_with(['\\', 'u', '/', '?', '&', '=', '#', '_']),
            _ => c.is_whitespace() || "\"<>`".contains(c) || is_next(&text[at..]),
        }
    };
    let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    text[..end].trim_end_matches(|c| AROUND.contains(c))
}

/// Keeps only the sign that `part` starts with, which says whether it was a path or a query.
fn hidden(part: &str) -> String {
    match part.chars().next() {
        Some(sign) if part.contains(char::is_alphanumeric) => format!("{sign}{HIDDEN}"),
        _ => part.into(),
    }
}
