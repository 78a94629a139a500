//! No two modules of one folder depend on each other, directly or through others. A folder counts
//! as one module, with all that its files import. A module may use its own parent, and tests may
//! use anything.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// A path from the root of a crate, without `crate`.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    children: Vec<String>,
    defines: BTreeSet<String>,
    /// The paths that it names, as written.
    paths: Vec<Names>,
}

impl Module {
    fn import(&mut self, mut path: Names, tree: &UseTree) {
        match tree {
            UseTree::Path(next) => {
                path.push(next.ident.to_string());
                return self.import(path, &next.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(path.clone(), tree));
            }
            UseTree::Name(last) => path.push(last.ident.to_string()),
            UseTree::Rename(last) => path.push(last.ident.to_string()),
            UseTree::Glob(_) => {}
        }
        self.paths.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(child)
                if child.attrs.iter().any(|attribute| attribute.path().is_ident("cfg")) =>
            {
                return;
            }
            Item::Mod(child) if child.content.is_none() => {
                self.children.push(child.ident.to_string())
            }
            Item::Use(import) => self.import(Vec::new(), &import.tree),
            Item::Const(syn::ItemConst { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
            | Item::Static(syn::ItemStatic { ident, .. })
            | Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Trait(syn::ItemTrait { ident, .. })
            | Item::Type(syn::ItemType { ident, .. }) => self.defines.extend([ident.to_string()]),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

/// Every module of a crate, by its path.
#[derive(Default)]
struct Crate(BTreeMap<Names, Module>);

impl Crate {
    fn parse(&mut self, name: Names, source: &dyn Fn(&[String]) -> String) {
        let mut module = Module::default();
        module.visit_file(&syn::parse_file(&source(&name)).unwrap());
        for child in &module.children {
            self.parse([&name[..], std::slice::from_ref(child)].concat(), source);
        }
        self.0.insert(name, module);
    }

    /// The module that defines what `path` names, following a parent's re-export.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<Names> {
        let ups = path.iter().take_while(|name| *name == "super").count();
        let (mut at, rest) = match path.first()?.as_str() {
            "crate" => (Vec::new(), &path[1..]),
            "super" => (from[..from.len().checked_sub(ups)?].to_vec(), &path[ups..]),
            _ => return None,
        };
        for name in rest {
            let module = &self.0[&at];
            let child = |child: &String| [&at[..], std::slice::from_ref(child)].concat();
            if !module.children.contains(name) {
                let mut homes = [at.clone()].into_iter().chain(module.children.iter().map(child));
                return homes.find(|home| self.0[home].defines.contains(name)).or(Some(at));
            }
            at = child(name);
        }
        Some(at)
    }

    /// The imports that lie on a cycle, as `a -> b`.
    fn cycles(&self) -> Vec<String> {
        let mut edges = BTreeSet::new();
        for (from, module) in &self.0 {
            for to in module.paths.iter().filter_map(|path| self.resolve(from, path)) {
                if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                    edges.insert((from[..=fork].join("::"), to[..=fork].join("::")));
                }
            }
        }
        let leads = |start: &String, goal: &String| {
            let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
            while let Some(at) = open.pop() {
                let next = edges.iter().filter(|(from, _)| from == at).map(|(_, to)| to);
                open.extend(next.filter(|to| seen.insert(*to)));
            }
            seen.contains(goal)
        };
        let circular = edges.iter().filter(|(from, to)| leads(to, from));
        circular.map(|(from, to)| format!("{from} -> {to}")).collect()
    }
}

fn cycles(source: impl Fn(&[String]) -> String) -> Vec<String> {
    let mut modules = Crate::default();
    modules.parse(Vec::new(), &source);
    modules.cycles()
}

#[test]
fn neither_crate_has_an_import_cycle() {
    for root in ["src/main.rs", "checks/src/lib.rs"] {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
        let source = |name: &[String]| {
            let stem = root.with_file_name(name.join("/"));
            let files = [stem.with_extension("rs"), stem.join("mod.rs")];
            let file = files.into_iter().find(|file| !name.is_empty() && file.is_file());
            fs::read_to_string(file.unwrap_or(root.clone())).unwrap()
        };
        assert_eq!(cycles(source), [""; 0], "in {}", root.display());
    }
}

#[test]
fn a_cycle_is_seen_through_a_folder_and_a_re_export() {
    let source = |name: &[String]| match name.join("::").as_str() {
        "" => "mod a; mod b; mod c; mod d; pub use c::C;".into(),
        "a" => "mod inner; pub struct A;".into(),
        "a::inner" => "use super::A; use crate::{b::f, d};".into(),
        "b" => "pub fn f(_: super::C) {}".into(),
        "c" => "pub struct C(crate::a::A);".into(),
        _ => "#[cfg(test)] mod tests { use crate::a; }".into(),
    };
    assert_eq!(cycles(source), ["a -> b", "b -> c", "c -> a"]);
}
