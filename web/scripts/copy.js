// Copy buttons. They are hidden until this runs, so a page without scripts shows no dead control.

const CONFIRMATION_MILLISECONDS = 1500;

/**
 * @param {HTMLButtonElement} button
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

for (const block of document.querySelectorAll(".code")) {
  const button = block.querySelector("button");
  const code = block.querySelector("code");
  if (button && code) {
    button.hidden = false;
    button.addEventListener("click", () => copy(button, code));
  }
}
