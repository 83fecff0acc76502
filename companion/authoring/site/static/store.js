// The learner's files, in the IndexedDB database and the form that JupyterLite reads them from.

export const SITE = new URL("..", import.meta.url);
const DATABASE = `JupyterLite Storage - ${SITE.pathname}`;
/** Says which release and language the workspace was last brought up to. */
const STAMP = ".companion/site.json";

const settled = request => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

let connection;

/** JupyterLite may have made the database first, with no store for files or no index on it. */
async function connect(version) {
  const request = indexedDB.open(DATABASE, version);
  request.onupgradeneeded = ({ target: { result, transaction } }) => {
    if (!result.objectStoreNames.contains("files")) result.createObjectStore("files");
    const files = transaction.objectStore("files");
    // It tells what has changed without reading any file.
    if (!files.indexNames.contains("changed")) files.createIndex("changed", "last_modified");
  };
  const database = await settled(request).catch(error => {
    if (error.name !== "VersionError") throw error;
  });
  if (!database) return connect();
  const hasFiles = database.objectStoreNames.contains("files");
  if (!hasFiles || !database.transaction("files").objectStore("files").indexNames.contains("changed")) {
    database.close();
    return connect(database.version + 1);
  }
  // JupyterLite adds stores of its own, and must wait until no one else is connected.
  database.onversionchange = database.onclose = () => {
    database.close();
    connection = undefined;
  };
  return database;
}

/** All of `act` is stored, or none of it. */
async function transact(mode, act) {
  const transaction = (await (connection ??= connect())).transaction("files", mode);
  const done = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const [result] = await Promise.all([act(transaction.objectStore("files")), done]);
  return result;
}

/** When each path last changed, and the records of those for which `known` says otherwise. */
export const changesSince = known => transact("readonly", async files => {
  const times = new Map();
  const request = files.index("changed").openKeyCursor();
  for (let cursor; (cursor = await settled(request)); cursor.continue()) times.set(cursor.primaryKey, cursor.key);
  times.delete(STAMP);
  const paths = [...times.keys()].filter(path => known.get(path) !== times.get(path)).sort();
  return { times, records: await Promise.all(paths.map(path => settled(files.get(path)))) };
});

export const write = (records, gone = []) => transact("readwrite", files => {
  for (const path of gone) files.delete(path);
  for (const record of records) files.put(record, record.path);
});

export async function readStamp() {
  const record = await transact("readonly", files => settled(files.get(STAMP)));
  return record && JSON.parse(record.content);
}

export const stampOf = stamp => recordOf(STAMP, new TextEncoder().encode(JSON.stringify(stamp)));

export const isEmpty = () => transact("readonly", async files => !(await settled(files.count())));

/** Rejects if the browser will not store anything. */
export async function probe() {
  await write([recordOf(".probe", new Uint8Array(1))]);
  await write([], [".probe"]);
}

/** With no bytes, a folder's record. */
export function recordOf(path, bytes) {
  const now = new Date().toISOString();
  const record = { name: path.split("/").pop(), path, created: now, last_modified: now, writable: true };
  if (!bytes) return { ...record, type: "directory", format: "json", mimetype: "", content: null, size: 0 };
  const file = { ...record, type: "file", size: bytes.length };
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    if (!path.endsWith(".ipynb")) return { ...file, format: "text", mimetype: "text/plain", content: text };
    const content = JSON.parse(text.replace(/^\uFEFF/, ""));
    return { ...file, type: "notebook", format: "json", mimetype: "application/json", content };
  } catch {
    const content = btoa(Array.from(bytes, byte => String.fromCharCode(byte)).join(""));
    return { ...file, format: "base64", mimetype: "application/octet-stream", content };
  }
}

export function bytesOf({ format, content }) {
  if (format === "base64") return Uint8Array.from(atob(content), letter => letter.charCodeAt(0));
  return new TextEncoder().encode(format === "json" ? `${JSON.stringify(content, null, 1)}\n` : content);
}
