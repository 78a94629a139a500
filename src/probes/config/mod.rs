//! `.wslconfig` and `wsl.conf`, read as WSL reads them.

mod syntax;

use std::collections::BTreeSet;
use std::path::Path;

use rocdxg_doctor_checks::facts::{ConfigFile, Fact, IgnoredLine, Mistake, ValueKind};
use syntax::Line;

use crate::{files, text};

/// The rest may name users, hosts or paths, and has no bearing on the GPU.
const KEPT: [(File, &str); 11] = [
    (File::Wslconfig, "wsl2.memory"),
    (File::Wslconfig, "wsl2.swap"),
    (File::Wslconfig, "wsl2.gpusupport"),
    (File::Wslconfig, "wsl2.safemode"),
    (File::Wslconfig, "wsl2.kernel"),
    (File::WslConf, "gpu.enabled"),
    (File::WslConf, "gpu.appendlibpath"),
    (File::WslConf, "automount.enabled"),
    (File::WslConf, "automount.ldconfig"),
    (File::WslConf, "interop.enabled"),
    (File::WslConf, "interop.appendwindowspath"),
];
const MOST_MALFORMED_LINES: usize = 5;
const MOST_IGNORED_LINES: usize = 16;
const LONGEST_VALUE: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum File {
    /// Windows reads it as text, and skips a malformed line.
    Wslconfig,
    /// Linux reads it as bytes, and stops at a malformed line.
    WslConf,
}

pub fn read(path: &Path) -> Fact<ConfigFile> {
    let file = if path.ends_with(".wslconfig") { File::Wslconfig } else { File::WslConf };
    files::read(path, 1 << 20).map(|bytes| parse(file, &bytes))
}

pub fn parse(file: File, bytes: &[u8]) -> ConfigFile {
    let mut config = ConfigFile::default();
    let (mut seen, mut has_stopped) = (BTreeSet::new(), false);
    for (line, content) in lines(file, bytes) {
        let (cause, setting) = match content {
            // Meant as a comment, and skipping it comes to the same.
            Line::Malformed(Mistake::Semicolon) if file == File::Wslconfig => continue,
            Line::Malformed(_) if config.malformed_lines.len() == MOST_MALFORMED_LINES => continue,
            Line::Malformed(mistake) => {
                has_stopped = file == File::WslConf;
                config.malformed_lines.push(line);
                (mistake, None)
            }
            Line::Setting { key, value } => {
                let Some((home, meant)) = meant_by(&key) else { continue };
                let kind = ValueKind::of(meant);
                let setting = (meant.to_owned(), shown(kind, &value));
                let cause = match () {
                    () if home != file || key != meant => Mistake::Misplaced,
                    () if !seen.insert(meant) => Mistake::Repeated,
                    () if !kind.accepts(&value) => Mistake::BadValue,
                    () if has_stopped => Mistake::NotReached,
                    // An empty path asks for the stock kernel.
                    () => {
                        config.settings.extend((!value.is_empty()).then_some(setting));
                        continue;
                    }
                };
                (cause, Some(setting))
            }
        };
        if setting.is_none() || config.ignored_lines.len() < MOST_IGNORED_LINES {
            config.ignored_lines.push(IgnoredLine { line, cause, setting });
        }
    }
    config
}

fn lines(file: File, bytes: &[u8]) -> Vec<(usize, Line)> {
    let is_marked_utf16 = bytes.starts_with(b"\xff\xfe");
    let is_utf16 = is_marked_utf16 || bytes.iter().take(4).any(|byte| *byte == 0);
    let text = if is_utf16 { text::decode(bytes) } else { String::from_utf8_lossy(bytes).into() };
    let unmarked = text.trim_start_matches('\u{feff}');
    let (spoilt_by, lines) = match file {
        File::Wslconfig if is_utf16 && !is_marked_utf16 => (Some(Mistake::Utf16), vec![]),
        File::Wslconfig => (None, syntax::lines(&unmarked.replace("\r\n", "\n"))),
        File::WslConf if is_utf16 => (Some(Mistake::Utf16), syntax::lines(unmarked)),
        File::WslConf => {
            ((unmarked != text).then_some(Mistake::ByteOrderMark), syntax::lines(unmarked))
        }
    };
    spoilt_by.map(|mistake| (1, Line::Malformed(mistake))).into_iter().chain(lines).collect()
}

/// The setting that `key` is, or whose name it has under another section. Many have an `enabled`.
fn meant_by(key: &str) -> Option<(File, &'static str)> {
    let (_, name) = key.split_once('.')?;
    let has_its_name = |kept: &str| kept.split('.').nth(1) == Some(name) && name != "enabled";
    KEPT.into_iter().find(|(_, kept)| *kept == key || has_its_name(kept))
}

fn shown(kind: ValueKind, value: &str) -> String {
    if kind == ValueKind::Path {
        "custom".into()
    } else {
        value.chars().take(LONGEST_VALUE).collect()
    }
}

#[cfg(test)]
mod tests;
