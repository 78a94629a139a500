//! AMD's Windows drivers. Their numbers do not rise with their dates across branches, so a driver
//! is judged only by the Adrenalin release that it is known to belong to.

use crate::facts::{Adapter, Version};

/// The oldest release that is reported to work with librocdxg.
pub const OLDEST_FOR_BRIDGE: Version = Version::new([26, 2, 2]);
/// AMD names a driver of its own for ROCm 10.1, 26.10.41.05. This is the first usual release after
/// it, and is reported to work.
pub(crate) const OLDEST_FOR_ROCM_10_1: Version = Version::new([26, 10, 1]);

/// The last two parts of a 32.0 driver version, and its Adrenalin release.
const ADRENALIN: &[([u32; 2], [u32; 3])] = &[
    ([13031, 3015], [25, 3, 1]),
    ([23017, 1001], [26, 1, 1]),
    ([23027, 2005], [26, 2, 2]),
    ([23033, 1002], [26, 3, 1]),
    ([22042, 14002], [26, 3, 1]),
    ([31007, 1017], [26, 5, 1]),
    ([31007, 5012], [26, 5, 2]),
    ([31021, 5001], [26, 6, 4]),
    ([21045, 1000], [26, 7, 1]),
    ([31041, 1004], [26, 8, 1]),
    ([31041, 3013], [26, 9, 1]),
    ([32015, 2008], [26, 9, 2]),
    ([32015, 7029], [26, 10, 1]),
    ([32015, 12012], [26, 10, 2]),
    ([32029, 2010], [26, 11, 2]),
];

/// Each legacy ROCm for WSL, and the Adrenalin release that it was paired with.
const LEGACY_PAIRS: &[([u32; 3], [u32; 3])] = &[
    ([6, 1, 3], [24, 6, 1]),
    ([6, 2, 3], [24, 12, 1]),
    ([6, 3, 4], [25, 3, 1]),
    ([6, 4, 1], [25, 6, 1]),
    ([6, 4, 2], [25, 8, 1]),
    ([6, 4, 4], [25, 8, 1]),
    ([7, 2, 0], [26, 1, 1]),
];

pub fn adrenalin(driver: Version) -> Option<Version> {
    let is_it = |[branch, build]: [u32; 2]| driver == Version::new([32, 0, branch, build]);
    ADRENALIN.iter().find(|(number, _)| is_it(*number)).map(|(_, name)| Version::new(*name))
}

pub fn paired_with_legacy(rocm: Version) -> Option<Version> {
    let pair = LEGACY_PAIRS.iter().find(|(known, _)| Version::new(*known) == rocm.truncated(3));
    pair.map(|(_, adrenalin)| Version::new(*adrenalin))
}

/// An adapter in one line, with the names that the tables have for its target and its driver.
pub(crate) fn describe(adapter: &Adapter) -> String {
    let mut parts = vec![format!("{}: {}", adapter.index, adapter.label())];
    parts.extend(adapter.ids.known().map(|ids| format!("{}:{}", ids.vendor, ids.device)));
    parts.extend(adapter.gfx().map(|gfx| gfx.to_string()));
    parts.extend(adapter.is_software().then(|| "software".into()));
    parts.extend(adapter.driver.known().map(|driver| match adrenalin(*driver) {
        Some(release) if adapter.is_amd() => format!("driver {driver} (Adrenalin {release})"),
        _ => format!("driver {driver}"),
    }));
    parts.join(", ")
}
