use File::*;
use Mistake::*;

use super::*;

/// The settings in force, and each line that is ignored.
fn outcome(file: File, bytes: impl AsRef<[u8]>) -> (String, Vec<(usize, Mistake)>) {
    let config = parse(file, bytes.as_ref());
    let settings: Vec<_> = config.settings.iter().map(|(k, v)| format!("{k}={v}")).collect();
    (settings.join(" "), config.ignored_lines.iter().map(|line| (line.line, line.cause)).collect())
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_wslconfig_as_people_save_it_reads_like_a_clean_one() {
    let untidy = "\u{feff}# mine\r\n [WSL2] # vm\r\n; memory=1GB\r\n\tMemory = \"32GB\" # lots\r\n\
                  \r\nGPUSUPPORT=fal\\\r\nse\r\nkernel=\r\nprocessors=4";
    for bytes in [untidy.into(), utf16(untidy)] {
        let clean = "wsl2.gpusupport=false wsl2.memory=32GB";
        assert_eq!(outcome(Wslconfig, bytes), (clean.into(), vec![]));
    }
    // Without its mark, Windows takes UTF-16 for UTF-8.
    assert_eq!(outcome(Wslconfig, &utf16(untidy)[2..]), (String::new(), vec![(1, Utf16)]));
}

#[test]
fn a_wslconfig_loses_only_the_line_that_is_wrong() {
    for (line, mistake) in [
        ("memory=96gb", BadValue),
        ("memory=8GB ; half", BadValue),
        ("gpuSupport=no", BadValue),
        ("memory 8GB", NotASetting),
        ("gpu_support=false", NotASetting),
        ("\u{a0}memory=8GB", NotASetting),
        ("memory=\"8GB", OpenQuote),
        (r"kernel=C:\Users\kai\bzImage", UnknownEscape),
        (r"swapFile=D:\swap.vhdx", UnknownEscape),
        ("[ experimental ]", BadSection),
        ("ldconfig=false", Misplaced),
    ] {
        let found = outcome(Wslconfig, format!("[wsl2]\n{line}\nsafeMode=true"));
        assert_eq!(found, ("wsl2.safemode=true".into(), vec![(2, mistake)]), "{line}");
    }
}

#[test]
fn the_first_of_two_settings_counts_even_if_it_is_bad() {
    let twice = |first| outcome(Wslconfig, format!("[wsl2]\nmemory={first}\nmemory=8GB"));
    assert_eq!(twice("4GB"), ("wsl2.memory=4GB".into(), vec![(3, Repeated)]));
    assert_eq!(twice("4gb"), (String::new(), vec![(2, BadValue), (3, Repeated)]));
}

#[test]
fn a_setting_is_in_force_only_in_its_own_section_and_file() {
    for header in ["[wsl2] ; vm", "[ wsl2 ]", "[wsl2]\n[experimental"] {
        let (settings, ignored) = outcome(Wslconfig, format!("{header}\nmemory=8GB"));
        let mistakes: Vec<_> = ignored.into_iter().map(|(_, mistake)| mistake).collect();
        assert_eq!((&*settings, mistakes), ("", vec![BadSection, Misplaced]), "{header}");
    }
    assert_eq!(outcome(WslConf, "[wsl2]\nmemory=8GB"), (String::new(), vec![(2, Misplaced)]));
    assert_eq!(outcome(WslConf, "[fileServer]\nenabled=false"), (String::new(), vec![]));
}

#[test]
fn wsl_conf_ends_at_its_first_malformed_line() {
    let with = |line| format!("[interop]\r\nenabled=0\r\n{line}\r\n[gpu]\r\nenabled=false\r\n");
    for (line, mistake) in
        [("; mine", Semicolon), (r"root=C:\x", UnknownEscape), ("on", NotASetting)]
    {
        let expected = ("interop.enabled=0".into(), vec![(3, mistake), (5, NotReached)]);
        assert_eq!(outcome(WslConf, with(line)), expected);
    }
    let both = "gpu.enabled=false interop.enabled=0";
    assert_eq!(outcome(WslConf, with("# mine")), (both.into(), vec![]));
    // A bad value is not a malformed line.
    assert_eq!(outcome(WslConf, with("appendWindowsPath=no")), (both.into(), vec![(3, BadValue)]));
}

#[test]
fn wsl_conf_takes_no_byte_order_mark() {
    let text = "\u{feff}[gpu]\nenabled=false";
    for (bytes, mistake) in [(text.into(), ByteOrderMark), (utf16(text), Utf16)] {
        assert_eq!(outcome(WslConf, bytes), (String::new(), vec![(1, mistake), (2, NotReached)]));
    }
}

#[test]
fn private_values_stay_out() {
    let text = "[wsl2]\nkernel=C:\\\\kai\nkernel=kai\nmemory kai\n[kai]\nkernel=kai\ndefault=kai";
    let config = parse(Wslconfig, text.as_bytes());
    assert_eq!(config.settings, [("wsl2.kernel".into(), "custom".into())].into());
    assert_eq!((&config.malformed_lines[..], config.ignored_lines.len()), (&[4][..], 3));
    assert!(!format!("{config:?}").contains("kai"));
}
