//! WSL's own Direct3D 12, loaded at run time. Only workers use this.
#![allow(unsafe_code)]

mod api;
#[cfg(test)]
mod header_tests;

use std::ffi::c_void;
use std::path::Path;
use std::ptr::{NonNull, null, null_mut};

use anyhow::{Context, Result, ensure};
use api::*;
use libloading::os::unix::Library;

use crate::rocm;

/// Windows mounts its libraries here in every distribution.
const FOLDER: &str = "/usr/lib/wsl/lib";

/// A status by its name, where it is one that a driver or a distribution is known to give.
fn describe(status: Status) -> String {
    let name = ERRORS.iter().find(|(_, code)| *code == status).map_or("an error", |(name, _)| name);
    format!("{name} ({status:#010X})")
}

fn check(function: &str, status: Status) -> Result<()> {
    ensure!(status as i32 >= 0, "{function} returned {}", describe(status));
    Ok(())
}

/// Has `function` make an object, given the id of its interface and a place for its address.
fn create<I: Interface>(
    function: &str,
    call: impl FnOnce(*const Guid, Out) -> Status,
) -> Result<I> {
    let mut address = null_mut();
    check(function, call(&I::ID, &raw mut address))?;
    let address =
        NonNull::new(address).with_context(|| format!("{function} returned no object"))?;
    // SAFETY: the call succeeded, so this is one reference to an object of that interface.
    Ok(unsafe { I::own(address) })
}

fn load(name: &str) -> Result<&'static Library> {
    rocm::load(&Path::new(FOLDER).join(name))
}

/// Fields are released in the order in which they stand.
pub struct Device {
    lists: Vec<ID3D12GraphicsCommandList>,
    allocator: ID3D12CommandAllocator,
    fence: ID3D12Fence,
    queue: ID3D12CommandQueue,
    device: ID3D12Device,
}

#[derive(Clone, Copy)]
pub enum Heap {
    Upload,
    Gpu,
    Readback,
}

pub struct Buffer {
    resource: ID3D12Resource,
    words: usize,
}

impl Device {
    /// Makes a compute queue, the kind that ROCm uses, on the adapter with this LUID.
    pub fn open(luid: [u32; 2]) -> Result<Self> {
        let (dxcore, d3d12) = (load("libdxcore.so")?, load("libd3d12.so")?);
        let description = D3D12_COMMAND_QUEUE_DESC {
            Type: D3D12_COMMAND_LIST_TYPE_COMPUTE,
            ..Default::default()
        };
        // SAFETY: the types and slots are those of the headers, as a test checks. The libraries
        // are never unloaded, and each structure outlives its call.
        unsafe {
            let make_factory =
                dxcore.get::<DXCoreCreateAdapterFactory>("DXCoreCreateAdapterFactory")?;
            let make_device = d3d12.get::<D3D12CreateDevice>("D3D12CreateDevice")?;
            let factory: IDXCoreAdapterFactory =
                create("DXCoreCreateAdapterFactory", |id, out| make_factory(id, out))?;
            let adapter: IDXCoreAdapter =
                create("GetAdapterByLuid", |id, out| factory.GetAdapterByLuid(&luid, id, out))?;
            let device: ID3D12Device = create("D3D12CreateDevice", |id, out| {
                make_device(adapter.address(), D3D_FEATURE_LEVEL_11_0, id, out)
            })?;
            Ok(Self {
                queue: create("CreateCommandQueue", |id, out| {
                    device.CreateCommandQueue(&description, id, out)
                })?,
                allocator: create("CreateCommandAllocator", |id, out| {
                    device.CreateCommandAllocator(description.Type, id, out)
                })?,
                fence: create("CreateFence", |id, out| device.CreateFence(0, 0, id, out))?,
                lists: Vec::new(),
                device,
            })
        }
    }

    pub fn buffer(&self, heap: Heap, words: usize) -> Result<Buffer> {
        let (kind, state) = match heap {
            Heap::Upload => (D3D12_HEAP_TYPE_UPLOAD, D3D12_RESOURCE_STATE_GENERIC_READ),
            Heap::Gpu => (D3D12_HEAP_TYPE_DEFAULT, D3D12_RESOURCE_STATE_COMMON),
            Heap::Readback => (D3D12_HEAP_TYPE_READBACK, D3D12_RESOURCE_STATE_COPY_DEST),
        };
        let heap = D3D12_HEAP_PROPERTIES { Type: kind, ..Default::default() };
        let description = D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_BUFFER,
            Width: (words * size_of::<u64>()) as u64,
            Height: 1,
            DepthOrArraySize: 1,
            MipLevels: 1,
            SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
            Layout: D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
            ..Default::default()
        };
        // SAFETY: both structures outlive the call, and a buffer has no clear value.
        let resource = create("CreateCommittedResource", |id, out| unsafe {
            self.device.CreateCommittedResource(&heap, 0, &description, state, null(), id, out)
        })?;
        Ok(Buffer { resource, words })
    }

    /// Starts a copy. Direct3D does not keep its buffers alive, so they must not be dropped until
    /// it has finished. A buffer's state resets after each list, so no barrier is needed.
    pub fn start_copy(&mut self, to: &Buffer, from: &Buffer) -> Result<()> {
        let size = (to.words.min(from.words) * size_of::<u64>()) as u64;
        // SAFETY: every object is this device's, the size lies within both buffers, and the list
        // is kept until the device goes.
        unsafe {
            let list: ID3D12GraphicsCommandList = create("CreateCommandList", |id, out| {
                let (kind, allocator) = (D3D12_COMMAND_LIST_TYPE_COMPUTE, self.allocator.address());
                self.device.CreateCommandList(0, kind, allocator, null_mut(), id, out)
            })?;
            list.CopyBufferRegion(to.resource.address(), 0, from.resource.address(), 0, size);
            check("Close", list.Close())?;
            self.queue.ExecuteCommandLists(1, &list.address());
            self.lists.push(list);
            check("Signal", self.queue.Signal(self.fence.address(), self.lists.len() as u64))
        }
    }

    /// Whether every copy has finished. The fence of a removed device says so too.
    pub fn is_idle(&self) -> bool {
        // SAFETY: it takes no arguments.
        unsafe { self.fence.GetCompletedValue() >= self.lists.len() as u64 }
    }

    /// Why Windows took the device away, if it has.
    pub fn removal(&self) -> Option<String> {
        // SAFETY: it takes no arguments.
        let status = unsafe { self.device.GetDeviceRemovedReason() };
        ((status as i32) < 0).then(|| describe(status))
    }
}

impl Buffer {
    /// Lends the words of an upload or readback buffer that no copy is using.
    pub fn map<T>(&mut self, with: impl FnOnce(&mut [u64]) -> T) -> Result<T> {
        let mut address: *mut c_void = null_mut();
        // SAFETY: a null range is the whole buffer, which holds `words` words while it is mapped.
        unsafe {
            check("Map", self.resource.Map(0, null(), &raw mut address))?;
            let words = address.cast::<u64>();
            ensure!(
                !words.is_null() && words.is_aligned(),
                "Direct3D returned no usable address for a buffer"
            );
            let result = with(std::slice::from_raw_parts_mut(words, self.words));
            self.resource.Unmap(0, null());
            Ok(result)
        }
    }
}
