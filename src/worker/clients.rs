//! The processes that have an adapter open: who they are, and what they hold.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::Path;

use rocdxg_doctor_checks::facts::{self, Bytes, Client};

use crate::dxg::{self, Adapter, Opener};
use crate::proc;

/// More memory than any adapter can reach, for one that does not give its sizes.
const IMPOSSIBLE: Bytes = Bytes(1 << 42);
const LONGEST_NAME: usize = 60;

/// All but this process, the largest first.
pub fn of(adapter: &Adapter, facts: &facts::Adapter) -> dxg::Result<Vec<(Opener, Client)>> {
    let most = facts.sizes.known().map_or(IMPOSSIBLE, |heaps| heaps.dedicated.plus(heaps.shared));
    let describe = |opener: Opener| {
        // Once the thread has ended, nothing leads to its process.
        let pid = proc::process_of(opener.thread()).unwrap_or(opener.thread());
        let name = proc::stat(pid).map_or("an unidentified program".into(), |stat| stat.comm);
        let memory = adapter.memory_of(opener, most).into();
        (opener, Client { pid, name, script: script_of(pid), memory })
    };
    let others =
        adapter.openers()?.into_iter().filter(|opener| opener.thread() != std::process::id());
    let mut all = Vec::from_iter(others.map(describe));
    all.sort_by_key(|(_, client)| {
        (Reverse(client.memory.known().map(|held| (held.vram, held.shared))), client.pid)
    });
    Ok(all)
}

/// By its command line, which unlike its files can be read for another user's process too.
fn script_of(pid: u32) -> Option<String> {
    // Reading the memory of a process that is stuck can get stuck too.
    let words = (!proc::has_a_blocked_thread(pid)).then(|| proc::command_line(pid).ok())??;
    script_in(&words).map(|name| name.chars().take(LONGEST_NAME).collect())
}

fn script_in(words: &[OsString]) -> Option<String> {
    let file_name = |word: &str| Some(Path::new(word).file_name()?.display().to_string());
    let mut words = words.iter().map(|word| word.display().to_string());
    file_name(&words.next()?).filter(|name| name.starts_with("python"))?;
    loop {
        let word = words.next()?;
        match word.strip_prefix('-') {
            None => return file_name(&word),
            Some("W" | "X") => drop(words.next()),
            Some(options) if options.starts_with(['W', 'X', '-']) => {}
            // What follows is code, which may hold anything.
            Some(options) if options.is_empty() || options.contains('c') => return None,
            Some(options) if options.ends_with('m') => return words.next(),
            Some(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_python_is_known_by_its_script_or_module_and_never_by_its_code_or_arguments() {
        for (line, script) in [
            ("/venv/bin/python3.12 -u /app/train.py --token x", Some("train.py")),
            (
                "python -X dev -Wignore::Deprecation -um vllm.entrypoints.api",
                Some("vllm.entrypoints.api"),
            ),
            ("python -uc token=1", None),
            ("python - secret", None),
            ("python", None),
            ("llama-server model.gguf", None),
        ] {
            let words = Vec::from_iter(line.split(' ').map(OsString::from));
            assert_eq!(script_in(&words).as_deref(), script, "{line}");
        }
    }
}
