//! The committed code objects against their source.

use crate::support::*;

#[test]
#[ignore = "needs the rig: run tests/run"]
fn compiler_rebuilds_every_code_object_byte_for_byte() {
    let ran = Rig::like("no-rocm", "layers = ['clang']").sh(
        "/rig/kernels/build . && diff <(sha256sum *.hsaco) <(cd /rig/kernels && sha256sum *.hsaco)",
    );
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
}
