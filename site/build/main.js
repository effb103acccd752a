// Builds the site in target/site.

import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PYTHON_FILES } from "../page/python-files.js";
import { bundle } from "./bundle.js";
import { describeCatalogue } from "./catalogue.js";
import { licences } from "./licences.js";
import { buildModules, usedCrates } from "./module.js";
import { bindings, published, sources } from "./paths.js";

buildModules();
writeFileSync(join(bindings, "catalogue.json"), JSON.stringify(await describeCatalogue()));

rmSync(published, { recursive: true, force: true });
mkdirSync(join(published, "python"), { recursive: true });
const packages = await bundle();
copyFileSync(join(sources, "page/index.html"), join(published, "index.html"));
for (const file of PYTHON_FILES) copyFileSync(join(sources, "node_modules/pyodide", file), join(published, "python", file));
writeFileSync(join(published, "licences.txt"), licences(packages, usedCrates()));
console.log(`The site is in ${published}`);
