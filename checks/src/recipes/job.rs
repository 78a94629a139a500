//! A recipe as it is put together.

use super::card::Card;
use super::script::{Script, require};
use crate::advice::Fix;
use crate::evidence::stack::Stack;
use crate::facts::{EnvChange, Generation, Runtime, Version};
use crate::tables::packages::{Ubuntu, override_for_7_2};
use crate::tables::releases::DETECTION_ON_BY_DEFAULT;
use crate::variables::{DETECTION, GFX_OVERRIDE};

pub(crate) struct InstallJob<'a> {
    pub card: &'a Card,
    /// The system that the script is for, with the card as its GPU.
    pub stack: Stack,
    pub script: Script,
    /// Whether a step before the last one runs the doctor.
    pub needs_the_doctor: bool,
    /// What the user must do before the script, which it cannot.
    pub first: Vec<Fix>,
    /// What the script takes away or passes over, in whole sentences. Every command says these.
    pub cautions: Vec<String>,
    pub notes: Vec<String>,
    /// The commands that say how to go on, once the test has passed.
    pub afterwards: Vec<String>,
}

/// What a purpose says of its steps.
pub(crate) struct Outline {
    /// Completes "The script".
    pub effect: String,
    /// Who has confirmed it, in whole sentences.
    pub confirmation: &'static str,
    /// The release that the GPU is reached with, if it is known.
    pub rocm: Option<Version>,
    /// The commands that end in `rocdxg-doctor run`.
    pub test: Vec<String>,
}

/// Why there is no script for this system.
pub(crate) enum Obstacle {
    /// A new distribution would do. The text says why this one will not, as a clause.
    Distribution(&'static str),
    /// None would. The text says why, in sentences, and the fix what to do instead.
    NoScript(String, Box<Fix>),
}

impl Obstacle {
    pub const CLASH: Self =
        Self::Distribution("the install would conflict with the ROCm that is already here");
    pub const NO_PACKAGES: Self =
        Self::Distribution("AMD has no WSL packages for this GPU on this distribution");

    pub fn no_script(why: String, instead: &str) -> Self {
        Self::NoScript(why, Fix::new("take-another-way", instead).into())
    }
}

impl<'a> InstallJob<'a> {
    pub fn new(card: &'a Card, stack: Stack) -> Self {
        let stack = Stack { gfx: card.gfx, device_id: card.device_ids.first().copied(), ..stack };
        let (script, first, cautions, notes, afterwards) = Default::default();
        Self { card, stack, script, needs_the_doctor: false, first, cautions, notes, afterwards }
    }

    pub fn step(&mut self, step: Fix) {
        self.script.steps.push(step);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub fn system_runtime(&self, generation: Generation) -> Option<&Runtime> {
        self.stack.system_runtime().filter(|runtime| runtime.generation == generation)
    }

    /// A script that takes AMD's packages for one release of Ubuntu must run on no other.
    pub fn require_ubuntu(&mut self, Ubuntu { version, codename, .. }: Ubuntu) {
        let test = format!("grep -qsx VERSION_CODENAME={codename} /etc/os-release");
        self.script.guard(require(&test, &format!("This script is for Ubuntu {version}.")));
    }

    pub fn refuse_sudo(&mut self) {
        self.script.guard(require(
            r#"[[ $(id -u) != 0 || -z ${SUDO_USER-} ]]"#,
            "Run this without sudo, so that what it sets up is your own.",
        ));
    }

    /// The variables that a program needs in order to use the card through `rocm`.
    pub fn variables(&self, rocm: Option<Version>) -> Vec<EnvChange> {
        if rocm >= Some(DETECTION_ON_BY_DEFAULT) {
            return Vec::new();
        }
        let target = self.card.gfx.and_then(override_for_7_2);
        let target = target.map(|value| EnvChange::set(GFX_OVERRIDE, value));
        [EnvChange::set(DETECTION, "1")].into_iter().chain(target).collect()
    }
}
