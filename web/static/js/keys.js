// Keys follow Perfetto's.

/** @type {Record<string, () => unknown>} */
const keyActions = {
  w: () => zoom(0.25, 0.75),
  s: () => zoom(-0.5, 1.5),
  a: () => zoom(-0.25, 0.75),
  d: () => zoom(0.25, 1.25),
  0: resetZoom,
  '.': () => {
    const first = one('#facts')?.dataset.next;
    return first && go(first);
  },
  '/': () => {
    const base = document.documentElement.dataset.base;
    if (one('#field-q')) one('#field-q')?.focus();
    else if (base) {
      const tz = new URLSearchParams(location.search).get('tz');
      location.assign(`${base}${tz ? `?${new URLSearchParams({ tz })}` : ''}#field-q`);
    }
  },
  '?': () => document.querySelector('dialog')?.showModal(),
};

/**
 * @param {string} key
 * @returns {boolean} whether the key means something here
 */
function press(key) {
  const act = () => {
    const href = linkOfKey(key);
    return href ? go(href) : keyActions[key]?.();
  };
  const isKnown = Boolean(linkOfKey(key)) || key in keyActions;
  if (key === '.' || key === ',') stepped = stepped.then(act);
  else act();
  return isKnown;
}

/** @type {Promise<unknown>} each step's link is on the page that the step before brings */
let stepped = Promise.resolve();

/** @param {string} key */
function linkOfKey(key) {
  return [...document.querySelectorAll('a[data-key]')].find((a) => a.getAttribute('data-key') === key)?.getAttribute('href');
}

function startKeys() {
  const toggle = document.querySelector('input[data-keys-toggle]');
  if (!(toggle instanceof HTMLInputElement)) return;
  toggle.checked = toggle.defaultChecked = !document.cookie.includes('podline_keys=off');
  toggle.addEventListener('change', () => remember('keys', toggle.checked ? 'on' : 'off'));

  document.addEventListener('keydown', (event) => {
    const menu = one('.menu[open]');
    if (event.key === 'Escape' && menu) {
      menu.removeAttribute('open');
      one('summary', menu)?.focus();
      return;
    }
    const busy = event.ctrlKey || event.metaKey || event.altKey || hit(event, 'input, textarea, select, dialog');
    const allowed = toggle.checked || event.key === '?' || event.key === 'Escape';
    if (!busy && allowed && press(event.key.toLowerCase())) event.preventDefault();
  });
  document.addEventListener('click', (event) => {
    const key = hit(event, '[data-press]')?.dataset.press;
    if (key) press(key);
  });
}
