// The server says when the page has changed, and the page fetches itself again.

/** The server sends a heartbeat every 15 s, so this much silence is a dead connection. */
const longestSilence = 40000;

/** Open spans grow even when nothing changes. */
const idleRedraw = 30000;

function startLive() {
  const url = one('#main')?.dataset.live;
  const button = one('#live');
  if (!url || !button) return;

  /** @type {EventSource | null} */
  let stream = null;
  let heard = Date.now();
  let drawn = Date.now();
  let behind = false;
  let paused = false;

  /** @param {'live' | 'paused' | 'stale'} state */
  const show = (state) => {
    if (button.dataset.state === state) return;
    const since = new Date(drawn).toLocaleTimeString('en-GB', { timeZone: document.documentElement.dataset.zone });
    button.dataset.state = state;
    button.textContent = { live: 'Live', paused: 'Paused', stale: `Stale since ${since}` }[state];
    button.title = { live: 'Pause updates', paused: 'Resume updates', stale: 'Trying to reconnect' }[state];
    button.hidden = false;
  };

  const catchUp = async () => {
    // What the reader is doing comes first.
    if (!behind || loading || one('.brush:not([hidden])')) return;
    behind = false;
    if (await redraw(location.href, { quiet: true })) drawn = Date.now();
    else show('stale');
  };

  // A hidden tab gives its connection back: a browser allows only six to one host.
  const connect = () => {
    stream?.close();
    stream = null;
    if (paused) show('paused');
    if (paused || document.hidden) return;
    heard = Date.now();
    stream = new EventSource(url);
    stream.onerror = () => show('stale');
    stream.onmessage = (event) => {
      heard = Date.now();
      // A stream's first word counts as a change, since one may have come before it opened.
      behind ||= event.data !== 'heartbeat' || heard - drawn > idleRedraw || button.dataset.state === 'stale';
      show('live');
      catchUp();
    };
  };

  button.addEventListener('click', () => {
    paused = !paused;
    connect();
  });
  document.addEventListener('visibilitychange', connect);
  window.addEventListener('pagehide', () => stream?.close());
  setInterval(() => {
    const silence = Date.now() - heard;
    if (stream && silence > (stream.readyState === EventSource.CLOSED ? 5000 : longestSilence)) {
      show('stale');
      connect();
    }
    if (stream) catchUp();
  }, 250);
  connect();
}
