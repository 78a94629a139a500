//! rocprofiler-sdk's count of agents. Asking does not reach the comparison that aborts, as long as
//! the process never starts ROCr.

use std::ffi::c_void;
use std::path::Path;

use anyhow::{Context, Result, ensure};

type Callback = unsafe extern "C" fn(u32, *const *const c_void, usize, *mut c_void) -> u32;
type Query = unsafe extern "C" fn(u32, Callback, usize, *mut c_void) -> u32;

const AGENT_INFO_VERSION_0: u32 = 1;
/// How much of an agent we claim to know: up to its type. More than the library's own is refused.
const AGENT_PREFIX_SIZE: usize = 20;

pub struct Profiler(Query);

impl Profiler {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the prototype is that of rocprofiler-sdk/agent.h, and the library stays loaded.
        let query =
            unsafe { super::load(path)?.get::<Query>("rocprofiler_query_available_agents") };
        Ok(Self(*query.map_err(super::loader_error)?))
    }

    pub fn count_agents(&self) -> Result<u32> {
        unsafe extern "C" fn note(
            _: u32,
            _: *const *const c_void,
            count: usize,
            total: *mut c_void,
        ) -> u32 {
            // SAFETY: `total` is the option below, which nothing else uses during the call.
            unsafe { total.cast::<Option<u32>>().write(Some(count as u32)) };
            0
        }
        let mut total: Option<u32> = None;
        // SAFETY: the callback matches its data, which outlives the call.
        let status = unsafe {
            self.0(AGENT_INFO_VERSION_0, note, AGENT_PREFIX_SIZE, (&raw mut total).cast())
        };
        ensure!(status == 0, "rocprofiler_query_available_agents returned {status}");
        total.context("rocprofiler_query_available_agents gave no list")
    }
}
