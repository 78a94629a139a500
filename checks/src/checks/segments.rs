use super::{Check, Outcome, Weight};
use crate::facts::{CheckId, Segment};
use crate::model::Run;

pub(super) static CHECK: Check = Check {
    about: "The adapter's memory segments, and whether Windows gives their types.",
    needs: &[CheckId::Platform, CheckId::DxgDevice, CheckId::Adapters],
    wsl_only: true,
    weight: Weight::Supporting,
    outcomes,
};

fn outcomes(run: &Run) -> Vec<Outcome> {
    Outcome::each_gpu(run, |gpu| match gpu.segments.get() {
        Ok(segments) => {
            let typed = if gpu.has_segment_types() == Some(true) { "typed" } else { "untyped" };
            Outcome::pass(format!("{} segments, {typed}", segments.len()))
                .showing(segments.iter().enumerate().map(describe))
        }
        Err(reason) => Outcome::unknown(reason),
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
