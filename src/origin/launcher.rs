//! Finding what decides a variable between the start of a command and its program.

use rocdxg_doctor_checks::facts::{Assignment, Precedence, Setter};
use rocdxg_doctor_checks::variables::{LIBRARY_PATH, PRELOAD};

use super::lines::{Line, MOST_FILES, assignment, read_lines, shell_lines, variables};
use super::statement::{Setting, Value, in_python, in_shell};
use super::{conda, dotenv};
use crate::files;
use crate::launch::Launch;
use crate::process::{Start, is_python};

/// `lineage` ends with the program, and `last` is what that had in the end.
pub fn assignments(lineage: &[&Start], last: &Launch) -> Vec<Assignment> {
    let passed_on = lineage.iter().skip(1).map(|next| &next.launch).chain([last]);
    let steps: Vec<_> =
        lineage.iter().zip(passed_on).map(|(own, after)| (own, lines_of(own), after)).collect();
    let decide = |name| {
        let real = last.get(name).map(|value| value.to_string_lossy());
        // `env A=1 program` changes a variable on behalf of the script that has that line.
        let mut changed_by = None;
        for (start, lines, after) in steps.iter().rev() {
            let changes_it = changed_by.is_none() && start.launch.get(name) != after.get(name);
            changed_by = changed_by.or(changes_it.then_some(**start));
            let has_changed = changed_by.is_some();
            let precedence =
                if has_changed { Precedence::Final } else { Precedence::AlsoInherited };
            let place = |(line, own): (&Line, Setting)| {
                let text = own.text.filter(|_| is_safe_to_edit(line, &own.value, name, lines));
                assignment(name, &line.file, Some(line.number), text)
            };
            let in_lines = deciding_lines(start, lines, name, real.as_deref(), has_changed);
            let mut found = Vec::from_iter(in_lines.into_iter().map(place));
            if found.is_empty() && (changes_it || !has_changed) {
                let in_conda = changes_it.then(|| conda::assignment(name, after)).flatten();
                found.extend(
                    in_conda.or_else(|| dotenv::assignment(name, start, after, changes_it)),
                );
            }
            if !found.is_empty() {
                return found.into_iter().map(|own| Assignment { precedence, ..own }).collect();
            }
            if has_changed && let Some(script) = &start.script {
                return vec![assignment(name, script, None, None)];
            }
        }
        Vec::from_iter(changed_by.and_then(|start| by_no_script(name, start)))
    };
    variables().flat_map(decide).collect()
}

/// A program adds to a list of paths, and lets the caller's entries through. One that renames
/// itself wipes the record of its start, so that every variable seems to have changed.
fn by_no_script(name: &str, start: &Start) -> Option<Assignment> {
    let is_named = start.words.iter().any(|word| word.to_string_lossy().contains(name));
    let is_a_list = [LIBRARY_PATH, PRELOAD].contains(&name);
    let setter = match is_named {
        true => Setter::Arguments,
        false if is_a_list || start.launch.variables.is_empty() => return None,
        false => Setter::Program,
    };
    Some(Assignment { setter, ..assignment(name, &start.executable, None, None) })
}

/// Every line that gives the real value outright, since any of them may have run, or else the last
/// that works one out.
fn deciding_lines<'a>(
    start: &Start,
    lines: &'a [Line],
    name: &str,
    real: Option<&str>,
    has_changed: bool,
) -> Vec<(&'a Line, Setting)> {
    let read = if is_python(&start.executable) { in_python } else { in_shell };
    let mentions = lines.iter().filter(|line| line.text.contains(name));
    let settings = mentions.filter_map(|line| Some((line, read(&line.text, name)?)));
    let (mut computed, outright): (Vec<_>, Vec<_>) = settings
        .filter(|(_, own)| own.value.agrees_with(real))
        .partition(|(_, own)| own.value == Value::Computed);
    // A line that adds to the caller's value, or gives a default, lets an export through.
    if outright.is_empty() {
        Vec::from_iter(computed.pop().filter(|_| has_changed))
    } else {
        outright
    }
}

/// Not if the value comes from an option, which the edit would disable, or if another line reads
/// it, which might then fail. A list of paths is only ever added to.
fn is_safe_to_edit(line: &Line, value: &Value, name: &str, all: &[Line]) -> bool {
    let reads = |own: &Line| {
        [format!("${name}"), format!("${{{name}}}")].iter().any(|form| own.text.contains(form))
    };
    let is_a_default = line.text.contains(&format!("${{{name}:-"));
    [LIBRARY_PATH, PRELOAD].contains(&name)
        || (*value != Value::Computed || is_a_default) && !all.iter().any(reads)
}

/// In the order in which they would run, as far as that can be told.
fn lines_of(start: &Start) -> Vec<Line> {
    let Some(script) = &start.script else { return Vec::new() };
    if !is_python(&start.executable) {
        return shell_lines(script, &start.launch);
    }
    let folder = script.parent();
    let modules = files::list(folder.as_path()).into_iter().filter(|name| name.ends_with(".py"));
    let own = read_lines(script);
    let is_imported = |name: &String| {
        let is_named = |line: &Line| {
            line.text.split([' ', ',']).any(|word| Some(word) == name.strip_suffix(".py"))
        };
        own.iter().any(|line| line.text.contains("import ") && is_named(line))
    };
    let modules = Vec::from_iter(modules.filter(is_imported).take(MOST_FILES));
    modules.iter().flat_map(|name| read_lines(&folder.join(name))).chain(own).collect()
}

#[cfg(test)]
mod tests {
    use rocdxg_doctor_checks::facts::FilePath;

    use super::*;

    const MASK: &str = "HIP_VISIBLE_DEVICES";

    /// Where the mask comes from, if `words` start in a folder with these files and pass it on.
    fn origin(words: &str, files: &[(&str, &str)]) -> (Setter, String, Option<usize>) {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let mut launch = Launch { folder: Some(folder.path().into()), ..Launch::default() };
        launch.set("CONDA_PREFIX", folder.path().join("ml"));
        let mut last = launch.clone();
        last.set(MASK, "1");
        let words = Vec::from_iter(words.split(' ').map(Into::into));
        let (executable, file) = ("/bin/tool".into(), "/bin/tool".into());
        let start = Start { executable, file, words, script: None, launch, parent: None };
        let [found] = &assignments(&[&start], &last)[..] else { panic!("not one place") };
        (found.setter, found.file.file_name().into(), found.line)
    }

    #[test]
    fn a_variable_that_no_script_sets_is_traced_to_what_does() {
        let line = "# why\r\nexport HIP_VISIBLE_DEVICES=\"1\"\r\n";
        let state = r#"{"env_vars": {"HIP_VISIBLE_DEVICES": "1"}}"#;
        let other = "HIP_VISIBLE_DEVICES=2";
        for (words, file, text, expected) in [
            ("uv run --env-file gpu app", "gpu", line, (Setter::File, "gpu", Some(2))),
            ("uv run --env-file=a/b app", "a/b", line, (Setter::File, "b", Some(2))),
            ("pipenv run app", ".env", line, (Setter::File, ".env", Some(2))),
            ("conda run app", "ml/conda-meta/state", state, (Setter::Conda, "ml", None)),
            ("env HIP_VISIBLE_DEVICES=1 app", ".env", line, (Setter::Arguments, "tool", None)),
            ("tool app", ".env", other, (Setter::Program, "tool", None)),
        ] {
            let (setter, name, line) = origin(words, &[(file, text)]);
            assert_eq!((setter, &*name, line), expected, "{words}");
        }
    }

    #[test]
    fn the_line_is_the_one_that_the_real_value_bears_out_even_in_a_sourced_file() {
        let folder = tempfile::tempdir().unwrap();
        let script = FilePath::from(folder.path().join("webui.sh"));
        let (mask, sdma, path) = ("ROCR_VISIBLE_DEVICES", "HSA_ENABLE_SDMA", "LD_LIBRARY_PATH");
        let text = format!(
            ". \"$DIR\"/user.sh\r\nsource webui.sh\n[ a ] && export {mask}=2\nexport {path}=${path}\neval x"
        );
        std::fs::write(script.as_path(), text).unwrap();
        std::fs::write(folder.path().join("user.sh"), format!("\u{feff}#\nexport {mask}=1"))
            .unwrap();

        let mut launch = Launch::default();
        launch.set(path, "/a");
        let mut last = launch.clone();
        let (executable, file) = ("/bin/bash".into(), "/bin/bash".into());
        let start =
            Start { executable, file, words: vec![], script: Some(script), launch, parent: None };
        last.set(mask, "1");
        last.set(sdma, "0");
        let found = assignments(&[&start], &last);
        let found = Vec::from_iter(
            found.iter().map(|own| (&*own.variable, own.file.file_name(), own.line)),
        );
        assert_eq!(found, [(sdma, "webui.sh", None), (mask, "user.sh", Some(2))]);
    }

    #[test]
    fn every_line_that_may_have_run_is_edited_unless_that_could_break_the_script() {
        const NAME: &str = "HSA_ENABLE_SDMA";
        let edited = |script: &str, inherits: bool| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, script.replace('V', NAME)).unwrap();
            let mut last = Launch::default();
            last.set(NAME, "0");
            let launch = if inherits { last.clone() } else { Launch::default() };
            let (executable, script) = ("/bin/bash".into(), Some(file.path().into()));
            let start = Start {
                executable,
                file: "/bin/bash".into(),
                words: vec![],
                script,
                launch,
                parent: None,
            };
            let describe =
                |own: &Assignment| (own.line.unwrap(), own.text.is_some(), own.precedence);
            Vec::from_iter(assignments(&[&start], &last).iter().map(describe))
        };
        let last = Precedence::Final;
        assert_eq!(
            edited("a) V=0;;\nb) V=1;;\nc) V=0;;", false),
            [(1, true, last), (3, true, last)]
        );
        assert_eq!(edited("[ a ] && V=0", true), [(1, true, Precedence::AlsoInherited)]);
        assert_eq!(edited("export V=${V:-0}", false), [(1, true, last)]);
        assert_eq!(edited("export V=${V:-1}", true), []);
        for script in [
            "export V=$1",
            "export V=0\necho $V",
            "export V=0 HIP_LAUNCH=1 ROCM_PATH=/a\necho ${V}",
        ] {
            assert_eq!(edited(script, false), [(1, false, last)], "{script}");
        }
    }
}
