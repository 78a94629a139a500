//! Releases of Windows, ROCm, librocdxg and Ubuntu.

use crate::facts::{Gfx, Package, Runtime, Version, WindowsBuild};

pub const WINDOWS_11: u32 = WindowsBuild::FIRST_OF_11;
/// Windows 11 22H2, the first with WDDM 3.1 and so with segment types.
pub const WINDOWS_WITH_SEGMENT_TYPES: u32 = 22621;

pub const FIRST_ROCM_WITH_BRIDGE: Version = Version::new([7, 1]);
pub const INSTALLER_WITHOUT_WSL_USECASE: Version = Version::new([7, 2, 1]);
pub const DETECTION_ON_BY_DEFAULT: Version = Version::new([7, 13]);
/// The first ROCm seen with librocdxg built in its own tree, and packaged as amdrocm-wsl.
pub const FIRST_ROCM_WITH_IN_TREE_BRIDGE: Version = Version::new([7, 14]);
/// The first ROCm that is known to look for `librocdxg.so.1` too.
pub const FIRST_ROCM_WITH_VERSIONED_BRIDGE: Version = Version::new([10, 1]);
/// From this ROCm, librocdxg is part of the runtime's package, and the standalone one crashes it.
pub(crate) const FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE: Version = Version::new([10, 1]);
/// From this ROCm the runtime gives a GPU a generic instruction set beside its own, and HIP takes
/// such a GPU.
pub(crate) const FIRST_ROCM_WITH_GENERIC_ISA: Version = Version::new([6, 4]);

pub const BRIDGE_WITH_APU_FIX: Version = Version::new([1, 1, 2]);
/// Brought dids.conf, and the free-memory and teardown fixes for Windows 10.
pub const BRIDGE_WITH_WINDOWS_10_FIXES: Version = Version::new([1, 2, 1]);
pub const NEWEST_BRIDGE: Version = Version::new([1, 2, 2]);

/// Where, in the home directory, `setup` unpacks a release of librocdxg for containers.
pub const UNPACKED_BRIDGE: &str = ".local/share/librocdxg-";
pub const LEGACY_PACKAGE: &str = "hsa-runtime-rocr4wsl-amdgpu";
pub const WSL_AMD_SMI: &str = "/opt/rocm-wsl/bin/amd-smi";
/// That amd-smi comes with the standalone librocdxg, for which AMD lists ROCm 7.1 to 7.14.
pub(crate) const FIRST_ROCM_WITHOUT_WSL_AMD_SMI: Version = Version::new([10, 0]);
pub const SUPPORTED_UBUNTU: [&str; 3] = ["22.04", "24.04", "26.04"];

/// Whether AMD is known never to have published the legacy WSL runtime for `rocm`.
pub fn lacks_a_wsl_build(rocm: Version) -> bool {
    let published = [[6, 1, 3], [6, 2, 3], [6, 3, 2], [6, 3, 4], [6, 4, 1], [6, 4, 4]];
    rocm < FIRST_ROCM_WITH_BRIDGE
        && rocm != Version::new([6, 4, 2, 1])
        && !published.map(Version::new).contains(&rocm)
}

/// amdgpu-install is versioned as `7.2.1.70201` or `6.2.60203`, or else after the kernel driver,
/// as `30.30.1`. For those, this is the least that it can be.
pub(crate) fn release_of_installer(installer: &Package) -> Option<Version> {
    let number = installer.number()?;
    match number.parts() {
        [(30..), ..] => {
            let firsts: [(Version, Version); 3] = [
                (Version::new([31, 60]), FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE),
                (Version::new([31, 40]), FIRST_ROCM_WITH_IN_TREE_BRIDGE),
                (Version::new([30, 30, 1]), INSTALLER_WITHOUT_WSL_USECASE),
            ];
            firsts.into_iter().find(|(first, _)| number >= *first).map(|(_, rocm)| rocm)
        }
        [.., packed @ (10000..)] => {
            Some(Version::new([packed / 10000, packed / 100 % 100, packed % 100]))
        }
        _ => Some(number.truncated(3)),
    }
}

/// Whether `runtime` uses `/dev/dxg` without being told to. What is inside the file outranks the
/// release that its folder or package claims.
pub fn detects_dxg_by_default(runtime: &Runtime) -> Option<bool> {
    const HSA_OF_7_2: Version = Version::new([1, 18]);
    const HSA_OF_7_13: Version = Version::new([1, 21]);
    match runtime.hsa_version.map(|version| version.truncated(2)) {
        Some(version) if version >= HSA_OF_7_13 => Some(true),
        Some(version) if version <= HSA_OF_7_2 && !runtime.has_abi_handshake => Some(false),
        _ => runtime.rocm.map(|rocm| rocm >= DETECTION_ON_BY_DEFAULT),
    }
}

/// AMD's notes for ROCm 10.2.0 list memory faults and fence timeouts on WSL with these APUs.
pub(crate) fn has_the_apu_fault(rocm: Version, gfx: Gfx) -> bool {
    let is_that_release = rocm.truncated(2) == Version::new([10, 2])
        && rocm.parts().get(2).is_none_or(|patch| *patch == 0);
    is_that_release && matches!((gfx.major, gfx.minor, gfx.stepping), (11, 5, 0 | 1 | 3))
}

/// Whether the legacy runtime of `rocm` lacks `gfx`. It began with gfx1100, took the other cards
/// from 6.4.1, and never an APU.
pub(crate) fn legacy_runtime_lacks(rocm: Version, gfx: Gfx) -> bool {
    match (gfx.major, gfx.minor, gfx.stepping) {
        (11, 0, 0) => false,
        (11, 0, 1) | (12, 0, _) => rocm.truncated(2) < Version::new([6, 4]),
        _ => true,
    }
}

/// Whether ROCr of this release is known to crash on this standalone librocdxg.
pub(crate) fn crash_together(rocm: Version, bridge: Version) -> bool {
    rocm >= FIRST_ROCM_WITHOUT_STANDALONE_BRIDGE
        || (rocm >= Version::new([7, 13]) && bridge <= Version::new([1, 1, 1]))
        || (rocm >= Version::new([7, 12]) && bridge <= Version::new([1, 1, 0]))
}
