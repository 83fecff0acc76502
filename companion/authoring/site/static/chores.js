// Ask a worker to bring the workspace up to date, to pack it or to restore it.

export class Chores {
  #worker = new Worker(new URL("chores-worker.js", import.meta.url), { type: "module" });
  #broken = new Promise(resolve => {
    this.#worker.onerror = ({ message }) => resolve({ failure: message ?? "chores-worker.js" });
  });

  /** Resolves to `notes` for the learner and any `zip`; or to a `refusal`, or a `failure`'s cause. */
  perform(name, language, zip) {
    const { port1, port2 } = new MessageChannel();
    this.#worker.postMessage({ name, language, zip }, [port2]);
    return Promise.race([this.#broken, new Promise(resolve => { port1.onmessage = ({ data }) => resolve(data); })]);
  }

  async download(language) {
    const reply = await this.perform("pack", language);
    if (reply.zip) {
      const href = URL.createObjectURL(new Blob([reply.zip], { type: "application/zip" }));
      Object.assign(document.createElement("a"), { href, download: "my-work.zip" }).click();
    }
    return reply;
  }

  close() {
    this.#worker.terminate();
  }
}
