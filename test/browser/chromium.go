// Package browser drives a real Chromium, for the browser tests and the docs' screenshots.
package browser

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// ErrNoChromium says that there is no browser to drive.
var ErrNoChromium = errors.New("chromium is not on PATH; on Debian: apt-get install chromium")

// Start starts Chromium, which reaches nothing but loopback, and returns a context for its first tab.
func Start(ctx context.Context) (tab context.Context, stop func(), err error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, ErrNoChromium
	}
	// Chromium is killed rather than closed, and then leaves its temporary files.
	scratch, err := os.MkdirTemp("", "chromium-")
	if err != nil {
		return nil, nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Env("TZ=UTC", "TMPDIR="+scratch),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(ctx, options...)
	tab, stopTab := chromedp.NewContext(allocator)
	stop = func() {
		stopTab()
		stopAllocator()
		_ = os.RemoveAll(scratch)
	}
	if err := chromedp.Do(tab); err != nil {
		stop()
		return nil, nil, err
	}
	return tab, stop, nil
}

// Screen sets the size of the tab, and whether its system asks for a dark theme.
func Screen(tab context.Context, width, height int64, dark bool) error {
	scheme := map[bool]string{false: "light", true: "dark"}[dark]
	_, err := chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	return errors.Join(err, chromedp.Do(tab, chromedp.EmulateViewport(width, height)))
}

// Settled is true in a page once the server has drawn it for this screen, and nothing is loading.
const Settled = `(() => {
	const chart = document.querySelector('#chart:not([data-still])');
	const width = document.querySelector('.plot')?.getBoundingClientRect().width;
	return document.readyState === 'complete' && !document.querySelector('[aria-busy=true]') &&
		(!chart || Math.abs(width - chart.dataset.width) <= width / 25);
})()`

// DemoPages has a path for each kind of page, as `podline serve --demo` serves it.
var DemoPages = map[string]string{
	"overview":  "/",
	"pods":      "/pods",
	"pod":       "/pods/cases/wrong-port-59b4d945c-wjmhs",
	"sidecar":   "/pods/cases/with-sidecar",
	"workload":  "/workloads/cases/Deployment/rollout-blind",
	"story":     "/stories/8f4a84df557bc9df", // the night's cache
	"chain":     "/workloads/night-shop/Deployment/checkout",
	"quota":     "/workloads/night-quota/Deployment/api",
	"unknown":   "/pods/cases/hangs?from=now-3d&to=now-2d",
	"service":   "/services/cases/flapping",
	"node":      "/nodes/lab-node",
	"vitals":    "/pods/vitals/throttled-585db49ffd-m9srv",
	"tuning":    "/workloads/vitals/Deployment/stalls?app:liveness.failureThreshold=2",
	"week":      "/week",
	"status":    "/status",
	"incidents": "/incidents",
	"paste":     "/paste?example=case3",
	"help":      "/help",
	"missing":   "/pods/cases/nobody",
}
