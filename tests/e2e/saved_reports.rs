//! Every file in tests/reports is a regression test: today's checks must come to the verdict and
//! findings that it holds, and lose none of its facts.

use serde_json::Value;

use crate::support::*;

/// Files whose release was wrong about them, with what is right. They stay as that release wrote them.
const CORRECTED: [(&str, &str); 2] = [
    // It called a fix tested after a hang had been seen only once.
    ("0.1.0-rdna2-hang.json", "broken: fail:rdna2-compute-hang"),
    // It said READY of a service that has PrivateDevices=yes.
    ("0.1.0-service.json", "inconclusive:"),
];

/// Whether `now` has all that `then` had. Later releases may add keys.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, old)| now.get(key).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(new, old)| keeps(new, old))
        }
        _ => now == then,
    }
}

#[test]
fn saved_reports_open_whole_and_are_judged_as_they_were() {
    let files: Vec<_> = std::fs::read_dir(checkout().join("tests/reports"))
        .unwrap()
        .map(|file| file.unwrap().path())
        .collect();
    assert!(!files.is_empty());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let json = text
            .rsplit_once("```json")
            .map_or(&*text, |(_, fenced)| fenced)
            .trim_start_matches('\u{feff}');
        let then: Value =
            serde_json::Deserializer::from_str(json).into_iter().next().unwrap().unwrap();
        assert_fits_the_schema(&then);
        let now = doctor(&["triage", "--json", "--no-redact"], &text).json();
        let corrected = CORRECTED.iter().find(|(name, _)| file.ends_with(name));
        let expected = corrected.map_or(outline(&then), |(_, right)| right.to_string());
        assert_eq!(outline(&now), expected, "{}", file.display());
        assert!(keeps(&now["facts"], &then["facts"]), "{} lost facts", file.display());
    }
}
