//! `dids.conf`, read as librocdxg reads it, but with a reason for each line that it would drop.

use rocdxg_doctor_checks::facts::{DidsConf, DidsEntry, DroppedLine, Gfx, PciId};
use rocdxg_doctor_checks::logs::excerpt;
use rocdxg_doctor_checks::tables::devices;

use crate::text;

const MOST_ENTRIES: usize = 256;
const MOST_DROPPED: usize = 8;

pub fn parse(bytes: &[u8]) -> DidsConf {
    let mut conf = DidsConf::default();
    // librocdxg reads bytes, so what another program would take for an encoding spoils lines.
    let is_utf16 = bytes.iter().take(4).any(|byte| *byte == 0);
    let has_mark = bytes.starts_with("\u{feff}".as_bytes());
    for (index, text) in text::decode(bytes).lines().enumerate() {
        let (line, text) = (index + 1, text.trim_start_matches([' ', '\t']).trim_end());
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let entry = match () {
            () if is_utf16 => Err("the file is saved as UTF-16".into()),
            () if has_mark && line == 1 => Err("it starts with a byte order mark".into()),
            () => entry(text, line, &conf.entries),
        };
        match entry {
            Ok(entry) => conf.entries.push(entry),
            Err(reason) if conf.dropped.len() < MOST_DROPPED => {
                conf.dropped.push(DroppedLine { line, text: excerpt(text, ""), reason });
            }
            Err(_) => {}
        }
    }
    conf
}

fn entry(text: &str, line: usize, earlier: &[DidsEntry]) -> Result<DidsEntry, String> {
    let [id, major, minor, stepping] = numbers(text)?;
    let device = PciId(u16::try_from(id).map_err(|_| "the id does not fit 16 bits")?);
    let byte = |number: u64| u8::try_from(number).map_err(|_| "a version number is above 255");
    let gfx = Gfx::new(byte(major)?, byte(minor)?, byte(stepping)?);
    let as_hex =
        u16::from_str_radix(&id.to_string(), 16).ok().and_then(|id| devices::find(PciId(id)));
    let built_in = devices::find(device).filter(|model| model.built_in_since.is_some());
    match (as_hex, built_in, earlier.iter().find(|entry| entry.device == device)) {
        _ if major == 0 => Err("the major version is 0".into()),
        _ if earlier.len() >= MOST_ENTRIES => Err(format!("only {MOST_ENTRIES} entries are read")),
        (Some(meant), ..) if !text.to_lowercase().starts_with("0x") => {
            Err(format!("without 0x the id is decimal, so it is not {}", meant.id))
        }
        (_, Some(model), _) if model.gfx != gfx => {
            Err(format!("the built-in entry, {}, wins", model.gfx))
        }
        (.., Some(first)) => Err(format!("line {} has the same id", first.line)),
        _ => Ok(DidsEntry { line, device, gfx }),
    }
}

/// Four numbers, each directly followed by its comma. Anything may follow the last.
fn numbers(mut rest: &str) -> Result<[u64; 4], &'static str> {
    const SHAPE: &str = "it is not device_id,major,minor,stepping";
    let mut found = [0; 4];
    for (position, slot) in found.iter_mut().enumerate() {
        let field = rest.trim_start();
        let (digits, radix) = field
            .strip_prefix("0x")
            .or(field.strip_prefix("0X"))
            .map_or((field, 10), |hex| (hex, 16));
        let (number, after) =
            digits.split_at(digits.find(|c: char| !c.is_digit(radix)).unwrap_or(digits.len()));
        *slot = u64::from_str_radix(number, radix).map_err(|_| SHAPE)?;
        rest = match after.strip_prefix(',') {
            _ if position == 3 => after,
            Some(next) => next,
            None if after.trim_start().starts_with(',') => {
                return Err("there is a space before a comma");
            }
            None if after.starts_with(|c: char| c.is_ascii_hexdigit()) => {
                return Err("a hexadecimal id needs 0x");
            }
            None => return Err(SHAPE),
        };
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_librocdxg_accepts_is_accepted() {
        let conf = parse(b"# mine\r\n\r\n  0x73DF,10,3,1 # RX 6700 XT\r\n29824, 11, 0, 0x2");
        let entries: Vec<_> =
            conf.entries.iter().map(|e| format!("{} {}", e.device, e.gfx)).collect();
        assert_eq!(entries, ["0x73DF gfx1031", "0x7480 gfx1102"]);
        assert_eq!(conf.dropped, []);
    }

    #[test]
    fn what_it_drops_gets_its_reason() {
        for (text, reason) in [
            ("73DF,10,3,1", "needs 0x"),
            ("7480,11,0,2", "decimal"),
            ("0x7480 ,11,0,2", "space before a comma"),
            ("0x17480,11,0,2", "16 bits"),
            ("0x7480,0,0,2", "major"),
            ("0x7480,11,256,2", "255"),
            ("0x7480,11,0", "not device_id"),
            ("0x744C,10,3,0", "built-in"),
            ("0x7480,11,0,2\n0x7480,11,0,0", "line 1 has the same id"),
            ("\u{feff}0x7480,11,0,2", "byte order mark"),
            (&"0x7480,11,0,2".chars().flat_map(|c| [c, '\0']).collect::<String>(), "UTF-16"),
        ] {
            let dropped = parse(text.as_bytes()).dropped;
            assert!(
                dropped.len() == 1 && dropped[0].reason.contains(reason),
                "{text}: {dropped:?}"
            );
        }
    }
}
