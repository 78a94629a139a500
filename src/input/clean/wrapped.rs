//! Joining the lines that a terminal, a mail or a box has wrapped.
//!
//! Text counts as wrapped if none of its lines passes some width, and those that reach it break
//! off mid-sentence. A joined line is followed by empty ones, so that lines keep their numbers.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;
use rocdxg_doctor_checks::logs::known_phrases_in;

use crate::text::lines_of;

const MAIL_WIDTHS: [usize; 4] = [72, 76, 78, 80];
const TERMINAL_WIDTHS: [usize; 4] = [80, 100, 120, 132];
/// Each starts a finding or a fix, however full the line before it is.
const ROWS_OF_OUR_TABLE: [&[u8]; 6] =
    [b"FAIL  ", b"WARN  ", b"info  ", b"Fix: ", b"Fix in ", b"Another fix"];
const LONGEST_PHRASE: usize = 64;
const MOST_COLUMNS: usize = 320;
/// What a break counts for if a known phrase runs across it. Other signs count for one.
const PROOF: i32 = 3;
/// How many breaks are weighed to decide whether a text is wrapped.
const SAMPLE: usize = 256;

struct Line<'a> {
    /// Without its ending, or the sides of its box.
    text: &'a [u8],
    columns: u32,
    /// As `fold` counts: bytes before cleaning, with tabs expanded.
    bytes: u32,
    /// The inner width of its box, or zero.
    box_columns: u32,
}

#[derive(Clone, Copy)]
struct Wrap {
    width: usize,
    is_by_words: bool,
}

/// `raw` has the same lines as `clean`, as they were before cleaning.
pub fn joined<'a>(clean: &'a [u8], raw: &[u8]) -> Cow<'a, [u8]> {
    // No wrapped text has so many lines for its size.
    if clean.len() > 4096 && crate::input::line_feeds(clean) > clean.len() as u64 / 4 {
        return clean.into();
    }
    let has_tabs = memchr(b'\t', raw).is_some();
    let raw_lines = lines_of(raw).chain(std::iter::repeat(&[][..]));
    let lines: Vec<_> = lines_of(clean)
        .zip(raw_lines)
        .map(|(cleaned, raw)| Line::new(cleaned, raw, has_tabs))
        .collect();
    let whole = Wrap::of(&lines, 0);
    let paragraphs = lines.chunk_by(|one, next| {
        one.box_columns == next.box_columns && !one.ends_a_paragraph() && !next.ends_a_paragraph()
    });
    let mut gaps = Vec::new();
    let mut first = 0;
    for paragraph in paragraphs {
        // A paragraph alone looks wrapped more often by chance.
        let doubt = i32::from(paragraph[0].box_columns == 0);
        let alone = || Wrap::of(paragraph, doubt);
        if let Some(wrap) = whole.filter(|_| doubt > 0).or_else(alone) {
            let found = paragraph.windows(2).map(|two| wrap.gap(&two[0], &two[1]));
            gaps.extend((first + 1..).zip(found).filter_map(|(at, gap)| Some((at, gap?))));
        }
        first += paragraph.len();
    }
    if gaps.is_empty() && lines.iter().all(|line| line.box_columns == 0) {
        return clean.into();
    }
    let (mut text, mut owed) = (Vec::with_capacity(clean.len()), 0);
    let mut gaps = gaps.into_iter().peekable();
    for (index, line) in lines.iter().enumerate() {
        match gaps.next_if(|(at, _)| *at == index) {
            Some((_, b"")) => text.extend_from_slice(line.after(&lines[index - 1])),
            Some((_, gap)) => {
                text.extend_from_slice(gap);
                text.extend_from_slice(line.after(&lines[index - 1]).trim_ascii_start());
            }
            None => {
                text.extend(std::iter::repeat_n(b'\n', std::mem::take(&mut owed)));
                text.extend_from_slice(line.text);
            }
        }
        owed += 1;
    }
    text.extend(std::iter::repeat_n(b'\n', owed - usize::from(!clean.ends_with(b"\n"))));
    text.into()
}

fn columns(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { text.iter().filter(|b| **b & 0xc0 != 0x80).count() }
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn first_word(text: &[u8]) -> &[u8] {
    text.trim_ascii_start().split(|byte| *byte == b' ').next().unwrap_or_default()
}

fn last_word(text: &[u8]) -> &[u8] {
    text.rsplit(|byte| *byte == b' ').next().unwrap_or_default()
}

impl<'a> Line<'a> {
    fn new(line: &'a [u8], raw: &[u8], has_tabs: bool) -> Self {
        let (text, raw) = (without_ending(line), without_ending(raw));
        let inside = text
            .strip_prefix("│ ".as_bytes())
            .and_then(|rest| rest.trim_ascii_end().strip_suffix("│".as_bytes()));
        let box_columns = inside.map_or(0, |inside| columns(inside).saturating_sub(1) as u32);
        let text = inside.map_or(text, <[u8]>::trim_ascii_end);
        let advance = |at: usize, byte: &u8| if *byte == b'\t' { at / 8 * 8 + 8 } else { at + 1 };
        let bytes = if has_tabs { raw.iter().fold(0, advance) } else { raw.len() };
        Self { text, columns: columns(text) as u32, bytes: bytes as u32, box_columns }
    }

    fn ends_a_paragraph(&self) -> bool {
        self.text.is_empty() || self.text.starts_with(b"```") || self.text.starts_with(b"+ ")
    }

    fn fills(&self, width: usize) -> bool {
        self.columns as usize == width || (self.bytes as usize == width && self.box_columns == 0)
    }

    /// The text, without the quote marks or the bar that it shares with the line before.
    fn after(&self, before: &Line) -> &'a [u8] {
        let margin = self.text.iter().take_while(|byte| b">| ".contains(byte)).count();
        let margin = self.text[..margin].trim_ascii_end();
        match before.text.starts_with(margin) && !margin.is_empty() {
            true => self.text[margin.len()..].strip_prefix(b" ").unwrap_or(self.text),
            false => self.text,
        }
    }
}

impl Wrap {
    fn of(lines: &[Line], doubt: i32) -> Option<Self> {
        // A word that is too long may stick out, and so may the lines that PowerShell adds.
        let can_break = |line: &&Line| {
            let text = line.text.trim_ascii();
            !text.starts_with(b"+ ") && text.get(2..).is_some_and(|rest| rest.contains(&b' '))
        };
        let wider = |most: usize, line: &Line| match line.columns as usize > most {
            true if can_break(&line) => line.columns as usize,
            _ => most,
        };
        let widest = lines.iter().fold(0, wider);
        if lines.len() < 2 || !(40..=MOST_COLUMNS).contains(&widest) {
            return None;
        }
        let usual = MAIL_WIDTHS.into_iter().chain(TERMINAL_WIDTHS).find(|usual| *usual >= widest);
        let usual =
            Some(lines[0].box_columns as usize).filter(|columns| *columns >= widest).or(usual);
        let is_a_terminals = TERMINAL_WIDTHS.contains(&widest);
        let hard = Self { width: widest, is_by_words: false };
        let by_words = |width| Self { width, is_by_words: true };
        let is_wrapped = |wrap: &Self, needed: i32| wrap.evidence(lines) >= Some(needed);
        let cut =
            Some(hard).filter(|wrap| is_wrapped(wrap, if is_a_terminals { doubt } else { PROOF }));
        let at_widest =
            Some(by_words(widest)).filter(|wrap| widest >= 56 && is_wrapped(wrap, PROOF));
        let broken = at_widest
            .or_else(|| usual.map(by_words).filter(|wrap| is_wrapped(wrap, 1 + 2 * doubt)));
        let folded = || {
            let widest = lines.iter().map(|line| line.bytes as usize).max()?;
            let wrap = Self { width: widest, is_by_words: false };
            (TERMINAL_WIDTHS.contains(&widest) && is_wrapped(&wrap, 1)).then_some(wrap)
        };
        // This costs the most, and a plain log never needs it.
        let is_hard = || hard.is_likelier_than_by_words(lines);
        match (cut, broken) {
            (Some(_), Some(_)) if is_hard() => cut,
            (None, None) => folded().filter(|_| !is_hard()),
            _ => broken.or(cut),
        }
    }

    fn is_likelier_than_by_words(self, lines: &[Line]) -> bool {
        let lean = |(line, next): (&Line, &[u8])| match line.fills(self.width) {
            true if self.splits_a_long_word(line, next) => 0,
            true if longest_across(line.text, b" ", next) > 0 => -PROOF,
            true if longest_across(line.text, b"", next) > 0 => PROOF,
            true => 1,
            false => -vote(line.text, next).max(0),
        };
        let full = Self { is_by_words: true, ..self }.breaks(lines);
        full.map(lean).sum::<i32>() > i32::from((70..79).contains(&self.width))
    }

    fn is_full(self, line: &Line, next: &[u8]) -> bool {
        let next_word_fits = || line.columns as usize + 1 + columns(first_word(next)) <= self.width;
        line.fills(self.width) || (self.is_by_words && !next_word_fits())
    }

    fn splits_a_long_word(self, line: &Line, next: &[u8]) -> bool {
        last_word(line.text).len() + first_word(next).len() > self.width
    }

    /// Each full line, and the text that may continue it.
    fn breaks<'a>(self, lines: &'a [Line]) -> impl Iterator<Item = (&'a Line<'a>, &'a [u8])> {
        let pairs = lines.windows(2).filter(|two| !two.iter().any(Line::ends_a_paragraph));
        let pairs = pairs.map(|two| (&two[0], two[1].after(&two[0])));
        pairs.filter(move |(line, next)| self.is_full(line, next)).take(SAMPLE)
    }

    /// A log repeats itself, so breaks that look alike count once.
    fn evidence(self, lines: &[Line]) -> Option<i32> {
        let (mut ends, mut starts) = (Vec::new(), Vec::new());
        let is_new =
            |seen: &mut Vec<_>, shape| (!seen.contains(&shape)).then(|| seen.push(shape)).is_some();
        let fresh = self.breaks(lines).filter(|(line, next)| {
            let end = &line.text[line.text.len().saturating_sub(6)..];
            is_new(&mut ends, shape(end)) & is_new(&mut starts, shape(next))
        });
        let weigh = |(line, next): (&Line, &[u8])| match vote(line.text, next) {
            // A terminal cuts anywhere, so what follows a cut may look like anything.
            -1 if !self.is_by_words && next.first().is_some_and(u8::is_ascii_lowercase) => 0,
            vote => vote,
        };
        fresh.map(weigh).reduce(|sum, vote| sum + vote)
    }

    /// What stood between `line` and `next`, if they were one.
    fn gap(self, line: &Line, next: &Line) -> Option<&'static [u8]> {
        let (text, next) = (line.text, next.after(line));
        if ROWS_OF_OUR_TABLE.iter().any(|row| next.trim_ascii_start().starts_with(row)) {
            return None;
        }
        if line.fills(self.width) && !self.is_by_words {
            return Some(b"");
        }
        if !(Self { is_by_words: true, ..self }).is_full(line, next) {
            return None;
        }
        let [glued, spaced] = [&b""[..], b" "].map(|gap| longest_across(text, gap, next));
        let is_cut = line.fills(self.width) && self.splits_a_long_word(line, next);
        let vote = vote(text, next);
        let is_joined = match self.is_by_words {
            true => vote >= 0 || is_cut,
            // The space that filled the line may have been trimmed.
            false => vote == PROOF || (vote > 0 && line.fills(self.width - 1)),
        };
        let is_hyphenated = matches!(text, [.., before, b'-'] if before.is_ascii_alphanumeric());
        let is_glued = glued > spaced || is_cut || is_hyphenated || text.ends_with(b" ");
        is_joined.then_some(if is_glued && spaced <= glued { b"" } else { b" " })
    }
}

/// The length of the longest known phrase that would have a part in `before` and one in `after`.
fn longest_across(before: &[u8], gap: &[u8], after: &[u8]) -> usize {
    let before = &before[before.len().saturating_sub(LONGEST_PHRASE)..];
    let joined = [before, gap, &after[..after.len().min(LONGEST_PHRASE)]].concat();
    let is_across =
        |range: &Range<usize>| range.start < before.len() && range.end > before.len() + gap.len();
    known_phrases_in(&joined).filter(is_across).map(|range| range.len()).max().unwrap_or(0)
}

/// The first few bytes, whatever their numbers are.
fn shape(text: &[u8]) -> [u8; 6] {
    std::array::from_fn(|at| text.get(at).map_or(0, |b| if b.is_ascii_digit() { b'0' } else { *b }))
}

/// Positive if `next` reads as the rest of `line`, and negative if as a line of its own.
fn vote(line: &[u8], next: &[u8]) -> i32 {
    const DANGLING: [&str; 18] = [
        "a", "an", "and", "by", "for", "from", "in", "is", "no", "not", "of", "on", "or", "set",
        "setting", "the", "to", "with",
    ];
    const OPENINGS: [&str; 16] = [
        "[",
        "$ ",
        "# ",
        "##",
        "- ",
        "* ",
        "@ ",
        "File \"",
        "Traceback",
        "At line:",
        "INFO",
        "WARN",
        "ERROR",
        "DEBUG",
        "time=",
        "pid:",
    ];
    let start = next.trim_ascii_start();
    if shape(line) == shape(next) || start.is_empty() {
        return -1;
    }
    let across = |gap: &[u8], rest| longest_across(line, gap, rest);
    if across(b"", next).max(across(b" ", start)) >= 8 {
        return PROOF;
    }
    let word = first_word(start);
    let is_a_date = shape(start).starts_with(b"0000-") || shape(start).starts_with(b"00:00");
    let is_a_label = start.split(|byte| *byte == b' ').take(2).any(|word| word.ends_with(b":"));
    let opens = OPENINGS.iter().any(|opening| start.starts_with(opening.as_bytes()));
    let dangles = DANGLING.iter().any(|word| word.as_bytes() == last_word(line.trim_ascii_end()));
    if opens || is_a_date || (next.starts_with(b"  ") && !start[0].is_ascii_lowercase()) {
        -1
    } else if dangles || word == b":" || matches!(line, [.., b':' | b','] | [.., b'!'..=b'~', b' '])
    {
        1
    } else if is_a_label {
        -1
    } else {
        // A name in snake case often starts a message, and a plain word seldom does.
        let is_lower = !start[0].is_ascii_uppercase() && !word.contains(&b'_');
        i32::from(is_lower && !matches!(line, [.., b'.' | b'!' | b'?']))
    }
}
