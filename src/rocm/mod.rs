//! The user's own ROCr, HIP and rocprofiler-sdk, loaded at run time. Only workers use this.
#![allow(unsafe_code)]

#[cfg(test)]
pub mod header_tests;
pub mod hip;
mod hip_api;
pub mod hsa;
mod hsa_api;
pub mod hsa_gpu;
pub mod profiler;

use std::error::Error;
use std::ffi::{CStr, c_void};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

use crate::workloads::Pinned;

/// Loads a library for the rest of the process's life. Its symbols are global, because librocdxg
/// calls back into ROCr by name.
pub fn load(path: &Path) -> Result<&'static Library> {
    // SAFETY: this runs the library's constructors, which may do anything. That is what a worker
    // is for.
    let library = unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) };
    Ok(Box::leak(Box::new(library.map_err(loader_error)?)))
}

/// The loader's own words, which libloading keeps in the source.
fn loader_error(error: libloading::Error) -> anyhow::Error {
    anyhow!(error.source().map_or(error.to_string(), ToString::to_string))
}

/// Pinned host memory from either runtime.
pub struct HostMemory {
    address: *mut c_void,
    size: usize,
}

impl HostMemory {
    /// # Safety
    /// `address` must be null, or valid for `size` bytes until this is handed back to be freed.
    unsafe fn new(address: *mut c_void, size: usize) -> Result<Self> {
        ensure!(
            !address.is_null() && address.cast::<u64>().is_aligned(),
            "ROCm returned no pinned memory"
        );
        // SAFETY: the caller answers for the memory, which may not have been written yet.
        unsafe { address.cast::<u8>().write_bytes(0, size) };
        Ok(Self { address, size })
    }
}

impl Pinned for HostMemory {
    fn words(&mut self) -> &mut [u64] {
        // SAFETY: `new` checked and filled the memory, and no copy outlasts its call.
        unsafe { std::slice::from_raw_parts_mut(self.address.cast(), self.size / size_of::<u64>()) }
    }
}

fn text(buffer: &[u8]) -> String {
    let bytes = CStr::from_bytes_until_nul(buffer).map_or(buffer, CStr::to_bytes);
    String::from_utf8_lossy(bytes).trim().to_owned()
}

/// A function's name, and the sizes of its result and its parameters.
#[cfg(test)]
type Prototype = (&'static str, usize, &'static [usize]);

/// Declares `Api`, a table of C functions, and the constants that go with them, under their C names.
macro_rules! bindings {
    (
        $(const $constant:ident: $constant_type:ty = $value:expr;)*
        $(fn $function:ident($($parameter:ident: $type:ty),*) -> $result:ty;)*
    ) => {
        $(#[allow(non_upper_case_globals)] pub const $constant: $constant_type = $value;)*

        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $function: unsafe extern "C" fn($($parameter: $type),*) -> $result,)*
        }

        impl Api {
            pub fn bind(library: &'static libloading::os::unix::Library) -> anyhow::Result<Self> {
                Ok(Self {
                    // SAFETY: the type is that of the header, as a test checks, and the library
                    // is never unloaded.
                    $($function: *unsafe { library.get(stringify!($function)) }
                        .map_err(super::loader_error)?,)*
                })
            }
        }

        #[cfg(test)]
        pub const CONSTANTS: &[(&str, i64)] = &[$((stringify!($constant), $constant as i64)),*];
        #[cfg(test)]
        pub const PROTOTYPES: &[super::Prototype] =
            &[$((stringify!($function), size_of::<$result>(), &[$(size_of::<$type>()),*])),*];
    };
}
use bindings;
