// Start Python in a worker, with the site's packages and the learner's workspace.
import { Drive } from "./drive.js";
import { fetchRelease } from "./release.js";
import { SITE } from "./store.js";

const address = file => new URL(file, SITE).href;

/** An import cannot wait for a promise. */
function fetchNow(file) {
  const request = new XMLHttpRequest();
  request.open("GET", address(file), false);
  request.responseType = "arraybuffer";
  try {
    request.send();
  } catch {
    return undefined;
  }
  return request.status === 200 ? new Uint8Array(request.response) : undefined;
}

/** The interpreter is kept compressed, since a plain host would send all 10 MB of it. */
function unpackInterpreter() {
  const plain = self.fetch;
  self.fetch = async (wanted, options) => {
    if (!String(wanted).endsWith("pyodide.asm.wasm")) return plain(wanted, options);
    const { body } = await plain(`${wanted}.deflated`, options);
    const headers = { "Content-Type": "application/wasm" };
    return new Response(body.pipeThrough(new DecompressionStream("deflate")), { headers });
  };
}

export async function startPython(options = {}) {
  const release = await fetchRelease();
  const { loadPyodide } = await import(address(`${release.pyodide}/pyodide.mjs`));
  unpackInterpreter();
  const pyodide = await loadPyodide({
    ...options,
    indexURL: address(`${release.pyodide}/`),
    stdLibURL: address(release.standardLibrary),
    enableRunUntilComplete: false,
  });
  const scope = pyodide.toPy({ __name__: "packages" });
  pyodide.runPython(release.importHook, { globals: scope, filename: "/lib/packages.py" });
  scope.get("install")(release.archives, fetchNow);
  return { pyodide, release, drive: new Drive(pyodide.FS) };
}
