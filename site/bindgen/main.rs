//! `bindgen MODULE FOLDER NAME` writes the module there as `NAME_bg.wasm`, with its JavaScript in `NAME.js`.

use anyhow::bail;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> anyhow::Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [module, folder, name] = &arguments[..] else {
        bail!("give a module, a folder and a name")
    };
    Bindgen::new()
        .input_path(module)
        .out_name(name)
        .web(true)?
        .omit_default_module_path(true)
        .remove_name_section(true)
        .generate(folder)
}
