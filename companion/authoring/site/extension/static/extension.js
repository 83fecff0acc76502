// The container that JupyterLite asks an extension for. The plugins are in course/lab.js.
(() => {
  const module = new URL("../../../course/lab.js", document.currentScript.src);
  let shared;
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["companion-site"] = {
    init(scope) { shared = scope; },
    async get() {
      const plugins = await (await import(module)).plugins(shared);
      return () => ({ __esModule: true, default: plugins });
    },
  };
})();
