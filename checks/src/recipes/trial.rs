//! The tests in a script: of what it would replace, and of what it has installed.

use super::job::InstallJob;
use super::script::{indented, only_if, quietly};
use crate::advice::Fix;

/// What a program has however it is started. Only these variables reach the last test.
const CLEAN: &str = r#"usual='HOME|LANG|NO_COLOR|PATH|SHELL|TERM|USER|WSL_\w+|XDG_\w+|ZDOTDIR'
mapfile -t clean < <(env | grep -E "^($usual)=")"#;
const DOCTOR: &str = "doctor=$(command -v rocdxg-doctor)";

impl InstallJob<'_> {
    /// Stops the script where `is_there` holds, unless `run`, a command of the doctor's, finds that
    /// `what` is broken. A fault that a variable cures is none: its launcher may well set that.
    pub fn keep_if_it_works(&mut self, what: &str, is_there: &str, run: &str) {
        (self.needs_the_doctor, self.script.uses_scratch) = (true, true);
        let is_curable = format!(
            r#"! grep -q '"tested": true' trial.json ||
  stop 'A setting cures a fault in {what}, so nothing was changed.' \
    'Make that fix, as shown above, and try again. Or else set REPLACE=1.'"#
        );
        self.keep_unless_it_fails(
            what,
            is_there,
            &format!("{run} -o trial.json"),
            Some(is_curable),
        );
    }

    /// The same for any `test`. Only a status of 1 shows a fault.
    pub fn keep_unless_it_fails(
        &mut self,
        what: &str,
        is_there: &str,
        test: &str,
        then: Option<String>,
    ) {
        let is_broken = format!(
            r#"[[ $status == 1 ]] ||
  stop 'No fault showed in {what}, so nothing was changed.' \
    'To replace it anyway, run this script with REPLACE=1 set.'"#
        );
        let test = ["status=0".into(), format!("{test} || status=$?"), is_broken];
        let test = Vec::from_iter(test.into_iter().chain(then));
        let commands = only_if(&format!("[[ -z ${{REPLACE-}} ]] && {is_there}"), &test);
        let step = Fix::new("test-what-is-there", format!("See whether {what} works"));
        self.script.trials.push(step.run_all(commands));
    }

    /// `rocdxg-doctor run` with `arguments`, as a Windows shortcut would start it: with no startup
    /// file read. A variable of this terminal's can break the program too, so it comes first.
    pub fn test_with_no_variables(&self, arguments: &str) -> Vec<String> {
        let run = format!("rocdxg-doctor run {arguments}");
        // A container's own variables reach all that runs in it.
        if self.stack.is_in_a_container {
            return vec![run];
        }
        let has_some = quietly("env | grep -E '^(CUDA|GPU|HIP|HSA|LD|PYTORCH|ROCR)_'");
        let here =
            only_if(&has_some, &[&run, "echo 'Again, without the variables of this terminal:'"]);
        [here, vec![CLEAN.into(), format!(r#"env -i "${{clean[@]}}" {run}"#)]].concat()
    }

    /// The same in a new login shell, which has only what the startup files give it, and `given`.
    pub fn test_in_a_new_shell(&self, given: &str, arguments: &str) -> Vec<String> {
        let start = match self.stack.is_in_a_container {
            true => vec![DOCTOR.into(), "env".into()],
            false => vec![DOCTOR.into(), CLEAN.into(), r#"env -i "${clean[@]}""#.to_owned()],
        };
        let (env, before) = start.split_last().expect("it has two commands or more");
        let shell = format!(r#""${{SHELL:-bash}}" -lc "${{doctor@Q}} run{arguments}""#);
        [before, &[format!("{env} {given}{shell}")]].concat()
    }
}

/// `then` where `test` succeeds, and else `otherwise`.
pub(super) fn either(test: &str, then: &[String], otherwise: &[String]) -> Vec<String> {
    let mut commands = only_if(test, then);
    let end = commands.len() - 1;
    commands.splice(end..end, [vec!["else".into()], indented(otherwise)].concat());
    commands
}
