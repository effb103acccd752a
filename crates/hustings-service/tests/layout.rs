//! What the service's two crates depend on, and that no crate's modules import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use syn::visit::{self, Visit};
use syn::{Item, ItemUse, UseTree};

/// The path of a module or an item, from its crate's root.
type Name = Vec<String>;
type Modules = BTreeMap<Name, Module>;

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
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").read_dir().unwrap();
    let sources: Vec<_> = crates.map(|entry| entry.unwrap().path().join("src")).collect();
    assert!(sources.len() > 10, "there are only {sources:?}");
    let mut found = Vec::new();
    for source in sources {
        let (modules, name) = (read_crate(&source), source.display());
        assert!(modules.len() > 5, "{name} has only {:?}", modules.keys());
        found.extend(in_cycles(&modules).iter().map(|import| format!("{name}: {import}")));
    }
    assert!(found.is_empty(), "these imports lie on cycles:\n{}", found.join("\n"));
}

fn cycles_among(files: &[(&str, &str)]) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    for (file, text) in files {
        std::fs::write(directory.path().join(file), text).unwrap();
    }
    in_cycles(&read_crate(directory.path()))
}

#[test]
fn a_child_that_imports_from_a_parent_that_imports_it_is_found() {
    let found = cycles_among(&[
        ("lib.rs", "mod a; mod b; pub use a::A; pub struct Root;"),
        ("a.rs", "pub struct A(crate::Root);"),
        ("b.rs", "use super::{a::A, Root};"),
    ]);
    assert_eq!(found, ["crate -> crate::a", "crate::a -> crate"]);
}

#[test]
fn a_re_export_neither_hides_a_cycle_nor_makes_one() {
    let found = cycles_among(&[
        (
            "main.rs",
            "mod a; mod b; mod c; pub use {a::A, c::C}; mod all { pub use crate::b::B as D; }",
        ),
        ("a.rs", "use crate::all; pub struct A(all::D);"),
        ("b.rs", "pub struct B(Box<crate::A>);"),
        ("c.rs", "pub struct C(crate::A);"),
    ]);
    let through_all = ["crate::a -> crate::all", "crate::a -> crate::b", "crate::all -> crate::b"];
    assert_eq!(found, [&through_all[..], &["crate::b -> crate::a"]].concat());
}

fn read_crate(source: &Path) -> Modules {
    let roots = ["lib.rs", "main.rs"].map(|root| source.join(root));
    let root = roots.iter().find(|root| root.exists()).expect("a crate has a root");
    let mut modules = Modules::new();
    read(&parse(root), source, Name::new(), &mut modules);
    modules
}

fn parse(file: &Path) -> Vec<Item> {
    syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap().items
}

/// Reads the module that has these `items`, and its children in `directory`.
fn read(items: &[Item], directory: &Path, name: Name, modules: &mut Modules) {
    let mut module = Module::default();
    for item in items {
        match item {
            // Tests may import what they like.
            Item::Mod(child) if child.ident == "tests" => {}
            Item::Mod(child) => {
                let nested = directory.join(child.ident.to_string());
                let flat = nested.with_extension("rs");
                let items = match &child.content {
                    Some((_, items)) => items,
                    None => &parse(&if flat.exists() { flat } else { nested.join("mod.rs") }),
                };
                read(items, &nested, [&name[..], &[child.ident.to_string()]].concat(), modules);
            }
            _ => module.visit_item(item),
        }
    }
    modules.insert(name, module);
}

/// The paths in a module's code, as they are written.
#[derive(Default)]
struct Module {
    paths: Vec<Name>,
    /// Those of its `use` items, by the name that each brings in.
    uses: BTreeMap<String, Name>,
}

impl Module {
    fn add_tree(&mut self, before: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| match name.to_string() {
            name if name == "self" && !before.is_empty() => before.to_vec(),
            name => [before, &[name]].concat(),
        };
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => {
                let path = with(&name.ident);
                self.add_use(path[path.len() - 1].clone(), path);
            }
            UseTree::Rename(it) => self.add_use(it.rename.to_string(), with(&it.ident)),
            UseTree::Glob(_) => self.paths.push(before.to_vec()),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(before, it)),
        }
    }

    fn add_use(&mut self, name: String, path: Name) {
        self.paths.push(path.clone());
        self.uses.insert(name, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A lone name is a variable, or has a `use`.
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// The module that defines what `path` means in `module`, unless another crate does.
/// It follows re-exports, so `crate::Run` is an import of `crate::run`, and not of the root.
fn definer(modules: &Modules, module: &[String], path: &[String]) -> Option<Name> {
    let mut at = module.to_vec();
    for (index, name) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(name)].concat();
        match (name.as_str(), modules[&at].uses.get(name)) {
            ("crate", _) => at.clear(),
            ("super", _) => drop(at.pop()),
            ("self", _) => {}
            _ if modules.contains_key(&child) => at = child,
            // Such as `use anyhow::anyhow`.
            (_, Some(used)) if used[0] == *name => return None,
            (_, Some(used)) => return definer(modules, &at, &[used, &path[index + 1..]].concat()),
            (_, None) => return (index > 0).then_some(at),
        }
    }
    Some(at)
}

/// The imports that lie on a cycle.
fn in_cycles(modules: &Modules) -> Vec<String> {
    let imports_of = |name: &Name| -> BTreeSet<Name> {
        let definers = modules[name].paths.iter().filter_map(|path| definer(modules, name, path));
        definers.filter(|other| other != name).collect()
    };
    let imports: BTreeMap<_, _> = modules.keys().map(|name| (name, imports_of(name))).collect();
    let reaches = |from, to| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(module) = next.pop() {
            next.extend(imports[module].iter().filter(|&other| seen.insert(other)));
        }
        seen.contains(to)
    };
    let show = |module: &Name| [&["crate".into()], &module[..]].concat().join("::");
    let edges = imports.iter().flat_map(|(&from, all)| all.iter().map(move |to| (from, to)));
    let on_cycles = edges.filter(|&(from, to)| reaches(to, from));
    on_cycles.map(|(from, to)| format!("{} -> {}", show(from), show(to))).collect()
}
