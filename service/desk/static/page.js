// The chat and the inbox. Whatever a customer or a model wrote is set with textContent, never as HTML.

const $ = (id) => document.getElementById(id);
const notify = (text) => ($("notice").textContent = text);
let user = null;
let sending = false;
let shown = "";

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function button(label, action, className) {
  return Object.assign(element("button", label, className), { onclick: reporting(action) });
}

function reporting(action) {
  return async (event) => {
    event?.preventDefault();
    notify("");
    await action(event).catch((error) => notify(error.message));
  };
}

async function request(path, method = "GET", body = undefined) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
  if (response.status === 401) become(null);
  if (response.ok) return response;
  const fallback = { error: `The desk answered with status ${response.status}.` };
  throw new Error((await response.json().catch(() => fallback)).error);
}

// EventSource cannot POST, so the stream is read by hand.
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}

function exchangeItem({ id, message, status, reply }) {
  const item = element("li");
  item.append(element("p", message, "said"), element("p", reply, `reply ${status}`));
  if (status === "failed") {
    item.append(button("Send again", async () => sending || (item.remove(), send(id, message))));
  }
  return item;
}

// The id stays the same when a message is sent again, so the desk acts on it once.
async function send(id, message) {
  const item = $("transcript").appendChild(exchangeItem({ message, status: "", reply: "…" }));
  let outcome = { status: "failed", reply: "The connection broke. It is safe to send that again." };
  let text = "";
  sending = true;
  item.scrollIntoView();
  try {
    for await (const event of events(await request("messages", "POST", { id, text: message }))) {
      if (event.type === "agent") text = "";
      if (event.type === "text") text += event.text;
      if (event.type === "done") outcome = event;
      item.lastChild.textContent = text || (event.name ? `${event.name} is working on it…` : "…");
    }
  } finally {
    const done = exchangeItem({ id, message, ...outcome });
    item.replaceWith(done);
    done.scrollIntoView();
    sending = false;
  }
}

function approvalItem({ customer, id, message, call, approved }) {
  const item = element("li");
  const { tool, arguments: args } = JSON.parse(call);
  item.append(element("p", `${customer} wrote: ${message}`), element("pre", `${tool} ${args}`));
  // The call goes back exactly as it was shown, so the decision cannot land on another.
  const decide = (approved) => async () => {
    const response = await request("approvals", "POST", { customer, id, call, approved });
    notify(`${customer} was told: ${(await response.json()).reply}`);
    await refresh();
  };
  if (approved === null) {
    item.append(button("Approve", decide(true)), button("Decline", decide(false), "quiet"));
  } else {
    item.append(button(approved ? "Finish approving" : "Finish declining", decide(!!approved)));
  }
  return item;
}

async function refresh() {
  if (!user || sending) return;
  const isCustomer = user.role === "customer";
  const latest = await (await request(isCustomer ? "messages" : "approvals")).text();
  if (!user || sending || latest === shown) return;
  const list = $(isCustomer ? "transcript" : "inbox");
  list.replaceChildren(...JSON.parse((shown = latest)).map(isCustomer ? exchangeItem : approvalItem));
  if (isCustomer) list.lastChild?.scrollIntoView();
}

function become(someone) {
  [user, shown] = [someone, ""];
  for (const list of ["transcript", "inbox"]) $(list).replaceChildren();
  for (const role of ["customer", "supervisor"]) $(role).hidden = user?.role !== role;
  $("log-in").hidden = !!user;
  $("log-out").hidden = !user;
  $("log-out").textContent = `Log out ${user?.name}`;
  return refresh();
}

$("log-in").onsubmit = reporting(async ({ target: form }) => {
  const response = await request("login", "POST", Object.fromEntries(new FormData(form)));
  form.reset();
  await become(await response.json());
});
$("log-out").onclick = reporting(async () => become(await (await request("login", "DELETE")).json()));
$("composer").onsubmit = reporting(async ({ target: form }) => {
  const message = form.text.value.trim();
  if (sending || !message) return;
  form.reset();
  await send(crypto.getRandomValues(new Uint32Array(4)).join("-"), message);
});

setInterval(() => refresh().catch(() => {}), 3000);
reporting(async () => become(await (await request("login")).json()))();
