//! Watts, which only AMD's private queries give, by way of the amd-smi for WSL.

use std::path::Path;
use std::process::Command;

use rocdxg_doctor_checks::facts::{Ending, Fact};
use rocdxg_doctor_checks::tables::releases::WSL_AMD_SMI;
use serde_json::Value;

use crate::files;
use crate::supervise::Supervisor;

/// One figure for each GPU that amd-smi lists, in its order.
pub fn watts(supervisor: &Supervisor) -> Fact<Vec<Option<f64>>> {
    if !files::is_program(Path::new(WSL_AMD_SMI)) {
        return Fact::unknown("this needs the WSL build of amd-smi");
    }
    let mut command = Command::new(WSL_AMD_SMI);
    command.args(["metric", "--power", "--json"]);
    match supervisor.run(command, supervisor.timeout) {
        (reply, process) if process.ending == Ending::Exited(0) => {
            parse(&String::from_utf8_lossy(&reply))
                .ok_or("amd-smi's output could not be parsed")
                .into()
        }
        (_, process) => Fact::Unknown(format!("amd-smi {}", process.fate())),
    }
}

/// Releases differ in whether the list is wrapped, and in whether a figure comes with its unit.
/// librocdxg may print lines of its own first.
pub fn parse(reply: &str) -> Option<Vec<Option<f64>>> {
    let starts = reply
        .match_indices(['[', '{'])
        .map(|(at, _)| at)
        .filter(|at| *at == 0 || reply[..*at].ends_with('\n'));
    let tree: Value = starts
        .take(20)
        .find_map(|at| serde_json::Deserializer::from_str(&reply[at..]).into_iter().next()?.ok())?;
    let figure = |gpu: &Value| {
        let power = &gpu["power"]["socket_power"];
        power.get("value").unwrap_or(power).as_f64().filter(|watts| *watts > 0.0)
    };
    Some(tree.get("gpu_data").unwrap_or(&tree).as_array()?.iter().map(figure).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_shapes_of_answer_are_read_and_na_is_no_figure() {
        let gpus = r#"[{"power": {"socket_power": {"value": 41, "unit": "W"}}}, {"power": {"socket_power": "N/A"}}]"#;
        for reply in [gpus.to_owned(), format!("[hsakmt] hello\n{{\"gpu_data\": {gpus}}}")] {
            assert_eq!(super::parse(&reply), Some(vec![Some(41.0), None]));
        }
    }
}
