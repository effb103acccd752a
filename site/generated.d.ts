// What the build provides, so that types can be checked without it.

declare module "generated/lab.js" {
  export default function init(options: { module_or_path: BufferSource }): Promise<unknown>;
  export function execute(words: string[]): boolean;
}

declare module "generated/catalogue.json" {
  const entries: import("./page/catalogue.js").Entry[];
  export default entries;
}

declare module "generated/lab_bg.wasm" {
  const address: string;
  export default address;
}

declare module "generated/worker.txt" {
  const source: string;
  export default source;
}

declare module "samples/*" {
  const source: string;
  export default source;
}

declare module "*.py" {
  const source: string;
  export default source;
}

/** Workers have it, but TypeScript cannot load their types beside those of a page. */
declare class FileReaderSync {
  readAsText(blob: Blob, encoding: string): string;
}
