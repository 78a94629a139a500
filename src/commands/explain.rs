use anyhow::{Result, bail};

use crate::cli::{Names, Topic};
use crate::exit::Exit;
use crate::output::search::Matches;
use crate::output::{Page, explain, print};

pub fn main(words: &[String]) -> Result<Exit> {
    let (page, query) = (Page::for_stdout(), words.join(" ").to_lowercase());
    // The table shows an id in brackets.
    let (query, ids) = (query.trim().trim_matches(['[', ']']), Names::topics());
    print(&match ids.find(query) {
        _ if query.is_empty() => explain::list(page),
        Some(Topic::Check(check)) => explain::check(check, page),
        Some(Topic::Fault(fault)) => explain::fault(fault, page),
        None => match Matches::of(query) {
            // Part of an id is a typing mistake sooner than a search.
            Some(matches) if !query.contains('-') || ids.nearest(query).is_none() => {
                matches.render(page)
            }
            _ => bail!(
                "no check, finding or term matches '{query}'{} 'rocdxg-doctor explain' lists them.",
                ids.nearest(query).map_or(".".into(), |id| format!("; did you mean '{id}'?"))
            ),
        },
    })?;
    Ok(Exit::Success)
}
