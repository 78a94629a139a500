//! `/etc/ld.so.cache`.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, KnownLayout};

const MAGIC: &[u8; 20] = b"glibc-ld.so.cache1.1";
const OLD_MAGIC: &[u8] = b"ld.so-1.7.0";
const X86_64_LIBRARY: u32 = 0x0303;

#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Header {
    magic: [u8; 20],
    count: U32,
    _rest: [u8; 24],
}

#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Entry {
    flags: U32,
    name: U32,
    path: U32,
    _os_version: U32,
    hardware_capabilities: U64,
}

/// From the header on, since string offsets count from there.
pub struct Cache(Vec<u8>);

impl Cache {
    pub fn parse(mut bytes: Vec<u8>) -> Option<Self> {
        // Before glibc 2.32, a table in the old format came first.
        if bytes.starts_with(OLD_MAGIC) {
            bytes.drain(..memchr::memmem::find(&bytes, MAGIC)?);
        }
        let cache = Self(bytes);
        let is_sound =
            |entry: &Entry| (entry.name.get().max(entry.path.get()) as usize) < cache.0.len();
        cache.entries()?.iter().all(is_sound).then_some(cache)
    }

    fn entries(&self) -> Option<&[Entry]> {
        let (header, rest) =
            Header::ref_from_prefix(&self.0).ok().filter(|(header, _)| header.magic == *MAGIC)?;
        Some(<[Entry]>::ref_from_prefix_with_elems(rest, header.count.get() as usize).ok()?.0)
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let from = |offset: U32| &self.0[offset.get() as usize..];
        let entry = self.entries()?.iter().find(|entry| {
            entry.flags == X86_64_LIBRARY
                && entry.hardware_capabilities == 0
                && from(entry.name).get(name.len()) == Some(&0)
                && from(entry.name).starts_with(name.as_bytes())
        })?;
        Some(
            OsStr::from_bytes(CStr::from_bytes_until_nul(from(entry.path)).ok()?.to_bytes()).into(),
        )
    }
}
