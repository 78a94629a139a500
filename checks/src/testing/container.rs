//! A machine whose run is about a container.

use super::Machine;
use crate::containers::pasted_line;
use crate::corrections;
use crate::facts::{Container, End, Execution, Program, Source, WslBridge, WslFiles};

impl Machine {
    /// A healthy machine, on which all tests pass in a container that `line` starts.
    pub fn container(line: &str) -> Self {
        Self::healthy().in_a_container(line)
    }

    /// What is installed on it, and its trials, become those of the container.
    pub fn in_a_container(mut self, line: &str) -> Self {
        let options = pasted_line(line).unwrap();
        let bridge = WslBridge {
            path: "/opt/rocm/lib/librocdxg.so".into(),
            device_list: None,
            is_too_old: false,
        };
        let in_wsl = WslFiles {
            dxcore: Some("/usr/lib/wsl/lib/libdxcore.so".into()),
            bridges: vec![bridge],
            legacy_runtime: None,
        };
        let absent_devices = options.native_devices().collect();
        self.facts.program =
            Some(Program::new(Source::Container("app".into()), "/usr/bin/app".into()));
        self.facts.container = Some(Container {
            typed: Some(options.clone()),
            options,
            absent_devices,
            in_wsl,
            ..Container::default()
        });
        self
    }

    pub fn its_container(mut self, change: impl FnOnce(&mut Container)) -> Self {
        change(self.facts.container.as_mut().unwrap());
        self
    }

    pub fn refused(mut self, error: &str) -> Self {
        corrections::after_a_refusal(&mut self.facts, error);
        self
    }

    /// /dev/dxg did not open in a test container.
    pub fn closed(mut self) -> Self {
        corrections::after_a_closed_device(&mut self.facts, "no such file");
        self
    }

    /// An earlier test container had the files and the trials of `other`.
    pub fn found(mut self, other: Self) -> Self {
        let mut earlier = self.facts.clone();
        (earlier.install, earlier.trials) = (other.facts.install, other.facts.trials);
        corrections::after_the_trials(&mut earlier);
        self.facts.container = earlier.container;
        self
    }

    pub fn logging(self, end: End, output: &str) -> Self {
        let (lines, messages) = (output.lines().map(String::from), Self::log(output).facts.log);
        self.program(|program| {
            program.execution = Some(Execution::unwatched(end, lines.collect(), messages.unwrap()))
        })
    }
}
