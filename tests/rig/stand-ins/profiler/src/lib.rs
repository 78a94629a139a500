//! rocprofiler-sdk of the generation that counts agents in /sys/class/kfd alone.
#![allow(unsafe_code, clippy::missing_safety_doc)]

use std::ffi::c_void;

use rig_model::{MODEL, violation};

type Callback = unsafe extern "C" fn(u32, *const *const c_void, usize, *mut c_void) -> u32;

const AGENT_SIZE: usize = 312;
const INCOMPATIBLE_ABI: u32 = 21;

fn agent_count() -> usize {
    if MODEL.is_native {
        return 1 + MODEL.adapters.len();
    }
    eprintln!(
        "W agent.cpp:608] sysfs nodes path '/sys/class/kfd/kfd/topology/nodes' does not exist"
    );
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprofiler_query_available_agents(
    version: u32,
    callback: Callback,
    agent_size: usize,
    data: *mut c_void,
) -> u32 {
    if version != 1 || agent_size > AGENT_SIZE {
        violation("rocprofiler was asked for an agent version or size that it does not have");
        return INCOMPATIBLE_ABI;
    }
    let agent = [0u8; AGENT_SIZE];
    let agents = vec![agent.as_ptr().cast(); agent_count()];
    // SAFETY: the caller supplied the callback and its data.
    unsafe { callback(version, agents.as_ptr(), agents.len(), data) }
}

/// Where this is globally visible, the profiler is attached to ROCr as it starts. Debian's ROCr is
/// built without that, so the bridge's stand-in makes the call.
#[unsafe(no_mangle)]
pub extern "C" fn rocprofiler_configure(hsa_agents: usize) {
    let own = agent_count();
    if own != hsa_agents {
        eprintln!("F agent.cpp:1093] Found {own} rocprofiler agents and {hsa_agents} HSA agents.");
        (0..20).for_each(|frame| eprintln!("    @ frame {frame}"));
        std::process::abort();
    }
}
