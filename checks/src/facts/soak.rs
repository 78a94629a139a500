//! The GPU's readings over a long run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What Windows said of the GPU at one moment. A reading that it does not give is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sample {
    /// Since the trial began.
    pub millis: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenths_celsius: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core_hz: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_hz: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets: Option<u32>,
}

/// Such as "2.5 s" or "12 min 3 s".
pub(crate) fn elapsed(millis: u64) -> String {
    match millis / 1000 {
        ..10 => format!("{}.{} s", millis / 1000, millis % 1000 / 100),
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// The span of each reading, such as "48 to 71 C, core 2500 to 2700 MHz"; `None` without any.
pub(crate) fn readings(samples: &[Sample]) -> Option<String> {
    let span = |reading: fn(&Sample) -> Option<u64>, unit: u64| {
        let values = samples.iter().filter_map(reading).map(|value| value / unit);
        let (least, most) = (values.clone().min()?, values.max()?);
        Some(if least == most { most.to_string() } else { format!("{least} to {most}") })
    };
    let spans = [
        span(|sample| sample.tenths_celsius, 10).map(|span| format!("{span} C")),
        span(|sample| sample.core_hz, 1_000_000).map(|span| format!("core {span} MHz")),
        span(|sample| sample.memory_hz, 1_000_000).map(|span| format!("memory {span} MHz")),
    ];
    spans.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"))
}

/// When the count of resets was first seen to have risen.
pub fn first_reset_millis(samples: &[Sample]) -> Option<u64> {
    let at_first = samples.iter().find_map(|sample| sample.resets)?;
    samples.iter().find(|sample| sample.resets > Some(at_first)).map(|sample| sample.millis)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_readings_are_put_as_people_say_them() {
        assert_eq!([2_540, 59_999, 723_000].map(elapsed), ["2.5 s", "59 s", "12 min 3 s"]);
        let sample = |millis, tenths, resets| Sample {
            millis,
            tenths_celsius: Some(tenths),
            core_hz: Some(2_500_000_000),
            memory_hz: None,
            resets,
        };
        let samples = [sample(0, 485, Some(2)), sample(5, 712, None), sample(9, 600, Some(3))];
        assert_eq!(readings(&samples).unwrap(), "48 to 71 C, core 2500 MHz");
        assert_eq!(
            (first_reset_millis(&samples), first_reset_millis(&samples[..2])),
            (Some(9), None)
        );
        assert_eq!(readings(&[Sample::default()]), None);
    }
}
