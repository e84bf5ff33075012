package browser

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"podline/test/harness"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "podline-browser-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// The tests share one demo, which takes longer to import than most of them do to run.
var sharedDemo = sync.OnceValues(func() (http.Handler, error) { return Demo(context.Background(), filepath.Join(scratch, "demo.db")) })

func openDemo(t *testing.T) *tab {
	handler, err := sharedDemo()
	harness.Must(t, err)
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	return open(t, site.URL)
}

func TestSearchLeadsToTheCause(t *testing.T) {
	b := openDemo(t)
	b.visit("/")
	b.click("#field-q")
	b.press("wrong-port-5")
	b.until("document.querySelectorAll('#entries > li').length === 1 && location.search === '?q=wrong-port-5' && document.activeElement.id === 'field-q'")
	b.click("#entries .why a")
	b.shows("#lead", "asks port 9090")
}

func TestZoomAndBack(t *testing.T) {
	b := openDemo(t)
	for _, path := range []string{DemoPages["pod"], "/"} {
		b.visit(path)
		whole := evaluate[float64](b, chartLength)
		b.drag(0.25, 0.75)
		b.awaitLength(whole / 2)
		b.until("location.search.includes('from=') && !location.search.includes('sel=') && %s", Settled)
		b.press("w")
		b.awaitLength(whole / 4)
		evaluate[chromedp.Void](b, "history.back()")
		b.awaitLength(whole / 2)
		evaluate[chromedp.Void](b, "history.back()")
		b.awaitLength(whole)
	}
}

func TestSelectionLinksChartTableAndFindings(t *testing.T) {
	b := openDemo(t)
	b.visit(DemoPages["pod"])
	b.hover(".lanes a.killed")
	b.shows(".tooltip:not([hidden])", "Run 1 was killed by its liveness probe")
	b.until("!document.querySelector('.crosshair').hidden")

	b.click(".lanes a.running")
	b.shows("#detail", "Killing: Container app failed liveness probe")
	b.shows("#facts tr.selected", "Run 1 was killed")
	b.shows("#detail", "Evidence for: Container app was killed")
	b.press(".")
	b.until("!document.querySelector('#facts tr.selected').textContent.includes('Run 1 was killed')")
	b.press(",")
	b.shows("#facts tr.selected", "Run 1 was killed")
	b.press(kb.Escape)
	b.until("!document.querySelector('#detail') && !location.search.includes('sel=')")

	b.click("#lead > div > .more > a[data-in-place]")
	b.until("document.querySelector('.lanes .m.failed.selected')")
	b.press("?")
	b.until("document.querySelector('dialog').open")
}

func TestPagesWorkWithoutScript(t *testing.T) {
	b := openDemo(t)
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	harness.Must(t, err)
	b.do(chromedp.Navigate(b.site + "/"))
	b.until("!document.documentElement.classList.contains('script')")
	b.click("#field-q")
	b.press("wrong-port-5" + kb.Enter)
	b.until("document.readyState === 'complete' && document.querySelectorAll('#entries > li').length === 1")
	b.click("#entries .why a")
	b.click(`#lead .more a[href^="/pods/"]`)
	b.click(".lanes a.backoff")
	b.shows("#detail", "the kubelet waited")

	whole := evaluate[float64](b, chartLength)
	b.click(`[aria-label="Zoom in"]`)
	b.awaitLength(whole / 2)
	b.click("#share-menu summary")
	b.click("#share-menu button.primary")
	b.shows(".crumbs", "Incident saved")
}

func TestAPasteIsExplainedAtOnceAndStaysText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><script>alert(2)</script>`
	b := openDemo(t)
	b.visit("/paste")
	b.click("#field-text")
	evaluate[bool](b, fmt.Sprintf("document.execCommand('insertText', false, %q)",
		"Warning  Unhealthy  5s (x30 over 5m)  kubelet  Readiness probe failed: "+markup))
	b.shows("#lead", markup)
	b.hover(".lanes .m.failed")
	b.shows(".tooltip:not([hidden])", markup)
	b.until("!document.querySelector('img, body script') && document.querySelector('#field-text').value.includes('Unhealthy')")

	evaluate[string](b, "document.querySelector('#field-text').value = ''")
	b.do(chromedp.SetUploadFiles("#field-files", []string{harness.Root("test", "pastes", "case3.txt")}))
	b.shows("#lead", "asks port 9090")
	b.click("#save-menu summary")
	b.click("#save-menu button.primary")
	b.shows(".crumbs", "Incident saved")
	b.shows("#lead", "asks port 9090")
}

func TestTheExportedFileWorksOffline(t *testing.T) {
	podline := harness.Serve(t, "--demo")
	file := filepath.Join(t.TempDir(), "export.html")
	harness.Must(t, os.WriteFile(file, podline.Get("/api/v1/timeline?namespace=cases&pod=hangs&format=html"), 0o600))
	podline.Stop()

	b := open(t, "file://")
	var requests atomic.Int32
	harness.Must(t, chromedp.Listen(b.ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok && !strings.HasPrefix(sent.Request.URL, "data:") {
			requests.Add(1)
		}
	}))
	b.visit(file)
	b.hover(".lanes .m.killed")
	b.shows(".tooltip:not([hidden])", "exit code 137")

	before := b.boxOf(".lanes .m.running rect").Width
	b.drag(0.001, 0.251)
	if after := b.boxOf(".lanes .m.running rect").Width; after < 3.8*before || after > 4.2*before {
		t.Errorf("a run went from %.0f to %.0f pixels, want four times as wide", before, after)
	}
	if n := requests.Load(); n != 1 {
		t.Errorf("%d requests were made, want only that for the file", n)
	}
}

func TestAnUpdateDuringAClickDoesNotSwallowIt(t *testing.T) {
	b := openDemo(t)
	b.visit(DemoPages["pod"])
	at := b.boxOf(".lanes a.running")
	x, y := at.X+at.Width/2, at.Y+at.Height/2
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	// A chart of the wrong width is updated unasked, as a live one is. This waits until the update has arrived.
	evaluate[bool](b, `new Promise((resolve) => {
		const read = Response.prototype.text;
		Response.prototype.text = function () { return read.call(this).finally(() => setTimeout(resolve, 0, true)); };
		document.querySelector('.lanes a.running').dataset.outdated = 'yes';
		document.querySelector('#chart').dataset.width = 1;
		dispatchEvent(new Event('resize'));
	})`)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	if address := evaluate[string](b, "location.search"); !strings.Contains(address, "sel=") {
		t.Fatalf("the click selected nothing: the address ends in %q", address)
	}
	b.shows("#detail", "Run 1")
}

func TestALiveChangeMovesNothing_Cluster(t *testing.T) {
	cluster := harness.Connect(t)
	namespace := cluster.Namespace("browser")
	podline := harness.Serve(t, "--kubeconfig", cluster.Kubeconfig, "-n", namespace, "--db", filepath.Join(t.TempDir(), "podline.db"))
	b := open(t, podline.URL)
	pod := `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {terminationGracePeriodSeconds: 1, %s containers: [{name: app, image: $IMAGE, command: [sleep, "999"]}]}}`
	cluster.Apply(namespace, fmt.Sprintf(pod, ""))
	b.visit("/pods")
	b.shows("#pods", "Running")

	harness.Must(t, Screen(b.ctx, 1440, 420, false))
	b.visit("/pods/" + namespace + "/web")
	b.shows("#live", "Live")
	b.click(".lanes a.running")
	b.shows("#detail", "Run 1 is running")
	evaluate[chromedp.Void](b, "window.sameLoad = true; scrollTo(0, 60)")

	cluster.Apply(namespace, fmt.Sprintf(pod, "activeDeadlineSeconds: 1,"))
	b.shows("#detail", "Run 1 was stopped")
	b.until("window.sameLoad && document.querySelector('.lanes .m.running.selected') && scrollY > 0")
}
