// What JupyterLite needs in order to behave as the desktop's JupyterLab does with the course.
import { Chores } from "./chores.js";
import { fetchRelease } from "./release.js";
import { SITE, readStamp } from "./store.js";

const WIDGET = "application/vnd.jupyter.widget-view+json";

/** `shared` holds JupyterLab's modules. */
export async function plugins(shared) {
  const [stamp, release] = await Promise.all([readStamp().catch(() => null), fetchRelease()]);
  const edition = release.languages[stamp?.language];
  const isReady = edition && (stamp.release === release.id || (await chore(c => c.perform("update", stamp.language))).notes);
  if (!isReady) {
    // The opening page makes a workspace, or says why it cannot.
    location.replace(new URL("index.html", SITE));
    return new Promise(() => {});
  }
  const { IServiceWorkerManager } = (await Object.values(shared["@jupyterlite/apputils"])[0].get())();
  return [
    await desktopPlugin(edition.words),
    {
      id: "companion-site:drive",
      autoStart: true,
      provides: IServiceWorkerManager,
      // Only if it believes that there is one does the kernel start in its notebook's folder.
      activate: () => ({ enabled: true, browsingContextId: "none" }),
    },
    {
      id: "companion-site:page",
      autoStart: true,
      activate(app) {
        serveAsTheDesktopDoes(app.serviceManager.contents);
        startSessionsByPath(app.serviceManager.sessions);
        if (edition.menus) translateMenus(app.serviceManager.settings, edition.menus);
        app.restored.then(() => addButtons(app, edition, stamp.language));
      },
    },
  ];
}

async function chore(start) {
  const chores = new Chores();
  return start(chores).finally(() => chores.close());
}

async function desktopPlugin(words) {
  const config = document.getElementById("jupyter-config-data");
  config.textContent = JSON.stringify({ ...JSON.parse(config.textContent), companionWords: words });
  await import("./plugin.js");
  return (await window._JUPYTERLAB.companion.get())().default;
}

/** What the desktop's server adds: a hash of each file, whole strings, and companion/lab's tidying. */
function serveAsTheDesktopDoes(contents) {
  for (const method of ["get", "save"]) {
    const plain = contents[method].bind(contents);
    contents[method] = async (...given) => {
      const model = await plain(...given);
      if (method === "get" && model.type === "notebook") model.content?.cells?.forEach(tidy);
      return { ...model, hash: model.last_modified };
    };
  }
}

/** JupyterLite hands back any running session of the same name, and a lesson shares its exercises' name. */
function startSessionsByPath(sessions) {
  const plain = sessions.startNew.bind(sessions);
  sessions.startNew = (options, ...rest) => plain({ ...options, name: options.path }, ...rest);
}

/** It is only the default, so a choice in the Settings menu still counts. */
function translateMenus(settings, locale) {
  const plain = settings.list.bind(settings);
  settings.list = async query => {
    const listed = await plain(query);
    const plugin = listed.values.find(({ id }) => id === "@jupyterlab/translation-extension:plugin");
    if (plugin) plugin.schema.properties.locale.default = locale;
    return listed;
  };
}

function tidy(cell) {
  const joined = lines => [lines].flat().join("");
  cell.source = joined(cell.source);
  for (const { data = {} } of cell.outputs ?? []) {
    delete data[WIDGET];
    for (const kind of Object.keys(data).filter(kind => !kind.endsWith("json"))) data[kind] = joined(data[kind]);
  }
  if (cell.cell_type === "markdown" && cell.source.startsWith("<details><summary>")) {
    cell.metadata = { editable: false, ...cell.metadata };
  }
}

function addButtons(app, { words, page }, language) {
  const bar = document.createElement("div");
  bar.style.cssText = "position:absolute;top:2px;right:8px;z-index:10;display:flex;gap:6px";
  document.body.append(bar);
  function add(label, act) {
    const button = Object.assign(document.createElement("button"), { textContent: label, className: "jp-mod-styled" });
    button.style.cssText = "height:23px;line-height:23px;cursor:pointer;color:var(--jp-ui-font-color1);background:var(--jp-layout-color2)";
    button.onclick = async () => {
      button.disabled = true;
      await act().finally(() => { button.disabled = false; });
    };
    bar.append(button);
  }
  const saveAll = () => Promise.all(
    [...app.shell.widgets("main")].filter(({ context }) => context?.model.dirty).map(({ context }) => context.save()),
  );
  add(words.home, () => app.commands.execute("docmanager:open", { path: words.homePage }));
  add(words.download, async () => {
    await saveAll();
    const { failure } = await chore(chores => chores.download(language));
    if (failure) alert(words.failed.replace("{why}", () => failure));
  });
  add(words.about, () => saveAll().then(() => location.assign(new URL(page, SITE))));
}
