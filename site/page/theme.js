// Light or dark: as the system has it, until the reader switches. The replay's frame follows by itself.

import { byId } from "./dom.js";
import { lasting } from "./storage.js";

export function connectTheme() {
  const { style } = document.documentElement;
  style.colorScheme = lasting.get("theme") ?? "";
  byId("theme").onclick = () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    lasting.set("theme", (style.colorScheme = isDark ? "light" : "dark"));
  };
}
