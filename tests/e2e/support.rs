use std::cell::OnceCell;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use regex::Regex;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const DOCTOR: &str = env!("CARGO_BIN_EXE_rocdxg-doctor");
/// A short matrix test that still crosses 1 MiB, and little patience with hangs.
pub const QUICK: &str = "--sizes 64,512,513 --timeout 3";
pub const WAIT_FOR_BRIDGE: &str = "until grep -q open /rig/log/events; do sleep 0.05; done";
/// Waits for the last background job to block in the simulated driver.
pub const WAIT_FOR_IT_TO_BLOCK: &str =
    "until grep -qs vmbus /proc/$!/task/*/wchan; do sleep 0.02; done";
pub const WAIT_FOR_A_PRODUCT: &str = "until grep -q multiply /rig/log/events; do sleep 0.02; done";
/// Runs the last indented block of the table in /rig/share/table.
pub const PASTE_THE_LAST_BLOCK: &str =
    r#"eval "$(tac /rig/share/table | sed -n '/^    /,${/^    /!q;p}' | tac)""#;

/// Defines `tree`, which prints all that is in the home folder and in the system's settings, and
/// `login`, which runs a command in a new login shell that has none of this one's variables, and
/// `shortcut`, which runs one with no startup file read either. `CI` keeps the history out of the tree.
pub const TREE_AND_LOGIN: &str = r#"
    export CI=1
    tree() {
        $(command -v sudo) find ~ /etc /opt -name __pycache__ -prune -o -printf '%p %y %m %u %l\n' \
            -type f -size -100 -exec cksum {} + | sort
    }
    login() { env -i HOME="$HOME" PATH="$PATH" XDG_CACHE_HOME=/rig/cache bash -lc "$*"; }
    shortcut() { env -i HOME="$HOME" PATH="$PATH" XDG_CACHE_HOME=/rig/cache "$@"; }"#;
/// For a machine that `boots`. Defines `unit NAME LINE...`, which writes a service, and
/// `drop_in NAME LINE...`, which replaces the drop-ins of one. Both then tell systemd.
pub const UNITS: &str = r#"
    write_unit() {
        printf '%s\n' '[Service]' "${@:2}" | sudo install -D -m 644 /dev/stdin /etc/systemd/system/$1
        sudo systemctl daemon-reload
    }
    unit() { write_unit $1.service "${@:2}"; }
    drop_in() {
        sudo rm -rf /etc/systemd/system/$1.service.d; write_unit $1.service.d/override.conf "${@:2}"
    }"#;

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).expect("the output is UTF-8");
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}{}", self.stdout, self.stderr))
    }

    /// Standard output with its wrapping undone.
    pub fn prose(&self) -> String {
        unwrapped(&self.stdout)
    }
}

pub fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs the doctor on the real machine. It is the same binary as in the rig.
pub fn doctor(arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    let mut command = Command::new(std::env::var_os("RIG_DOCTOR").unwrap_or(DOCTOR.into()));
    command
        .args(arguments)
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may rightly refuse the input before reading it all.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child.wait_with_output().unwrap().into()
}

pub fn triage(input: impl AsRef<[u8]>) -> Value {
    doctor(&["triage", "--json"], input).json()
}

/// Judges facts as those of a saved report.
pub fn triage_facts(facts: &Value) -> Value {
    triage(json!({"schema": 1, "tool": {"name": "rocdxg-doctor"}, "facts": facts}).to_string())
}

/// Whether this run is to rewrite the recordings and other generated files.
pub fn is_updating() -> bool {
    std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always")
}

/// A report's facts, without what differs from one run, kernel or Python to the next.
pub fn steady_facts(report: &Value) -> Value {
    let changes = [
        (r#""vendor_micros":\d+"#, r#""vendor_micros":0"#),
        (r#""output_bytes":\d{1,6}\b"#, r#""output_bytes":0"#),
        // A flood is killed in mid-line, at any length.
        (
            r#""output":\[[^\]]*\],"output_bytes":\d{7,}"#,
            r#""output":["a flood"],"output_bytes":1000000000"#,
        ),
        // Only the driver's wait channels, which start with vmbus, are the rig's own.
        (r#""wchan":"[^v][^"]*""#, r#""wchan":null"#),
        (r#""soaked_millis":\d+"#, r#""soaked_millis":2000"#),
        (r#""millis":\d+"#, r#""millis":0"#),
        (r#"("samples":\[\{[^}]*\})[^\]]*"#, "$1"),
        (r"pid:\d+", "pid:100"),
        // Debian's ROCr says this of any signal that HIP times, since the stand-in writes no times.
        (r#""Signal 0x[0-9a-f]+ time stamps may be invalid\.","#, ""),
        (r"python3\.\d+", "python3.12"),
        (r#""python_version":"3\.\d+""#, r#""python_version":"3.12""#),
        (r#""hip":null,"version":"[^"]*""#, r#""hip":null,"version":"2.0.0""#),
    ];
    let text = changes.iter().fold(report["facts"].to_string(), |text, (pattern, with)| {
        Regex::new(pattern).unwrap().replace_all(&text, *with).into()
    });
    let mut facts: Value = serde_json::from_str(&text).unwrap();
    let trials = facts.get_mut("trials").and_then(Value::as_array_mut).into_iter().flatten();
    trials.filter_map(|trial| trial["observed"].get_mut("bandwidth")).for_each(steady_times);
    facts
}

/// Keeps only whether the copy on the device was faster than the pinned upload.
fn steady_times(copies: &mut Value) {
    let is_faster = copies["on_device_micros"].as_u64() < copies["pinned_upload_micros"].as_u64();
    for (key, micros) in copies.as_object_mut().unwrap() {
        match key.as_str() {
            "on_device_micros" => *micros = json!(if is_faster { 1_500 } else { 20_000 }),
            _ if key.ends_with("_micros") => *micros = json!(10_000),
            _ => {}
        }
    }
}

/// A machine of the rig, and a folder that it sees as /rig/share.
pub struct Rig {
    machine: String,
    share: TempDir,
    is_alone: bool,
}

impl Rig {
    pub fn new(machine: &str) -> Self {
        let share = tempfile::tempdir().unwrap();
        fs::set_permissions(share.path(), Permissions::from_mode(0o777)).unwrap();
        // ROCr waits by spinning, and beside that a debug build can overrun the short timeouts.
        let is_alone = std::env::var_os("RIG_SIDE_BY_SIDE").is_none();
        Self { machine: machine.into(), share, is_alone }
    }

    /// For a test that another machine would disturb, as by slowing it down.
    pub fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }

    /// A machine that is `like` a named one, but for `changes`.
    pub fn like(machine: &str, changes: &str) -> Self {
        let mut rig = Self::new("");
        fs::write(rig.shared("machine.toml"), format!("like = {machine:?}\n{changes}")).unwrap();
        rig.machine = rig.shared("machine.toml").display().to_string();
        rig
    }

    pub fn shared(&self, name: &str) -> PathBuf {
        self.share.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.shared(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn saved(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Boots the machine afresh, and runs a bash script on it.
    pub fn sh(&self, script: &str) -> Ran {
        let _turn = wait_for_a_turn(self.is_alone);
        let launcher = Path::new(DOCTOR).with_file_name("examples/rig");
        let mut command = Command::new("timeout");
        command.args(["--signal=KILL", "300"]).arg(launcher).args([
            &self.machine,
            "bash",
            "-c",
            script,
        ]);
        let ran = Ran::from(command.env("RIG_SHARE", self.share.path()).output().unwrap());
        assert_ne!(ran.status, i32::from(rig::MISUSE_STATUS), "{}", ran.stderr);
        ran
    }

    pub fn report(&self, options: &str) -> Value {
        self.sh(&format!("rocdxg-doctor run --json {}", quick_with(options))).json()
    }
}

/// A test that has once been alone stays so until it ends. Otherwise each of its machines would
/// wait for another test's, with a core idle meanwhile.
fn wait_for_a_turn(is_alone: bool) -> Option<RwLockReadGuard<'static, ()>> {
    static CORES: RwLock<()> = RwLock::new(());
    thread_local! {
        static ALL_CORES: OnceCell<RwLockWriteGuard<'static, ()>> = const { OnceCell::new() };
    }
    ALL_CORES.with(|held| {
        if is_alone {
            held.get_or_init(|| CORES.write().unwrap_or_else(PoisonError::into_inner));
        }
        held.get().is_none().then(|| CORES.read().unwrap_or_else(PoisonError::into_inner))
    })
}

/// [`QUICK`] and `options`, but with patience for the memory tests. In a virtual machine, the
/// simulated GPU's first copy into 256 MiB of fresh pages can take 4 s.
pub fn quick_with(options: &str) -> String {
    let tests_memory =
        ["--deep", "vram-test", "bandwidth"].iter().any(|name| options.contains(name));
    let quick = if tests_memory { "--sizes 64,512,513 --timeout 20" } else { QUICK };
    format!("{quick} {options}")
}

pub fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap_or_else(|| panic!("no list {key} in {value}"))
}

/// Such as "broken: fail:dxg-detection-unset* info:hws-off", where a star marks a tested fix.
pub fn outline(report: &Value) -> String {
    let describe = |finding: &Value| {
        let star =
            if items(finding, "fixes").iter().any(|fix| fix["tested"] == true) { "*" } else { "" };
        format!(
            " {}:{}{star}",
            finding["severity"].as_str().unwrap(),
            finding["id"].as_str().unwrap()
        )
    };
    let findings: String = items(report, "findings").iter().map(describe).collect();
    format!("{}:{findings}", report["verdict"].as_str().unwrap())
}

/// The same, without what is only information.
pub fn outline_of_what_counts(report: &Value) -> String {
    Vec::from_iter(outline(report).split(' ').filter(|word| !word.starts_with("info:"))).join(" ")
}

#[track_caller]
pub fn entry<'a>(report: &'a Value, list: &str, id: &str) -> &'a Value {
    items(report, list)
        .iter()
        .find(|entry| entry["id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {}", report[list]))
}

#[track_caller]
pub fn assert_has(text: impl ToString, expected: &str) {
    let text = text.to_string();
    assert!(text.contains(expected), "{expected:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_fits_the_schema(report: &Value) {
    static SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
        jsonschema::validator_for(
            &serde_json::from_str(include_str!("../../docs/report.schema.json")).unwrap(),
        )
        .unwrap()
    });
    if let Err(error) = SCHEMA.validate(report) {
        panic!("at {}: {error}", error.instance_path());
    }
}
