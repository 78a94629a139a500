use crate::facts::LogFacts;
use crate::testing::Machine;

fn read(text: &str) -> LogFacts {
    Machine::log(text).facts.log.unwrap()
}

fn shown(value: Option<impl ToString>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

#[test]
fn a_form_outranks_output_and_output_outranks_a_sentence() {
    let sentence = "It worked with ROCm 6.1.3 on my old RX 6800.";
    let output = "/opt/rocm-6.3.4/bin/rocminfo\n  Marketing Name: AMD Radeon RX 7900 XTX";
    let form = "### GPU\n\n9070xt\n\n### ROCm Version\n\nROCM 7.2 (nightly)";
    for (text, rocm, gfx) in [
        (sentence.to_owned(), "6.1.3", "gfx1030"),
        (format!("{sentence}\n{output}"), "6.3.4", "gfx1100"),
        (format!("{sentence}\n{output}\n{form}"), "7.2", "gfx1201"),
        (
            format!("{output}\n### ROCm Version\n\n_No response_\n### GPU\n### CPU"),
            "6.3.4",
            "gfx1100",
        ),
    ] {
        let log = read(&text);
        assert_eq!([shown(log.rocm), shown(log.gfx)], [rocm, gfx], "{text}");
    }
}

#[test]
fn each_gpu_keeps_its_own_target() {
    let log = read("It is gfx1200 that fails.\n### GPU\nRX 9070 XT + RX 9060 XT");
    assert_eq!([shown(log.gpu), shown(log.gfx)], ["AMD Radeon RX 9070 XT", "gfx1201"]);
    assert_eq!(shown(log.other_gpus[0].gfx), "gfx1200");
    let beside_an_apu = read(
        "Name: gfx1103\nMarketing Name: AMD Radeon 780M\nChip ID: 6400(0x1900)\nGPU: RX 7800 XT",
    );
    assert_eq!([shown(beside_an_apu.gfx), shown(beside_an_apu.device_id)], ["gfx1101", "0x747E"]);
    let wished_for =
        read("Should I buy an RX 7900 XTX?\nDevice: cuda:0 AMD Radeon(TM) 8060S Graphics");
    assert_eq!((shown(wished_for.gfx), wished_for.other_gpus), ("gfx1151".into(), vec![]));
    assert_eq!(read("Supported: RX 7900 XTX, RX 7800 XT, RX 9070").gpu, None);
    assert_eq!(shown(read("AMD Radeon RX 11080 XT").gpu), "AMD Radeon RX 11080 XT");
}

#[test]
fn versions_come_from_tables_package_lists_and_install_commands() {
    let log = read(
        "| **OS** | Windows 10 Pro Build 19045 |\n| **WSL Version** | 2.6.3.0 |\nUbuntu-22.04, Adrenalin 26.3.1\n\
         [pip3] torchvision==0.24.0+rocm7.2\n[pip3] torch==2.9.1+rocm7.2\nii hsa-rocr 1.18.0.70200\n\
         ROCM used to build PyTorch: 7.15.26333\nsudo apt install ./amdgpu-install_31.40.314000-1_all.deb",
    );
    let found = [
        shown(log.windows_build),
        shown(log.wsl),
        shown(log.ubuntu),
        shown(log.adrenalin),
        shown(log.torch),
        shown(log.rocm),
    ];
    assert_eq!(found, ["19045", "2.6.3", "22.04", "26.3.1", "2.9.1+rocm7.2", "7.14"]);
    assert_eq!(read("llama.cpp build 22631, on Windows 11").windows_build, None);
}
