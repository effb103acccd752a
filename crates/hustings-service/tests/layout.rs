//! The shape of the service's two crates: what they depend on, and that no modules import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

/// The path of a module or an item, from its crate's root.
type Name = Vec<String>;
/// Each module, with all the paths in its own crate that its code names.
type Modules = BTreeMap<Name, BTreeSet<Name>>;

fn dependencies(package: &str) -> BTreeSet<String> {
    let tree = ["tree", "--offline", "--edges", "normal", "--prefix", "none", "--package", package];
    let output = Command::new(env!("CARGO")).args(tree).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = String::from_utf8(output.stdout).unwrap();
    lines.lines().filter_map(|line| line.split(' ').next()).map(String::from).collect()
}

#[test]
fn the_protocol_crate_has_no_runtime() {
    let found = dependencies("hustings-proto");
    assert!(found.contains("bytes"), "{found:?}");
    for name in ["tokio", "mio", "socket2", "futures", "hustings-runtime"] {
        assert!(!found.contains(name), "hustings-proto depends on {name}");
    }
}

#[test]
fn the_service_builds_no_file_reader_chart_or_checker() {
    let found = dependencies("hustings-service");
    assert!(found.contains("tokio"), "{found:?}");
    for name in ["csv", "quick-xml", "serde_json", "encoding_rs", "plotters", "hustings-check"] {
        assert!(!found.contains(name), "hustings-service depends on {name}");
    }
}

#[test]
fn no_module_is_in_an_import_cycle() {
    for name in ["hustings-proto", "hustings-service"] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
        let mut modules = Modules::new();
        read(&source.join("lib.rs"), source, Name::new(), &mut modules);
        assert!(modules.len() > 20, "{name} has only {:?}", modules.keys());
        assert_eq!(in_cycles(&modules), [""; 0], "in {name}");
    }
}

#[test]
fn a_child_that_imports_from_a_parent_that_imports_it_is_found() {
    let directory = tempfile::tempdir().unwrap();
    let write = |file, text| std::fs::write(directory.path().join(file), text).unwrap();
    write("lib.rs", "mod a; mod b; pub use a::A; pub struct Root;");
    write("a.rs", "pub struct A(crate::Root);");
    write("b.rs", "use super::{a::A, Root};");
    let mut modules = Modules::new();
    read(&directory.path().join("lib.rs"), directory.path().into(), Name::new(), &mut modules);
    assert_eq!(in_cycles(&modules), ["crate -> crate::a", "crate::a -> crate"]);
}

/// Reads the module in `file`, and its children in `directory`.
fn read(file: &Path, directory: PathBuf, module: Name, modules: &mut Modules) {
    let mut reader = Reader { module: module.clone(), paths: Vec::new(), children: Vec::new() };
    reader.visit_file(&syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap());
    modules
        .insert(module.clone(), reader.paths.iter().filter_map(|it| reader.resolve(it)).collect());
    for child in reader.children {
        let (flat, nested) = (directory.join(format!("{child}.rs")), directory.join(&child));
        let file = if flat.exists() { flat } else { nested.join("mod.rs") };
        read(&file, nested, [module.clone(), vec![child]].concat(), modules);
    }
}

struct Reader {
    module: Name,
    /// As they are written.
    paths: Vec<Name>,
    children: Vec<String>,
}

impl Reader {
    fn add_tree(&mut self, before: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.paths.push(with(&name.ident)),
            UseTree::Rename(rename) => self.paths.push(with(&rename.ident)),
            UseTree::Glob(_) => self.paths.push(before.to_vec()),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(before, it)),
        }
    }

    fn resolve(&self, path: &[String]) -> Option<Name> {
        let ups = path.iter().take_while(|name| *name == "super").count();
        match path.first()?.as_str() {
            _ if path.len() == 1 && ups == 0 => None,
            "crate" => Some(path[1..].to_vec()),
            "self" => Some([&self.module, &path[1..]].concat()),
            first if ups > 0 || self.children.iter().any(|child| child == first) => {
                Some([&self.module[..self.module.len() - ups], &path[ups..]].concat())
            }
            _ => None,
        }
    }
}

impl Visit<'_> for Reader {
    /// Tests may import what they like.
    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.content.is_none() && module.ident != "tests" {
            self.children.push(module.ident.to_string());
        }
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// The imports that lie on a cycle.
fn in_cycles(modules: &Modules) -> Vec<String> {
    let imports = |module: &Name| -> BTreeSet<&Name> {
        let owner = |path: &Name| modules.keys().rfind(|module| path.starts_with(module));
        modules[module].iter().filter_map(owner).filter(|&other| other != module).collect()
    };
    let reaches = |from, to| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(module) = next.pop() {
            next.extend(imports(module).into_iter().filter(|&other| seen.insert(other)));
        }
        seen.contains(to)
    };
    let show = |module: &Name| [&["crate".into()], &module[..]].concat().join("::");
    let edges = modules.keys().flat_map(|from| imports(from).into_iter().map(move |to| (from, to)));
    let on_cycles = edges.filter(|&(from, to)| reaches(to, from));
    on_cycles.map(|(from, to)| format!("{} -> {}", show(from), show(to))).collect()
}
