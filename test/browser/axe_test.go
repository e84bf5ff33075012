package browser

import (
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"podline/test/harness"
)

const seriousViolations = `axe.run({runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'], resultTypes: ['violations'], preload: false})
	.then(({violations}) => violations
		.filter(({impact}) => impact === 'serious' || impact === 'critical')
		.map(({id, nodes}) => id + ' (' + nodes.length + '): ' + nodes[0].html.slice(0, 200) + ' ' + nodes[0].failureSummary))`

func TestEveryPageIsAccessibleAndFits(t *testing.T) {
	axe, err := os.ReadFile(harness.Root("node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		t.Skip("needs axe-core: npm install")
	}
	b := openDemo(t)
	for _, screen := range []struct {
		width int64
		dark  bool
	}{{1920, false}, {390, true}} {
		harness.Must(t, Screen(b.ctx, screen.width, 900, screen.dark))
		for name, path := range DemoPages {
			b.visit(path)
			evaluate[chromedp.Void](b, string(axe))
			for _, violation := range evaluate[[]string](b, seriousViolations) {
				t.Errorf("%s at %d: %s", name, screen.width, violation)
			}
			if evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth") {
				t.Errorf("%s at %d scrolls sideways", name, screen.width)
			}
		}
	}
}
