// Forms work without script. With it they answer as the reader types.

/** @param {HTMLFormElement} form */
function applyFilters(form) {
  const url = new URL(form.action);
  for (const [name, value] of new FormData(form)) {
    if (typeof value === 'string' && value) url.searchParams.append(name, value);
  }
  // Each letter of a search is not a step for Back to undo.
  const typing = document.activeElement instanceof HTMLInputElement && new URLSearchParams(location.search).has(document.activeElement.name);
  if (url.href !== location.href) go(url, typing);
}

/** @param {HTMLFormElement} form */
function explainPaste(form) {
  // A still chart has been rearranged by script, so the new one must not be matched against it.
  one('#chart')?.removeAttribute('id');
  redraw(form.action, { body: new FormData(form) });
}

function startForms() {
  const filterSoon = debounced(120, applyFilters);
  const explainSoon = debounced(350, explainPaste);
  document.addEventListener('input', (event) => {
    const form = hit(event, 'form');
    if (!(form instanceof HTMLFormElement)) return;
    if (form.hasAttribute('data-as-you-type')) filterSoon(form);
    if (form.id === 'paste') explainSoon(form);
  });
  document.addEventListener('submit', (event) => {
    if (!(event.target instanceof HTMLFormElement) || !event.target.hasAttribute('data-as-you-type')) return;
    event.preventDefault();
    applyFilters(event.target);
  });

  const paste = document.querySelector('form#paste');
  const files = document.querySelector('#field-files');
  if (paste instanceof HTMLFormElement && files instanceof HTMLInputElement) {
    document.addEventListener('dragover', (event) => {
      event.preventDefault();
      paste.classList.add('dropping');
    });
    document.addEventListener('dragleave', () => paste.classList.remove('dropping'));
    document.addEventListener('drop', (event) => {
      paste.classList.remove('dropping');
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      files.files = event.dataTransfer.files;
      explainPaste(paste);
    });
  }

  const zones = Object.assign(document.createElement('datalist'), { id: 'zones' });
  zones.append(...['UTC', ...Intl.supportedValuesOf('timeZone')].map((zone) => new Option(zone)));
  document.body.append(zones);
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast('Copied');
  } catch {
    toast('This browser does not let the page copy. Select the text and copy it.');
  }
}

function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = dark ? 'light' : 'dark';
  remember('theme', root.dataset.theme);
}

function startButtons() {
  document.addEventListener('click', (event) => {
    const text = hit(event, '[data-copy]')?.dataset.copy;
    if (text) copy(text);
    if (hit(event, '[data-theme-toggle]')) toggleTheme();
    for (const menu of document.querySelectorAll('.menu[open]')) {
      if (menu !== hit(event, '.menu')) menu.removeAttribute('open');
    }
  });
}
