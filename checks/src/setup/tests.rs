//! The answers of `setup`.

use super::machines::{DISTRIBUTIONS, Second, State, fresh, on, plan_for, request, script_for};
use super::*;
use crate::facts::{Fact, PciId};
use crate::tables::{devices, products};
use crate::testing::{Machine, known};

fn named(machine: &Machine, name: &str) -> Result<SetupPlan, String> {
    plan(&machine.facts, &SetupRequest { gpu: Some(name.into()), ..SetupRequest::default() })
}

fn first_ids(plan: &SetupPlan) -> Vec<String> {
    plan.first.iter().map(|fix| fix.id.to_string()).collect()
}

#[test]
fn three_generations_get_three_answers() {
    let [new, rdna2, old] =
        [0x7590, 0x73DF, 0x67DF].map(|id| plan_for(&fresh().device_id(id), Purpose::Pytorch));
    assert!(new.summary.starts_with("AMD supports the Radeon RX 9060 XT (gfx1200)"));
    assert!(new.recipe.unwrap().script.contains("torch[device-gfx1200]==2.14.0+rocm10.1.0"));
    assert!(rdna2.summary.contains("hang for others"));
    assert!(rdna2.recipe.as_ref().unwrap().confirmation.contains("some steps are inferred"));
    assert!(rdna2.recipe.unwrap().script.contains("0x73DF,10,3,1"));
    assert!(old.recipe.is_none() && old.first[0].summary.contains("Vulkan"));
}

#[test]
fn names_are_read_as_people_type_them() {
    let elsewhere = Machine::recorded("plain-linux");
    for (typed, name, gfx) in [
        ("rx 9060 xt", "Radeon RX 9060 XT", "gfx1200"),
        ("9070XT", "Radeon RX 9070 XT", "gfx1201"),
        (" rx9070 ", "Radeon RX 9070", "gfx1201"),
        ("Sapphire RX-9060-XT 16GB", "Radeon RX 9060 XT", "gfx1200"),
        ("Radeon RX 7900 XTX", "Radeon RX 7900 XTX", "gfx1100"),
        ("9070 xt nitro+", "Radeon RX 9070 XT", "gfx1201"),
        ("Gigabyte RX 9060 XT Gaming OC 16G", "Radeon RX 9060 XT", "gfx1200"),
        ("XFX Speedster MERC 310 7900 XTX", "Radeon RX 7900 XTX", "gfx1100"),
        ("ASUS ROG Strix RX 6700 XT", "Radeon RX 6700 XT", "gfx1031"),
        ("W7900 Dual Slot", "Radeon PRO W7900", "gfx1100"),
        ("RX 580 2048SP", "Radeon RX 580 2048SP", "gfx803"),
        ("w7800", "Radeon PRO W7800", "gfx1100"),
        ("7800", "Radeon RX 7800 XT or Radeon RX 7800M", "gfx1101"),
        ("7700s", "Radeon RX 7700S", "gfx1102"),
        ("R9700", "Radeon AI PRO R9700", "gfx1201"),
        ("AMD Radeon(TM) 780M Graphics", "Radeon 780M", "gfx1103"),
        ("Ryzen AI Max+ 395", "Ryzen AI Max+ 395", "gfx1151"),
        ("AMD RYZEN AI MAX+ PRO 395 w/ Radeon 8060S", "Ryzen AI Max+ 395", "gfx1151"),
        ("hx370", "Ryzen AI 9 HX 370", "gfx1150"),
        ("Ryzen AI Max+ 392", "Ryzen AI Max+ 392", "gfx1151"),
        ("Ryzen AI 9 HX PRO 470", "Ryzen AI 9 HX 470", "gfx1150"),
        ("Ryzen AI 7 445", "Ryzen AI 7 445", "gfx1153"),
        ("470", "Radeon RX 470", "gfx803"),
        ("0x6FDF", "AMD GPU 0x6FDF", "gfx803"),
        ("GFX1201", "AMD gfx1201", "gfx1201"),
        ("0x7590", "AMD GPU 0x7590", "gfx1200"),
        ("580", "Radeon RX 580", "gfx803"),
    ] {
        let card = named(&elsewhere, typed).unwrap().gpu.unwrap();
        assert_eq!((&*card.name, &*card.gfx.unwrap().to_string()), (name, gfx), "{typed}");
    }
}

#[test]
fn every_product_is_found_by_its_own_name_and_has_known_ids() {
    for product in products::all() {
        assert!(product.ids.iter().all(|id| devices::find(PciId(*id)).is_some()), "{product:?}");
        let found = crate::tables::names::read(&product.label());
        assert!(
            matches!(&found, crate::tables::names::Name::Products(own) if own.len() == 1),
            "{found:?}"
        );
    }
}

#[test]
fn a_name_that_is_unclear_is_never_guessed_at() {
    let elsewhere = Machine::recorded("plain-linux");
    for (typed, answer) in [
        ("ryzen", "could be the Ryzen AI Max+ 395, "),
        ("840M", "different chips, gfx1152 and gfx1153"),
        ("820M", "different chips, gfx1152 and gfx1153"),
        ("Ryzen 5 7600", "is not in the doctor's list"),
        ("R7 7700", "is not in the doctor's list"),
        ("RX 9060 XTX", "Did you mean the Radeon RX 9060 XT, "),
        ("RX 10070 XT", "A newer GPU may well work"),
        ("RX 10070 XTX Nitro", "is not in the doctor's list"),
        ("RX 390", "is not in the doctor's list"),
        ("7600X with Radeon Graphics", "is not in the doctor's list"),
        ("Adreno 740", "is not in the doctor's list"),
        ("radeon", "is not in the doctor's list"),
        ("gfx12", "is not in the doctor's list"),
        ("0", "is not in the doctor's list"),
    ] {
        let error = named(&elsewhere, typed).unwrap_err();
        assert!(error.contains(answer), "{typed}: {error}");
    }
}

#[test]
fn other_makers_and_old_cards_are_told_so_and_newer_ones_are_tried() {
    for (typed, answer) in [
        ("rtx4090", "NVIDIA's"),
        ("Arc B580", "Intel's"),
        ("R9 390X", "No ROCm is known"),
        ("HD 7700", "No ROCm is known"),
        ("gfx90a", "No ROCm is known"),
    ] {
        let plan = named(&fresh(), typed).unwrap();
        assert!(plan.recipe.is_none() && plan.summary.contains(answer), "{plan:?}");
    }
    let unlisted =
        fresh().device_id(0x7600).gpu(|adapter| adapter.name = Fact::Known("RX 10070".into()));
    let plans = ["gfx1300", "gfx1170", "0x7600"].map(|typed| named(&fresh(), typed).unwrap());
    for plan in plans.into_iter().chain([plan_for(&unlisted, Purpose::Pytorch)]) {
        assert!(plan.summary.contains("may well work"));
        assert!(plan.recipe.unwrap().script.contains("torch[device-all]"));
    }
}

#[test]
fn amd_is_said_to_support_only_what_is_in_its_list() {
    let is_inferred = |typed| named(&fresh(), typed).unwrap().summary.ends_with("(inferred).");
    assert!(["7700 xt", "R9600D", "RX 9050", "7900"].into_iter().all(is_inferred));
    assert!(!["7800 xt", "R9700S", "RX 9060 XT"].into_iter().any(is_inferred));
}

#[test]
fn the_likeliest_of_several_gpus_is_chosen_and_another_can_be_named() {
    let mixed = Machine::recorded("mixed-adapters").passive();
    let igpu = mixed.facts.gpus().find(|gpu| gpu.is_apu()).unwrap().index;
    let plan = plan_for(&mixed, Purpose::Pytorch);
    assert!(!plan.gpu.unwrap().integrated);
    assert!(plan.notes.concat().contains(&format!("Radeon(TM) Graphics, add --gpu {igpu}.")));
    let other = named(&mixed, &igpu.to_string()).unwrap();
    assert_eq!(other.gpu.unwrap().adapter, Some(igpu));

    let with = |card: u16, apu: u16| {
        let machine = mixed.clone().dxg(|dxg| {
            for gpu in known(&mut dxg.answers.adapters)
                .unwrap()
                .iter_mut()
                .filter(|adapter| adapter.is_amd())
            {
                known(&mut gpu.ids).unwrap().device =
                    PciId(if gpu.index == igpu { apu } else { card });
            }
        });
        plan_for(&machine, Purpose::Pytorch).gpu.unwrap().device_ids[0].0
    };
    assert_eq!(with(0x67DF, 0x150E), 0x150E);
    assert_eq!(with(0x7480, 0x150E), 0x7480);
    assert_eq!(with(0x73DF, 0x1506), 0x73DF);
}

#[test]
fn what_windows_lacks_comes_first() {
    let driver =
        |parts: [u32; 4]| fresh().gpu(|adapter| adapter.driver = Fact::Known(Version::new(parts)));
    let first = |machine: &Machine, purpose| first_ids(&plan_for(machine, purpose));
    let of_may = driver([32, 0, 31007, 1017]);
    assert_eq!(first(&of_may, Purpose::Pytorch), ["update-driver"]);
    assert_eq!(first(&driver([32, 0, 31041, 3013]), Purpose::Pytorch), ["update-driver"]);
    assert!(first(&driver([32, 0, 32015, 7029]), Purpose::Pytorch).is_empty());
    assert!(first(&of_may, Purpose::System).is_empty());
    assert_eq!(first(&driver([32, 0, 21999, 1]), Purpose::System), ["check-driver"]);

    let windows_10 = of_may.windows_build(19045);
    assert_eq!(first(&windows_10, Purpose::Pytorch), ["update-windows"]);
    assert!(script_for(&windows_10, Purpose::Pytorch).contains("rocdxg-roct_1.2.2"));

    for (name, id) in [("wsl1", "convert-to-wsl2"), ("no-dxg", "use-stock-kernel")] {
        let machine = Machine::recorded(name);
        let (unnamed, with_name) =
            (plan_for(&machine, Purpose::Pytorch), named(&machine, "9070").unwrap());
        assert!(unnamed.recipe.is_none() && with_name.recipe.is_some());
        assert_eq!([&first_ids(&unnamed)[0], &first_ids(&with_name)[0]], [id, id]);
    }
}

#[test]
fn a_new_distribution_is_asked_for_only_where_this_one_will_not_do() {
    let install = |machine: Machine, purpose| {
        let plan = plan_for(&machine, purpose);
        let command = plan.first.iter().flat_map(|fix| &fix.commands).next().cloned();
        assert_eq!(plan.recipe.unwrap().runs_here, command.is_none());
        command
    };
    let (usual, debian) = ("wsl --install Ubuntu-24.04", ["debian", "13", "trixie"]);
    assert_eq!(install(on(debian), Purpose::Pytorch), None);
    assert_eq!(install(State::Rocm7.on(on(debian)).unwrap(), Purpose::System), None);
    assert_eq!(install(on(debian), Purpose::System).unwrap(), usual);
    assert_eq!(install(on(DISTRIBUTIONS[2]).device_id(0x73DF), Purpose::Pytorch).unwrap(), usual);
    assert_eq!(install(State::Rocm10.on(fresh()).unwrap(), Purpose::Ollama), None);
    // ROCm 10.1 for the system would take away the librocdxg that this environment loads.
    let in_use = Second::OnTheSystemsBridge.on(State::BridgeAlone.on(fresh()).unwrap());
    let command = install(in_use.device_id(0x7480), Purpose::System);
    assert_eq!(command.unwrap(), format!("{usual} --name rocm"));
}

#[test]
fn what_is_installed_is_named_and_an_apu_is_warned_of_22_04() {
    let notes = |machine: Machine| plan_for(&machine, Purpose::Pytorch).notes.concat();
    assert!(notes(Machine::recorded("found-wheels")).contains("is installed already"));
    assert!(!notes(Machine::recorded("torch-cpu")).contains("is installed already"));
    assert!(!script_for(&State::Rocm7.on(fresh()).unwrap(), Purpose::System).contains("sudo apt"));
    assert!(
        notes(on(DISTRIBUTIONS[1]).device_id(0x1586)).contains("only on Ubuntu 24.04 and later")
    );
    assert!(!notes(on(DISTRIBUTIONS[1])).contains("only on Ubuntu 24.04 and later"));
}

#[test]
fn an_image_gets_the_flags_of_its_generation() {
    let script = |name: &str| {
        let request = SetupRequest {
            image: Some(Image::by_its_tag(name).unwrap()),
            ..request(Purpose::Docker)
        };
        let script = plan(&fresh().facts, &request).unwrap().recipe?.script;
        Some(["dst=/usr/lib/librocdxg.so", "DXG_DETECTION"].map(|phrase| script.contains(phrase)))
    };
    assert_eq!(script("rocm/dev-ubuntu-24.04:7.2.4-complete"), Some([true, true]));
    assert_eq!(script("host:5000/vllm:0.29.0-rocm-7.14.1"), Some([true, false]));
    assert_eq!(script("rocm/vllm:rocm10.2.0_ubuntu24.04"), Some([false, false]));
    assert_eq!(script("rocm/pytorch:rocm6.4.1_ubuntu24.04"), None);
    for name in ["rocm/pytorch:latest", "ollama/ollama:0.40.6-rocm", "a:rocm7.2 $(x)", "-v:rocm7.2"]
    {
        assert!(Image::by_its_tag(name).is_none(), "{name}");
    }
}

#[test]
fn ollama_has_no_script_for_a_gpu_that_its_bundle_lacks() {
    let plan = plan_for(&fresh().device_id(0x1114), Purpose::Ollama);
    assert!(plan.recipe.is_none() && plan.first[0].summary.contains("Vulkan"));
}

#[test]
fn a_test_with_two_conditions_stays_on_one_line() {
    let script = script_for(&fresh(), Purpose::Pytorch);
    assert!(script.contains("\n[[ $(id -u) != 0 || -z ${SUDO_USER-} ]] ||\n  stop "), "{script}");
}

#[test]
fn a_named_gpu_that_is_not_the_machines_own_is_pointed_out() {
    let is_another = |typed| named(&fresh(), typed).unwrap().notes.concat().contains("is not this");
    assert!(is_another("6700 xt") && !is_another("9060 xt") && !is_another("gfx1200"));
}

#[test]
fn a_rocm_from_before_the_gpu_is_warned_of() {
    let warns = |state: State, id| {
        let machine = state.on(fresh().device_id(id)).unwrap();
        plan_for(&machine, Purpose::System).notes.concat().contains("only with a later ROCm")
    };
    assert!(warns(State::Rocm7, 0x1114));
    assert!(!warns(State::Rocm7, 0x7590) && !warns(State::Nothing, 0x1114));
}

#[test]
fn steps_that_nobody_reported_are_called_inferred() {
    let plan = plan_for(&State::Rocm7WithoutBridge.on(fresh()).unwrap(), Purpose::System);
    assert!(plan.recipe.unwrap().confirmation.starts_with("The steps are inferred"));
}

#[test]
fn docker_is_not_installed_inside_a_container() {
    let script = script_for(&Machine::recorded("container"), Purpose::Docker);
    assert!(script.contains("Leave this container") && !script.contains("docker.io"));
}

#[test]
fn every_file_of_a_recipe_is_for_the_release_that_it_names() {
    use crate::tables::packages::*;
    assert!(STANDALONE_INSTALLER.contains(&format!("_{STANDALONE_ROCM}.")));
    assert!(STANDALONE_IMAGE.contains(&format!(":rocm{STANDALONE_ROCM}_")));
    assert!(PACKAGED_IMAGE.contains(&format!(":rocm{PACKAGED_ROCM}_")));
}
