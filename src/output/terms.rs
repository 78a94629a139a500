//! What the names in a report mean.

/// The ways in which a finding writes a name, and what it is.
const TERMS: [(&[&str], &str); 17] = [
    (
        &["ROCm's runtime", "ROCr", "libhsa-runtime64"],
        "ROCm's runtime (libhsa-runtime64, or ROCr) is the part of ROCm that drives the GPU",
    ),
    (&["HIP"], "HIP is the part of ROCm that programs call, as they call CUDA on NVIDIA's cards"),
    (&["librocdxg"], "librocdxg is the library that lets ROCm reach the GPU from WSL"),
    (&["/dev/dxg"], "/dev/dxg is the device through which Windows shares the GPU with WSL"),
    (&["/dev/kfd"], "/dev/kfd is the GPU's device on native Linux, which WSL does not have"),
    (&["rocprofiler-sdk"], "rocprofiler-sdk is ROCm's profiler, which ordinary work does not need"),
    (&["MIOpen"], "MIOpen is ROCm's library for neural networks"),
    (&["rocBLAS", "hipBLASLt"], "rocBLAS and hipBLASLt are ROCm's libraries for matrix arithmetic"),
    (&["Adrenalin"], "Adrenalin is AMD's graphics driver for Windows"),
    (&["VRAM"], "VRAM is the GPU's own memory"),
    (&["WDDM"], "WDDM is the version of Windows' interface to graphics drivers"),
    (&["APU"], "An APU is a processor with a GPU built in"),
    (&["SDMA"], "SDMA is the GPU's own hardware for copying data"),
    (&["gfx"], "A gfx target, such as gfx1100, is the kind of GPU that code is compiled for"),
    (
        &["Pinned", "pinned", "pins", "pinning"],
        "Pinned memory is locked in RAM, so that the GPU can read it directly",
    ),
    (&["Resizable BAR"], "Resizable BAR is a firmware setting that lets the CPU reach all of VRAM"),
    (&["fence"], "A fence is a counter with which Windows says that GPU work has finished"),
];

/// A sentence, with no full stop, for each name that `prose` uses.
pub fn used_in(prose: &str) -> Vec<&'static str> {
    let is_part_of_a_name = |c: char| c.is_alphabetic() || "\\_".contains(c);
    let is_used = |name: &&str| {
        prose.match_indices(name).any(|(at, _)| {
            !prose[..at].ends_with(is_part_of_a_name)
                && !prose[at + name.len()..].starts_with(is_part_of_a_name)
        })
    };
    let used = TERMS.iter().filter(|(names, _)| names.iter().any(is_used));
    used.map(|(_, meaning)| *meaning).collect()
}

/// The same, for the names that a user has typed in lower case.
pub fn named_by(query: &str) -> Vec<&'static str> {
    let is_meant = |name: &&str| {
        let name = name.to_lowercase();
        let is_it = |word: &str| name == word || name.rsplit(['/', ' ']).next() == Some(word);
        name == query
            || query
                .split_whitespace()
                .any(|word| is_it(word.trim_end_matches(char::is_numeric)) || is_it(word))
    };
    let named = TERMS.iter().filter(|(names, _)| names.iter().any(is_meant));
    named.map(|(_, meaning)| *meaning).collect()
}

/// The same as one paragraph, for the prose of `markdown`.
pub fn explained(markdown: &str) -> Option<String> {
    let meanings = used_in(&String::from_iter(markdown.split('`').step_by(2)));
    (!meanings.is_empty()).then(|| format!("Terms: {}.", meanings.join(". ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_name_in_prose_is_explained() {
        assert!(explained("It stops ROCm's runtime.").unwrap().contains("drives the GPU"));
        assert!(explained("It is a gfx1030.").unwrap().contains("compiled for"));
        assert_eq!(
            explained("HIP\\_VISIBLE\\_DEVICES (`librocdxg-missing`)\n```\nROCr\n```"),
            None
        );
    }
}
