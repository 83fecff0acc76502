// The course's part of JupyterLab's page. It imports nothing, so it needs no build.
(() => {
  const SAVE_WITHIN_MS = 1000;
  const RUNS_CELLS = /^(notebook|runmenu):(.*-)?run/;
  const words = JSON.parse(document.getElementById("jupyter-config-data").textContent).companionWords;

  /** Save every change soon and a run at once. */
  function keepSaved(app, panel) {
    const { context } = panel;
    let queue = Promise.resolve();
    let timer = null;
    let changes = 0;
    let failed = false;

    // Of two saves at once, the second would take the first for someone else's change to the file.
    const inTurn = task => (queue = queue.then(task, task));
    const plainSave = context.save.bind(context);
    context.save = () => inTurn(save);

    async function save() {
      const saving = changes;
      await plainSave();
      failed = false;
      // JupyterLab calls the notebook clean, even if it changed while the save was under way.
      if (changes !== saving && !context.isDisposed) context.model.dirty = true;
    }

    function saveNow() {
      clearTimeout(timer);
      timer = null;
      const isDue = () => !context.isDisposed && context.model.dirty && context.contentsModel.writable;
      // JupyterLab shows why a save failed. So that it does not do so every second, wait for a run.
      inTurn(() => isDue() && save()).catch(() => { failed = true; });
    }

    context.model.contentChanged.connect(() => {
      changes += 1;
      if (!failed) timer ??= setTimeout(saveNow, SAVE_WITHIN_MS);
    }, panel);
    app.commands.commandExecuted.connect((_, { id }) => {
      if (RUNS_CELLS.test(id) && app.shell.currentWidget === panel) saveNow();
    }, panel);
    whenFocusMoves(app, panel, () => failed || saveNow());
    reloadWhenShown(app, panel, inTurn);
  }

  /** Take up a file that has been replaced, as by a reset, unless something here is unsaved. */
  function reloadWhenShown(app, panel, inTurn) {
    const { context } = panel;
    async function reload() {
      const file = await app.serviceManager.contents.get(context.path, { content: false, hash: true });
      if (file.hash !== context.contentsModel.hash && !context.model.dirty) await context.revert();
    }
    whenFocusMoves(app, panel, () => panel.isVisible && inTurn(reload).catch(console.warn));
  }

  function whenFocusMoves(app, panel, act) {
    const open = new AbortController();
    panel.disposed.connect(() => open.abort());
    app.shell.currentChanged.connect(act, panel);
    for (const event of ["focus", "blur"]) window.addEventListener(event, act, { signal: open.signal });
  }

  /** Above a notebook that was run in an earlier kernel, offer to run its opening again. */
  function offerToResume(app, panel) {
    const { model, sessionContext } = panel.context;
    const isSetUp = cell => cell.model.getMetadata("tags")?.includes("setup");
    if (!panel.content.widgets.some(isSetUp)) return;

    const Widget = Object.getPrototypeOf(Object.getPrototypeOf(panel.contentHeader.constructor));
    const banner = new Widget();
    const button = Object.assign(document.createElement("button"), { textContent: words.resume });
    button.className = "jp-mod-styled jp-mod-accept";
    banner.addClass("companion-resume");
    banner.node.append(Object.assign(document.createElement("span"), { textContent: words.stale }), button);
    banner.hide();
    panel.contentHeader.addWidget(banner);

    button.onclick = () => {
      const notebook = panel.content;
      const place = notebook.activeCellIndex;
      const isSection = ({ model }) => model.type === "markdown" && /^## /m.test(model.sharedModel.source);
      app.shell.activateById(panel.id);
      notebook.deselectAll();
      notebook.activeCellIndex = Math.max(notebook.widgets.findIndex(isSection), notebook.widgets.findIndex(isSetUp) + 1);
      app.commands.execute("notebook:run-all-above").then(() => { notebook.activeCellIndex = place; });
    };

    async function showIfFresh() {
      const kernel = sessionContext.session?.kernel;
      if (!kernel || !model.getMetadata("companion_was_run")) return;
      // There is no reply if the kernel is stopped first.
      const reply = await kernel.requestExecute({ code: "", silent: true }).done.catch(() => null);
      if (reply) banner.setHidden(reply.content.execution_count > 0);
    }

    let restarted = false;
    sessionContext.statusChanged.connect((_, status) => {
      if (status.endsWith("restarting")) restarted = true;
      else if (status === "idle" && restarted) {
        restarted = false;
        showIfFresh();
      }
    }, panel);
    sessionContext.kernelChanged.connect(showIfFresh, panel);
    sessionContext.iopubMessage.connect((_, message) => {
      if (message.header.msg_type !== "execute_input") return;
      banner.hide();
      model.setMetadata("companion_was_run", true);
    }, panel);
    showIfFresh();
  }

  /** After a choice, Shift+Enter runs the cell that settles the question. */
  function moveOnAfterGuess(panel) {
    panel.node.addEventListener("click", ({ target }) => {
      if (!target.closest(".companion-guess button")) return;
      const notebook = panel.content;
      notebook.activeCellIndex = notebook.widgets.findIndex(cell => cell.node.contains(target)) + 1;
      notebook.activeCell.node.focus();
    });
  }

  /** A tab's label is the file's name, and changing it would rename the file. */
  function nameTheTab(panel) {
    panel.title.dataset = { ...panel.title.dataset, folder: panel.context.path.split("/")[0] };
  }

  /** Every check writes the home page again, so read it again whenever it is on view. */
  function keepHomeFresh(app, panel, context) {
    async function refresh() {
      if (!panel.isVisible || document.hidden || context.model.dirty) return;
      const file = await app.serviceManager.contents.get(context.path, { content: false });
      if (file.last_modified !== context.contentsModel.last_modified) await context.revert();
    }

    const look = () => refresh().catch(() => {});
    const timer = setInterval(look, 3000);
    app.shell.currentChanged.connect(look, panel);
    panel.disposed.connect(() => clearInterval(timer));
  }

  function addStyles() {
    // A pass is a picture of one green pixel and then a line of text: see checking/front_end.py.
    const pass = '.jp-OutputArea-child:has(img[src$="DElEQVR4nGPQW+AMAAIRARK0QUTlAAAAAElFTkSuQmCC"])';
    const tabs = Object.entries(words.tabs).map(([folder, word]) => `
      .lm-TabBar-tab[data-folder="${folder}"] .lm-TabBar-tabLabel::before {
        content: ${JSON.stringify(`${word} `)}; font-weight: 600;
      }`);
    const css = `${tabs.join("")}
      ${pass} { display: none; }
      ${pass} + * .jp-OutputArea-output {
        padding: 10px; font-weight: bold;
        background: rgba(46, 160, 67, 0.18); border-left: 6px solid rgb(46, 160, 67);
      }
      .companion-resume {
        display: flex; align-items: center; justify-content: space-between; gap: 12px;
        min-height: 48px; padding: 0 12px; font-size: var(--jp-ui-font-size1);
        color: var(--jp-ui-font-color1); background: var(--jp-layout-color2);
      }
      .companion-resume button { flex: none; }`;
    document.head.append(Object.assign(document.createElement("style"), { textContent: css }));
  }

  const plugin = {
    id: "companion:plugin",
    autoStart: true,
    activate(app) {
      addStyles();
      app.docRegistry.addWidgetExtension("Markdown Preview", {
        createNew(panel, context) {
          if (context.path === "Home.md") context.ready.then(() => keepHomeFresh(app, panel, context));
        },
      });
      app.docRegistry.addWidgetExtension("Notebook", {
        createNew(panel, context) {
          context.ready.then(() => {
            keepSaved(app, panel);
            moveOnAfterGuess(panel);
            nameTheTab(panel);
            offerToResume(app, panel);
          });
        },
      });
      // The home page is rewritten after each check.
      app.docRegistry.addWidgetExtension("Markdown Preview", {
        createNew(panel, context) {
          context.ready.then(() => reloadWhenShown(app, panel, task => task()));
        },
      });
    },
  };

  // What JupyterLab asks of a prebuilt extension: a container that hands over its module.
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.companion = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
