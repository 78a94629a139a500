//! ROCr: starting it, and what it says about its agents.

use std::ffi::{CStr, c_void};
use std::path::Path;

use anyhow::{Result, bail};
use rocdxg_doctor_checks::facts::{Bytes, Device, Gfx, PciId};
use zerocopy::FromBytes;

use super::hsa_api::*;
use crate::workloads::kernels;

/// Calls an HSA function, and turns its status into an error that names it.
macro_rules! hsa {
    ($runtime:expr, $function:ident($($argument:expr),*)) => {
        $runtime.check(stringify!($function), ($runtime.api.$function)($($argument),*))
    };
}
pub(super) use hsa;

type GetInfo = unsafe extern "C" fn(Handle, u32, *mut c_void) -> Status;

pub struct Runtime {
    pub(super) api: Api,
}

#[derive(Clone, Copy)]
pub struct Agent(pub(super) Handle);

pub struct Agents {
    pub cpus: Vec<Agent>,
    pub gpus: Vec<Agent>,
}

impl Runtime {
    pub fn load(path: &Path) -> Result<Self> {
        Ok(Self { api: Api::bind(super::load(path)?)? })
    }

    pub fn init(&self) -> Result<()> {
        // SAFETY: it takes no arguments.
        unsafe { hsa!(self, hsa_init()) }
    }

    pub fn shut_down(self) -> Result<()> {
        // SAFETY: everything that borrowed the runtime is gone, since this consumes it.
        unsafe { hsa!(self, hsa_shut_down()) }
    }

    pub(super) fn check(&self, function: &str, status: Status) -> Result<()> {
        if status == HSA_STATUS_SUCCESS {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: on success, `text` points to a static C string.
        let description = unsafe {
            let known = (self.api.hsa_status_string)(status, &raw mut text) == HSA_STATUS_SUCCESS;
            (known && !text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
        };
        let name = description.as_deref().and_then(|text| text.split(':').next());
        bail!("{function} returned {} ({status:#x})", name.unwrap_or("an error"))
    }

    /// An attribute of an object, read from the start of a buffer that is larger than any
    /// attribute that we ask for.
    pub(super) fn info<T: FromBytes>(
        &self,
        get: GetInfo,
        object: Handle,
        attribute: u32,
    ) -> Result<T> {
        let mut buffer = [0u64; 32];
        // SAFETY: the buffer is aligned, and callers ask for no attribute above its 256 bytes.
        let status = unsafe { get(object, attribute, buffer.as_mut_ptr().cast()) };
        self.check(&format!("the query for attribute {attribute:#x}"), status)?;
        match T::read_from_prefix(zerocopy::IntoBytes::as_bytes(&buffer)) {
            Ok((value, _)) => Ok(value),
            Err(_) => bail!("attribute {attribute:#x} is too large to read"),
        }
    }

    fn agent_info<T: FromBytes>(&self, agent: Agent, attribute: u32) -> Result<T> {
        self.info(self.api.hsa_agent_get_info, agent.0, attribute)
    }

    /// The handles that an `iterate` function visits.
    fn collect(
        &self,
        what: &str,
        iterate: impl FnOnce(Visitor, *mut c_void) -> Status,
    ) -> Result<Vec<Handle>> {
        unsafe extern "C" fn push(handle: Handle, handles: *mut c_void) -> Status {
            // SAFETY: `handles` is the vector below, which nothing else uses during the call.
            unsafe { &mut *handles.cast::<Vec<Handle>>() }.push(handle);
            HSA_STATUS_SUCCESS
        }
        let mut handles = Vec::new();
        self.check(what, iterate(push, (&raw mut handles).cast()))?;
        Ok(handles)
    }

    pub fn agents(&self) -> Result<Agents> {
        // SAFETY: `collect` supplies a matching callback and data.
        let all = self.collect("hsa_iterate_agents", |visit, data| unsafe {
            (self.api.hsa_iterate_agents)(visit, data)
        })?;
        let mut agents = Agents { cpus: Vec::new(), gpus: Vec::new() };
        for agent in all.into_iter().map(Agent) {
            match self.agent_info(agent, HSA_AGENT_INFO_DEVICE)? {
                HSA_DEVICE_TYPE_CPU => agents.cpus.push(agent),
                HSA_DEVICE_TYPE_GPU => agents.gpus.push(agent),
                _ => {}
            }
        }
        Ok(agents)
    }

    /// The agent's first pool of global memory that has one of `flags` and can be allocated from.
    pub(super) fn pool(&self, agent: Agent, flags: u32) -> Result<Handle> {
        // SAFETY: `collect` supplies a matching callback and data.
        let iterate = |visit, data| unsafe {
            (self.api.hsa_amd_agent_iterate_memory_pools)(agent.0, visit, data)
        };
        let get = self.api.hsa_amd_memory_pool_get_info;
        for pool in self.collect("hsa_amd_agent_iterate_memory_pools", iterate)? {
            if self.info::<u32>(get, pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT)?
                == HSA_AMD_SEGMENT_GLOBAL
                && self.info::<u8>(get, pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED)? != 0
                && self.info::<u32>(get, pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)? & flags != 0
            {
                return Ok(pool);
            }
        }
        bail!("the device has no memory pool with flags {flags:#x}")
    }

    fn isa_names(&self, gpu: Agent) -> Result<Vec<String>> {
        // SAFETY: `collect` supplies a matching callback and data.
        let iterate =
            |visit, data| unsafe { (self.api.hsa_agent_iterate_isas)(gpu.0, visit, data) };
        let get = self.api.hsa_isa_get_info_alt;
        let name = |isa| match self.info::<u32>(get, isa, HSA_ISA_INFO_NAME_LENGTH)? {
            ..256 => Ok(super::text(&self.info::<[u8; 256]>(get, isa, HSA_ISA_INFO_NAME)?)),
            length => bail!("an ISA's name is {length} bytes long"),
        };
        self.collect("hsa_agent_iterate_isas", iterate)?.into_iter().map(name).collect()
    }

    pub fn free_memory(&self, gpu: Agent) -> Option<Bytes> {
        self.agent_info(gpu, HSA_AMD_AGENT_INFO_MEMORY_AVAIL).ok().map(Bytes)
    }

    /// `bridge` is the librocdxg that ROCr has loaded, if it has.
    pub fn describe(&self, gpu: Agent, bridge: Option<&Path>) -> Result<Device> {
        let string =
            |attribute| self.agent_info::<[u8; 64]>(gpu, attribute).map(|name| super::text(&name));
        let number = |attribute| self.agent_info::<u32>(gpu, attribute).ok();
        let target = string(HSA_AGENT_INFO_NAME)?;
        let product = string(HSA_AMD_AGENT_INFO_PRODUCT_NAME).ok().filter(|name| !name.is_empty());
        let pool = self.pool(gpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
        let total = pool.and_then(|pool| {
            self.info(self.api.hsa_amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_SIZE)
        });
        Ok(Device {
            gfx: Gfx::find(&target),
            name: product.unwrap_or(target),
            device_id: number(HSA_AMD_AGENT_INFO_CHIP_ID).map(|id| PciId(id as u16)),
            bus: number(HSA_AMD_AGENT_INFO_BDFID).map(|bdf| (bdf >> 8) & 0xff),
            kernel: kernels::for_isas(&self.isa_names(gpu)?).map(|kernel| kernel.target.into()),
            total: total.ok().map(Bytes),
            free: self.free_memory(gpu),
            bridge_free: bridge
                .zip(number(HSA_AMD_AGENT_INFO_DRIVER_NODE_ID))
                .and_then(|(b, node)| vram_avail(b, node)),
        })
    }

    pub(super) fn smallest_queue(&self, gpu: Agent) -> Result<u32> {
        self.agent_info(gpu, HSA_AGENT_INFO_QUEUE_MIN_SIZE)
    }
}

/// librocdxg's own answer, before ROCr adds its caches. The call uses no structure whose layout
/// has changed between releases.
fn vram_avail(bridge: &Path, node: u32) -> Option<Bytes> {
    use libloading::os::unix::{Library, RTLD_LAZY};
    let mut free = 0u64;
    // SAFETY: NOLOAD only takes a reference to the copy that ROCr has opened and initialised, and
    // the prototype is that of hsakmt.h.
    let status = unsafe {
        let library = Library::open(Some(bridge), RTLD_LAZY | nix::libc::RTLD_NOLOAD).ok()?;
        let available = library
            .get::<unsafe extern "C" fn(u32, *mut u64) -> u32>("hsaKmtAvailableMemory")
            .ok()?;
        available(node, &raw mut free)
    };
    (status == 0).then_some(Bytes(free))
}
