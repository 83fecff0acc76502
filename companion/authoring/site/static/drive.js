// Python's copy of the workspace, read from the store before each piece of work and written after.
//
// JupyterLite's own way is a request through a service worker for every file operation. That is
// slow, and a site served to a room over plain HTTP may not have a service worker.
import { bytesOf, changesSince, recordOf, write } from "./store.js";

export const WORKSPACE = "/drive";

export class Drive {
  #queue = Promise.resolve();
  /** By path: when the store's record changed, and what Python's file was like, as last copied. */
  #stored = new Map();
  #local = new Map();

  constructor(FS) {
    this.FS = FS;
    FS.mkdirTree(WORKSPACE);
  }

  /** Resolves to what `work` returns. If it throws, nothing is stored. */
  inTurn(work) {
    const turn = this.#queue.then(async () => {
      await this.#load();
      const result = work();
      await this.#save();
      return result;
    });
    this.#queue = turn.catch(() => {});
    return turn;
  }

  async #load() {
    const { FS } = this;
    const { times, records } = await changesSince(this.#stored);
    for (const path of [...this.#stored.keys()].filter(path => !times.has(path)).sort().reverse()) {
      this.#remove(path);
    }
    for (const record of records) {
      const place = `${WORKSPACE}/${record.path}`;
      FS.mkdirTree(record.type === "directory" ? place : place.slice(0, place.lastIndexOf("/")));
      if (record.type !== "directory") FS.writeFile(place, bytesOf(record));
      this.#local.set(record.path, this.#state(record.path));
    }
    this.#stored = times;
  }

  #remove(path) {
    const place = `${WORKSPACE}/${path}`;
    this.#local.delete(path);
    if (!this.FS.analyzePath(place).exists) return;
    if (this.#state(path) !== "folder") this.FS.unlink(place);
    else if (place !== this.FS.cwd() && this.FS.readdir(place).length === 2) this.FS.rmdir(place);
  }

  async #save() {
    const now = new Map(this.#walk(""));
    const gone = [...this.#local.keys()].filter(path => !now.has(path));
    const records = [...now]
      .filter(([path, state]) => this.#local.get(path) !== state)
      .map(([path, state]) => recordOf(path, state !== "folder" && this.FS.readFile(`${WORKSPACE}/${path}`)));
    if (records.length || gone.length) await write(records, gone);
    for (const path of gone) this.#stored.delete(path);
    for (const record of records) this.#stored.set(record.path, record.last_modified);
    this.#local = now;
  }

  *#walk(folder) {
    for (const name of this.FS.readdir(`${WORKSPACE}/${folder}`)) {
      if ([".", "..", "__pycache__"].includes(name)) continue;
      const state = this.#state(folder + name);
      yield [folder + name, state];
      if (state === "folder") yield* this.#walk(`${folder}${name}/`);
    }
  }

  #state(path) {
    const { mode, ino, size, mtime } = this.FS.stat(`${WORKSPACE}/${path}`);
    return this.FS.isDir(mode) ? "folder" : `${ino} ${size} ${+mtime}`;
  }
}
