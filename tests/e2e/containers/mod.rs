//! Real Docker, Compose and Podman, with images of the real ROCr. What the real rocminfo prints in a
//! container is the truth, and the verdict must agree with it, before and after the fix.

mod compose;
mod engines;
mod running;
mod shapes;

use serde_json::Value;

use crate::support::*;

const HAS_THE_GPU: &str = "AMD Radeon RX";
/// `report NAME WORD...` saves the doctor's report. `shape NAME WORD...` also saves what that
/// `docker run` prints alone, and what it prints once the tested fixes have been pasted.
const PRELUDE: &str = r#"
    dxcore='-v /usr/lib/wsl/lib/libdxcore.so:/usr/lib/libdxcore.so'
    bridge='-v /opt/rocm/lib/librocdxg.so:/usr/lib/librocdxg.so'
    detect='-e HSA_ENABLE_DXG_DETECTION=1'
    right="--device /dev/dxg $dxcore $bridge $detect"
    doctor() { $as rocdxg-doctor $1 --sizes 64 "${@:2}"; }
    report() { doctor run --no-redact -o /rig/share/$1.json "${@:2}" &> /rig/share/$1.table; }
    paste_fixes() {
        python3 -c 'import json, sys; print("\n".join((json.load(sys.stdin)["tested_fixes"] or {}).get("for_program", [])))' \
            < /rig/share/$1.json | bash &> /rig/share/$1.after
    }
    shape() {
        $as ${engine:-docker} run --rm "${@:2}" &> /rig/share/$1.alone
        report $1 -- ${engine:-docker} run --rm "${@:2}"
        paste_fixes $1
    }
    make-image stock"#;

struct Engines(Rig);

impl Engines {
    fn like(machine: &str, changes: &str) -> Self {
        Self(Rig::like(machine, &format!("boots = true\nhas_engines = true\n{changes}")))
    }

    fn new() -> Self {
        Self::like("rocr-only", "")
    }

    fn sh(&self, script: &str) -> Ran {
        self.0.sh(&format!("{PRELUDE}\n{script}"))
    }

    fn report(&self, name: &str) -> Value {
        assert!(self.0.shared(&format!("{name}.json")).exists(), "{}", self.table(name));
        self.0.saved(&format!("{name}.json"))
    }

    fn table(&self, name: &str) -> String {
        unwrapped(&self.0.read(&format!("{name}.table")))
    }

    #[track_caller]
    fn assert_is(&self, name: &str, expected: &str) {
        assert_eq!(
            outline_of_what_counts(&self.report(name)),
            expected,
            "{name}: {}",
            self.table(name)
        );
    }

    /// For a `shape`. Where a fix is called tested, the pasted command must get the GPU.
    #[track_caller]
    fn assert_agrees(&self, name: &str, expected: &str) {
        self.assert_is(name, expected);
        let [alone, after] = ["alone", "after"].map(|kind| self.0.read(&format!("{name}.{kind}")));
        assert_eq!(alone.contains(HAS_THE_GPU), expected == "ready:", "{name}: {alone}");
        assert_eq!(after.contains(HAS_THE_GPU), expected.contains('*'), "{name}: {after}");
    }
}
