// What this release of the site holds. Its other big files are named after their content.
import { SITE, recordOf, stampOf, write } from "./store.js";

async function fetchLatest(file) {
  const reply = await fetch(new URL(file, SITE), { cache: "no-cache" });
  if (!reply.ok) throw new Error(`${file}: ${reply.status}`);
  return reply;
}

export const fetchRelease = async () => (await fetchLatest("course/release.json")).json();

/** Store the new workspace that the build made. Resolves as a chore does. */
export async function makeWorkspace(language) {
  try {
    const release = await fetchRelease();
    const { body } = await fetchLatest(release.languages[language].workspace);
    const files = Object.entries(await new Response(body.pipeThrough(new DecompressionStream("deflate"))).json());
    const records = files.map(([path, text]) => recordOf(path, text !== false && new TextEncoder().encode(text)));
    await write([...records, stampOf({ release: release.id, language })]);
    return { notes: [] };
  } catch (error) {
    return { failure: String(error) };
  }
}
