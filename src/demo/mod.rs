//! Recordings of the rig's machines. The rig's tests keep them true.

use anyhow::{Context, Result};
use rocdxg_doctor_checks::facts::Facts;

pub struct Recording {
    pub name: &'static str,
    pub about: &'static str,
    facts: &'static str,
}

pub static RECORDINGS: [Recording; 7] = [
    Recording {
        name: "a",
        about: "Windows 10, with 4096 bytes free and a hang past 512x512",
        facts: include_str!("case-a.json"),
    },
    Recording {
        name: "a2",
        about: "the same card on Windows 11, healthy",
        facts: include_str!("case-a2.json"),
    },
    Recording {
        name: "b",
        about: "3 GB of VRAM that seem to be missing",
        facts: include_str!("case-b.json"),
    },
    Recording {
        name: "c",
        about: "PyTorch aborting at its first GPU call",
        facts: include_str!("case-c.json"),
    },
    Recording {
        name: "d",
        about: "a working APU whose amd-smi sees no GPU",
        facts: include_str!("case-d.json"),
    },
    Recording {
        name: "e",
        about: "native Linux, with results that are sometimes wrong",
        facts: include_str!("case-e.json"),
    },
    Recording {
        name: "stacked",
        about: "three faults, each hiding the next",
        facts: include_str!("stacked.json"),
    },
];

impl Recording {
    pub fn facts(&self) -> Result<Facts> {
        serde_json::from_str(self.facts).context("the recording is damaged")
    }
}
