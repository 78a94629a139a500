//! HIP, used as PyTorch and llama.cpp use it.

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::ptr::null_mut;

use anyhow::{Result, bail, ensure};
use rocdxg_doctor_checks::facts::{Bytes, Device};
use zerocopy::IntoBytes;

use super::HostMemory;
use super::hip_api::*;
use crate::workloads::kernels::{self, Kernel};
use crate::workloads::{Buffer, Direction, Gpu, Pinned, Untestable};

/// Calls a HIP function, and turns its status into an error that names it.
macro_rules! hip {
    ($hip:expr, $function:ident($($argument:expr),*)) => {
        $hip.check(stringify!($function), ($hip.api.$function)($($argument),*))
    };
}

/// HIP 6.4, as `hipRuntimeGetVersion` gives it.
const FIRST_WITH_GENERIC_TARGETS: i32 = 60_400_000;

/// Whether HIP's age explains `status`. A HIP of any age gives the same codes when it cannot build
/// or load a module at all, as with a broken comgr or a failed allocation.
fn is_too_old_for(kernel: &Kernel, status: Status, version: Option<i32>) -> bool {
    [hipErrorInvalidImage, hipErrorNoBinaryForGpu, hipErrorInvalidKernelFile].contains(&status)
        && kernel.target.ends_with("-generic")
        && version.is_some_and(|version| version < FIRST_WITH_GENERIC_TARGETS)
}

pub struct Hip {
    api: Api,
}

impl Hip {
    pub fn load(path: &Path) -> Result<Self> {
        Ok(Self { api: Api::bind(super::load(path)?)? })
    }

    fn check(&self, function: &str, status: Status) -> Result<()> {
        if status == hipSuccess {
            return Ok(());
        }
        // SAFETY: it returns a static C string for any status.
        let name =
            unsafe { (self.api.hipGetErrorName)(status).as_ref().map(|name| CStr::from_ptr(name)) };
        bail!("{function} returned {} ({status})", name.unwrap_or(c"an error").to_string_lossy())
    }

    fn version(&self) -> Option<i32> {
        let mut version = 0;
        // SAFETY: `version` is a valid output.
        unsafe { hip!(self, hipRuntimeGetVersion(&raw mut version)) }.ok().map(|()| version)
    }

    /// Starts HIP, and counts its devices.
    pub fn init(&self) -> Result<i32> {
        let mut count = 0;
        // SAFETY: `count` is a valid output.
        unsafe {
            hip!(self, hipInit(0))?;
            hip!(self, hipGetDeviceCount(&raw mut count))?;
        }
        Ok(count)
    }

    pub fn describe(&self, device: i32) -> Result<Device> {
        let (mut name, mut address) = ([0u8; 256], [0u8; 64]);
        let (mut free, mut total) = (0, 0);
        // SAFETY: each buffer is passed with its own length, and the sizes are valid outputs.
        let memory = unsafe {
            hip!(self, hipSetDevice(device))?;
            hip!(self, hipDeviceGetName(name.as_mut_ptr(), name.len() as i32, device))?;
            hip!(self, hipDeviceGetPCIBusId(address.as_mut_ptr(), address.len() as i32, device))?;
            hip!(self, hipMemGetInfo(&raw mut free, &raw mut total)).ok()
        };
        // The address is domain:bus:device.function.
        let bus = super::text(&address)
            .split(':')
            .nth(1)
            .and_then(|bus| u32::from_str_radix(bus, 16).ok());
        Ok(Device {
            name: super::text(&name),
            bus,
            free: memory.map(|()| Bytes(free as u64)),
            total: memory.map(|()| Bytes(total as u64)),
            ..Device::default()
        })
    }

    pub fn prepare(&self, device: i32, kernel: &'static Kernel) -> Result<HipGpu<'_>> {
        let (mut module, mut function) = (null_mut(), null_mut());
        // SAFETY: the code object is a static, complete ELF file, and both outputs are valid.
        unsafe {
            hip!(self, hipSetDevice(device))?;
            let status = (self.api.hipModuleLoadData)(&raw mut module, kernel.code.as_ptr());
            if status != hipSuccess && is_too_old_for(kernel, status, self.version()) {
                bail!(Untestable(format!(
                    "this HIP cannot load the doctor's GPU code for {} ({status})",
                    kernel.target
                )));
            }
            self.check("hipModuleLoadData", status)?;
            hip!(self, hipModuleGetFunction(&raw mut function, module, kernels::NAME.as_ptr()))?;
        }
        let gpu = HipGpu { hip: self, module, function };
        // HIP compiles its own kernels at its first copy, which can take seconds. That belongs in
        // this stage's long allowance, not in a product's.
        let word = gpu.allocate(size_of::<f32>())?;
        gpu.upload(&word, &[0; size_of::<f32>()])?;
        gpu.free(word)?;
        Ok(gpu)
    }
}

pub struct HipGpu<'a> {
    hip: &'a Hip,
    module: Object,
    function: Object,
}

impl HipGpu<'_> {
    pub fn close(self) -> Result<()> {
        // SAFETY: no work is in flight, and this consumes the only copy of the handle.
        unsafe { hip!(self.hip, hipModuleUnload(self.module)) }
    }
}

impl Gpu for HipGpu<'_> {
    type Pinned = HostMemory;

    fn free_memory(&self) -> Option<Bytes> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are valid outputs.
        unsafe { hip!(self.hip, hipMemGetInfo(&raw mut free, &raw mut total)) }.ok()?;
        Some(Bytes(free as u64))
    }

    fn allocate(&self, size: usize) -> Result<Buffer> {
        let mut address = null_mut();
        // SAFETY: `address` is a valid output.
        unsafe { hip!(self.hip, hipMalloc(&raw mut address, size)) }?;
        Ok(Buffer { address, size })
    }

    fn upload(&self, to: &Buffer, from: &[u8]) -> Result<()> {
        ensure!(size_of_val(from) == to.size, "the data and its buffer differ in size");
        // SAFETY: the sizes are equal, and hipMemcpy is done with `from` when it returns.
        unsafe {
            hip!(
                self.hip,
                hipMemcpy(to.address, from.as_ptr().cast(), to.size, hipMemcpyHostToDevice)
            )
        }
    }

    fn download(&self, to: &mut [u8], from: &Buffer) -> Result<()> {
        ensure!(size_of_val(to) == from.size, "the data and its buffer differ in size");
        // SAFETY: the sizes are equal, and hipMemcpy is done with `to` when it returns.
        unsafe {
            hip!(
                self.hip,
                hipMemcpy(to.as_mut_ptr().cast(), from.address, from.size, hipMemcpyDeviceToHost)
            )
        }
    }

    fn dispatch(&self, matrices: &[Buffer; 3], mut n: u32) -> Result<()> {
        let [mut a, mut b, mut c] = matrices.each_ref().map(|buffer| buffer.address);
        let (groups, edge) = (kernels::work_groups(n), kernels::WORK_GROUP_EDGE);
        let mut parameters: [*mut c_void; 4] =
            [(&raw mut a).cast(), (&raw mut b).cast(), (&raw mut c).cast(), (&raw mut n).cast()];
        // SAFETY: the parameters match the kernel's, and HIP copies them before it returns.
        unsafe {
            hip!(
                self.hip,
                hipModuleLaunchKernel(
                    self.function,
                    groups,
                    groups,
                    1,
                    edge,
                    edge,
                    1,
                    0,
                    null_mut(),
                    parameters.as_mut_ptr(),
                    null_mut()
                )
            )
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: it takes no arguments.
        unsafe { hip!(self.hip, hipDeviceSynchronize()) }
    }

    fn free(&self, buffer: Buffer) -> Result<()> {
        // SAFETY: this consumes the buffer.
        unsafe { hip!(self.hip, hipFree(buffer.address)) }
    }

    fn copy(&self, to: &Buffer, from: &Buffer) -> Result<()> {
        ensure!(to.size == from.size, "the two buffers differ in size");
        // SAFETY: the sizes are equal.
        unsafe {
            hip!(self.hip, hipMemcpy(to.address, from.address, to.size, hipMemcpyDeviceToDevice))
        }?;
        // This kind of copy may return before it is done.
        self.wait()
    }

    fn allocate_pinned(&self, size: usize) -> Result<HostMemory> {
        let mut address = null_mut();
        // SAFETY: `address` is a valid output, and then holds `size` bytes until hipHostFree.
        unsafe {
            hip!(self.hip, hipHostMalloc(&raw mut address, size, hipHostMallocDefault))?;
            HostMemory::new(address, size)
        }
    }

    /// HIP knows its own pinned memory by the address.
    fn copy_pinned(
        &self,
        direction: Direction,
        device: &Buffer,
        host: &mut HostMemory,
    ) -> Result<()> {
        match direction {
            Direction::Upload => self.upload(device, host.words().as_bytes()),
            Direction::Download => self.download(host.words().as_mut_bytes(), device),
        }
    }

    fn free_pinned(&self, host: HostMemory) -> Result<()> {
        // SAFETY: this consumes the memory.
        unsafe { hip!(self.hip, hipHostFree(host.address)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hip_from_before_generic_targets_may_refuse_our_kernel() {
        let is_excused = |target, status, version| {
            is_too_old_for(kernels::named(target).unwrap(), status, version)
        };
        let (hip_6_3, hip_6_4) = (Some(60_342_134), Some(60_443_482));
        assert!(is_excused("gfx11-generic", hipErrorNoBinaryForGpu, hip_6_3));
        assert!(!is_excused("gfx11-generic", hipErrorNoBinaryForGpu, hip_6_4));
        assert!(!is_excused("gfx11-generic", hipErrorNoBinaryForGpu, None));
        assert!(!is_excused("gfx1100", hipErrorNoBinaryForGpu, hip_6_3));
        let out_of_memory = 2;
        assert!(!is_excused("gfx11-generic", out_of_memory, hip_6_3));
    }
}
