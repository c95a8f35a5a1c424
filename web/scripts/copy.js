// Copy buttons.

const CONFIRMATION_MILLISECONDS = 1500;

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
    // The browser may refuse the clipboard. With the text selected, the keyboard can still copy it.
    getSelection()?.selectAllChildren(code);
    button.textContent = "Selected";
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
