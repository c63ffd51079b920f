// Keeps the second half of a double click from pressing what the first half brought up.

const ARMING_MS = 600;

/**
 * A button that does nothing for a moment after it is made or armed again.
 * @param {HTMLButtonElement} button
 */
export function armed(button) {
  let timer = 0;
  const refuse = (/** @type {Event} */ event) => {
    if (isReady(button)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  button.addEventListener("click", refuse, { capture: true });
  const arm = () => {
    // Unlike `disabled`, this lets a button keep the focus.
    button.ariaDisabled = "true";
    clearTimeout(timer);
    timer = setTimeout(() => button.setAttribute("aria-disabled", "false"), ARMING_MS);
  };
  arm();
  return Object.assign(button, { arm });
}

/** @param {HTMLButtonElement} button */
export const isReady = (button) => button.ariaDisabled !== "true";
