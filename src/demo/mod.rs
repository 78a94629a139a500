//! Recordings of the rig's machines. The rig's tests keep them true.

use anyhow::{Context, Result};
use rocdxg_doctor_checks::facts::Facts;

use crate::input::facts_in;

pub struct Recording {
    pub name: &'static str,
    pub about: &'static str,
    facts: &'static str,
}

pub static RECORDINGS: [Recording; 7] = [
    Recording {
        name: "windows-10",
        about: "Windows 10, where ROCm reports 4096 bytes free and large copies hang",
        facts: include_str!("windows-10.json"),
    },
    Recording {
        name: "healthy",
        about: "a Radeon on Windows 11, where everything works",
        facts: include_str!("healthy.json"),
    },
    Recording {
        name: "missing-vram",
        about: "a card on which 3 GB of VRAM seem to be missing",
        facts: include_str!("missing-vram.json"),
    },
    Recording {
        name: "pytorch-abort",
        about: "PyTorch aborts at its first GPU call",
        facts: include_str!("pytorch-abort.json"),
    },
    Recording {
        name: "apu-amd-smi",
        about: "an integrated GPU that works, though amd-smi does not see it",
        facts: include_str!("apu-amd-smi.json"),
    },
    Recording {
        name: "wrong-results",
        about: "native Linux, with results that are sometimes wrong",
        facts: include_str!("wrong-results.json"),
    },
    Recording {
        name: "three-faults",
        about: "three faults, each of which hides the next",
        facts: include_str!("three-faults.json"),
    },
];

impl Recording {
    pub fn facts(&self) -> Result<Facts> {
        facts_in(&serde_json::from_str(self.facts)?).context("the recording is damaged")
    }
}
