//! The lines of a Python script, and of the modules of its own project that it imports.

use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::FilePath;

use super::lines::{Line, MOST_FILES, read_lines};

/// Those of the modules come first, since they usually run first.
pub fn lines(script: &FilePath) -> Vec<Line> {
    let (root, mut files, mut lines) = (script.parent(), vec![script.clone()], Vec::new());
    while let Some(file) = files.get(lines.len()).cloned() {
        let own = read_lines(&file);
        for module in own.iter().flat_map(|line| imported(&line.text, root.as_path(), &file)) {
            let module = FilePath::from(module);
            if files.len() < MOST_FILES && !files.contains(&module) && module.as_path().is_file() {
                files.push(module);
            }
        }
        lines.push(own);
    }
    lines.into_iter().rev().flatten().collect()
}

/// The files that `line` of `file` may name.
fn imported(line: &str, root: &Path, file: &FilePath) -> Vec<PathBuf> {
    let words =
        Vec::from_iter(line.split([' ', '\t', ',', '(', ')']).filter(|word| !word.is_empty()));
    let (package, names) = match &words[..] {
        ["import", names @ ..] => ("", names),
        ["from", package, "import", names @ ..] => (*package, names),
        _ => return Vec::new(),
    };
    let dots = package.len() - package.trim_start_matches('.').len();
    let start = if dots == 0 { Some(root) } else { file.as_path().ancestors().nth(dots) };
    let mut found = Vec::new();
    for name in names.iter().filter(|name| !name.contains('/')) {
        let mut folder = start.unwrap_or(root).to_owned();
        for part in package.split('.').chain(name.split('.')).filter(|part| !part.is_empty()) {
            folder.push(part);
            found.extend([folder.with_extension("py"), folder.join("__init__.py")]);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_followed_through_packages_and_each_file_is_read_once() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("pkg")).unwrap();
        for (name, text) in [
            ("main.py", "import os, pkg.config as c"),
            ("pkg/config.py", "from . import gpu"),
            ("pkg/gpu.py", "  from pkg.config import (a, b)"),
            ("unused.py", "import main"),
        ] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let lines = lines(&folder.path().join("main.py").into());
        let names = Vec::from_iter(lines.iter().map(|line| line.file.file_name()));
        assert_eq!(names, ["gpu.py", "config.py", "main.py"]);
    }
}
