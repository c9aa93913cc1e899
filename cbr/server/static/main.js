import { keepToken } from "./api.js";
import { ask } from "./ask.js";
import { cases } from "./cases.js";
import { health } from "./health.js";
import { action, card, el, fill, labelled, loadModel, row, submit, tell } from "./ui.js";

const views = new Map(Object.entries({ ask, cases, health }));
const main = document.querySelector("main");

function signIn() {
  const token = el("input", { type: "password", required: true });
  const onsubmit = action(async () => {
    keepToken(token.value);
    await loadModel();
    await show();
  });
  return card("This server needs a token", el("form", { onsubmit }, row(labelled("Token", token), submit("Open"))));
}

async function show() {
  const hash = location.hash;
  const name = views.has(hash.slice(1)) ? hash.slice(1) : "ask";
  for (const link of document.querySelectorAll("nav a")) link.setAttribute("aria-current", link.hash === `#${name}` ? "page" : "false");
  tell("");
  try {
    const view = await views.get(name)(await loadModel());
    if (hash === location.hash) fill(main, view);
  } catch (error) {
    if (error.status === 401) fill(main, signIn());
    else tell(error.message, true);
  }
}

addEventListener("hashchange", show);
show();
