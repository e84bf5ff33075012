// Small helpers that the other scripts share.

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {HTMLElement | null}
 */
function one(selector, within = document) {
  return within.querySelector(selector);
}

/**
 * The nearest element, from an event's target outwards, that matches.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
function hit(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/**
 * A hidden element at the end of the body, which redrawing the page leaves alone.
 * @param {string} className
 * @returns {HTMLElement}
 */
function overlay(className) {
  const element = Object.assign(document.createElement('div'), { className, hidden: true });
  document.body.append(element);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, number>} pixels
 */
function place(element, pixels) {
  for (const [name, value] of Object.entries(pixels)) element.style.setProperty(name, `${value}px`);
  element.hidden = false;
}

/**
 * Tells the server a preference, for this and later pages.
 * @param {string} name
 * @param {string} value
 */
function remember(name, value) {
  const path = document.documentElement.dataset.base;
  if (path) document.cookie = `podline_${name}=${value}; path=${path}; max-age=31536000; samesite=lax`;
}

/** @param {string} message */
function toast(message) {
  const element = overlay('toast');
  element.role = 'status';
  element.hidden = false;
  element.textContent = message;
  setTimeout(() => element.remove(), 2500);
}

/**
 * @template {unknown[]} A
 * @param {number} milliseconds
 * @param {(...args: A) => void} action
 * @returns {(...args: A) => void}
 */
function debounced(milliseconds, action) {
  let timer = 0;
  return (...args) => {
    clearTimeout(timer);
    timer = window.setTimeout(action, milliseconds, ...args);
  };
}
