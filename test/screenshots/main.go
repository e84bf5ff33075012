// Screenshots takes the docs' pictures of the demo or, with -all, every page in
// both themes and at both widths, to be looked over. Run it from the repository's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"

	"podline/test/browser"
)

type shot struct {
	name, path    string
	width, height int64
	dark          bool
}

var forDocs = []shot{
	{"story", browser.DemoPages["story"], 1440, 740, false},
	{"pod", browser.DemoPages["vitals"], 1440, 800, false},
	{"overview", browser.DemoPages["overview"], 1440, 800, true},
	{"workload", browser.DemoPages["workload"], 1440, 640, false},
}

func everyPage() []shot {
	var shots []shot
	for name, path := range browser.DemoPages {
		for theme, dark := range map[string]bool{"light": false, "dark": true} {
			shots = append(shots, shot{name + "-1920-" + theme, path, 1920, 1080, dark},
				shot{name + "-390-" + theme, path, 390, 1600, dark})
		}
	}
	return shots
}

func main() {
	folder := flag.String("out", "docs/images", "`folder` to write to")
	all := flag.Bool("all", false, "take every page")
	flag.Parse()
	shots := forDocs
	if *all {
		shots = everyPage()
	}
	if err := run(context.Background(), *folder, shots); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, folder string, shots []shot) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "podline-screenshots-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	handler, err := browser.Demo(ctx, filepath.Join(scratch, "demo.db"))
	if err != nil {
		return err
	}
	site := httptest.NewServer(handler)
	defer site.Close()
	tab, stop, err := browser.Start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	for _, s := range shots {
		picture, err := s.take(tab, site.URL)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if err := os.WriteFile(filepath.Join(folder, s.name+".png"), picture, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (s shot) take(tab context.Context, site string) ([]byte, error) {
	if err := browser.Screen(tab, s.width, s.height, s.dark); err != nil {
		return nil, err
	}
	if err := chromedp.Do(tab, chromedp.Navigate(site+s.path), chromedp.Poll[chromedp.Void](browser.Settled)); err != nil {
		return nil, err
	}
	return chromedp.Run(tab, chromedp.CaptureScreenshot())
}
