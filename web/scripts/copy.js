// Copy buttons.

const CONFIRMATION_MILLISECONDS = 1500;

/**
 * A page that comes over plain HTTP from another machine has no `navigator.clipboard`, but may copy what is selected.
 * @param {Element} code
 * @returns {boolean}
 */
function copySelected(code) {
  // A browser's own text of a selection can differ in its spaces.
  const fill = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", code.textContent ?? "");
    event.preventDefault();
  };
  getSelection()?.selectAllChildren(code);
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  // Where the browser refuses this too, the keyboard can copy the selection.
  if (isCopied) getSelection()?.removeAllRanges();
  return isCopied;
}

/**
 * @param {Element} button
 * @param {Element} code
 * @returns {Promise<void>}
 */
async function copy(button, code) {
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    button.textContent = copySelected(code) ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), CONFIRMATION_MILLISECONDS);
}

/** @returns {void} */
export function enableCopying() {
  document.addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button.copy") : null;
    const code = button?.parentElement?.querySelector("code");
    if (button && code) copy(button, code);
  });
}
