//! Text that arrives inside JSON.

use std::borrow::Cow;
use std::io::{self, Read};

use memchr::{memchr, memmem};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::text::lines_of;

/// A larger document is read as plain text.
const MOST_DOCUMENT_BYTES: u64 = 4 << 20;
/// Docker splits a longer line into several records.
const DOCKER_RECORD_BYTES: usize = 16_000;

/// Docker's and the journal's records, each replaced by its message.
pub fn messages(block: &[u8]) -> Cow<'_, [u8]> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Record {
        Docker(Docker),
        Journal {
            #[serde(rename = "MESSAGE")]
            message: Message,
        },
    }
    /// Another program's record may have a `log` too, and its message under another key.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "the other keys are only allowed")]
    struct Docker {
        log: String,
        stream: Option<IgnoredAny>,
        time: Option<IgnoredAny>,
        attrs: Option<IgnoredAny>,
    }
    /// The journal gives a message with control characters as numbers.
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Message {
        Text(String),
        Bytes(Vec<u8>),
    }
    if ["\"log\"", "\"MESSAGE\""].iter().all(|key| memmem::find(block, key.as_bytes()).is_none()) {
        return block.into();
    }
    let mut text = Vec::with_capacity(block.len());
    for line in lines_of(block) {
        let is_an_object = line.trim_ascii_start().starts_with(b"{\"");
        let message = match is_an_object.then(|| serde_json::from_slice(line).ok()).flatten() {
            Some(
                Record::Docker(Docker { log, .. })
                | Record::Journal { message: Message::Text(log) },
            ) => log.into_bytes(),
            Some(Record::Journal { message: Message::Bytes(bytes) }) => bytes,
            None => {
                text.extend_from_slice(line);
                continue;
            }
        };
        text.extend_from_slice(&message);
        if !message.ends_with(b"\n") && message.len() < DOCKER_RECORD_BYTES {
            text.push(b'\n');
        }
    }
    text.into()
}

/// Whether `head` starts a notebook, or the JSON of an issue or its comments, with or without the
/// command that printed it.
pub fn is_a_document(head: &str) -> bool {
    let after_command = head.split_once('\n').filter(|(line, _)| line.contains("gh "));
    [head].into_iter().chain(after_command.map(|(_, rest)| rest)).any(starts_a_document)
}

fn starts_a_document(head: &str) -> bool {
    let opening: String = head.split_whitespace().flat_map(str::chars).take(3).collect();
    let keys = ["\"body\"", "\"comments\"", "\"cells\""];
    (opening.starts_with("{\"") || opening == "[{\"") && keys.iter().any(|key| head.contains(key))
}

/// The document at the start of `input` as its texts, each on lines of its own, and then the rest.
/// One that is too large or damaged is left as it is.
pub fn document(mut input: impl Read) -> io::Result<impl Read> {
    let mut head = Vec::new();
    input.by_ref().take(MOST_DOCUMENT_BYTES).read_to_end(&mut head)?;
    let first_line = memchr(b'\n', &head).filter(|_| {
        !head.trim_ascii_start().starts_with(b"{") && !head.trim_ascii_start().starts_with(b"[")
    });
    let start = first_line.map_or(0, |end| end + 1);
    let mut values = serde_json::Deserializer::from_slice(&head[start..]).into_iter::<Value>();
    let (mut text, mut end) = (head[..start].to_vec(), start);
    while let Some(Ok(value @ (Value::Object(_) | Value::Array(_)))) = values.next() {
        write_texts(&value, &mut text);
        end = start + values.byte_offset();
    }
    text.extend_from_slice(&head[end..]);
    Ok(io::Cursor::new(text).chain(input))
}

fn write_texts(value: &Value, text: &mut Vec<u8>) {
    match value {
        Value::String(string) => {
            text.extend_from_slice(string.as_bytes());
            text.extend((!string.ends_with('\n')).then_some(b'\n'));
        }
        Value::Array(items) => items.iter().for_each(|item| write_texts(item, text)),
        Value::Object(entries) => {
            let login = ["author", "user"].iter().find_map(|key| value[key]["login"].as_str());
            let opens = entries.contains_key("title") || entries.contains_key("comments");
            text.extend(
                login
                    .map_or(String::new(), |login| match opens {
                        true => format!("{login} opened this issue\n"),
                        false => format!("author:\t{login}\n"),
                    })
                    .bytes(),
            );
            // A post's text comes before its replies, and a cell's code before what it printed.
            let first = ["title", "body", "source"];
            let is_later =
                |key: &&String| !first.contains(&&***key) && !["author", "user"].contains(&&***key);
            let rest = entries.keys().filter(is_later).filter(|key| !key.starts_with("image/"));
            first
                .into_iter()
                .chain(rest.map(String::as_str))
                .for_each(|key| write_texts(&value[key], text));
        }
        _ => {}
    }
}
