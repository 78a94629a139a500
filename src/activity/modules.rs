//! The files that a process has mapped: how to unwind through their code, and their functions' names.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use framehop::x86_64::UnwinderX86_64;
use framehop::{ExplicitModuleSectionInfo, Unwinder};
use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, ReadRef,
    SymbolKind,
};
use procfs::process::{MMapPath, MemoryMap};
use rocdxg_doctor_checks::facts::{Call, FilePath};

use crate::{files, proc};

/// PyTorch's largest library has about a third of this.
const MOST_TABLE_BYTES: u64 = 128 << 20;
const LONGEST_NAME: usize = 80;

struct Module {
    name: String,
    /// The exported functions, by address.
    functions: Vec<(Range<u64>, Box<str>)>,
}

pub struct Modules {
    pid: u32,
    maps: Vec<MemoryMap>,
    /// By the start of the mapping that has their code. Each is read when a stack first leads there.
    loaded: HashMap<u64, Module>,
    pub unwinder: UnwinderX86_64<Vec<u8>>,
}

impl Modules {
    pub fn of(pid: u32) -> Self {
        Self { pid, maps: Vec::new(), loaded: HashMap::new(), unwinder: UnwinderX86_64::new() }
    }

    pub fn read_the_maps(&mut self) {
        self.maps = proc::maps(self.pid);
    }

    pub fn files(&self) -> impl Iterator<Item = FilePath> {
        self.maps.iter().filter_map(|map| match &map.pathname {
            MMapPath::Path(path) => Some(path.into()),
            _ => None,
        })
    }

    pub fn map_at(&self, address: u64) -> Option<&MemoryMap> {
        let after = self.maps.partition_point(|map| map.address.0 <= address);
        self.maps[..after].last().filter(|map| address < map.address.1)
    }

    /// Makes the code at `address` known to the unwinder, and returns its place if it is in a file.
    pub fn load(&mut self, address: u64, memory: &File) -> Option<Call> {
        let map = self.map_at(address)?.clone();
        if !self.loaded.contains_key(&map.address.0) {
            let (name, tables) = match &map.pathname {
                MMapPath::Vdso => {
                    let mut image = vec![0; (map.address.1 - map.address.0) as usize];
                    memory.read_exact_at(&mut image, map.address.0).ok()?;
                    ("[vdso]".into(), tables(&image[..], &map))
                }
                MMapPath::Path(path) => {
                    let file = files::open_regular(
                        format!("/proc/{}/root{}", self.pid, path.display()).as_ref(),
                    );
                    let tables = file.known().and_then(|file| tables(&ReadCache::new(file), &map));
                    (FilePath::from(path).file_name().to_owned(), tables)
                }
                _ => return None,
            };
            let (module, functions) = tables.unzip();
            module.into_iter().for_each(|module| self.unwinder.add_module(module));
            self.loaded
                .insert(map.address.0, Module { name, functions: functions.unwrap_or_default() });
        }
        let Module { name, functions } = &self.loaded[&map.address.0];
        let after = functions.partition_point(|(range, _)| range.start <= address);
        let function = functions[..after].last().filter(|(range, _)| range.contains(&address));
        Some(Call { library: name.clone(), function: function.map(|(_, name)| readable(name)) })
    }
}

type Tables = (framehop::Module<Vec<u8>>, Vec<(Range<u64>, Box<str>)>);

fn tables<'a>(data: impl ReadRef<'a>, map: &MemoryMap) -> Option<Tables> {
    let elf = ElfFile64::<LittleEndian, _>::parse(data).ok()?;
    // Segments may share a page of the file, and the code is in the one that fills this mapping.
    let last_page = map.offset + (map.address.1 - map.address.0);
    let overlap = |(offset, size): (u64, u64)| {
        offset.saturating_add(size).min(last_page).saturating_sub(offset.max(map.offset))
    };
    let segment = elf.segments().max_by_key(|segment| overlap(segment.file_range()))?;
    let bias = map
        .address
        .0
        .wrapping_sub(map.offset)
        .wrapping_sub(segment.address().wrapping_sub(segment.file_range().0));

    let section =
        |name| elf.section_by_name(name).filter(|section| section.size() <= MOST_TABLE_BYTES);
    let range = |name| {
        section(name)
            .map(|section| section.address()..section.address().saturating_add(section.size()))
    };
    let bytes = |name| Some(section(name)?.data().ok()?.to_vec());
    let sections = ExplicitModuleSectionInfo {
        eh_frame_svma: range(".eh_frame"),
        eh_frame: bytes(".eh_frame"),
        eh_frame_hdr_svma: range(".eh_frame_hdr"),
        eh_frame_hdr: bytes(".eh_frame_hdr"),
        ..ExplicitModuleSectionInfo::default()
    };
    let module = framehop::Module::new(String::new(), map.address.0..map.address.1, bias, sections);

    // One read of all names is far quicker than one for each.
    let names = section(".dynstr").and_then(|section| section.data().ok()).unwrap_or_default();
    let names = object::StringTable::<&[u8]>::new(names);
    let exported = elf
        .dynamic_symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let mut functions = Vec::from_iter(exported.filter_map(|symbol| {
        let start = symbol.address().wrapping_add(bias);
        let name = names.get(symbol.elf_symbol().st_name.get(LittleEndian)).ok()?;
        Some((start..start.saturating_add(symbol.size()), String::from_utf8_lossy(name).into()))
    }));
    functions.sort_by_key(|(range, _): &(Range<u64>, _)| range.start);
    Some((module, functions))
}

fn readable(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let demangled = cpp_demangle::Symbol::new(symbol)
        .ok()
        .and_then(|symbol| symbol.demangle_with_options(&options).ok());
    demangled.as_deref().unwrap_or(symbol).chars().take(LONGEST_NAME).collect()
}
