use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::Segment;
use crate::faults;

pub(super) static CHECK: Check = Check {
    about: "The adapter's memory segments, and whether Windows gives their types.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    run,
};

fn run(case: &Case) -> Outcome {
    Outcome::per_gpu(case.facts, |gpu| {
        let segments = match gpu.segments.get() {
            Ok(segments) => segments,
            Err(reason) => return Outcome::unknown(reason),
        };
        let count = segments.len();
        let outcome = if gpu.has_segment_types() == Some(true) {
            Outcome::pass(format!("{count} segments, typed"))
        } else {
            let summary = format!("None of the {count} memory segments has a type");
            let finding = faults::SEGMENT_TYPES_MISSING.warn(&case.setting, summary);
            Outcome::of(
                finding.because("librocdxg before 1.2.1 needs the types to count free memory"),
            )
        };
        outcome.showing(segments.iter().enumerate().map(describe))
    })
}

fn describe((id, segment): (usize, &Segment)) -> String {
    let role = match segment {
        _ if segment.is_local() => "local",
        Segment { system_memory: true, .. } => "system memory",
        _ => "aperture",
    };
    let (resident, limit) = (segment.resident.in_mib(), segment.limit.in_mib());
    format!(
        "segment {id}: {role}, type {}, {resident} of {limit} MiB resident",
        segment.segment_type
    )
}
