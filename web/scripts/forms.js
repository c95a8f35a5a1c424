// The forms of the served pages: those that lead to an address, and those that write through the API.

import { renew } from "./live.js";

/**
 * Leaves out what is the default, so that an address says only what was chosen.
 * @param {string} path
 * @param {URLSearchParams} parameters
 * @returns {void}
 */
export function go(path, parameters) {
  const defaults = new URLSearchParams(document.body.dataset.defaults);
  // A ticked box follows the value that stands for an empty one.
  if (parameters.getAll("unreviewed").includes("true")) parameters.set("unreviewed", "true");
  const chosen = new URLSearchParams([...parameters].filter(([name, value]) => value !== defaults.get(name)));
  const needsZone = [...chosen].some(([name, value]) => /^(at|(before-)?(since|until))$/.test(name) && /[-:/][^Z]*$/.test(value));
  if (!needsZone) chosen.delete("timezone");
  document.body.classList.add("busy");
  location.assign(chosen.size > 0 ? `${path}?${chosen}` : path);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @returns {Promise<void>}
 */
async function write(form, button) {
  const method = button?.dataset.method ?? "POST";
  const body = method === "DELETE" ? null : JSON.stringify(Object.fromEntries(new FormData(form, button)));
  const output = form.querySelector("output");
  output?.replaceChildren();
  try {
    const response = await fetch(form.dataset.write ?? "", { method, body, headers: { "Content-Type": "application/json" } });
    if (!response.ok) throw new Error((await response.json()).cause);
    await renew();
    form.reset();
  } catch (error) {
    const cause = error instanceof TypeError ? "the server cannot be reached; is slowlens still running?" : /** @type {Error} */ (error).message;
    output?.replaceChildren(`Not saved: ${cause}`);
  }
}

/**
 * Shows the server's answer below the form. The statement stays out of the address, and so out of the history.
 * @param {HTMLFormElement} form
 * @returns {Promise<void>}
 */
async function ask(form) {
  const [output, answer] = [form.querySelector("output"), document.querySelector(".answer")];
  output?.replaceChildren("Asking…");
  answer?.replaceChildren();
  try {
    const body = JSON.stringify(Object.fromEntries(new FormData(form)));
    const response = await fetch(form.dataset.ask ?? "", { method: "POST", body, headers: { "Content-Type": "application/json" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    output?.replaceChildren(response.ok ? "" : `No advice: ${page.querySelector(".sentence")?.textContent ?? response.statusText}`);
    if (response.ok) answer?.replaceChildren(...page.body.children);
  } catch {
    output?.replaceChildren("No advice: the server cannot be reached; is slowlens still running?");
  }
}

/** @returns {void} */
export function enableForms() {
  document.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    event.preventDefault();
    if (form.dataset.write) write(form, event.submitter);
    else if (form.dataset.ask) ask(form);
    else go(new URL(form.action).pathname, new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)])));
  });
  document.addEventListener("change", ({ target }) => {
    const isChoice = target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type === "checkbox");
    if (isChoice) target.form?.requestSubmit();
  });
}
