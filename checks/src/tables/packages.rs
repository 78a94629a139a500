//! The recipes: every pin and address that `setup` and the fixes install from. An unpinned install
//! takes whatever AMD released last, and that may not fit what is already on the machine.

use std::collections::BTreeSet;

use super::releases::SUPPORTED_UBUNTU;
use crate::facts::{Gfx, Version};

/// AMD's builds of PyTorch for one ROCm release. They bring that ROCm with them.
pub(crate) struct Wheels {
    pub rocm: Version,
    pub torch: &'static str,
    pub torchvision: &'static str,
    pub torchaudio: &'static str,
}

impl Wheels {
    const fn new(
        rocm: [u32; 3],
        torch: &'static str,
        torchvision: &'static str,
        torchaudio: &'static str,
    ) -> Self {
        Self { rocm: Version::new(rocm), torch, torchvision, torchaudio }
    }

    /// Each package's name and its requirement for pip. With no target, it gets every kernel.
    pub fn pins(&self, targets: impl IntoIterator<Item = Gfx>) -> [(&'static str, String); 3] {
        let extras = BTreeSet::from_iter(targets.into_iter().map(|gfx| format!("device-{gfx}")));
        let kernels = match Vec::from_iter(extras).join(",") {
            none if none.is_empty() => "[device-all]".into(),
            extras => format!("[{extras}]"),
        };
        let all = [
            ("torch", &*kernels, self.torch),
            ("torchvision", &kernels, self.torchvision),
            ("torchaudio", "", self.torchaudio),
        ];
        all.map(|(name, extra, wheel_version)| {
            (name, format!("{name}{extra}=={wheel_version}+rocm{}", self.rocm))
        })
    }
}

pub(crate) const WHEEL_INDEX: &str = "https://stable.repo.amd.com/rocm/whl-next/";
/// Under this, PyTorch has an index for each of its own builds, such as `cu128`.
pub(crate) const PYTORCH_INDEXES: &str = "https://download.pytorch.org/whl";
/// The oldest and the newest Python that the wheels are built for.
pub(crate) const WHEEL_PYTHONS: [Version; 2] = [Version::new([3, 10]), Version::new([3, 14])];
/// The Python of a new environment, and the Ubuntu release that has it as its own.
pub(crate) const PYTHON: Version = Version::new([3, 12]);
pub(crate) const USUAL_UBUNTU: Ubuntu = UBUNTUS[1];
pub(crate) const UV_INSTALLER: &str = "https://astral.sh/uv/install.sh";
/// What the wheels need from the distribution, as apt and as dnf call it.
pub(crate) const WHEEL_LIBRARIES: [[&str; 2]; 2] =
    [["libatomic1", "libatomic"], ["libquadmath0", "libquadmath"]];

/// Not 10.2.0, which has a known fault on WSL with gfx1150, gfx1151 and gfx1153.
pub(crate) const RECOMMENDED_WHEELS: Wheels =
    Wheels::new([10, 1, 0], "2.14.0", "0.29.0a0", "2.11.0.3");

/// The releases whose wheels have a librocdxg of their own, oldest first.
pub(crate) static WHEELS: [Wheels; 3] = [
    Wheels::new([10, 0, 0], "2.13.0", "0.28.0", "2.11.0.2"),
    RECOMMENDED_WHEELS,
    Wheels::new([10, 2, 0], "2.15.0", "0.29.2", "2.11.1"),
];

/// A release of Ubuntu that AMD has packages for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Ubuntu {
    pub version: &'static str,
    pub codename: &'static str,
    pub has_standalone_rocm: bool,
}

pub(crate) const UBUNTUS: [Ubuntu; 3] = [
    Ubuntu { version: SUPPORTED_UBUNTU[0], codename: "jammy", has_standalone_rocm: true },
    Ubuntu { version: SUPPORTED_UBUNTU[1], codename: "noble", has_standalone_rocm: true },
    Ubuntu { version: SUPPORTED_UBUNTU[2], codename: "resolute", has_standalone_rocm: false },
];

/// The last ROCm that works with the standalone librocdxg and that amdgpu-install has, with that
/// installer's file.
pub(crate) const STANDALONE_ROCM: Version = Version::new([7, 2, 4]);
pub(crate) const STANDALONE_INSTALLER: &str = "amdgpu-install_7.2.4.70204-1_all.deb";
pub(crate) const STANDALONE_REPOSITORY: &str = "https://repo.radeon.com";
pub(crate) const BRIDGE_DOWNLOADS: &str = "https://github.com/ROCm/librocdxg/releases/download";
/// AMD's PyTorch for that ROCm, which uses the system's libraries: each wheel's name, version and
/// build. torch is first.
pub(crate) const STANDALONE_WHEELS: [[&str; 3]; 4] = [
    ["torch", "2.9.1", "lw.git39497456"],
    ["torchvision", "0.24.0", "gitb919bd0c"],
    ["torchaudio", "2.9.0", "gite3c6ee2b"],
    ["triton", "3.5.1", "gita272dfa8"],
];

/// Whether `gfx` came to AMD's list for WSL, or to users' reports, only after that release.
pub(crate) fn needs_a_later_rocm(gfx: Gfx) -> bool {
    matches!(
        (gfx.major, gfx.minor, gfx.stepping),
        (11, 0, 2..) | (11, 5, 2..) | (12, 1.., _) | (13.., ..)
    )
}

/// The release to take from AMD's own apt repository, whose packages include librocdxg.
pub(crate) const PACKAGED_ROCM: Version = RECOMMENDED_WHEELS.rocm;
pub(crate) const APT_REPOSITORY: &str = "https://stable.repo.amd.com/rocm";

/// AMD's images with PyTorch, for the two releases above.
pub(crate) const PACKAGED_IMAGE: &str =
    "rocm/pytorch:rocm10.1.0_ubuntu24.04_py3.12_pytorch_release_2.14.0";
pub(crate) const STANDALONE_IMAGE: &str =
    "rocm/pytorch:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0";

pub(crate) const OLLAMA_SITE: &str = "https://ollama.com";
/// A release whose bundle is ROCm 7.2, and so goes with the standalone librocdxg.
pub(crate) const OLLAMA: &str = "0.40.6";
/// The first release with such a bundle. Before it, the bundle was ROCm 6.3.
pub(crate) const OLDEST_OLLAMA: &str = "0.18.0";
/// The targets that AMD supports on WSL and that this bundle has no kernels for.
pub(crate) const NOT_IN_OLLAMA: [Gfx; 2] = [Gfx::new(11, 5, 2), Gfx::new(11, 5, 3)];

/// The value of `HSA_OVERRIDE_GFX_VERSION` with which users run `gfx` on ROCm 7.2, whose libraries
/// have no kernels for it.
pub(crate) fn override_for_7_2(gfx: Gfx) -> Option<&'static str> {
    match (gfx.major, gfx.minor, gfx.stepping) {
        (10, 3, 1..) => Some("10.3.0"),
        (11, 0, 3) => Some("11.0.0"),
        _ => None,
    }
}

/// vLLM's index for one release. The root index has only the newest.
pub(crate) const VLLM: &str = "0.29.0+rocm723";
pub(crate) const VLLM_INDEX: &str = "https://wheels.vllm.ai/rocm/0.29.0/rocm723";
pub(crate) const VLLM_PYTHON: Version = Version::new([3, 12]);
pub(crate) const VLLM_ROCM: Version = Version::new([7, 2]);
