//! Taking one program's change out of a file that was changed for another program later.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::apply::change::{Change, Contents};

/// `later`, as it would have been without `earlier`. `None` if both changed the same line.
pub fn without(earlier: &Change, later: &Change) -> Option<Change> {
    let (Change::Write { before: old, after: new, .. }, Change::Write { path, before, after }) =
        (earlier, later)
    else {
        return None;
    };
    let before = match before.as_ref()? {
        same if same == new => old.clone(),
        other => Some(take_out(old.as_ref(), new, other)?),
    };
    Some(Change::Write { path: path.clone(), before, after: take_out(old.as_ref(), new, after)? })
}

fn lines(contents: &Contents) -> Vec<&[u8]> {
    contents.0.split_inclusive(|byte| *byte == b'\n').collect()
}

/// `text`, without what made `new` out of `old`.
fn take_out(old: Option<&Contents>, new: &Contents, text: &Contents) -> Option<Contents> {
    let (new, mut text) = (lines(new), lines(text));
    // A file that we made keeps its heading for as long as it has other lines.
    let heading = || Vec::from_iter(new.first().copied().filter(|text| text.starts_with(b"#")));
    let old = old.map_or_else(heading, lines);
    for step in capture_diff_slices(Algorithm::Myers, &old, &new).iter().rev() {
        let (tag, removed, added) = step.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        let block = Some(&new[added.clone()]).filter(|block| !block.is_empty())?;
        let places = text.windows(block.len()).enumerate().filter(|(_, window)| *window == block);
        let (at, _) = places.min_by_key(|(at, _)| at.abs_diff(added.start))?;
        text.splice(at..at + block.len(), old[removed].iter().copied());
    }
    let mut bytes = Vec::new();
    for line in text {
        // The old last line may have had no line feed.
        bytes.extend(bytes.last().filter(|last| **last != b'\n').map(|_| b'\n'));
        bytes.extend(line);
    }
    Some(Contents(bytes))
}
