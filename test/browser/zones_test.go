package browser

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"podline/test/harness"
	"podline/test/script"
)

func TestZones(t *testing.T) {
	b := openDemo(t)
	b.moveTo("Asia/Tokyo")
	b.visit(DemoPages["pod"])
	b.shows(".axis", "JST")
	b.shows("#facts", "20:54:15")

	b.click("#zone-menu summary")
	b.fill("#field-tz", "America/Nowhere")
	b.press(kb.Enter)
	b.shows("#problem-tz", "not a time zone")
	b.fill("#field-tz", "america/new york")
	b.press(kb.Enter)
	b.shows(".axis", "EST")
	b.shows("#facts", "06:54:15")
}

const chartRange = "(d => d.from + ' ' + d.to)(document.querySelector('#chart').dataset)"

func TestATypedRangeIsTheSameMomentsForEveryone(t *testing.T) {
	site, add := serveScripts(t)
	add(script.CrashLoop(5))
	sender := open(t, site)
	sender.moveTo("America/New_York")
	sender.visit("/pods/shop/web")
	sender.shows(".axis", "EST")
	sender.click("#range-menu summary")
	sender.fill("#field-from", "07:05")
	sender.fill("#field-to", "07:08")
	sender.press(kb.Enter)
	want := fmt.Sprint(script.Start.Add(5*time.Minute).UnixMilli(), script.Start.Add(8*time.Minute).UnixMilli())
	sender.until("%s === %q && %s", chartRange, want, Settled)
	sender.click(".lanes a.running")
	sender.shows("#detail", "Run 2")
	address := evaluate[string](sender, "location.pathname + location.search")

	sender.click("#zone-menu summary")
	sender.fill("#field-tz", "Europe/Madrid")
	sender.press(kb.Enter)
	sender.shows("#detail", "13:05:30")
	sender.until("%s === %q && %s", chartRange, want, Settled)
	sender.click("#share-menu summary")
	sender.click("#share-menu button.primary")
	sender.shows(".crumbs", "Incident saved")
	incident := strings.TrimPrefix(sender.attribute("#heading [data-copy]", "data-copy"), site)

	reader := open(t, site)
	reader.moveTo("Asia/Tokyo")
	reader.visit(address)
	reader.shows("#detail", "21:05:30")
	reader.until("%s === %q", chartRange, want)
	reader.visit(incident)
	reader.shows("#facts", "13:05:30")
	reader.until("%s === %q", chartRange, want)
}

func TestAnExportKeepsItsSendersZone(t *testing.T) {
	site, add := serveScripts(t)
	add(script.CrashLoop(5))
	export, err := http.Get(site + "/api/v1/timeline?namespace=shop&pod=web&format=html&tz=Europe/Madrid")
	harness.Must(t, err)
	defer export.Body.Close()
	page, err := io.ReadAll(export.Body)
	harness.Must(t, err)
	file := filepath.Join(t.TempDir(), "export.html")
	harness.Must(t, os.WriteFile(file, page, 0o600))

	b := open(t, "file://")
	b.moveTo("Asia/Tokyo")
	b.visit(file)
	b.drag(0.2, 0.6)
	b.shows(".axis .label", "CET")
	if ticks := b.text(".axis .plot"); !strings.Contains(ticks, "13:10") {
		t.Errorf("the axis reads %s, want Madrid's 13:10 on it", ticks)
	}
}

func TestAFirstVisitToExplainHasOneZone(t *testing.T) {
	site, _ := serveScripts(t)
	b := open(t, site)
	b.moveTo("Asia/Tokyo")
	b.visit("/paste?example=case3")
	b.shows(".axis .label", "JST")
	b.shows(".axis .plot", "21:")
}
