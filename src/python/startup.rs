//! Our file in an environment's site-packages. Python runs each line of a `.pth` file that starts
//! with `import`, however the environment's interpreter was started.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rocdxg_doctor_checks::facts::{EnvChange, FilePath, Operation, PythonStartup};
use rocdxg_doctor_checks::faults;
use rocdxg_doctor_checks::variables::{LIBRARY_PATH, PRELOAD};

use super::Prefix;
use crate::files;
use crate::launch::{Launch, Setting};

/// These files are read in the order of their names.
const FILE: &str = "zz-rocdxg-doctor.pth";

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Sets or removes a variable. The loader has read its own before Python starts.
    Change(Setting),
    /// In place of LD_PRELOAD.
    Preload(FilePath),
    /// In place of LD_LIBRARY_PATH: `stub` has the loader find `library` by its bare name.
    Find { library: FilePath, stub: FilePath },
}

pub struct Startup {
    pub file: PathBuf,
    steps: Vec<Step>,
}

/// Some versions of Python read the file in the locale's encoding, and stop if that fails.
fn literal(text: &str) -> Result<String> {
    ensure!(text.chars().all(|c| c.len_utf16() == 1), "{text:?} cannot be written in a .pth file");
    let escape = |c: char| if c.is_ascii() { c.into() } else { format!("\\u{:04x}", c as u32) };
    Ok(serde_json::to_string(text)?.chars().map(escape).collect())
}

impl Step {
    pub fn line(&self) -> Result<String> {
        // An error would be printed at every start, and would skip the rest of the file.
        let load = |files: &[&FilePath], mode: &str| {
            let files = files.iter().map(|file| literal(&file.0)).collect::<Result<Vec<_>>>()?;
            let tests =
                String::from_iter(files.iter().map(|file| format!("os.path.exists({file}) and ")));
            Ok(format!("import ctypes, os; {tests}ctypes.CDLL({}{mode})", files[files.len() - 1]))
        };
        let Setting { change, wrong_value } = match self {
            Self::Preload(library) => return load(&[library], ", os.RTLD_GLOBAL"),
            Self::Find { library, stub } => return load(&[library, stub], ""),
            Self::Change(setting) => setting,
        };
        let (name, wrong) =
            (literal(change.variable())?, wrong_value.as_deref().map(literal).transpose()?);
        let code = match (change.operation(), wrong) {
            (Operation::Set(value), None) => {
                format!("os.environ.setdefault({name}, {})", literal(value)?)
            }
            (Operation::Set(value), Some(wrong)) => {
                format!(
                    "os.getenv({name}) in (None, {wrong}) and os.environ.update({{{name}: {}}})",
                    literal(value)?
                )
            }
            (Operation::Unset, Some(wrong)) => {
                format!("os.getenv({name}) == {wrong} and os.environ.pop({name})")
            }
            _ => anyhow::bail!(
                "Python cannot make that change to {} as it starts",
                change.variable()
            ),
        };
        Ok(format!("import os; {code}"))
    }

    /// The step that is written as `line`.
    fn of(line: &str) -> Option<Self> {
        let (mut rest, mut texts) = (line, Vec::<String>::new());
        while let Some(at) = rest.find('"') {
            let mut values = serde_json::Deserializer::from_str(&rest[at..]).into_iter();
            texts.push(values.next()?.ok()?);
            rest = &rest[at + values.byte_offset()..];
        }
        let change = |name: &String, operation, wrong: Option<&String>| {
            let change = EnvChange::new(faults::recorded().variables.get(name)?, operation);
            Some(Self::Change(Setting { change, wrong_value: wrong.cloned() }))
        };
        let candidates = match &texts[..] {
            [first, second] => vec![
                change(first, Operation::Set(second.clone()), None),
                Some(Self::Preload(first.as_str().into())),
            ],
            [first, second, _] => vec![
                change(first, Operation::Unset, Some(second)),
                Some(Self::Find { library: first.as_str().into(), stub: second.as_str().into() }),
            ],
            [name, wrong, _, value] => {
                vec![change(name, Operation::Set(value.clone()), Some(wrong))]
            }
            _ => Vec::new(),
        };
        candidates
            .into_iter()
            .flatten()
            .find(|step| step.line().is_ok_and(|text| text == line.trim_end()))
    }

    /// What comes nearest to it for a program that is not Python.
    fn setting(&self) -> Option<Setting> {
        let (files, name, path) = match self {
            Self::Change(setting) => return Some(setting.clone()),
            Self::Preload(library) => ([library; 2], PRELOAD, library.clone()),
            Self::Find { library, stub } => ([library, stub], LIBRARY_PATH, library.parent()),
        };
        let change = EnvChange::new(name, Operation::Prepend(path));
        files
            .iter()
            .all(|file| file.as_path().exists())
            .then_some(Setting { change, wrong_value: None })
    }
}

impl Startup {
    pub fn file_of(environment: &Prefix) -> Option<PathBuf> {
        Some(environment.site_packages()?.join(FILE))
    }

    /// `None` if the interpreter's environment has no such file.
    pub fn of(interpreter: &Path) -> Option<Self> {
        let file = Self::file_of(&Prefix::of_program(interpreter)?)?;
        let steps = files::text(&file).known()?.lines().filter_map(Step::of).collect();
        Some(Self { file, steps })
    }

    /// Does to `launch` what Python will, but for the variables whose last value `is_known`.
    pub fn apply(
        &self,
        launch: &mut Launch,
        is_known: impl Fn(&str) -> bool,
    ) -> Option<PythonStartup> {
        let mut changes = Vec::new();
        for setting in self.steps.iter().filter_map(Step::setting) {
            let is_a_library = matches!(setting.change.operation(), Operation::Prepend(_));
            if is_a_library && !changes.contains(&setting.change) {
                launch.apply(&setting.change);
            } else if !is_a_library && !is_known(setting.variable()) {
                setting.apply(launch);
            }
            if launch.has(&setting.change) && !changes.contains(&setting.change) {
                changes.push(setting.change);
            }
        }
        (!changes.is_empty()).then(|| PythonStartup { file: (&self.file).into(), changes })
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const NAME: &str = "HSA_ENABLE_SDMA";
    const AWKWARD: &str = r#"it's "a" \n é"#;

    #[test]
    fn real_python_does_with_each_line_what_the_diagnosis_takes_it_to_do() {
        let folder = tempfile::tempdir().unwrap();
        let made = Command::new("python3")
            .args(["-m", "venv", "--without-pip"])
            .arg(folder.path())
            .status();
        assert!(made.expect("install python3").success());
        for other in ["3.9", "3.99"] {
            std::fs::create_dir_all(folder.path().join(format!("lib/python{other}/site-packages")))
                .unwrap();
        }
        let python = folder.path().join("bin/python");
        let file = Startup::file_of(&Prefix::at(folder.path()).unwrap()).unwrap();
        let set = || Operation::Set(AWKWARD.into());
        for (operation, wrong) in [(set(), None), (set(), Some("1")), (Operation::Unset, Some("1"))]
        {
            let (change, wrong_value) = (EnvChange::new(NAME, operation), wrong.map(String::from));
            std::fs::write(&file, Step::Change(Setting { change, wrong_value }).line().unwrap())
                .unwrap();
            for value in [None, Some("1"), Some("mine")] {
                let mut launch = Launch::default();
                value.iter().for_each(|value| launch.set(NAME, value));
                let mut command = Command::new(&python);
                launch.configure(
                    command.args(["-c", &format!("import os; os.system('printenv {NAME}')")]),
                );
                let ran = command.output().unwrap();
                Startup::of(&python).unwrap().apply(&mut launch, |_| false);
                let expected = launch
                    .get(NAME)
                    .map_or(String::new(), |value| format!("{}\n", value.display()));
                assert_eq!(
                    (String::from_utf8(ran.stdout).unwrap(), ran.stderr),
                    (expected.clone(), vec![])
                );
                assert_eq!(expected == "mine\n", value == Some("mine"));
            }
        }
    }

    #[test]
    fn a_line_that_loads_a_library_is_read_back_and_any_other_is_not_ours() {
        let (library, stub) = (FilePath::from(AWKWARD), FilePath::from("/stub.so"));
        for step in [Step::Preload(library.clone()), Step::Find { library, stub }] {
            assert_eq!(Step::of(&step.line().unwrap()), Some(step));
        }
        for line in ["", "# \"a\" \"b\"", "import os; os.environ.setdefault(\"PATH\", \"a\")", "\""]
        {
            assert_eq!(Step::of(line), None, "{line}");
        }
    }
}
