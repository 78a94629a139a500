use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::FilePath;
use crate::faults;
use crate::report::Fix;
use crate::tables::releases::WSL_AMD_SMI;

pub(super) static CHECK: Check = Check {
    about: "Which amd-smi works. The stock one needs the amdgpu module; this says nothing about compute.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Advisory,
    run,
};

fn run(case: &Case) -> Outcome {
    let tools = match case.facts.install.get() {
        Ok(install) => &install.smi_tools,
        Err(reason) => return Outcome::unknown(reason),
    };
    let is_for_wsl = |tool: &&FilePath| tool.0 == WSL_AMD_SMI;
    let working = tools.iter().find(is_for_wsl);
    let first = tools.iter().find(|tool| tool.file_name() == "amd-smi").or(tools.first());
    let Some(stock) = first.filter(|tool| !is_for_wsl(tool)) else {
        return Outcome::pass(
            working.map_or("no amd-smi is installed".into(), |tool| {
                format!("{tool} is the WSL build")
            }),
        );
    };
    let fault = &faults::SMI_NEEDS_AMDGPU;
    let finding = match working {
        Some(tool) => {
            let mut finding = fault.info(
                &case.setting,
                format!("Use {tool}; the stock {} cannot work on WSL", stock.file_name()),
            );
            finding.fixes.truncate(1);
            finding.first_try(
                Fix::in_wsl("Use the WSL build")
                    .run(format!("{} monitor", tool.quoted()))
                    .by_user("ROCm/librocdxg/issues/6"),
            )
        }
        None => fault.info(
            &case.setting,
            format!("The stock {} cannot work on WSL; use rocdxg-doctor gpus", stock.file_name()),
        ),
    };
    Outcome::of(finding.because(format!("{stock} comes first")).inferred())
}
