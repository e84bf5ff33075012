package browser

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"podline/test/harness"
	"podline/test/script"
)

const crashingUnderRBAC = `
apiVersion: v1
kind: Pod
metadata: {name: ledger}
spec: {terminationGracePeriodSeconds: 1, containers: [{name: app, image: $IMAGE, command: [sh, -c, "sleep 1; exit 3"]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: on-call}
rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: on-call}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: on-call}
subjects:
- {kind: ServiceAccount, name: author, namespace: $NAMESPACE}
- {kind: ServiceAccount, name: colleague, namespace: $NAMESPACE}
`

func TestAnIncidentOpensOnlyForThoseWhoMaySeeIt_Cluster(t *testing.T) {
	t.Parallel()
	cluster := harness.Connect(t)
	namespace := cluster.Namespace("browser")
	podline := harness.Serve(t, "--kubeconfig", cluster.Kubeconfig, "-n", namespace, "--token-sign-in", "--probe-counters", "off")
	cluster.Apply(namespace, crashingUnderRBAC)
	b := open(t, podline.URL)
	become := func(account string) {
		headers := network.Headers{"Authorization": "Bearer " + cluster.Token(namespace, account)}
		_, err := chromedp.Call(b.ctx, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: headers})
		harness.Must(t, err)
	}

	become("author")
	b.visit("/pods/" + namespace + "/ledger")
	b.shows("#lead", "exit code 3")
	b.click("#share-menu summary")
	b.fill("#share-menu [name=title]", "The ledger crashes")
	b.click("#share-menu button.primary")
	b.shows("#edit-menu", "Edit")
	link := strings.TrimPrefix(b.attribute("#heading [data-copy]", "data-copy"), podline.URL)
	answer := b.text("#lead .answer")

	become("colleague")
	b.visit(link)
	b.shows(".crumbs", ":author")
	b.shows("#lead .answer", answer)
	b.until("!document.querySelector('#edit-menu')")

	become("outsider")
	b.visit(link)
	b.shows("#main", "no such incident that you may see")
	b.until("!document.documentElement.outerHTML.includes('ledger')")
}

// alertmanagerConfig has the template that the docs give.
const alertmanagerConfig = `
route: {receiver: chat, group_by: [namespace, pod], group_wait: 0s}
receivers:
- name: chat
  slack_configs:
  - api_url: %s
    channel: alerts
    title_link: '%s/go?namespace={{ .CommonLabels.namespace }}&pod={{ .CommonLabels.pod }}&cluster={{ .CommonLabels.cluster }}&time={{ (index .Alerts 0).StartsAt | urlquery }}'
`

var alertmanagerAddress = regexp.MustCompile(`"Listening on" address=(\S+)`)

// linkFromAlert sends an alert through a real Alertmanager, and returns the link in the message that it makes.
func linkFromAlert(t *testing.T, site, alert string) string {
	program, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		t.Skip("needs Alertmanager: apt-get install prometheus-alertmanager")
	}
	messages := make(chan []byte, 1)
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		message, _ := io.ReadAll(r.Body)
		select {
		case messages <- message:
		default:
		}
		fmt.Fprint(w, "ok")
	}))
	defer chat.Close()

	folder := t.TempDir()
	config := filepath.Join(folder, "alertmanager.yaml")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, alertmanagerConfig, chat.URL, site), 0o600))
	alertmanager := harness.Start(t, exec.Command(program,
		"--config.file", config, "--storage.path", folder, "--web.listen-address", "127.0.0.1:0", "--cluster.listen-address", ""))
	alertmanager.AwaitLog("Listening on")
	address := alertmanagerAddress.FindStringSubmatch(alertmanager.Log())[1]
	accepted, err := http.Post("http://"+address+"/api/v2/alerts", "application/json", strings.NewReader("["+alert+"]"))
	harness.Must(t, err)
	accepted.Body.Close()

	var message struct {
		Attachments []struct {
			Link string `json:"title_link"`
		}
	}
	select {
	case text := <-messages:
		harness.Must(t, json.Unmarshal(text, &message))
	case <-time.After(time.Minute):
		t.Fatalf("the alert was answered with %s, and no message came", accepted.Status)
	}
	return message.Attachments[0].Link
}

func TestALinkFromAnAlertOpensOnItsCause(t *testing.T) {
	site, add := serveScripts(t)
	add(script.CrashLoop(10))
	began := script.Start.Add(35*time.Minute + 123456*time.Microsecond)
	link := linkFromAlert(t, site, fmt.Sprintf(
		`{"labels": {"alertname": "KubePodCrashLooping", "cluster": "prod-eu", "namespace": "shop", "pod": "web"}, "startsAt": %q}`,
		began.Format(time.RFC3339Nano)))

	b := open(t, "")
	b.moveTo("Asia/Tokyo")
	b.visit(link)
	b.shows("#lead", "asks port 9090")
	b.shows(".notice", "prod-eu")
	b.shows("#range-menu summary", "21:05 – 21:50")
}
