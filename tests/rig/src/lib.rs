//! The rig: a private root file system in which the unmodified doctor meets real ROCr and HIP, with
//! stand-ins below them. See docs/rig.md.

pub mod boot;
mod engines;
mod enter;
mod machine;
pub mod recordings;
mod tar_pit;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
pub use enter::{MISUSE_STATUS, enter};
pub use machine::Machine;

/// The rig's own folder in the checkout.
pub fn home() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// What `tests/rig/fetch` has brought.
pub struct Packages(PathBuf);

impl Packages {
    pub fn locate() -> Result<Self> {
        let store =
            std::env::var_os("RIG_PACKAGES").map_or(home().join("../../target/rig"), PathBuf::from);
        ensure!(
            store.join("stamp").exists(),
            "the rig's packages are missing: run tests/rig/fetch"
        );
        Ok(Self(store.canonicalize()?))
    }

    /// The `/usr` of one layer of Debian's packages.
    pub fn debian(&self, layer: &str) -> PathBuf {
        self.0.join("debian").join(layer).join("usr")
    }

    pub fn conda(&self, environment: &str) -> PathBuf {
        self.0.join("conda").join(environment)
    }
}
