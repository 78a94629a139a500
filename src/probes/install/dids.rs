//! `dids.conf`, read as librocdxg reads it, but with a reason for each line that it would drop.

use rocdxg_doctor_checks::facts::{DidsConf, DidsEntry, DroppedLine, Gfx, PciId};
use rocdxg_doctor_checks::logs::excerpt;
use rocdxg_doctor_checks::tables::devices;

use crate::text;

const MOST_ENTRIES: usize = 256;
const MOST_DROPPED: usize = 8;
const MARK: char = '\u{feff}';

pub fn parse(bytes: &[u8]) -> DidsConf {
    let mut conf = DidsConf::default();
    // librocdxg reads bytes, so what another program would take for an encoding spoils lines.
    let is_utf16 = bytes.iter().take(4).any(|byte| *byte == 0);
    let content =
        if is_utf16 { text::decode(bytes) } else { String::from_utf8_lossy(bytes).into() };
    // Its limit counts every well-formed line, even one that then loses to another.
    let mut well_formed = 0;
    for (text, line) in content.split('\n').zip(1..) {
        let text = text.split('\0').next().unwrap_or_default();
        let (has_mark, text) = (text.starts_with(MARK), text.trim_start_matches(MARK));
        let text = text.trim_start_matches([' ', '\t']).trim_end_matches([' ', '\t', '\r']);
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let entry = match () {
            () if is_utf16 => Err("the file is saved as UTF-16".into()),
            () if has_mark => Err("it starts with a byte order mark".into()),
            () if well_formed == MOST_ENTRIES => {
                Err(format!("only {MOST_ENTRIES} entries are read"))
            }
            () => entry(text, line).inspect(|_| well_formed += 1),
        };
        match entry.and_then(|entry| with_effect(entry, text, &conf.entries)) {
            Ok(entry) => conf.entries.push(entry),
            Err(reason) if conf.dropped.len() < MOST_DROPPED => {
                conf.dropped.push(DroppedLine { line, text: excerpt(text, ""), reason });
            }
            Err(_) => {}
        }
    }
    conf
}

fn entry(text: &str, line: usize) -> Result<DidsEntry, String> {
    let [id, major, minor, stepping] = numbers(text)?;
    let device = PciId(u16::try_from(id).map_err(|_| "the id does not fit in 16 bits")?);
    let byte = |number| u8::try_from(number).map_err(|_| "a version number is not from 0 to 255");
    let gfx = Gfx::new(byte(major)?, byte(minor)?, byte(stepping)?);
    if major == 0 {
        return Err("the major version is 0".into());
    }
    Ok(DidsEntry { line, device, gfx })
}

/// A well-formed entry, unless it does nothing for the GPU that it was meant for.
fn with_effect(entry: DidsEntry, text: &str, earlier: &[DidsEntry]) -> Result<DidsEntry, String> {
    let DidsEntry { device, gfx, .. } = entry;
    let as_hex =
        u16::from_str_radix(&device.0.to_string(), 16).ok().and_then(|id| devices::find(PciId(id)));
    let built_in = devices::find(device).filter(|model| model.built_in_since.is_some());
    match (as_hex, built_in, earlier.iter().find(|entry| entry.device == device)) {
        (Some(meant), ..) if hex_digits(text).is_none() => {
            Err(format!("without 0x the id is decimal, so it is not {}", meant.id))
        }
        (_, Some(model), _) if model.gfx != gfx => {
            Err(format!("the built-in entry, {}, takes priority", model.gfx))
        }
        (.., Some(first)) => Err(format!("line {} has the same id", first.line)),
        _ => Ok(entry),
    }
}

/// Four numbers, each directly followed by its comma. Anything may follow the last.
fn numbers(mut rest: &str) -> Result<[u64; 4], &'static str> {
    const SHAPE: &str = "it is not in the form device_id,major,minor,stepping";
    let mut found = [0; 4];
    for (position, slot) in found.iter_mut().enumerate() {
        let after;
        (*slot, after) = number(rest).ok_or(SHAPE)?;
        rest = match after.strip_prefix(',') {
            _ if position == 3 => after,
            Some(next) => next,
            None if after.trim_start().starts_with(',') => {
                return Err("there is a space before a comma");
            }
            None if rest.starts_with(is_space) && hex_digits(rest.trim_start()).is_some() => {
                return Err("there is a space before 0x");
            }
            None if after.starts_with(|c: char| c.is_ascii_hexdigit()) => {
                return Err("a hexadecimal id needs 0x");
            }
            None => return Err(SHAPE),
        };
    }
    Ok(found)
}

/// A number and what follows it. librocdxg looks for 0x first, and only then calls `strtoul`, which
/// takes spaces and a sign. So " 0x2" is a decimal 0, followed by "x2".
fn number(field: &str) -> Option<(u64, &str)> {
    let signed = field.trim_start_matches(is_space);
    let decimal = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    let (text, radix) = hex_digits(field).map_or((decimal, 10), |hex| (hex, 16));
    let (digits, after) =
        text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()));
    let value = match u64::from_str_radix(digits, radix) {
        _ if digits.is_empty() => return None,
        Ok(value) if signed.starts_with('-') => value.wrapping_neg(),
        Ok(value) => value,
        Err(_) => u64::MAX,
    };
    Some((value, after))
}

fn hex_digits(field: &str) -> Option<&str> {
    let digits = field.strip_prefix("0x").or(field.strip_prefix("0X"))?;
    digits.starts_with(|c: char| c.is_ascii_hexdigit()).then_some(digits)
}

/// C's `isspace`.
fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_librocdxg_accepts_is_accepted() {
        for (text, expected) in [
            ("# mine\r\n\r\n  0x73DF,10,3,1 # RX 6700 XT\r\n", "0x73DF gfx1031"),
            ("\u{feff}# mine\n0X73df,0xA,0x3,0x1", "0x73DF gfx1031"),
            ("29824, 11, 0, 2", "0x7480 gfx1102"),
            ("29824, 11, 0, 0x2", "0x7480 gfx1100"),
            ("0x73BF,+10,3,-0", "0x73BF gfx1030"),
            ("0x73BF,010,3,0x", "0x73BF gfx1030"),
            ("0x73BF,10,3,0\x001", "0x73BF gfx1030"),
        ] {
            let conf = parse(text.as_bytes());
            let entries: Vec<_> =
                conf.entries.iter().map(|e| format!("{} {}", e.device, e.gfx)).collect();
            assert_eq!((entries, conf.dropped), (vec![expected.into()], vec![]), "{text}");
        }
    }

    #[test]
    fn lines_that_lose_to_another_count_towards_the_limit() {
        let takes_one_after = |count| {
            let text = "0x7480,11,0,2\n".repeat(count) + "0x73DF,10,3,1";
            parse(text.as_bytes()).entries.len() == 2
        };
        assert!(takes_one_after(255) && !takes_one_after(256));
    }

    #[test]
    fn what_it_drops_gets_its_reason() {
        for (text, reason) in [
            ("73DF,10,3,1", "needs 0x"),
            ("7480,11,0,2", "decimal"),
            ("0x7480 ,11,0,2", "space before a comma"),
            ("0x73DF, 0xA, 3, 1", "space before 0x"),
            ("0x73DF,\u{a0}10,3,1", "not in the form device_id"),
            ("0x73DF,10,-3,1", "255"),
            ("0x73DF,10,3,99999999999999999999", "255"),
            ("0x17480,11,0,2", "16 bits"),
            ("0x7480,0,0,2", "major"),
            ("0x7480,11,256,2", "255"),
            ("0x7480,11,0", "not in the form device_id"),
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
