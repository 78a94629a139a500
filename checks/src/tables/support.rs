//! How far each GPU target gets on WSL.

use serde::Serialize;

use super::devices;
use crate::facts::{Adapter, Gfx};

/// The best is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Support {
    /// It is in AMD's list for WSL.
    Supported,
    /// It is not, and users report that it works.
    WorksByReport,
    /// The tables do not have it, so it may be newer than they are.
    Unknown,
    /// It works for some users, and hangs for others.
    Disputed,
    /// librocdxg does not list it, and we found no report of success.
    NoKnownPath,
}

impl Support {
    pub fn of(gfx: Option<Gfx>) -> Self {
        let Some(gfx) = gfx else { return Self::Unknown };
        match (gfx.major, gfx.minor, gfx.stepping) {
            (11, 0, 0 | 1) | (11, 5, 0..=3) | (12, 0, 0 | 1) => Self::Supported,
            (11, 0, 2 | 3) => Self::WorksByReport,
            (11.., ..) => Self::Unknown,
            // These need a line in dids.conf, which takes an id.
            (10, 3, _) if devices::all().any(|model| model.gfx == gfx) => Self::Disputed,
            _ => Self::NoKnownPath,
        }
    }
}

/// The GPU to install for. A card comes before an APU, unless it is the less likely to work.
pub(crate) fn best<'a>(gpus: impl Iterator<Item = &'a Adapter>) -> Option<&'a Adapter> {
    gpus.min_by_key(|gpu| {
        let (support, is_apu) = (Support::of(gpu.gfx()), gpu.is_apu());
        // An APU that the tables lack is more often a desktop processor's small one than a new one.
        let doubt = match support {
            Support::Unknown if is_apu => Support::Disputed,
            _ => support.max(Support::Unknown),
        };
        (doubt, is_apu, support)
    })
}
