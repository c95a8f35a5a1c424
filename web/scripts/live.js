// Keeps a served page current while a log is followed or advice is on its way, and says when it is not.

import { patch } from "./patch.js";

const POLL_MILLISECONDS = 1000;
const STATUS_MILLISECONDS = 10_000;
/** A page that takes long to make is asked for less often, so that it takes a small part of the server's time. */
const REST_FACTOR = 5;

/** @returns {Promise<HTMLElement>} The server's newest content for this address. */
async function newest() {
  const response = await fetch(location.href);
  const main = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (!response.ok || !main) throw new Error(main?.querySelector(".sentence")?.textContent ?? response.statusText);
  return main;
}

/** @type {(fresh: HTMLElement) => boolean} Whether it would move what is being pressed, or change what is selected. */
function wouldDisturb(fresh) {
  const [main, selection] = [document.querySelector("main"), getSelection()];
  const range = selection?.rangeCount ? selection.getRangeAt(0) : null;
  const selected = main && range?.intersectsNode(main) ? range.toString() : "";
  return main?.matches(":active") || !fresh.textContent?.includes(selected);
}

/** @type {(fresh: HTMLElement) => void} */
function show(fresh) {
  const [main, focused] = [document.querySelector("main"), document.activeElement];
  if (main) patch(main, fresh);
  // A row loses the focus when it changes its rank.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.dispatchEvent(new Event("renewed"));
}

/** @returns {Promise<void>} */
export async function renew() {
  show(await newest());
}

/** @type {(shown: string) => Promise<boolean>} False if there is newer content, and it must wait. */
async function catchUp(shown) {
  const response = await fetch("/api/v1/status", { signal: AbortSignal.timeout(STATUS_MILLISECONDS) });
  const { version, cause } = await response.json();
  if (!response.ok) throw new Error(cause);
  if (version === shown) return true;
  const fresh = await newest();
  if (wouldDisturb(fresh)) return false;
  show(fresh);
  return true;
}

/** @returns {Promise<never>} */
export async function keepCurrent() {
  const status = /** @type {HTMLElement} */ (document.querySelector(".status"));
  const usual = status.textContent ?? "";
  for (let rest = 0, waits = 0; ; ) {
    await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MILLISECONDS, rest)));
    const shown = document.querySelector("main")?.dataset.version;
    if (shown === undefined || document.hidden) continue;
    const start = performance.now();
    let text = usual;
    try {
      waits = (await catchUp(shown)) ? 0 : waits + 1;
      rest = (performance.now() - start) * REST_FACTOR;
      // One wait is only a click.
      if (waits > 1) text = "Paused while you select";
    } catch (error) {
      const hasAnswered = error instanceof Error && error.name === "Error";
      text = `Not current: ${hasAnswered ? error.message : "is slowlens still running?"}`;
    }
    status.classList.toggle("lost", text !== usual);
    if (status.textContent !== text) status.textContent = text;
  }
}
