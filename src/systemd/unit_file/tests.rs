use super::*;
use crate::launch::Launch;

fn unit(name: &str, files: &[(&str, &str)]) -> (tempfile::TempDir, UnitFile) {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let file = root.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        let text = text.replace("ROOT", root.path().to_str().unwrap());
        match text.strip_prefix("-> ") {
            Some(target) => std::os::unix::fs::symlink(target, file).unwrap(),
            None => std::fs::write(file, text).unwrap(),
        }
    }
    let folders = ["etc", "lib"].map(|folder| root.path().join(folder));
    let unit = UnitFile::read(name, &folders, &Manager::SYSTEM).unwrap().unwrap();
    (root, unit)
}

#[test]
fn drop_ins_environment_files_and_removals_have_systemds_order_and_their_lines() {
    let (_root, unit) = unit(
        "a-b@0.service",
        &[
            (
                "lib/a-b@.service",
                "[Unit]\nEnvironment=X=1\n[Service]\nExecStart=/old\nEnvironment=GONE=1",
            ),
            ("lib/a-b@0.service.d/20.conf", "[Service]\nEnvironment=HIDDEN=1"),
            (
                "etc/a-b@0.service.d/20.conf",
                "\u{feff}[Service]\r\nEnvironment=\"A=%i 5%%\"\r\n; B=1\r\nEnvironment=F=1 \\\r\n# note\r\n U=1\r\nUnsetEnvironment=U A=2",
            ),
            (
                "etc/a-.service.d/10.conf",
                "[Service]\nEnvironment=\nExecStart=\nExecStart=-@%h/new name 'a b'\nEnvironmentFile=-/none\nEnvironmentFile=ROOT/e*v",
            ),
            ("etc/a-b@0.service.d/30.conf.bak", "[Service]\nEnvironment=A=old"),
            ("env", "# F=3\nF = \"x y\"\nexport E=1"),
        ],
    );
    let definition = Definition { inherited: Vec::new(), ..unit.definition() };
    assert_eq!(definition.command, ["/root/new", "a b"]);
    let mut launch = Launch::default();
    definition.apply(&mut launch).unwrap();
    assert_eq!(format!("{:?}", launch.variables), r#"{"A": "0 5%", "F": "x y"}"#);

    let place = |name: &str, value: Option<&str>| {
        let mut places = unit.places().into_iter();
        let (_, own) =
            places.rfind(|place| place.1.variable == name && place.0.as_deref() == value).unwrap();
        (own.file.file_name().to_owned(), own.line.unwrap(), own.text.is_some())
    };
    assert_eq!(place("A", Some("0 5%")), ("20.conf".into(), 2, true));
    assert_eq!(place("F", Some("x y")), ("env".into(), 2, true));
    assert_eq!(place("U", None), ("20.conf".into(), 7, false));
}

#[test]
fn an_alias_is_the_same_service_with_the_same_drop_ins() {
    for name in ["alias.service", "real.service"] {
        let (_root, unit) = unit(
            name,
            &[
                ("lib/real.service", "[Service]\nEnvironment=N=%n"),
                ("etc/alias.service", "-> ../lib/real.service"),
                ("etc/real.service.d/1.conf", "[Service]\nEnvironment=A=1"),
                ("etc/alias.service.d/2.conf", "[Service]\nEnvironment=B=1"),
            ],
        );
        assert_eq!(unit.definition().environment, ["N=real.service", "A=1", "B=1"]);
    }
}

#[test]
fn an_environment_file_that_is_needed_and_missing_is_named() {
    let (_root, unit) = unit("a.service", &[("etc/a.service", "[Service]\nEnvironmentFile=/none")]);
    let error = unit.definition().apply(&mut Launch::default()).unwrap_err();
    assert_eq!(error.to_string(), "its environment file /none is missing, so it cannot start");
}
