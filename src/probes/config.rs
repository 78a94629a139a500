//! `.wslconfig` and `wsl.conf`.

use std::path::Path;

use rocdxg_doctor_checks::facts::{ConfigFile, Fact};

use crate::{files, text};

/// The rest may name users, hosts or paths, and has no bearing on the GPU.
const KEPT: [&str; 10] = [
    "wsl2.memory",
    "wsl2.swap",
    "wsl2.gpusupport",
    CUSTOM_KERNEL,
    "gpu.enabled",
    "gpu.appendlibpath",
    "automount.enabled",
    "automount.ldconfig",
    "interop.enabled",
    "interop.appendwindowspath",
];
const CUSTOM_KERNEL: &str = "wsl2.kernel";
const MOST_MALFORMED_LINES: usize = 5;
const LONGEST_VALUE: usize = 32;

pub fn read(path: &Path) -> Fact<ConfigFile> {
    files::text(path).map(|text| parse(&text))
}

pub fn parse(text: &str) -> ConfigFile {
    let mut config = ConfigFile::default();
    let mut section = String::new();
    for (index, line) in text::lines(text).enumerate() {
        // To WSL only # starts a comment. It skips a line that starts with ; as invalid, which
        // comes to the same, but takes a later ; as part of the line.
        let line = line.split('#').next().unwrap_or_default().trim();
        let is_a_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric());
        if line.starts_with(';') {
            continue;
        }
        if let Some(name) =
            line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(is_a_name)
        {
            section = name.to_lowercase();
        } else if let Some((key, value)) = line.split_once('=') {
            let key = format!("{section}.{}", key.trim().to_lowercase());
            let value =
                if key == CUSTOM_KERNEL { "custom" } else { value.trim().trim_matches('"').trim() };
            if KEPT.contains(&key.as_str()) {
                // WSL keeps the first of two settings.
                config.settings.entry(key).or_insert(value.chars().take(LONGEST_VALUE).collect());
            }
        } else if !line.is_empty() && config.malformed_lines.len() < MOST_MALFORMED_LINES {
            config.malformed_lines.push(index + 1);
        }
    }
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_as_people_save_them_read_like_clean_ones() {
        let clean = parse("[wsl2]\nmemory=32GB\ngpuSupport=false\n");
        assert_eq!(clean.settings["wsl2.memory"], "32GB");
        let untidy = "\u{feff}# mine\r\n [WSL2] # vm\r\n; memory=1GB\r\n\tMemory = \"32GB\" # lots\r\n\r\nGPUSUPPORT=false\r\nprocessors=4";
        let utf16: Vec<_> = untidy.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [untidy.as_bytes(), &utf16, &utf16[2..]] {
            assert_eq!(parse(&text::decode(bytes)), clean);
        }
    }

    #[test]
    fn a_section_that_wsl_rejects_does_not_put_its_settings_in_force() {
        for header in ["[wsl2] ; vm", "[ wsl2 ]"] {
            let config = parse(&format!("{header}\nmemory=8GB"));
            assert_eq!((config.settings.len(), config.malformed_lines), (0, vec![1]), "{header}");
        }
    }

    #[test]
    fn private_values_stay_out_and_bad_lines_are_numbered() {
        let config =
            parse("[wsl2]\nkernel=C:\\\\Users\\\\kai\\\\bzImage\nmemory 8GB\n[user]\ndefault=kai");
        assert_eq!(config.settings, [("wsl2.kernel".into(), "custom".into())].into());
        assert_eq!(config.malformed_lines, [3]);
    }
}
