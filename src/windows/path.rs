//! Windows' ways of writing a path, as Linux paths.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::Drives;

/// PowerShell puts the first before a folder that is not on a drive.
const PREFIXES: [&str; 2] = [r"Microsoft.PowerShell.Core\FileSystem::", r"\\?\"];
const WSL_HOSTS: [&str; 2] = ["wsl.localhost", "wsl$"];

#[derive(Debug, PartialEq)]
enum Form {
    Linux,
    /// The letter, and the rest.
    OnADrive(char, String),
    /// The distribution, and the rest.
    InWsl(String, String),
    Relative(String),
    OnTheNetwork,
    /// A Linux shell has taken its backslashes for escapes.
    WithoutBackslashes,
}

/// The Linux path for one that a user has typed.
pub fn to_linux(path: PathBuf) -> Result<PathBuf> {
    let form = path.to_str().map_or(Form::Linux, form_of);
    // Linux allows a colon or a backslash in a name.
    let is_a_name = matches!(form, Form::Relative(_) | Form::WithoutBackslashes);
    if is_a_name && path.symlink_metadata().is_ok() {
        return Ok(path);
    }
    Ok(match form {
        Form::Linux => path,
        Form::Relative(rest) => rest.into(),
        Form::OnADrive(letter, rest) => {
            let root = Drives::mounted().root(letter);
            ensure!(
                root.is_dir(),
                "WSL has not mounted the Windows drive {letter}: at {}",
                root.display()
            );
            root.join(rest)
        }
        Form::InWsl(distribution, rest) => {
            // sudo removes the variable.
            let here = std::env::var("WSL_DISTRO_NAME").unwrap_or(distribution.clone());
            ensure!(
                here.eq_ignore_ascii_case(&distribution),
                "that path is in the WSL distribution {distribution}, but the doctor is running in \
                 {here}"
            );
            PathBuf::from("/").join(rest)
        }
        Form::OnTheNetwork => bail!(
            "WSL cannot open that kind of Windows path; use one that starts with a drive letter or \
             with \\\\wsl.localhost"
        ),
        Form::WithoutBackslashes => bail!(
            "that looks like a Windows path whose backslashes a Linux shell has removed; put it in \
             single quotes, or from Windows start the doctor with wsl -e"
        ),
    })
}

fn form_of(text: &str) -> Form {
    // Explorer's "Copy as path" adds the quotes.
    let text = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
    let text = PREFIXES.iter().fold(text, |rest, start| rest.strip_prefix(start).unwrap_or(rest));
    let parts = Vec::from_iter(text.split(['\\', '/']).filter(|part| !part.is_empty()));
    let is_wsl = |host: &str| WSL_HOSTS.iter().any(|known| host.eq_ignore_ascii_case(known));
    match (text.as_bytes(), &parts[..]) {
        ([letter, b':', b'\\' | b'/', ..], [_, rest @ ..]) if letter.is_ascii_alphabetic() => {
            Form::OnADrive(char::from(*letter), rest.join("/"))
        }
        ([letter, b':', ..], _) if letter.is_ascii_alphabetic() => Form::WithoutBackslashes,
        // Double quotes in a Linux shell leave only one of the first two backslashes.
        ([b'\\', ..] | [b'/', b'/', ..], [host, distribution, rest @ ..]) if is_wsl(host) => {
            Form::InWsl((*distribution).into(), rest.join("/"))
        }
        ([b'\\', b'\\', ..], _) => Form::OnTheNetwork,
        ([b'\\', ..], [_]) => Form::WithoutBackslashes,
        ([b'\\', ..], _) => Form::OnTheNetwork,
        (_, [name]) if name.starts_with(WSL_HOSTS[0]) => Form::WithoutBackslashes,
        _ if text.contains('\\') && !text.contains('/') => Form::Relative(parts.join("/")),
        _ => Form::Linux,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_writing_a_path_is_told_apart() {
        let on_c = || Form::OnADrive('C', "Users/Zoë B/r.md".into());
        let in_wsl = || Form::InWsl("Ubuntu".into(), "home/a".into());
        for (text, form) in [
            (r"C:\Users\Zoë B\r.md", on_c()),
            ("C:/Users/Zoë B/r.md", on_c()),
            (r"C:\\Users\\Zoë B\\r.md", on_c()),
            (r#""C:\Users\Zoë B\r.md""#, on_c()),
            (r"\\?\C:\Users\Zoë B\r.md", on_c()),
            (r"\\wsl.localhost\Ubuntu\home\a", in_wsl()),
            (r"\wsl.localhost\Ubuntu\home\a\", in_wsl()),
            (r"\\WSL$\Ubuntu\home\a", in_wsl()),
            ("//wsl$/Ubuntu/home/a", in_wsl()),
            (r"Microsoft.PowerShell.Core\FileSystem::\\wsl$\Ubuntu\home\a", in_wsl()),
            (r".\logs\crash.log", Form::Relative("./logs/crash.log".into())),
            (r"\\nas\share\r.md", Form::OnTheNetwork),
            ("C:Usersa", Form::WithoutBackslashes),
            (r"\wsl.localhostUbuntuhomea", Form::WithoutBackslashes),
            ("wsl.localhostUbuntuhomea", Form::WithoutBackslashes),
        ] {
            assert_eq!(form_of(text), form, "{text}");
        }
        for text in ["", "-", "é", "//home/a", "./C:a", "12:30.log", r"/srv/a\b", "\"a\""] {
            assert_eq!(form_of(text), Form::Linux, "{text}");
        }
    }
}
