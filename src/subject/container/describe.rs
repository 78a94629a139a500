//! From what the engine knows of a container to what the tests need to stand in its place.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rocdxg_doctor_checks::containers::Variables;
use rocdxg_doctor_checks::facts::{
    ComposeService, Container, EmptyMount, End, Execution, Fact, FilePath, Flag, Gap, Install,
    Instance, Mount, MountKind, Program, RunLine, Source, SourceState,
};

use super::inside::{self, Answer, Question};
use crate::activity::Meter;
use crate::container::{self, Engine, Image, NoMountPoint, Record, Throwaway};
use crate::launch::{Account, Launch};
use crate::probes::site::{EarlyStart, Site};
use crate::probes::threads::side_by_side;
use crate::subject::Description;

/// A test container that has no program to sample has mostly answered by then.
const TIME_TO_START: Duration = Duration::from_millis(800);
const GPU_FILES: [&str; 4] = ["libdxcore", "librocdxg", "libhsa-runtime64", "dids.conf"];

pub struct FoundContainer {
    pub options: RunLine,
    pub image: Image,
    pub record: Option<Record>,
    /// With none, the engine works them out from the options.
    pub variables: Option<Variables>,
    pub typed: Option<RunLine>,
    pub compose: Option<ComposeService>,
    pub instance: Option<Instance>,
    pub execution: Option<Execution>,
    /// The ways in which the tests will not run as it does, each as a clause.
    pub gaps: Vec<String>,
}

fn image_of(engine: &Engine, name: &str) -> Result<Image> {
    Image::find(engine, name)?.with_context(|| {
        format!("the image {name} is not on this machine, so there is nothing to test. It must be pulled or built first")
    })
}

impl FoundContainer {
    fn new(options: RunLine, image: Image) -> Self {
        Self {
            options,
            image,
            record: None,
            variables: None,
            typed: None,
            compose: None,
            instance: None,
            execution: None,
            gaps: Vec::new(),
        }
    }

    /// For a container that does not exist.
    pub fn of_line(engine: &Engine, options: RunLine) -> Result<Self> {
        let image = image_of(engine, &options.image.text)?;
        Ok(Self::new(options, image))
    }

    pub fn of_record(engine: &Engine, record: Record) -> Result<Self> {
        let (image, execution) = side_by_side(
            || image_of(engine, record.image_id()),
            || container::execution(engine, &record),
        );
        let image = image?;
        let bare = Self::new(record.line(engine, &image), image);
        Ok(Self {
            variables: Some(record.variables()),
            typed: record.typed_line(engine),
            instance: Some(record.instance()),
            execution: execution?,
            record: Some(record),
            ..bare
        })
    }

    /// With what the user's command, which went as `run`, adds to the container's own account.
    pub fn after(mut self, run: &Execution) -> Self {
        let of_the_command = |end| Execution { end, ..run.clone() };
        self.execution = match self.execution.take() {
            // Nobody has asked it to stop.
            Some(execution) if execution.end == End::Stopped && run.end != End::Stopped => {
                let end = End::Killed("SIGKILL".into());
                Some(Execution { end_of_command: end.clone(), ..of_the_command(end) })
            }
            Some(execution)
                if execution.end.is_a_failure()
                    && (run.end != End::Stopped || execution.end.is_a_crash()) =>
            {
                Some(execution)
            }
            Some(execution) if run.end == End::Stopped && execution.end != End::Running => {
                Some(Execution { end: End::Stopped, end_of_command: End::Stopped, ..execution })
            }
            // With `run`, the client only passes on the status with which it was stopped.
            Some(execution)
                if run.end.is_a_failure() && !matches!(run.end, End::Exited(130 | 143)) =>
            {
                Some(of_the_command(execution.end))
            }
            None if run.end.is_a_failure() => Some(Execution {
                end_of_command: End::NotStarted,
                ..of_the_command(End::NotStarted)
            }),
            execution => execution,
        };
        self
    }

    pub fn describe(mut self, engine: &Engine) -> Result<Description> {
        let empty_mounts =
            Vec::from_iter(self.options.mounts().filter_map(|mount| self.if_empty(engine, mount)));
        let mut throwaway =
            Throwaway::new(engine, self.image.id(), self.options.clone(), &empty_mounts)?;
        let early = self.start_early(&throwaway);
        let own_files = || {
            let record = self.record.as_ref().filter(|record| record.instance().has_run);
            record.map_or(Ok(Vec::new()), |record| {
                container::own_files(engine, record, &self.options)
            })
        };
        let (answer, own_files) = side_by_side(|| self.read(&mut throwaway), own_files);
        let mut answer = answer.or_else(|error| {
            throwaway.skips_nested = true;
            self.gaps.push(
                "a mount or its working directory inside another mount has yet to be made".into(),
            );
            let is_for_that = error.root_cause().is::<NoMountPoint>();
            if is_for_that { self.read(&mut throwaway) } else { Err(error) }
        })?;
        let is_running =
            self.execution.as_ref().is_some_and(|execution| execution.end == End::Running);
        if is_running && !answer.has_read_a_process {
            let reason = "its processes could not be read";
            answer.program.libraries = Fact::unknown(reason);
            self.gaps.push(reason.into());
        }
        self.gaps.extend(
            throwaway.lacks_a_profile().then(|| "it has a seccomp profile of its own".into()),
        );
        self.gaps.extend(own_files.as_ref().err().map(|error| {
            format!("the files that it has added to its image could not be listed ({error})")
        }));
        throwaway.borrows_libc = answer.cannot_run_tests.is_some();

        let name = (self.instance.as_ref().map(|instance| &instance.name))
            .or(self.compose.as_ref().map(|service| &service.name))
            .unwrap_or(&self.options.image.text);
        let program = Program {
            source: Source::Container(name.clone()),
            execution: self.execution,
            untested: self.gaps.into_iter().map(Gap::Other).collect(),
            ..answer.program
        };
        let mut programs = answer.programs;
        programs.launch.account =
            answer.account.map(|(user, group, other_groups)| Account { user, group, other_groups });
        let is_absent = |device: &FilePath| device.0.starts_with('/') && !device.as_path().exists();
        let container = Container {
            absent_devices: self.options.devices().filter(is_absent).collect(),
            options: self.options,
            typed: self.typed,
            compose: self.compose,
            instance: self.instance,
            image_variables: self.image.variables(),
            empty_mounts,
            own_files: own_files.unwrap_or_default(),
            start_script: answer.start_script,
            has_unknown_program: answer.has_unknown_program,
            cannot_run_tests: answer.cannot_run_tests,
            ..Container::default()
        };
        Ok(Description {
            programs,
            site: Site::Container(throwaway.into(), early),
            program: Some(program),
            container: Some(container),
            python_startup: answer.python_startup,
            ..Description::default()
        })
    }

    /// Most programs keep their container's account and `PATH`, which only its record has.
    fn start_early(&self, throwaway: &Throwaway) -> EarlyStart {
        let Some(record) = &self.record else { return EarlyStart::default() };
        let (mut throwaway, mut launch) = (throwaway.clone(), Launch::default());
        throwaway.borrows_libc = false;
        for (name, value) in record.variables() {
            value.into_iter().for_each(|value| launch.set(&name, value));
        }
        EarlyStart::new(throwaway, &launch)
    }

    fn if_empty(&self, engine: &Engine, mount: Mount) -> Option<EmptyMount> {
        if !matches!(mount.kind, MountKind::Bind { .. })
            || !GPU_FILES.iter().any(|gpu_file| mount.is_of(gpu_file))
        {
            return None;
        }
        let record = self.record.as_ref().filter(|_| engine.is_docker_desktop);
        let found = match std::fs::metadata(&mount.source) {
            Err(error) if error.kind() == ErrorKind::NotFound => SourceState::Missing,
            Ok(source) if source.is_dir() => SourceState::Directory,
            // From Windows, the same path is one in Docker Desktop's own distribution.
            Ok(_) if container::is_a_directory_in(engine, record?, &mount.target) => {
                SourceState::NotInDockerDesktop
            }
            _ => return None,
        };
        Some(EmptyMount { source: mount.source.into(), target: mount.target, found })
    }

    /// Has a test container read the processes of the user's, or else follow its command.
    fn read(&self, throwaway: &mut Throwaway) -> Result<Answer> {
        let command =
            self.record.as_ref().map_or_else(|| self.image.command(&self.options), Record::command);
        let mut question = Question {
            variables: self.variables.clone().unwrap_or_default(),
            command,
            first_pid: None,
        };
        if let Some((record, pid)) =
            self.record.as_ref().and_then(|record| Some((record, record.first_pid()?)))
        {
            question.first_pid = Some(pid);
            let flags = [
                ("--pid", &*format!("container:{}", record.id())),
                ("--user", "0"),
                ("--cap-add", "SYS_PTRACE"),
            ];
            // Windows knows its processes by ids that other containers have too, so none is given.
            let meter = Meter::start(Arc::new(Vec::new), TIME_TO_START);
            if let Ok(mut answer) = inside::ask(
                throwaway,
                &flags.map(|(name, value)| Flag::new(name, value)),
                &question,
            ) {
                if let Some(activity) = &mut answer.program.activity {
                    activity.gpus = meter.read().of_the_last(activity.millis);
                }
                return Ok(answer);
            }
            // It may have ended since.
            question.first_pid = None;
        }
        let sets_variables = |flag: &&Flag| {
            ["env", "env-file", "env-host", "unsetenv", "unsetenv-all"].contains(&flag.long())
        };
        let flags =
            self.options.flags.iter().filter(|_| self.variables.is_none()).filter(sets_variables);
        inside::ask(throwaway, &Vec::from_iter(flags.cloned()), &question)
    }
}

pub fn files_of(engine: &Engine, image: &Image) -> Result<Install> {
    let mut throwaway = Throwaway::new(engine, image.id(), RunLine::default(), &[])?;
    Ok(inside::ask(&mut throwaway, &[], &Question::default())?.install)
}
