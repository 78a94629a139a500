use chrono::DateTime;

use super::*;
use crate::listing::Holder;

const WATCH: View = View { interval: Some(Duration::from_secs(1)), verbose: false };

fn gpu(index: usize, name: &str, used_gib: u64, total_gib: u64) -> Gpu {
    Gpu {
        index,
        name: Some(name.into()),
        vram_total_bytes: Some(total_gib << 30),
        vram_free_bytes: Some((total_gib - used_gib) << 30),
        vram_others_bytes: Some(1 << 30),
        temperature_celsius: Some(61.4),
        power_watts: Some(212.0),
        processes: Some(Vec::new()),
        ..Gpu::default()
    }
}

fn holder(pid: u32, script: &str, gib: Option<u64>) -> Holder {
    let (vram_bytes, shared_bytes) = (gib.map(|gib| gib << 30), gib.map(|gib| gib << 20));
    Holder {
        pid,
        name: "python3".into(),
        script: Some(script.into()),
        vram_bytes,
        shared_bytes,
        ..Holder::default()
    }
}

fn with_load(mut gpu: Gpu, exact: Option<f64>, at_least: f64) -> Gpu {
    (gpu.load.load_percent, gpu.load.load_percent_at_least) = (exact, Some(at_least));
    gpu
}

fn screen(samples: impl IntoIterator<Item = Vec<Gpu>>, view: &View, width: usize) -> String {
    let samples = samples.into_iter().map(|gpus| Listing::new(DateTime::default(), gpus, None));
    let text = render(&Vec::from_iter(samples), view, Page::of_width(width));
    anstream::adapter::strip_str(&text).to_string()
}

#[test]
fn each_gpu_takes_a_row_and_each_of_its_processes_another() {
    let processes = Some(vec![holder(412, "train.py", Some(17)), holder(9, "idle.py", None)]);
    let card = Gpu { processes, ..gpu(0, "AMD Radeon RX 7900 XTX", 18, 24) };
    let apu = Gpu {
        temperature_celsius: None,
        vram_free_bytes: None,
        vram_others_bytes: None,
        ..gpu(2, "AMD Radeon(TM) 8060S Graphics", 0, 103)
    };
    let expected = "\
GPU  Name                           Memory used                 Temp  Power
  0  AMD Radeon RX 7900 XTX         [########--] 18.0/24.0 GiB  61 C  212 W
     pid 412 train.py     17.0 GiB VRAM     17 MiB shared
     pid 9 idle.py               - VRAM          - shared
     Windows and others    1.0 GiB VRAM
  2  AMD Radeon(TM) 8060S Graphics  ?/103.0 GiB                    -  212 W
     Windows and others          - VRAM

";
    let table = screen([vec![card, apu]], &View { interval: None, verbose: false }, 80);
    assert!(table.starts_with(expected) && table.contains("--verbose says why"), "{table}");
}

#[test]
fn watching_four_gpus_fits_the_screen_whatever_they_hold() {
    let crowded = |index| {
        let process = |pid| holder(pid, &"训练\x1b[2J-a-long-one".repeat(3), Some(7));
        let name = "AMD Radeon PRO W7900 双槽 Dual Slot \x1b[31m with a very long name";
        Gpu {
            processes: Some((4_194_000..4_194_016).map(process).collect()),
            temperature_celsius: None,
            ..with_load(gpu(index, name, 120, 128), None, 14.9)
        }
    };
    for width in [40, 60, 80, 100] {
        let samples = (0..SAMPLES_SHOWN).map(|_| (0..4).map(crowded).collect());
        let table = screen(samples, &WATCH, width);
        assert!(table.lines().all(|line| display_width(line) <= width), "{table}");
        assert!(width < 60 || table.lines().count() < 24, "{table}");
        assert!(table.matches(" more, Windows").count() == 4 && !table.contains('\x1b'), "{table}");
    }
}

#[test]
fn the_history_has_the_latest_samples_and_a_gap_for_a_missing_one() {
    let sample = |used, load| vec![with_load(gpu(0, "RX", used, 14), Some(load), load)];
    let old = (0..30).map(|_| sample(2, 100.0));
    let new = [sample(0, 0.0), vec![], sample(8, 30.0), sample(14, 100.0)];
    let table = screen(old.chain(new), &WATCH, 46);
    assert!(table.contains("Load   100% ███▁ ▃█  Memory 100% ▂▂▂▁ ▅█\n"), "{table}");
}

#[test]
fn a_load_in_an_unknown_unit_is_shown_as_the_least_that_it_can_be() {
    let with = |exact| screen([vec![with_load(gpu(0, "RX", 1, 16), exact, 10.0)]], &WATCH, 80);
    let (unknown, known) = (with(None), with(Some(10.0)));
    assert!(unknown.contains("Load  >=10%") && unknown.contains("ten times"), "{unknown}");
    assert!(known.contains("Load    10%") && !known.contains("ten times"), "{known}");
}

#[test]
fn csv_has_a_row_for_each_gpu_and_process_and_no_name_becomes_a_formula_or_a_cell() {
    let processes = Some(vec![holder(412, "=a,\"b\"\n", Some(1)), holder(9, "idle.py", None)]);
    let listing =
        Listing::new(DateTime::default(), vec![Gpu { processes, ..gpu(0, "RX", 2, 4) }], None);
    let text = csv::render(&listing, true).unwrap();
    let mut reader = ::csv::Reader::from_reader(text.as_bytes());
    assert_eq!(&reader.headers().unwrap()[4], "vram_used_bytes");
    let rows = Vec::from_iter(reader.records().map(Result::unwrap));
    let column = |at: usize| Vec::from_iter(rows.iter().map(|row| &row[at]));
    assert_eq!(
        (column(2), column(4)),
        (vec!["", "412", "9"], vec!["2147483648", "1073741824", ""])
    );
    assert!(column(3)[1].starts_with("'=a,\"b\""), "{text}");
    assert_eq!(csv::render(&listing, false).unwrap().lines().count(), 3);
}
