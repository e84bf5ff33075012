// The address holds the range, zone, filters and selection. Every change of view
// is a change of address, which the server draws.

/** @type {AbortController | null} */
let loading = null;

/**
 * Fetches a page and turns this one into it.
 * @param {string} url
 * @param {{quiet?: boolean, body?: FormData}} [options] quiet is for a change that the reader did not ask for
 * @returns {Promise<boolean>} whether the server answered
 */
async function redraw(url, { quiet = false, body } = {}) {
  const main = one('#main');
  if (!main) return false;
  loading?.abort();
  const request = (loading = new AbortController());
  if (!quiet) main.ariaBusy = 'true';
  try {
    const response = await fetch(url, { signal: request.signal, method: body ? 'POST' : 'GET', body });
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    const fresh = one('#main', page);
    if (!fresh || (quiet && response.status >= 500)) return false;
    morph(main, fresh, quiet);
    document.title = page.title;
    fitStill();
    return true;
  } catch {
    if (!quiet && !request.signal.aborted) toast('Podline did not answer. Try again in a moment.');
    return request.signal.aborted;
  } finally {
    if (loading === request) {
      loading = null;
      main.ariaBusy = null;
    }
  }
}

/**
 * Shows another view of this page, as a step that Back undoes.
 * @param {string | URL} url
 * @param {boolean} [replace] whether it only refines the last step
 */
function go(url, replace = false) {
  history[replace ? 'replaceState' : 'pushState'](null, '', url);
  return redraw(location.href);
}

/**
 * This page's address with some values changed, or removed if they are empty.
 * @param {Record<string, string>} changes
 */
function here(changes) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url;
}

/** Has the server draw for this screen's width and this reader's zone, if it has not already. */
function matchScreen() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  remember('tz', zone);
  const root = document.documentElement;
  const wrongZone = !new URLSearchParams(location.search).has('tz') && root.dataset.zone !== zone;
  if (wrongZone) root.dataset.zone = zone;

  const chart = one('#chart:not([data-still])');
  const width = Math.round(one('.plot')?.getBoundingClientRect().width ?? 0);
  const wrongWidth = chart && Math.abs(width - Number(chart.dataset.width)) > width / 25;
  if (wrongWidth) remember('width', String(width));
  // The answer to a paste cannot be fetched again.
  if (root.dataset.base && !one('#paste') && (wrongZone || wrongWidth)) redraw(location.href, { quiet: true });
}

function startNavigation() {
  document.addEventListener('click', (event) => {
    const href = hit(event, 'a.m, a[data-in-place]')?.getAttribute('href');
    if (!href || event.ctrlKey || event.metaKey || event.defaultPrevented) return;
    event.preventDefault();
    go(href);
  });
  window.addEventListener('popstate', async () => {
    if (!document.documentElement.dataset.base || one('#paste')) return;
    await redraw(location.href);
    for (const form of document.forms) form.reset();
  });
  window.addEventListener('resize', debounced(200, () => {
    matchScreen();
    fitStill();
  }));
  matchScreen();
}
