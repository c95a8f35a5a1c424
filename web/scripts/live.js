// Keeps a served page current while a log is followed or advice is on its way.

const POLL_MILLISECONDS = 1000;
/** A page that takes long to make is asked for less often, so that it takes a small part of the server's time. */
const REST_FACTOR = 5;

/** @returns {boolean} Whether new content would take something from under the reader's hands. */
function isInUse() {
  const isTyping = document.activeElement?.matches("main :is(input, textarea, select, button)") ?? false;
  return isTyping || document.hidden || getSelection()?.isCollapsed === false || document.querySelector(".band:not([hidden])") !== null;
}

/**
 * Replaces the content with the server's newest, and keeps what is unfolded and focused.
 * @returns {Promise<void>}
 */
export async function reload() {
  const response = await fetch(location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  const stale = document.querySelector("main");
  if (!response.ok || !fresh || !stale) throw new Error(response.statusText);
  const details = fresh.querySelectorAll("details");
  stale.querySelectorAll("details").forEach((old, at) => details[at]?.toggleAttribute("open", old.open));
  const focused = [...stale.querySelectorAll("a, summary, [tabindex]")].findIndex((item) => item === document.activeElement);
  stale.replaceWith(fresh);
  /** @type {HTMLElement | undefined} */ (fresh.querySelectorAll("a, summary, [tabindex]")[focused])?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("replaced"));
}

/** @returns {Promise<never>} */
export async function keepCurrent() {
  const status = document.querySelector(".status");
  const usual = status?.textContent ?? "";
  for (let rest = 0; ; ) {
    await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MILLISECONDS, rest)));
    const shown = document.querySelector("main")?.dataset.version;
    if (shown === undefined || isInUse()) continue;
    const start = performance.now();
    const isCurrent = await fetch("/api/v1/status")
      .then((response) => response.json())
      .then(({ version }) => (version === shown ? undefined : reload()))
      .then(() => true, () => false);
    rest = (performance.now() - start) * REST_FACTOR;
    status?.classList.toggle("lost", !isCurrent);
    if (status) status.textContent = isCurrent ? usual : "Not current: is slowlens still running?";
  }
}
