// node compiler.mjs PYODIDE FOLDER: run compiler.py in Pyodide, in FOLDER.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [runtime, folder] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(runtime, "pyodide.mjs")));
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/jobs", folder);
pyodide.FS.chdir("/jobs");
try {
  pyodide.runPython(readFileSync(new URL("compiler.py", import.meta.url), "utf8"));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
