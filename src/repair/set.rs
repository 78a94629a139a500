//! `fix --set`: variables that are known to be needed, with no diagnosis. `setup`'s scripts use it.

use anyhow::{Context, Result};
use rocdxg_doctor_checks::facts::{EnvChange, Operation};

use super::asking::{Consent, Signals};
use crate::apply::{Journal, Place, PythonPlace, RepairPlan, Scope, Shells, Stop};
use crate::exit::Exit;
use crate::launch::Setting;
use crate::login::User;
use crate::output::{Page, fix as render, print};
use crate::subject::{self, Named};

pub fn set(
    variables: &[EnvChange],
    named: &Named,
    user: &User,
    mut journal: Journal,
    consent: Consent,
) -> Result<Exit> {
    let (place, scope) = match &named.python {
        Some(path) => {
            let python = PythonPlace::of(&subject::interpreter(path.clone(), &user.launch)?);
            let python = python.with_context(|| {
                format!("--python {}: it is not an environment of its own", path.display())
            })?;
            let scope = Scope::Program(python.environment.folder.clone());
            (Place::Python(python, Vec::new()), scope)
        }
        None => (Place::Shells(Shells::of(user, false).startup_files()?), Scope::Shell),
    };
    // A value of the user's own must stand, and Python's line leaves one alone anyway.
    let setting = |change: &EnvChange| match (change.operation(), &place) {
        (Operation::Set(value), Place::Shells(_)) => {
            Setting { change: change.clone(), wrong_value: Some(value.clone()) }
        }
        _ => Setting { change: change.clone(), wrong_value: None },
    };
    let changes =
        RepairPlan::changes_at(&Vec::from_iter(variables.iter().map(setting)), &place, user)?;
    let mut stop = None;
    if !changes.is_empty() {
        let (diff, signals) =
            (render::set::diff(&changes, Page::for_stdout()), Signals::from_now()?);
        print(&diff)?;
        stop = consent.refusal(&diff, "Make these changes?", &signals);
    }
    let start = journal.position();
    if stop.is_none()
        && let Err(error) = changes.iter().try_for_each(|change| journal.make(&scope, change))
    {
        journal.go_back_to(start).with_context(|| format!("{error:#}"))?;
        stop = Some(Stop::Failed(format!("{error:#}")));
    }
    print(&render::set::ending(&scope, !changes.is_empty(), stop.as_ref(), Page::for_stdout()))?;
    Ok(match stop {
        None => Exit::Success,
        Some(Stop::Interrupted) => Exit::Interrupted,
        Some(_) => Exit::Failure,
    })
}
