//! What a workload needs of a route to the GPU.

use std::ffi::c_void;

use anyhow::Result;

/// An error that is the doctor's limit, not the machine's fault.
#[derive(Debug)]
pub struct Untestable(pub String);

impl std::fmt::Display for Untestable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Device memory.
pub struct Buffer {
    pub address: *mut c_void,
    pub size: usize,
}

pub trait Gpu {
    fn allocate(&self, size: usize) -> Result<Buffer>;
    fn upload(&self, to: &Buffer, from: &[f32]) -> Result<()>;
    /// Starts `c = a * b` on three n-by-n matrices.
    fn dispatch(&self, matrices: &[Buffer; 3], n: u32) -> Result<()>;
    fn wait(&self) -> Result<()>;
    fn download(&self, to: &mut [f32], from: &Buffer) -> Result<()>;
    fn free(&self, buffer: Buffer) -> Result<()>;
}
