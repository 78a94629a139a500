//! Whether two runs were asked for the same thing.

use crate::facts::{CheckId, ConsumerKind, Depth, Facts, Request, Source};

pub(super) fn notes(both: [&Facts; 2]) -> Vec<String> {
    let mut notes = Vec::new();
    if let [Some(old), Some(new)] = both.map(|facts| facts.request.as_ref()) {
        let (mut of_old, mut of_new) = (options(old, new), options(new, old));
        let shared = Vec::from_iter(of_old.iter().filter(|item| of_new.contains(item)).cloned());
        let [of_old, of_new] =
            [("old", &mut of_old), ("new", &mut of_new)].map(|(side, options)| {
                options.retain(|option| !shared.contains(option));
                (!options.is_empty())
                    .then(|| format!("only the {side} one had {}", options.join(" ")))
            });
        let differences = Vec::from_iter(of_old.into_iter().chain(of_new)).join(", and ");
        if !differences.is_empty() {
            notes.push(format!("The runs used different options: {differences}."));
        }
        if (old.depth == Depth::Matmul) != (new.depth == Depth::Matmul) {
            notes.push(
                "One report is from rocdxg-doctor 0.1.0, which tested and recorded less.".into(),
            );
        }
    }
    if let [Some(old), Some(new)] = both.map(subject)
        && old != new
    {
        notes.push(format!("The old run was about {old}, and the new one about {new}."));
    }
    for (side, facts) in ["old", "new"].into_iter().zip(both) {
        let remarks = [
            (facts.request.is_none(), "was made from a log, which says little about its machine"),
            (facts.cutoff.is_some(), "is from a run that was stopped early"),
            (facts.declined_gpu_work, "is from a run in which the GPU tests were not agreed to"),
        ];
        let remarks = remarks.into_iter().filter(|(holds, _)| *holds);
        notes.extend(remarks.map(|(_, remark)| format!("The {side} report {remark}.")));
    }
    notes
}

/// Every request has sizes, so they are given only if `other` has different ones.
fn options(request: &Request, other: &Request) -> Vec<String> {
    let list = |option: &str, items: Vec<String>| {
        (!items.is_empty()).then(|| format!("{option} {}", items.join(",")))
    };
    let checks = |option, chosen: &[CheckId]| {
        let in_order = CheckId::ALL.iter().filter(|check| chosen.contains(check));
        list(option, in_order.map(CheckId::to_string).collect())
    };
    let sizes = request.sizes.iter().map(u32::to_string).collect();
    let options = [
        request.passive.then(|| "--passive".into()),
        checks("--only", &request.only),
        checks("--skip", &request.skip),
        request.gpu.as_ref().map(|choice| format!("--gpu {}", choice.0)),
        (request.depth == Depth::Deep).then(|| "--deep".into()),
        request.duration_seconds.map(|seconds| format!("--duration {seconds}")),
        request.require_vram.map(|size| format!("--require-vram {size}")),
        request.require_gpus.map(|count| format!("--require-gpus {count}")),
        list("--allow", request.allow.clone()),
        list("--deny", request.deny.clone()),
        request.strict.then(|| "--strict".into()),
        list("--sizes", sizes).filter(|_| request.sizes != other.sizes),
        (request.repeat > 1).then(|| format!("--repeat {}", request.repeat)),
    ];
    options.into_iter().flatten().collect()
}

pub fn subject(facts: &Facts) -> Option<String> {
    if let Some(program) = &facts.program {
        return Some(match &program.source {
            Source::Unit(unit) => format!("the service {}", unit.name),
            Source::Container(name) => format!("the container {name}"),
            _ => format!("the program {}", program.script.as_ref().unwrap_or(&program.executable)),
        });
    }
    let names = facts.targets().into_iter().map(|target| match (target.kind, &target.program) {
        (ConsumerKind::App, Some(program)) => format!("the app {program}"),
        (ConsumerKind::Python, _) => "a Python environment".into(),
        (kind, _) => kind.to_string(),
    });
    Some(Vec::from_iter(names).join(" and ")).filter(|text| !text.is_empty())
}
