//! The matrix test's operations on bare ROCr: a queue, our kernel, and copies made the way HIP makes them.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, bail, ensure};
use rocdxg_doctor_checks::facts::{Bytes, Step};

use super::HostMemory;
use super::hsa::{Agent, Runtime, hsa};
use super::hsa_api::*;
use crate::channel::Channel;
use crate::workloads::kernels::{self, Kernel};
use crate::workloads::{Buffer, Direction, Gpu, Untestable};

const STAGING_SIZE: usize = 1 << 20;
/// Room for the kernel's 28 bytes of arguments.
const KERNARG_SIZE: usize = 64;

pub struct HsaGpu<'a> {
    runtime: &'a Runtime,
    channel: &'a Channel,
    cpu: Handle,
    gpu: Agent,
    vram: Handle,
    /// Larger copies pin the caller's pages. With `None`, all are staged.
    pin_above: Option<Bytes>,
    code: Code,
    queue: *mut Queue,
    signal: Handle,
    kernargs: *mut c_void,
    staging: *mut c_void,
}

struct Code {
    reader: Handle,
    executable: Handle,
    kernel_object: u64,
    group_segment_size: u32,
    private_segment_size: u32,
}

impl Runtime {
    fn allocate(&self, pool: Handle, size: usize) -> Result<*mut c_void> {
        let mut address = null_mut();
        // SAFETY: `address` is a valid output.
        unsafe { hsa!(self, hsa_amd_memory_pool_allocate(pool, size, 0, &raw mut address)) }?;
        ensure!(!address.is_null(), "hsa_amd_memory_pool_allocate returned no memory");
        Ok(address)
    }

    /// System memory that `gpu` can reach.
    fn allocate_shared(
        &self,
        cpu: Agent,
        gpu: Agent,
        flags: u32,
        size: usize,
    ) -> Result<*mut c_void> {
        let address = self.allocate(self.pool(cpu, flags)?, size)?;
        // SAFETY: the list is one agent, and `address` came from a pool.
        unsafe { hsa!(self, hsa_amd_agents_allow_access(1, &raw const gpu.0, null(), address)) }?;
        Ok(address)
    }

    fn load_code(&self, gpu: Agent, kernel: &'static Kernel) -> Result<Code> {
        let [mut reader, mut executable, mut symbol] = [Handle::default(); 3];
        // SAFETY: the code object is static, and each handle is created before it is used.
        unsafe {
            hsa!(
                self,
                hsa_code_object_reader_create_from_memory(
                    kernel.code.as_ptr(),
                    kernel.code.len(),
                    &raw mut reader
                )
            )?;
            hsa!(
                self,
                hsa_executable_create_alt(
                    HSA_PROFILE_FULL,
                    HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                    null(),
                    &raw mut executable
                )
            )?;
            match (self.api.hsa_executable_load_agent_code_object)(
                executable,
                gpu.0,
                reader,
                null(),
                null_mut(),
            ) {
                status @ (HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
                | HSA_STATUS_ERROR_INVALID_CODE_OBJECT
                | HSA_STATUS_ERROR_INVALID_ISA_NAME) => {
                    bail!(Untestable(format!(
                        "ROCm's runtime cannot load the doctor's GPU code for {} ({status:#x})",
                        kernel.target
                    )));
                }
                status => self.check("hsa_executable_load_agent_code_object", status)?,
            }
            hsa!(self, hsa_executable_freeze(executable, null()))?;
            hsa!(
                self,
                hsa_executable_get_symbol_by_name(
                    executable,
                    kernels::DESCRIPTOR.as_ptr(),
                    &raw const gpu.0,
                    &raw mut symbol
                )
            )?;
        }
        let get = self.api.hsa_executable_symbol_get_info;
        Ok(Code {
            reader,
            executable,
            kernel_object: self.info(get, symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)?,
            group_segment_size: self.info(
                get,
                symbol,
                HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE,
            )?,
            private_segment_size: self.info(
                get,
                symbol,
                HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE,
            )?,
        })
    }
}

impl<'a> HsaGpu<'a> {
    pub fn new(
        runtime: &'a Runtime,
        channel: &'a Channel,
        (cpu, gpu): (Agent, Agent),
        kernel: &'static Kernel,
        pin_above: Option<Bytes>,
    ) -> Result<Self> {
        let code = runtime.load_code(gpu, kernel)?;
        let (mut queue, mut signal) = (null_mut(), Handle::default());
        let packets = runtime.smallest_queue(gpu)?.max(1024);
        // SAFETY: both outputs are valid, and the null callback and consumer list are allowed.
        unsafe {
            hsa!(
                runtime,
                hsa_queue_create(
                    gpu.0,
                    packets,
                    HSA_QUEUE_TYPE_MULTI,
                    null(),
                    null_mut(),
                    u32::MAX,
                    u32::MAX,
                    &raw mut queue
                )
            )?;
            hsa!(runtime, hsa_signal_create(0, 0, null(), &raw mut signal))?;
        }
        Ok(Self {
            vram: runtime.pool(gpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)?,
            kernargs: runtime.allocate_shared(
                cpu,
                gpu,
                HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
                KERNARG_SIZE,
            )?,
            staging: runtime.allocate_shared(
                cpu,
                gpu,
                HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
                STAGING_SIZE,
            )?,
            cpu: cpu.0,
            runtime,
            channel,
            gpu,
            pin_above,
            code,
            queue,
            signal,
        })
    }

    pub fn close(self) -> Result<()> {
        // SAFETY: no work is in flight, and this consumes the only copy of each handle.
        unsafe {
            hsa!(self.runtime, hsa_queue_destroy(self.queue))?;
            hsa!(self.runtime, hsa_signal_destroy(self.signal))?;
            hsa!(self.runtime, hsa_amd_memory_pool_free(self.kernargs))?;
            hsa!(self.runtime, hsa_amd_memory_pool_free(self.staging))?;
            hsa!(self.runtime, hsa_executable_destroy(self.code.executable))?;
            hsa!(self.runtime, hsa_code_object_reader_destroy(self.code.reader))
        }
    }

    /// # Safety
    /// The GPU must be able to reach `size` bytes at both addresses.
    unsafe fn cross(
        &self,
        direction: Direction,
        device: *mut c_void,
        host: *mut c_void,
        size: usize,
    ) -> Result<()> {
        let (device, host) = ((device, self.gpu.0), (host, self.cpu));
        let (to, from) =
            if direction == Direction::Upload { (device, host) } else { (host, device) };
        // SAFETY: the caller answers for the addresses.
        unsafe { self.copy_between(to, from, size) }
    }

    /// # Safety
    /// The GPU must be able to reach `size` bytes at both addresses, each owned by its agent.
    unsafe fn copy_between(
        &self,
        (to, to_agent): (*mut c_void, Handle),
        (from, from_agent): (*mut c_void, Handle),
        size: usize,
    ) -> Result<()> {
        // SAFETY: the caller answers for the addresses, and we wait for the copy before returning.
        unsafe {
            (self.runtime.api.hsa_signal_store_screlease)(self.signal, 1);
            hsa!(
                self.runtime,
                hsa_amd_memory_async_copy(
                    to,
                    to_agent,
                    from,
                    from_agent,
                    size,
                    0,
                    null(),
                    self.signal
                )
            )?;
        }
        self.wait()
    }

    /// # Safety
    /// `host` must be valid for the whole of `buffer`'s size, and writable for a download.
    unsafe fn transfer(&self, direction: Direction, buffer: &Buffer, host: *mut u8) -> Result<()> {
        let size = buffer.size;
        if self.pin_above.is_some_and(|limit| size as u64 > limit.0) {
            let mut pinned = null_mut();
            self.channel.enter(Step::Pin);
            // SAFETY: the caller answers for `host`, which stays pinned for the whole copy.
            return unsafe {
                hsa!(
                    self.runtime,
                    hsa_amd_memory_lock(
                        host.cast(),
                        size,
                        &raw const self.gpu.0,
                        1,
                        &raw mut pinned
                    )
                )?;
                self.channel.enter(if direction == Direction::Upload {
                    Step::Upload
                } else {
                    Step::Download
                });
                let copied = self.cross(direction, buffer.address, pinned, size);
                if copied.is_ok() {
                    self.channel.enter(Step::Unpin);
                }
                copied.and(hsa!(self.runtime, hsa_amd_memory_unlock(host.cast())))
            };
        }
        for offset in (0..size).step_by(STAGING_SIZE) {
            let (length, staging) = (STAGING_SIZE.min(size - offset), self.staging.cast::<u8>());
            // SAFETY: the piece lies within the host memory, the buffer and the staging area.
            unsafe {
                if direction == Direction::Upload {
                    staging.copy_from_nonoverlapping(host.add(offset), length);
                }
                self.cross(direction, buffer.address.byte_add(offset), self.staging, length)?;
                if direction == Direction::Download {
                    staging.copy_to_nonoverlapping(host.add(offset), length);
                }
            }
        }
        Ok(())
    }
}

impl Gpu for HsaGpu<'_> {
    type Pinned = HostMemory;

    fn free_memory(&self) -> Option<Bytes> {
        self.runtime.free_memory(self.gpu)
    }

    fn allocate(&self, size: usize) -> Result<Buffer> {
        Ok(Buffer { address: self.runtime.allocate(self.vram, size)?, size })
    }

    fn upload(&self, to: &Buffer, from: &[u8]) -> Result<()> {
        ensure!(size_of_val(from) == to.size, "the data and its buffer differ in size");
        // SAFETY: the sizes are equal, and an upload only reads the host's memory.
        unsafe { self.transfer(Direction::Upload, to, from.as_ptr().cast_mut()) }
    }

    fn download(&self, to: &mut [u8], from: &Buffer) -> Result<()> {
        ensure!(size_of_val(to) == from.size, "the data and its buffer differ in size");
        // SAFETY: the sizes are equal.
        unsafe { self.transfer(Direction::Download, from, to.as_mut_ptr()) }
    }

    fn dispatch(&self, matrices: &[Buffer; 3], n: u32) -> Result<()> {
        let [a, b, c] = matrices.each_ref().map(|buffer| buffer.address as u64);
        let grid = kernels::work_groups(n) * kernels::WORK_GROUP_EDGE;
        let body = DispatchBody {
            workgroup_size: [kernels::WORK_GROUP_EDGE as u16, kernels::WORK_GROUP_EDGE as u16, 1],
            reserved0: 0,
            grid_size: [grid, grid, 1],
            private_segment_size: self.code.private_segment_size,
            group_segment_size: self.code.group_segment_size,
            kernel_object: self.code.kernel_object,
            kernarg_address: self.kernargs,
            reserved2: 0,
            completion_signal: self.signal,
        };
        let dimensions = 2;
        let header_and_setup = HSA_PACKET_TYPE_KERNEL_DISPATCH
            | 1 << HSA_PACKET_HEADER_BARRIER
            | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
            | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE
            | dimensions << 16;
        let api = &self.runtime.api;
        // SAFETY: every earlier dispatch was waited for, so the kernarg memory and the ring's slot
        // are free. The header is stored last, which hands the packet to the GPU.
        unsafe {
            self.kernargs.cast::<[u64; 4]>().write([a, b, c, n.into()]);
            (api.hsa_signal_store_screlease)(self.signal, 1);
            let index = (api.hsa_queue_add_write_index_relaxed)(self.queue, 1);
            let packet =
                (*self.queue).base_address.add((index % u64::from((*self.queue).size)) as usize);
            (&raw mut (*packet).body).write(body);
            AtomicU32::from_ptr(packet.cast()).store(header_and_setup, Ordering::Release);
            (api.hsa_signal_store_screlease)((*self.queue).doorbell_signal, index as i64);
        }
        Ok(())
    }

    /// Has no timeout of its own: the parent decides what is a hang.
    fn wait(&self) -> Result<()> {
        let wait = self.runtime.api.hsa_signal_wait_scacquire;
        loop {
            // SAFETY: the signal lives as long as `self`.
            match unsafe {
                wait(self.signal, HSA_SIGNAL_CONDITION_LT, 1, u64::MAX, HSA_WAIT_STATE_BLOCKED)
            } {
                0 => return Ok(()),
                1.. => {}
                error => bail!("the GPU signalled error {error}"),
            }
        }
    }

    fn free(&self, buffer: Buffer) -> Result<()> {
        // SAFETY: this consumes the buffer, and no work is in flight.
        unsafe { hsa!(self.runtime, hsa_amd_memory_pool_free(buffer.address)) }
    }

    fn copy(&self, to: &Buffer, from: &Buffer) -> Result<()> {
        ensure!(to.size == from.size, "the two buffers differ in size");
        // SAFETY: the sizes are equal, and both buffers are this GPU's.
        unsafe { self.copy_between((to.address, self.gpu.0), (from.address, self.gpu.0), to.size) }
    }

    fn allocate_pinned(&self, size: usize) -> Result<HostMemory> {
        let flags = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
        let address = self.runtime.allocate_shared(Agent(self.cpu), self.gpu, flags, size)?;
        // SAFETY: the pool gave `size` bytes, which stay until they are freed.
        unsafe { HostMemory::new(address, size) }
    }

    fn copy_pinned(
        &self,
        direction: Direction,
        device: &Buffer,
        host: &mut HostMemory,
    ) -> Result<()> {
        ensure!(host.size == device.size, "the data and its buffer differ in size");
        // SAFETY: the sizes are equal, and the GPU was given access to the host's memory.
        unsafe { self.cross(direction, device.address, host.address, host.size) }
    }

    fn free_pinned(&self, host: HostMemory) -> Result<()> {
        // SAFETY: this consumes the memory, and no work is in flight.
        unsafe { hsa!(self.runtime, hsa_amd_memory_pool_free(host.address)) }
    }
}
