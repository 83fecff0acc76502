// The opening page: see that the browser can do the course, and look after the workspace.
import { Chores } from "./chores.js";
import { fetchRelease, makeWorkspace } from "./release.js";
import { isEmpty, probe, readStamp } from "./store.js";

const element = id => document.getElementById(id);
const words = JSON.parse(element("words").textContent);
const language = document.documentElement.lang;
const buttons = ["start", "home", "download", "restore"].map(element);
let worker;
const chores = () => (worker ??= new Chores());

function say(sentence, isTrouble = false) {
  element("status").textContent = sentence;
  element("status").classList.toggle("trouble", isTrouble);
}

/** Resolves to whether the chore was done. */
async function attend(start) {
  buttons.forEach(button => { button.disabled = true; });
  say(words.busy);
  const { notes, refusal, failure } = await start();
  say(notes?.join(" ") ?? refusal ?? words.failed.replace("{why}", () => failure), !notes);
  if (failure) worker = void worker?.close();
  await offer();
  return Boolean(notes);
}

async function offer() {
  const hasWork = Boolean(await readStamp());
  buttons.forEach(button => { button.disabled = false; });
  element("home").hidden = element("download").hidden = !hasWork;
  element("start").classList.toggle("main", !hasWork);
}

async function enter({ currentTarget: { id, dataset } }) {
  // Asks the browser not to clear the site's data when the disk runs low.
  navigator.storage?.persist?.();
  const [stamp, release] = await Promise.all([readStamp(), fetchRelease().catch(() => ({}))]);
  // Carrying on keeps the workspace's language. Starting takes this page's.
  const wanted = id === "home" && release.languages?.[stamp?.language] ? stamp.language : language;
  const isReady = stamp?.language === wanted && stamp.release === release.id;
  const prepare = async () => (await isEmpty() ? makeWorkspace(wanted) : chores().perform("update", wanted));
  if (isReady || await attend(prepare)) {
    location.href = `lab/index.html?path=${encodeURIComponent(dataset.path)}`;
  }
}

async function open() {
  // The second is WebAssembly's exception handling, which Pyodide needs.
  if (!window.Worker || !window.WebAssembly?.Tag || !window.DecompressionStream) return say(words.unsupported, true);
  try {
    await probe();
  } catch {
    return say(words.noStorage, true);
  }
  element("start").onclick = element("home").onclick = enter;
  element("download").onclick = () => attend(() => chores().download(language));
  element("restore").onclick = () => element("zip").click();
  element("zip").onchange = async ({ target }) => {
    const zip = new Uint8Array(await target.files[0].arrayBuffer());
    target.value = "";
    await attend(() => chores().perform("restore", language, zip));
  };
  say("");
  await offer();
}

open();
