//! `sgemm.cl`, compiled ahead by `build` so that users need no compiler.

use std::ffi::CStr;

pub const NAME: &CStr = c"sgemm";
pub const DESCRIPTOR: &CStr = c"sgemm.kd";
pub const WORK_GROUP_EDGE: u32 = 16;

pub struct Kernel {
    pub target: &'static str,
    pub code: &'static [u8],
}

/// The runtimes read an ELF file's headers in place, so it must be aligned.
#[repr(C, align(64))]
struct Aligned<T: ?Sized>(T);

macro_rules! kernels {
    ($($target:literal),*) => {
        &[$(Kernel {
            target: $target,
            code: {
                const CODE: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!($target, ".hsaco")));
                &CODE.0
            },
        }),*]
    };
}

/// In order of preference. A runtime lists a generic target only if it can load one.
static KERNELS: &[Kernel] = kernels![
    "gfx9-generic",
    "gfx9-4-generic",
    "gfx10-1-generic",
    "gfx10-3-generic",
    "gfx11-generic",
    "gfx12-generic",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx1030",
    "gfx1100",
    "gfx1101",
    "gfx1200",
    "gfx1201"
];

pub fn named(target: &str) -> Option<&'static Kernel> {
    KERNELS.iter().find(|kernel| kernel.target == target)
}

/// The kernel for an agent with these ISAs, which look like `amdgcn-amd-amdhsa--gfx906:xnack-`.
pub fn for_isas(isas: &[String]) -> Option<&'static Kernel> {
    let targets: Vec<_> =
        isas.iter().filter_map(|isa| isa.split_once("--")?.1.split(':').next()).collect();
    KERNELS.iter().find(|kernel| targets.contains(&kernel.target))
}

/// How many work-groups cover one edge of an n-by-n matrix.
pub fn work_groups(n: u32) -> u32 {
    n.div_ceil(WORK_GROUP_EDGE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_targets_are_preferred_and_unknown_gpus_get_none() {
        let choice = |targets: &[&str]| {
            let isas: Vec<_> = targets.iter().map(|t| format!("amdgcn-amd-amdhsa--{t}")).collect();
            for_isas(&isas).map(|kernel| kernel.target)
        };
        assert_eq!(choice(&["gfx1100", "gfx11-generic"]), Some("gfx11-generic"));
        assert_eq!(choice(&["gfx906:sramecc+:xnack-"]), Some("gfx906"));
        assert_eq!(choice(&["gfx1310", "gfx13-generic"]), None);
    }
}
