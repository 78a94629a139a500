//! Reading the few parts of an ELF file that we need. Some libraries are gigabytes, so nothing here
//! reads a file whole.

use std::collections::BTreeSet;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, ReadCache, ReadRef, SectionIndex, StringTable};

use super::window::Window;

type Header = FileHeader64<LE>;
type Data<'a> = &'a ReadCache<Window<'a>>;

const MOST_TABLE_BYTES: u64 = 8 << 20;
const MOST_SCANNED_BYTES: u64 = 64 << 20;
const LONGEST_STRING: u64 = 4096;
const MOST_DEPENDENCIES: usize = 512;

#[derive(Debug, PartialEq)]
pub enum Unloadable {
    /// For another class or machine. The loader passes over such a file.
    Foreign,
    /// The loader stops at such a file.
    Damaged,
}

impl From<object::Error> for Unloadable {
    fn from(_: object::Error) -> Self {
        Self::Damaged
    }
}

/// What the loader reads.
#[derive(Debug, Default)]
pub struct Dynamic {
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
}

pub fn dynamic(file: &File) -> Result<Dynamic, Unloadable> {
    let data = &ReadCache::new(Window::new(file));
    match data.read_bytes_at(0, 20).map_err(|()| Unloadable::Damaged)? {
        [0x7f, b'E', b'L', b'F', 2, 1, .., 62, 0] => {}
        [0x7f, b'E', b'L', b'F', ..] => return Err(Unloadable::Foreign),
        _ => return Err(Unloadable::Damaged),
    }
    let length = data.len().map_err(|()| Unloadable::Damaged)?;
    let header = Header::parse(data)?;
    let segments = header.program_headers(LE, data)?;
    let loaded = || segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD);
    if loaded().any(|segment| segment.p_offset(LE).saturating_add(segment.p_filesz(LE)) > length) {
        return Err(Unloadable::Damaged);
    }
    let mut tables = segments
        .iter()
        .filter(|s| s.p_type(LE) == elf::PT_DYNAMIC && s.p_filesz(LE) < MOST_TABLE_BYTES);
    let Some(table) = tables.next() else { return Ok(Dynamic::default()) };
    let entries = table.dynamic(LE, data)?.unwrap_or_default();
    let values = |tag| {
        let listed = entries.iter().take_while(|entry| entry.d_tag(LE) != elf::DT_NULL);
        listed.filter(move |entry| entry.d_tag(LE) == tag).map(|entry| entry.d_val(LE))
    };

    let address = values(elf::DT_STRTAB).next().ok_or(Unloadable::Damaged)?;
    let strings = loaded().find_map(|segment| {
        let within =
            address.checked_sub(segment.p_vaddr(LE)).filter(|at| *at < segment.p_filesz(LE))?;
        Some(segment.p_offset(LE) + within)
    });
    let string = |offset: u64| {
        let start =
            strings.and_then(|strings| strings.checked_add(offset)).filter(|at| *at < length);
        let start = start.ok_or(Unloadable::Damaged)?;
        let bytes = data.read_bytes_at_until(start..length.min(start + LONGEST_STRING), 0);
        bytes
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned())
            .map_err(|()| Unloadable::Damaged)
    };
    let one = |tag| values(tag).next().map(string).transpose();
    Ok(Dynamic {
        soname: one(elf::DT_SONAME)?,
        needed: values(elf::DT_NEEDED)
            .take(MOST_DEPENDENCIES)
            .map(string)
            .collect::<Result<_, _>>()?,
        rpath: one(elf::DT_RPATH)?,
        runpath: one(elf::DT_RUNPATH)?,
    })
}

/// Runs `read` on the section table, unless a table that it might load is implausibly large.
fn with_sections<T>(
    file: &File,
    read: impl for<'a> FnOnce(SectionTable<'a, Header, Data<'a>>, Data<'a>) -> object::Result<T>,
) -> Option<T> {
    let data = &ReadCache::new(Window::new(file));
    let header = Header::parse(data).ok()?;
    let headers = header.section_headers(LE, data).ok().filter(|headers| !headers.is_empty())?;
    let is_table = |section: &&elf::SectionHeader64<LE>| {
        section.sh_flags(LE).contains(elf::SHF_ALLOC)
            && [elf::SHT_STRTAB, elf::SHT_DYNSYM, elf::SHT_GNU_VERDEF, elf::SHT_GNU_VERNEED]
                .contains(&section.sh_type(LE))
    };
    if headers.iter().filter(is_table).any(|section| section.sh_size(LE) > MOST_TABLE_BYTES) {
        return None;
    }
    read(header.sections(LE, data).ok()?, data).ok()
}

/// For a few strings of a table that may be large.
fn lazy_strings<'a>(
    sections: &SectionTable<'a, Header, Data<'a>>,
    data: Data<'a>,
    table: SectionIndex,
) -> object::Result<StringTable<'a, Data<'a>>> {
    let (start, size) = sections.section(table)?.file_range(LE).unwrap_or_default();
    Ok(StringTable::lazy(data, start, start.saturating_add(size)))
}

fn name(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn exports(file: &File) -> Option<BTreeSet<String>> {
    with_sections(file, |sections, data| {
        let symbols = sections.symbols(LE, data, elf::SHT_DYNSYM)?;
        let defined = symbols.iter().filter(|symbol| !symbol.is_undefined(LE));
        defined.map(|symbol| symbols.symbol_name(LE, symbol).map(name)).collect()
    })
}

/// Where a process has the variable `symbol` of this file, whose first mapping is at `start`.
pub fn address_of(file: &File, symbol: &str, start: u64) -> Option<u64> {
    let value = with_sections(file, |sections, data| {
        let symbols = sections.symbols(LE, data, elf::SHT_DYNSYM)?;
        let mut defined = symbols.iter().filter(|symbol| !symbol.is_undefined(LE));
        let found = defined.find(|entry| symbols.symbol_name(LE, entry) == Ok(symbol.as_bytes()));
        Ok(found.map(|symbol| symbol.st_value(LE)))
    })??;
    // Only an executable that is not position-independent has whole addresses in it.
    Some(if value < start { start + value } else { value })
}

/// The symbol versions that a library provides, such as `GLIBCXX_3.4.30`.
pub fn versions_defined(file: &File) -> Option<Vec<String>> {
    with_sections(file, |sections, data| {
        let mut found = Vec::new();
        let Some((mut definitions, link)) = sections.gnu_verdef(LE, data)? else {
            return Ok(found);
        };
        let strings = lazy_strings(&sections, data, link)?;
        while let Some((_, mut names)) = definitions.next()? {
            found.extend(names.next()?.map(|entry| entry.name(LE, strings).map(name)).transpose()?);
        }
        Ok(found)
    })
}

pub fn versions_needed(file: &File) -> Option<Vec<String>> {
    with_sections(file, |sections, data| {
        let mut found = Vec::new();
        let Some((mut needs, link)) = sections.gnu_verneed(LE, data)? else { return Ok(found) };
        let strings = lazy_strings(&sections, data, link)?;
        while let Some((_, mut names)) = needs.next()? {
            while let Some(entry) = names.next()? {
                found.push(name(entry.name(LE, strings)?));
            }
        }
        Ok(found)
    })
}

/// Shows `visit` the parts of the file that can hold string constants, in overlapping pieces, so
/// that any string of up to 128 bytes is whole in one of them.
pub fn scan_constants(file: &File, mut visit: impl FnMut(&[u8])) {
    const PIECE: u64 = 32 << 10;
    const OVERLAP: u64 = 128;
    const FOR_UNWINDING: [&[u8]; 3] = [b".eh_frame", b".eh_frame_hdr", b".gcc_except_table"];
    let skipped = with_sections(file, |sections, _| {
        let holds_no_constant = |section: &&elf::SectionHeader64<LE>| {
            let flags = section.sh_flags(LE);
            flags.contains(elf::SHF_EXECINSTR)
                // Most of ROCr is writable: it keeps its GPU kernels there.
                || flags.contains(elf::SHF_WRITE)
                || !flags.contains(elf::SHF_ALLOC)
                || section.sh_type(LE) == elf::SHT_RELA
                || sections.section_name(LE, section).is_ok_and(|section_name| FOR_UNWINDING.contains(&section_name))
        };
        let ranges =
            sections.iter().filter(holds_no_constant).filter_map(|section| section.file_range(LE));
        Ok(ranges
            .map(|(start, size)| start..start.saturating_add(size))
            .collect::<Vec<Range<u64>>>())
    });
    let mut skipped = skipped.unwrap_or_default();
    skipped.sort_by_key(|range| range.start);
    let length = file.metadata().map_or(0, |metadata| metadata.len());

    let mut buffer = vec![0; (PIECE + OVERLAP) as usize];
    let (mut position, mut budget) = (0, MOST_SCANNED_BYTES / PIECE);
    for gap in skipped.into_iter().chain(std::iter::once(length..length)) {
        let end = gap.start.min(length);
        while position < end && budget > 0 {
            let piece = &mut buffer[..(end - position).min(PIECE + OVERLAP) as usize];
            if file.read_exact_at(piece, position).is_ok() {
                visit(piece);
            }
            (position, budget) = (end.min(position + PIECE), budget - 1);
        }
        position = position.max(gap.end);
    }
}
