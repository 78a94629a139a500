//! What `run` and `fix` do when they are given a .bat or .ps1 file.

use std::path::Path;

use anyhow::{Result, bail};
use rocdxg_doctor_checks::facts::Fact;

use crate::exit::Exit;
use crate::files;
use crate::output::{Page, print, windows_script};
use crate::subject::Named;
use crate::windows::script::{Language, wsl_lines};

/// `None` if no such file is named.
pub fn explain(named: &Named, subcommand: &str) -> Result<Option<Exit>> {
    let file = named.command.first().map(Path::new).or(named.app.as_deref());
    // A Linux script may have any name.
    let file = file.filter(|file| !files::is_script(file));
    let Some((file, language)) = file.zip(file.and_then(Language::of)) else { return Ok(None) };
    let script = match files::text(file) {
        Fact::Known(script) => script,
        Fact::Absent => bail!("{}: no such file", file.display()),
        Fact::Unknown(reason) => bail!(reason),
    };
    // wsl.exe reads no startup file, so the doctor may not be on its PATH.
    let program = std::env::current_exe()?.display().to_string();
    let quote = if program.contains(' ') { "\"" } else { "" };
    let doctor = format!("{quote}{program}{quote} {subcommand} --");
    let (name, lines) = (
        file.file_name().unwrap_or_default().to_string_lossy(),
        wsl_lines(&script, language, &doctor),
    );
    print(&windows_script::render(&name, language, &lines, &doctor, Page::for_stdout()))?;
    Ok(Some(Exit::Usage))
}
