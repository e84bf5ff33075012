// The crosshair across the lanes, and tooltips.

function startPointer() {
  const tooltip = overlay('tooltip');
  const crosshair = overlay('crosshair');
  const clock = crosshair.appendChild(document.createElement('span'));
  tooltip.role = 'tooltip';

  /** @param {(box: DOMRect, range: TimeRange) => number} shareOf where the crosshair goes, outside 0 to 1 for nowhere */
  const pointAt = (shareOf) => {
    const chart = one('#chart');
    const box = plotBox();
    crosshair.hidden = true;
    if (!chart || !box) return;
    const range = shownRange(chart);
    const at = shareOf(box, range);
    const top = Math.max(box.top, 24);
    if (!(at >= 0 && at <= 1) || box.bottom < top) return;
    clock.textContent = timeText(chart, range.from + at * (range.to - range.from), (range.to - range.from) / 50);
    place(crosshair, { left: box.left + at * box.width, top, height: box.bottom - top });
  };

  /**
   * Pointing at a row of the table, or at evidence, marks its time on the chart.
   * @param {Event} event
   */
  const pointAtRow = (event) => {
    const time = Number(hit(event, '[data-at]')?.dataset.at);
    pointAt((_, range) => (time - range.from) / (range.to - range.from));
  };

  /** @param {PointerEvent} event */
  const showTooltip = (event) => {
    const mark = hit(event, '.lanes .m');
    // The title serves without script, and would show a second tooltip with it.
    const title = mark?.querySelector('title');
    if (mark && title) {
      mark.dataset.tip = title.textContent ?? '';
      title.remove();
    }
    tooltip.hidden = true;
    if (!mark?.dataset.tip || event.buttons) return;
    tooltip.textContent = mark.dataset.tip;
    place(tooltip, { left: 0, top: 0 });
    const { width, height } = tooltip.getBoundingClientRect();
    const below = event.clientY + 18 + height < innerHeight;
    place(tooltip, {
      left: Math.max(Math.min(event.clientX + 12, innerWidth - width - 20), 4),
      top: below ? event.clientY + 18 : event.clientY - height - 12,
    });
  };

  document.addEventListener('pointermove', (event) => {
    showTooltip(event);
    if (hit(event, '.lanes')) pointAt((box) => (event.clientX - box.left) / box.width);
    else pointAtRow(event);
  });
  document.addEventListener('focusin', pointAtRow);
  for (const type of ['scroll', 'keydown', 'pointerleave']) {
    document.addEventListener(type, () => (tooltip.hidden = crosshair.hidden = true));
  }
}
