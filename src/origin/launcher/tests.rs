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
    let [found] = &assignments(&[&start], &last, &[])[..] else { panic!("not one place") };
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
    std::fs::write(folder.path().join("user.sh"), format!("\u{feff}#\nexport {mask}=1")).unwrap();

    let mut launch = Launch::default();
    launch.set(path, "/a");
    let mut last = launch.clone();
    let (executable, file) = ("/bin/bash".into(), "/bin/bash".into());
    let start =
        Start { executable, file, words: vec![], script: Some(script), launch, parent: None };
    last.set(mask, "1");
    last.set(sdma, "0");
    let found = assignments(&[&start], &last, &[]);
    let found =
        Vec::from_iter(found.iter().map(|assignment| {
            (&*assignment.variable, assignment.file.file_name(), assignment.line)
        }));
    assert_eq!(found, [(sdma, "webui.sh", None), (mask, "user.sh", Some(2))]);
}

const NAME: &str = "HSA_ENABLE_SDMA";

/// What may be done about V=0, where `bash app/start` has led to `python3 job.py`. The first file is
/// that script.
fn means(files: &[(&str, &str)], inherits: bool) -> String {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join("app")).unwrap();
    for (name, text) in files {
        std::fs::write(home.path().join(name), text.replace('V', NAME)).unwrap();
    }
    let mut launch = Launch { folder: Some(home.path().into()), ..Launch::default() };
    launch.set("HOME", home.path());
    let mut last = launch.clone();
    last.set(NAME, "0");
    let start = |program: &str, script: Option<FilePath>, launch: &Launch| {
        let words = vec![program.into(), "job.py".into()];
        let (executable, file, launch) = (program.into(), program.into(), launch.clone());
        Start { executable, file, words, script, launch, parent: None }
    };
    let script = Some(home.path().join(files[0].0).into());
    let shell = start("/bin/bash", script, if inherits { &last } else { &launch });
    let describe = |assignment: Assignment| match (
        assignment.line,
        assignment.text,
        assignment.overruled_below,
    ) {
        (Some(line), Some((syntax, _)), _) => format!("edit {line} as {syntax:?}"),
        (_, _, Some(below)) => format!("add below {}", below.line),
        (line, ..) => format!("name {}", line.unwrap_or(0)),
    };
    let found = assignments(&[&shell, &start("/usr/bin/python3", None, &last)], &last, &[]);
    Vec::from_iter(found.into_iter().map(describe)).join(", ")
}

#[test]
fn a_line_is_edited_only_if_it_is_a_plain_assignment_that_is_known_to_be_the_source() {
    for (script, expected) in [
        ("export V=0 # why", "edit 1 as ShellCommand"),
        ("if a; then\n  export V=0\nfi", "edit 2 as ShellCommand"),
        ("export V=0\ncat <<E\nexport V=0\nE\necho '\nV=0\n'", "edit 1 as ShellCommand"),
        ("V=0 other job.py\nV=0 python3 job.py > log", "edit 2 as ShellWord"),
        ("A=1 \\\n  V=0 \\\n  \"$PYTHON\" job.py", "edit 2 as ShellWord"),
        ("export OUT=/data \\\n  V=0\npython3 job.py", "add below 2"),
        ("[ a ] && export V=0", "add below 1"),
        ("export V=${V:-0}", "add below 1"),
        ("export V=0; python3 job.py", "name 1"),
        ("LIST=(\n  V=0\n)", "name 2"),
        ("export V=$1", "name 1"),
        ("case $a in\na) V=0;;\nb) V=1;;\nc) V=0;;\nesac", "name 2, name 4"),
        ("export V=0\nif (", "name 1"),
        ("bash <<E\nexport V=0\npython3 job.py\nE", "name 0"),
        ("docker run \\\n  V=0 image", "name 0"),
    ] {
        assert_eq!(means(&[("app/start", script)], false), expected, "{script}");
    }
}

#[test]
fn a_line_that_may_not_have_run_is_not_edited_if_the_shell_had_that_value_too() {
    for (script, expected) in [
        ("export V=0", "edit 1 as ShellCommand"),
        ("if a; then\n  export V=0\nfi", "add below 2"),
        ("a &&\n  export V=0", "add below 2"),
        ("V=0 other", ""),
    ] {
        assert_eq!(means(&[("app/start", script)], true), expected, "{script}");
    }
}

#[test]
fn a_sourced_file_is_edited_only_if_it_is_the_launchers_own() {
    let (start, export) = (("app/start", "\n. app/gpu"), ("app/gpu", "export V=0"));
    for (files, expected) in [
        (&[start, export][..], "edit 1 as ShellCommand"),
        (&[start, ("app/gpu", "# mine\nV=0\nA=1")], "edit 2 as EnvironmentFile"),
        (&[start, export, ("app/other.sh", ". app/gpu")], "add below 2"),
        (&[start, export, (".bashrc", ". ~/app/gpu")], "add below 2"),
        (&[("app/start", "\n. ~/.bashrc"), (".bashrc", "export V=0")], "add below 2"),
        (&[("start", "\n. ./gpu.sh"), ("gpu.sh", "export V=0")], "add below 2"),
        (&[("start", ". ./gpu.sh; python3 job.py"), ("gpu.sh", "export V=0")], "name 1"),
    ] {
        assert_eq!(means(files, false), expected, "{files:?}");
    }
}
