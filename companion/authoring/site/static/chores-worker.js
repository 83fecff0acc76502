// Does the chores of companion/tab/chores.py, away from the page.
import { WORKSPACE } from "./drive.js";
import { startPython } from "./python.js";
import { stampOf, write } from "./store.js";

const started = startPython().then(python => ({ ...python, chores: python.pyodide.pyimport("companion.tab.chores") }));

self.onmessage = async ({ data: { name, language, zip }, ports: [port] }) => {
  try {
    const { drive, release, chores } = await started;
    const reply = await drive.inTurn(() => chores.perform(name, WORKSPACE, language, zip).toJs());
    if (reply.language) await write([stampOf({ release: release.id, language: reply.language })]);
    port.postMessage(reply);
  } catch (error) {
    console.error(error);
    port.postMessage({ failure: String(error).trim().split("\n").pop() });
  }
};
