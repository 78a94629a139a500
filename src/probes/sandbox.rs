//! Entering the place where a program runs, and finding out what keeps the GPU from it there.
//! Where something does, the tests run without that, so that they can still find other faults.

use anyhow::Result;
use nix::errno::Errno;
use nix::unistd::geteuid;
use rocdxg_doctor_checks::facts::{
    Barrier, Blocked, Fact, Facts, Gap, Install, Loosening, Obstacle, SandboxSetting, Trial,
};
use rocdxg_doctor_checks::outside;

use super::install::Programs;
use super::site::{Entered, Remote, Runner, Site};
use super::trials;
use crate::launch::Launch;
use crate::supervise::Supervisor;
use crate::worker::Job;

pub struct Sandbox<'a> {
    site: &'a Site,
    programs: &'a Programs,
    /// What the doctor itself finds installed.
    outside: Fact<Install>,
    loosening: Loosening,
    runner: Runner,
}

/// What an agent finds at one site.
struct Inside {
    remote: Remote,
    install: Install,
    blocked: Option<Blocked>,
}

impl<'a> Sandbox<'a> {
    /// Replaces what `facts` has installed with what the program sees.
    pub fn enter(
        site: &'a Site,
        programs: &'a Programs,
        facts: &mut Facts,
        supervisor: &Supervisor,
    ) -> Self {
        let (outside, loosening) = (facts.install.clone(), Loosening::default());
        let mut sandbox = Self { site, programs, outside, loosening, runner: Runner::Doctor };
        if matches!(site, Site::Here) && programs.launch.account.is_none() {
            return sandbox;
        }
        match sandbox.look(site, facts, supervisor) {
            Ok(Inside { blocked: Some(blocked), .. }) => {
                sandbox.get_past(blocked, facts, supervisor)
            }
            Ok(inside) => sandbox.settle(inside, facts),
            Err(error) => {
                facts.program.iter_mut().for_each(|program| program.untested.push(gap(&error)))
            }
        }
        sandbox
    }

    fn look(&self, site: &Site, facts: &Facts, supervisor: &Supervisor) -> Result<Inside> {
        let remote = Remote::start(site, &self.programs.launch, supervisor)?;
        let install = remote.install(self.programs, supervisor)?;
        let device = || {
            let (path, bare) = (outside::device(facts)?, Launch::default());
            let job = Job::Open(path.as_path().into());
            let error = remote.work::<Option<String>>(&job, &bare, supervisor).0?;
            let (error_outside, process) = supervisor.work::<Option<String>>(&job, &bare);
            (error_outside.is_none() && process.succeeded())
                .then_some(Blocked::Device { path, error })
        };
        let library =
            || outside::lost_library(self.outside.known()?, &install).map(Blocked::Library);
        // A shell is not in a sandbox of its own, so what it lacks is a fault like any other.
        let blocked = facts.program.as_ref().and_then(|_| device().or_else(library));
        Ok(Inside { remote, install, blocked })
    }

    fn settle(&mut self, inside: Inside, facts: &mut Facts) {
        (facts.install, facts.limits) = (Fact::Known(inside.install), inside.remote.limits.clone());
        self.runner = Runner::Agent(inside.remote.into());
    }

    /// The site with `loosening`. A view of the file system can only be left as a whole.
    fn loosened(&self, loosening: &Loosening) -> Site {
        match self.site {
            Site::Unit(transient) => Site::Unit(transient.loosened(loosening)),
            _ => Site::Here,
        }
    }

    fn settings(&self) -> &[SandboxSetting] {
        if let Site::Unit(transient) = self.site { &transient.sandbox } else { &[] }
    }

    fn without_any_setting(&self) -> Loosening {
        let mut dropped =
            Vec::from_iter(self.settings().iter().map(|setting| setting.name.clone()));
        dropped.dedup();
        Loosening { dropped, ..self.loosening.clone() }
    }

    fn get_past(&mut self, blocked: Blocked, facts: &mut Facts, supervisor: &Supervisor) {
        let blocked_with = |sandbox: &Self, loosening: &Loosening| {
            sandbox
                .look(&sandbox.loosened(loosening), facts, supervisor)
                .map(|inside| inside.blocked)
        };
        if let Ok(Some(blocked)) = blocked_with(self, &self.without_any_setting()) {
            return record(Obstacle { blocked, barrier: Barrier::Account }, facts);
        }
        // Letting in the one device keeps the most of a sandbox. A list of allowed devices is not
        // begun for it, since that would shut out all others.
        let has_a_list = self.settings().iter().any(SandboxSetting::restricts_devices);
        let ways = [(true, false), (false, true), (true, true)].into_iter();
        let ways = ways.filter(|(_, allows)| {
            matches!(blocked, Blocked::Device { .. }) && (has_a_list || !allows)
        });
        let opens = |way: &Loosening| {
            matches!(blocked_with(self, way), Ok(None | Some(Blocked::Library(_))))
        };
        let way = ways
            .map(|(mounts_device, allows_device)| Loosening {
                mounts_device,
                allows_device,
                ..Loosening::default()
            })
            .find(opens);
        self.loosening = way.unwrap_or_default();
        self.loosening =
            fewest(self.without_any_setting(), &self.loosening.dropped, &mut |loosening| {
                matches!(blocked_with(self, loosening), Ok(None))
            });
        self.move_out(blocked, facts, supervisor);
    }

    /// Makes the loosened site the one in which the tests run.
    fn move_out(&mut self, blocked: Blocked, facts: &mut Facts, supervisor: &Supervisor) {
        let barrier = match self.site {
            Site::Unit(_) => Barrier::Settings(self.loosening.clone()),
            _ => Barrier::Namespaces,
        };
        let first = facts.program.as_mut().and_then(|program| program.obstacle.take());
        record(
            Obstacle { blocked: first.map_or(blocked, |obstacle| obstacle.blocked), barrier },
            facts,
        );
        self.runner = Runner::Doctor;
        if let Ok(inside) = self.look(&self.loosened(&self.loosening), facts, supervisor) {
            self.settle(inside, facts);
        }
    }
}

impl Entered for Sandbox<'_> {
    fn runner(&self) -> &Runner {
        &self.runner
    }

    /// Repeats a failed trial without the sandbox.
    fn take_the_blame(&mut self, facts: &mut Facts, supervisor: &Supervisor) -> bool {
        let has_left = facts.program.as_ref().is_some_and(|program| {
            program
                .obstacle
                .as_ref()
                .is_some_and(|obstacle| !matches!(obstacle.barrier, Barrier::Settings(_)))
        });
        let is_confined = matches!(self.site, Site::Namespaces(_)) || !self.settings().is_empty();
        let is_inside = is_confined && !has_left && matches!(self.runner, Runner::Agent(_));
        let Some((plan, how)) = is_inside.then(|| outside::trial_to_repeat(facts)).flatten() else {
            return false;
        };
        let (launch, mut hung) = (&self.programs.launch, None::<Trial>);
        let mut passes_at = |site: &Site| {
            let remote =
                hung.is_none().then(|| Remote::start(site, launch, supervisor).ok()).flatten();
            remote.map(|remote| Runner::Agent(remote.into())).is_some_and(|runner| {
                let trial = trials::trial(plan.clone(), facts, launch, &runner, supervisor);
                let has_passed = outside::has_passed(&trial, facts);
                hung = (trial.process.hung() || trial.process.survived_kill).then_some(trial);
                has_passed
            })
        };
        let (bare, now) = (self.without_any_setting(), &self.loosening);
        let with_tmp = Loosening { gives_tmp: true, ..now.clone() };
        let loosening = match self.site {
            _ if !passes_at(&self.loosened(&bare)) => None,
            // A failure that does not come back inside is not the sandbox's.
            Site::Unit(_) if passes_at(&self.loosened(now)) => None,
            Site::Unit(_) if passes_at(&self.loosened(&with_tmp)) => Some(with_tmp),
            Site::Unit(_) => Some(fewest(bare, &now.dropped, &mut |loosening| {
                passes_at(&self.loosened(loosening))
            })),
            _ => (!passes_at(self.site)).then_some(bare),
        };
        let loosening =
            loosening.filter(|loosening| loosening != now || !matches!(self.site, Site::Unit(_)));
        let is_sound = hung.is_none() && supervisor.cutoff().is_none();
        facts.trials.extend(hung);
        let Some(loosening) = loosening.filter(|_| is_sound) else { return false };
        (self.loosening, facts.trials, facts.profiler_counts) = (loosening, Vec::new(), Vec::new());
        self.move_out(Blocked::Work(how), facts, supervisor);
        true
    }
}

fn record(obstacle: Obstacle, facts: &mut Facts) {
    facts.program.iter_mut().for_each(|program| program.obstacle = Some(obstacle.clone()));
}

fn gap(error: &anyhow::Error) -> Gap {
    let code = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::raw_os_error);
    match code == Some(Errno::EPERM as i32) && !geteuid().is_root() {
        true => Gap::Sandbox,
        false => Gap::Other(format!("no test process could be started there ({error:#})")),
    }
}

/// Puts back as many of the dropped settings as it still `works` with, by halves. It works with
/// `all`. Those in `needed` stay dropped.
fn fewest(
    all: Loosening,
    needed: &[String],
    works: &mut dyn FnMut(&Loosening) -> bool,
) -> Loosening {
    let unsure = Vec::from_iter(all.dropped.iter().filter(|name| !needed.contains(name)).cloned());
    let (mut best, mut groups) = (all, vec![&unsure[..]]);
    while let Some(group) = groups.pop().filter(|group| !group.is_empty()) {
        let mut next = best.clone();
        next.dropped.retain(|name| !group.contains(name));
        if works(&next) {
            best = next;
        } else if group.len() > 1 {
            groups.extend(<[_; 2]>::from(group.split_at(group.len() / 2)));
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_that_matter_stay_dropped_and_few_tests_find_them() {
        let names = Vec::from_iter((0..32).map(|number| number.to_string()));
        for culprits in [&[][..], &["7"], &["0", "31"]] {
            let (all, mut tests) =
                (Loosening { dropped: names.clone(), ..Loosening::default() }, 0);
            let found = fewest(all, &[], &mut |loosening| {
                tests += 1;
                culprits.iter().all(|name| loosening.dropped.iter().any(|listed| listed == name))
            });
            assert_eq!(found.dropped, culprits);
            assert!(tests <= 1 + 10 * culprits.len(), "{tests}");
        }
    }
}
