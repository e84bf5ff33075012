// Zooms a timeline that has no server to redraw it: an exported file, or a paste.
// It was drawn wide, and its shapes are moved and stretched in place.

/** @type {WeakMap<Element, {x: number, width: number}>} where each shape was drawn, as shares of the whole */
const drawnAt = new WeakMap();

/** @type {WeakMap<Element, TimeRange>} the part of each still chart that is shown */
const stillViews = new WeakMap();

/**
 * @param {HTMLElement} chart
 * @param {TimeRange} view
 */
function showStill(chart, view) {
  stillViews.set(chart, view);
  const whole = wholeRange(chart);
  const scale = (whole.to - whole.from) / (view.to - view.from);
  const offset = (view.from - whole.from) / (whole.to - whole.from);
  const pixels = one('.plot', chart)?.getBoundingClientRect().width ?? 1;

  for (const shape of chart.querySelectorAll('.lanes .m > [x], .band')) {
    const drawn = drawnAt.get(shape) ?? { x: share(shape, 'x'), width: share(shape, 'width') };
    drawnAt.set(shape, drawn);
    const x = (drawn.x - offset) * scale * pixels;
    if (shape instanceof SVGTextElement) {
      placeLabel(shape, x, scale * pixels >= Number(chart.dataset.width));
      continue;
    }
    shape.setAttribute('x', String(x));
    if (drawn.width) shape.setAttribute('width', String(Math.max(drawn.width * scale * pixels, 3)));
  }
  drawAxis(chart, view, pixels);
  labelDays(chart, view);

  // An export is of what is shown.
  for (const field of document.querySelectorAll('input[data-zoom]')) {
    field.setAttribute('value', scale > 1 ? String(field.getAttribute('name') === 'from' ? view.from : view.to) : '');
  }
}

/**
 * @param {HTMLElement} chart
 * @param {TimeRange} view
 */
function labelDays(chart, view) {
  const label = one('.axis .label', chart);
  if (!label || chart.hasAttribute('data-relative')) return;
  const days = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeZone: chart.dataset.zone });
  label.textContent = `${days.formatRange(view.from, view.to)} · ${label.textContent?.split(' · ').at(-1)}`;
}

/**
 * @param {Element} shape
 * @param {string} attribute
 */
function share(shape, attribute) {
  return parseFloat(shape.getAttribute(attribute) ?? '0') / 100;
}

/**
 * Keeps a label in view, and hides one that does not fit its bar.
 * @param {SVGTextElement} label
 * @param {number} x
 * @param {boolean} roomy whether the chart is as wide as it was drawn
 */
function placeLabel(label, x, roomy) {
  const bar = label.parentElement?.querySelector('rect');
  const start = bar ? Math.max(x, 0) : x;
  const room = x + Number(bar?.getAttribute('width')) - start;
  label.setAttribute('x', String(start));
  label.style.visibility = (bar ? label.getComputedTextLength() + 8 <= room : roomy) ? '' : 'hidden';
}

const tickSeconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400, 172800, 604800];

/**
 * @param {HTMLElement} chart
 * @param {TimeRange} view
 * @param {number} pixels
 */
function drawAxis(chart, view, pixels) {
  const least = ((view.to - view.from) / pixels) * (view.to - view.from > 864e5 ? 130 : 96);
  const step = 1000 * (tickSeconds.find((seconds) => seconds * 1000 >= least) ?? least / 1000);
  const origin = chart.hasAttribute('data-relative') ? Number(chart.dataset.now) : 0;
  const labels = [];
  const lines = [];
  for (let time = origin + Math.ceil((view.from - origin) / step) * step; time < view.to; time += step) {
    const x = ((time - view.from) / (view.to - view.from)) * pixels;
    if (x < 34 || x > pixels - 34) continue;
    labels.push(svgElement('text', { class: 'tick', x, y: 16 }, timeText(chart, time, view.to - view.from)));
    lines.push(svgElement('rect', { x, width: 1, height: '100%' }));
  }
  one('.axis .plot', chart)?.replaceChildren(...labels);
  one('.grid', chart)?.replaceChildren(...lines);
}

/**
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function svgElement(name, attributes, text = '') {
  const element = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.textContent = text;
  return element;
}

/** Fits a still chart, if the page has one, to the screen. */
function fitStill() {
  const chart = one('#chart[data-still]');
  if (chart) showStill(chart, wholeRange(chart));
}
