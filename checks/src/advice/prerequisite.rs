//! Getting a program that a fix needs. No fact says whether it is there, so the shell asks.

use super::Fix;
use crate::evidence::stack::Stack;
use crate::facts::Version;
use crate::tables::packages::UV_INSTALLER;

/// The command that installs `package` if `test` fails. It asks no question, since the next pasted
/// line would be taken for the answer.
pub(super) fn install_unless(test: &str, package: &str, stack: &Stack) -> Option<String> {
    Some(match stack.package_manager()? {
        "apt" => {
            format!("{test} || {{ sudo apt update; sudo apt install -y --no-remove {package}; }}")
        }
        manager => format!("{test} || sudo {manager} install -y {package}"),
    })
}

/// The commands after which the shell finds uv. One that is already on the path comes first.
pub(crate) fn uv() -> Vec<String> {
    let install =
        format!("curl -fsSL {UV_INSTALLER} | UV_INSTALL_DIR=~/.local/bin UV_NO_MODIFY_PATH=1 sh");
    vec!["PATH=$PATH:~/.local/bin".into(), format!("command -v uv || {install}")]
}

/// Debian and Ubuntu keep the part of venv that installs pip in a package of its own.
pub(super) fn venv(python: &str, version: &str, stack: &Stack) -> Option<String> {
    let test = format!("{python} -c 'import ensurepip' 2>/dev/null");
    install_unless(&test, &format!("python{version}-venv"), stack).filter(|_| !stack.without_apt)
}

/// What Triton compiles its first module with. `python` is a word of the shell's. The Pythons of
/// conda and uv come with their headers.
pub(crate) fn compiler(python: &str, version: Option<Version>, stack: &Stack) -> Fix {
    let version = version.map_or("3".into(), |version| version.truncated(2).to_string());
    let (compiler, headers) = match stack.without_apt {
        true => ("gcc", format!("python{version}-devel")),
        false => ("gcc libc6-dev", format!("python{version}-dev")),
    };
    let compiles = "gcc -E -include stdio.h -x c /dev/null &>/dev/null";
    let open = r#"'from sysconfig import *; open(get_path("include") + "/Python.h")'"#;
    let has_headers = format!("{python} -c {open} 2>/dev/null");
    let summary = "Install gcc and Python's header files, if they are missing";
    Fix::new("install-gcc-and-python-headers", summary)
        .run_all(install_unless(compiles, compiler, stack))
        .run_all(install_unless(&has_headers, &headers, stack))
}
