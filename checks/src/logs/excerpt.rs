/// The line without its Markdown quoting and alignment, cut down to the words around `phrase`.
pub fn excerpt(line: &str, phrase: &str) -> String {
    const MARGIN: usize = 150;
    let line = line.trim_start_matches(['>', ' ', '\t']);
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    let at = line.find(phrase.trim()).unwrap_or(0);
    let (from, to) = (at.saturating_sub(MARGIN), (at + phrase.len() + MARGIN).max(2 * MARGIN));
    // Cuts fall between words, since half of a path or a token would escape redaction.
    let head = &line[line.ceil_char_boundary(from)..at];
    let start =
        if from == 0 { 0 } else { at - head.len() + head.find(' ').map_or(head.len(), |i| i + 1) };
    let tail = &line[at..line.floor_char_boundary(to)];
    let end = if to >= line.len() {
        line.len()
    } else {
        at + tail.rfind(' ').unwrap_or(0).max(phrase.trim().len())
    };
    let dots = |cut: bool| if cut { "..." } else { "" };
    let kept = &line[start..line.floor_char_boundary(end)];
    format!("{}{kept}{}", dots(start > 0), dots(end < line.len()))
}
