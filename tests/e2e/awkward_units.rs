//! The variables of awkward units, against those that real systemd gives to their command.

use serde_json::Value;

use crate::support::*;

const A: &str = "HSA_TOOLS_LIB";
const B: &str = "ROCM_PATH";

/// Who has to get it right.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Needs {
    /// Our own reader, with no systemd to ask.
    Files,
    /// systemd's answers to any user.
    Systemd,
    /// A transient unit.
    Root,
}

struct Case {
    name: &'static str,
    lines: &'static str,
    /// Further files, each with its path below /etc. `-> ` starts a link.
    files: &'static [(&'static str, &'static str)],
    needs: Needs,
}

const fn unit(name: &'static str, lines: &'static str) -> Case {
    Case { name, lines, files: &[], needs: Needs::Files }
}

macro_rules! file {
    ($name:literal, $text:literal) => {
        Case { files: &[($name, $text)], ..unit($name, concat!("EnvironmentFile=/etc/", $name)) }
    };
}

/// `@A` and `@B` stand for two variables that a report records.
const CASES: [Case; 30] = [
    unit("comment", "Environment=\"@A=1\" # was @B=1"),
    unit("open-quote", "Environment=\"@A=0\" \"@B=1"),
    unit("inner-quotes", "Environment=@A=\"a b\"c @B='d e'"),
    unit("escapes", "Environment=\"@A=a\\x41\\s\\\\\" @B=\\101"),
    unit("bad-escape", "Environment=@B=1 @A=\\q"),
    unit("continued", "Environment=@A=1 \\\n# note\n  @B=2"),
    unit("reset", "Environment=@A=1\nEnvironment=\nEnvironment=@B=1"),
    unit("dollar", "Environment=@B=x @A=${@B}:$@B"),
    unit("folders", "Environment=@A=%S:%t:%C:%E:%h @B=%u-%U-50%%"),
    unit("in-stance@a-b\\x2dc", "Environment=@A=%i:%I @B=%p:%j:%n"),
    unit("unset", "Environment=@A=1 @B=2\nUnsetEnvironment=@A @B=3"),
    unit(
        "env-expands",
        "Environment=X=\"a b\"\nExecStart=\nExecStart=/usr/bin/env @A=${X} printenv",
    ),
    unit("env-unsets", "Environment=@A=1 @B=1\nExecStart=\nExecStart=env -u @A printenv"),
    unit("optional", "EnvironmentFile=-/none\nEnvironment=@A=1"),
    file!("trailing-comment", "@A=\"1\" # for WSL\n@B=2 # too\n"),
    file!("backslash", "@A=a\\\nb\n@B=c\\ \\d\n"),
    file!("mark", "\u{feff}@A=1\n@B=2\n"),
    file!("windows", "@A=1\r\n@B=\"2\"\r\n"),
    file!("export", "export @A=1\n  @B = 2  \n"),
    file!("quotes", "@A='a\"b'\"c\\\"\\n\"\n@B=a'b c'\n"),
    file!("comments", "; @A=1\n# note \\\n@B=2"),
    file!("empty", "@A=\n@B\n"),
    Case {
        files: &[("glob-1.env", "@A=1\n@B=1"), ("glob-2.env", "@A=2")],
        ..unit("glob", "EnvironmentFile=/etc/glob-?.env\nEnvironment=@A=0")
    },
    Case {
        files: &[
            ("systemd/system/drop-.service.d/1.conf", "[Service]\nEnvironment=@A=1 @B=1"),
            (
                "systemd/system/drop-ins.service.d/2.conf",
                "\u{feff}[Service]\r\nEnvironment=@B=2\r\n",
            ),
            ("systemd/system/drop-ins.service.d/3.conf.bak", "[Service]\nEnvironment=@B=3"),
        ],
        ..unit("drop-ins", "")
    },
    Case {
        files: &[
            (
                "systemd/system/real.service",
                "[Service]\nType=oneshot\nExecStart=printenv\nStandardOutput=truncate:/rig/share/alias.env",
            ),
            ("systemd/system/alias.service", "-> real.service"),
            ("systemd/system/real.service.d/1.conf", "[Service]\nEnvironment=@A=%n"),
        ],
        ..unit("alias", "")
    },
    unit("wrong-section", "[Install]\nEnvironment=@A=1\n[Service]\nenvironment=@B=1"),
    Case {
        files: &[("systemd/system.conf.d/a.conf", "[Manager]\nDefaultEnvironment=ROCR_USE_PM4=0")],
        ..unit("default", "")
    },
    Case { needs: Needs::Systemd, ..unit("machine-id", "Environment=@A=%m") },
    Case {
        files: &[("environment", "@A=pam\n")],
        needs: Needs::Root,
        ..unit("pam", "User=marlo\nPAMName=other")
    },
    // This is set for every service from here on.
    Case { needs: Needs::Systemd, ..unit("set-environment", "") },
];

#[test]
#[ignore = "needs the rig: run tests/run"]
fn every_way_of_reading_a_unit_gives_what_systemd_gives() {
    let mut files = std::collections::BTreeMap::new();
    for Case { name, lines, files: contents, .. } in &CASES {
        let output = format!("/rig/share/{}.env", name.split('@').next().unwrap());
        let unit = format!(
            "[Service]\nType=oneshot\nExecStart=printenv\nStandardOutput=truncate:{output}\n{lines}\n"
        );
        let path =
            name.split_once('@').map_or(name.to_string(), |(prefix, _)| format!("{prefix}@"));
        files.insert(format!("systemd/system/{path}.service"), unit);
        files.extend(contents.iter().map(|(path, text)| (path.to_string(), text.to_string())));
    }
    let entry = |(path, text): (&String, &String)| match text.strip_prefix("-> ") {
        Some(target) => format!("links.\"/etc/{path}\" = {target:?}\n"),
        None => format!(
            "files.\"/etc/{path}\" = {}\n",
            Value::from(text.replace("@A", A).replace("@B", B))
        ),
    };
    let rig = Rig::like(
        "rocr-only",
        &format!("boots = true\n{}", String::from_iter(files.iter().map(entry))),
    );
    let names = shlex::try_join(CASES.iter().map(|case| case.name)).unwrap();
    let ran = rig.sh(&format!(
        r#"for name in {names}; do
               [ $name != set-environment ] || sudo systemctl set-environment WSL_CHECK_AVAIL_SYSRAM=0
               look="rocdxg-doctor run --passive --json --no-redact --unit $name"; to=/rig/share/${{name%@*}}
               sudo $look > $to.root; $look > $to.user
               sudo unshare --mount sh -c 'mount -t tmpfs none /run/systemd; "$@"' sh $look > $to.files
               sudo systemctl start $name
           done"#
    ));
    assert!(!ran.stderr.contains("rocdxg-doctor:"), "{}", ran.stderr);
    for Case { name, needs, .. } in &CASES {
        let name = name.split('@').next().unwrap();
        let printed = rig.read(&format!("{name}.env"));
        assert_has(&printed, "ROCR_USE_PM4=0");
        for (way, has) in [("root", Needs::Root), ("user", Needs::Systemd), ("files", Needs::Files)]
        {
            let facts = &rig.saved(&format!("{name}.{way}"))["facts"];
            let agrees = [A, B, "ROCR_USE_PM4", "WSL_CHECK_AVAIL_SYSRAM"].iter().all(|variable| {
                let truth =
                    printed.lines().find_map(|line| line.strip_prefix(&format!("{variable}=")));
                facts["environment"][variable].as_str() == truth
            });
            assert_eq!(
                agrees,
                has >= *needs,
                "{name} as {way}: {}\n{printed}",
                facts["environment"]
            );
            let fallback = &facts["program"]["source"]["unit"]["read_from_files"];
            assert_eq!(*fallback == "no_systemd", has == Needs::Files, "{name} as {way}");
            assert!(has != Needs::Root || fallback.is_null(), "{name}: {fallback}");
        }
    }
}
