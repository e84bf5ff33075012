package integrations

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"podline/internal/notify"
	"podline/internal/query/status"
	"podline/test/harness"
)

var (
	signingKey    = []byte("a key of more than twenty-four bytes")
	signingSecret = "whsec_" + base64.StdEncoding.EncodeToString(signingKey)
)

// A hook is a webhook receiver that checks signatures. It is down until it is opened.
type hook struct {
	mu       sync.Mutex
	isOpen   bool
	refused  []string
	messages []notify.Message
}

func (h *hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	id := r.Header.Get("webhook-id")
	mac := hmac.New(sha256.New, signingKey)
	fmt.Fprintf(mac, "%s.%s.%s", id, r.Header.Get("webhook-timestamp"), body)
	var message notify.Message
	switch {
	case r.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || json.Unmarshal(body, &message) != nil:
		w.WriteHeader(http.StatusUnauthorized)
	case !h.isOpen:
		h.refused = append(h.refused, id)
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		h.messages = append(h.messages, message)
	}
}

func (h *hook) open() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.isOpen = true
}

func (h *hook) received() (refused []string, messages []notify.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.refused), slices.Clone(h.messages)
}

func startAlertmanager(t *testing.T) *harness.Process {
	program, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		t.Skip("needs Alertmanager: apt-get install prometheus-alertmanager")
	}
	folder := t.TempDir()
	config := filepath.Join(folder, "alertmanager.yaml")
	harness.Must(t, os.WriteFile(config, []byte("{route: {receiver: none}, receivers: [{name: none}]}"), 0o600))
	p := harness.Start(t, exec.Command(program,
		"--config.file", config, "--storage.path", folder, "--web.listen-address", "127.0.0.1:0", "--cluster.listen-address", ""))
	p.AwaitLog("Listening on")
	p.URL = "http://" + regexp.MustCompile(`"Listening on" address=(\S+)`).FindStringSubmatch(p.Log())[1]
	return p
}

func holds(text string, wanted ...string) error {
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is not in: %s", part, text)
		}
	}
	return nil
}

func TestACrashLoopIsToldOnceToEachReceiver_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace := lab.Namespace("notify")
	alertmanager, peer, chat, webhook := startAlertmanager(t), startAlertmanager(t), harness.NewSlack(t), &hook{}
	webhookServer := httptest.NewServer(webhook)
	defer webhookServer.Close()
	receivers := []string{
		"--notify-slack", chat.URL, "--notify-alertmanager", alertmanager.URL, "--notify-alertmanager", peer.URL,
		"--notify-webhook", webhookServer.URL, "--notify-webhook-secret", signingSecret,
	}
	flags := append([]string{
		"--kubeconfig", lab.Kubeconfig, "-n", namespace, "--db", filepath.Join(t.TempDir(), "podline.db"), "--capture-logs", "--probe-counters=off",
		"--notify-namespace", namespace, "--notify-label=team,example.com/tier,service=app", "--notify-wait=15s", "--notify-resolve-after=40s",
	}, receivers...)
	first := harness.Serve(t, flags...)
	lab.Apply(namespace, "{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {team: platform, example.com/tier: gold}}}")
	lab.Apply(namespace, strings.Replace(deployment("checkout", 3, cannotConnect...), "{name: checkout}", "{name: checkout, labels: {team: payments}}", 1))
	alertsOf := func(p *harness.Process) string { return string(p.Get("/api/v2/alerts")) }
	alerts := func() string { return alertsOf(alertmanager) + alertsOf(peer) }

	harness.Eventually(t, harness.Patience, func() error {
		var report status.Status
		harness.Must(t, json.Unmarshal(first.Get("/api/v1/status"), &report))
		if r := report.Receivers; len(r) != 4 || r[0].Delivered == 0 || r[0].Waiting > 0 || r[3].Failures == 0 || r[3].Waiting == 0 {
			return fmt.Errorf("the receivers are %+v", r)
		}
		return errors.Join(
			holds(alertsOf(alertmanager), `"team":"payments"`, `"example_com_tier":"gold"`, `"service":"checkout"`),
			holds(alertsOf(peer), `"alertname":"PodlineFinding"`, `"workload":"checkout"`, `"code":"app-crash"`, `"fix":`),
			holds(string(first.Get("/metrics")), `code="app-crash",namespace="`+namespace+`"`, `podline_notifications_waiting{receiver="webhook"} 1`))
	})
	page := string(first.Get("/status"))
	harness.Must(t, holds(page, "Notifications", "Alertmanager 2", "it answered 503"))
	harness.Must(t, holds(chat.Messages()[0], "Deployment "+namespace+"/checkout", "exit code 1", " of 3 ready", "Fix: "))

	// What waits for the webhook outlasts a kill, and the story is not told again.
	first.Kill()
	webhook.open()
	second := harness.Serve(t, flags...)
	lab.Apply(namespace, deployment("checkout", 3))
	harness.Eventually(t, harness.Patience, func() error {
		_, messages := webhook.received()
		if len(messages) < 2 || len(chat.Messages()) < 2 || strings.Contains(alerts(), "checkout") {
			return fmt.Errorf("it is not resolved: %+v\n%q\n%s", messages, chat.Messages(), alerts())
		}
		return nil
	})
	refused, messages := webhook.received()
	if len(messages) != 2 || messages[0].ID != refused[0] || messages[0].Type != notify.Opened || messages[1].Type != notify.Resolved {
		t.Errorf("the webhook refused %v, and took %+v", refused, messages)
	}
	if team := messages[1].Data.Labels["team"]; team != "payments" {
		t.Errorf("the end, by which time the workload had lost its label, goes to the team %q", team)
	}
	if told := chat.Messages(); len(told) != 2 || !strings.HasPrefix(told[1], "Resolved: ") {
		t.Errorf("Slack has %q", told)
	}
	t.Log(strings.Join(chat.Messages(), "\n\n"))
	harness.Must(t, holds(string(second.Get(strings.TrimPrefix(messages[1].Data.URL, first.URL))), "app-crash"))
	if sent := fmt.Sprint(messages, chat.Messages()); strings.Contains(sent, "connect: connection refused") {
		t.Errorf("a log was quoted unasked: %s", sent)
	}
	if shown := page + first.Log() + second.Log(); strings.Contains(shown, harness.SlackSecret) || strings.Contains(shown, webhookServer.URL) {
		t.Errorf("a receiver's URL is shown: %s", shown)
	}

	harness.Eventually(t, harness.Patience, func() error {
		return podline(t, append([]string{"notify-test"}, receivers...)...).check(0, "slack: delivered", "alertmanager: delivered", "webhook: delivered")
	})
}

func TestEveryPeerIsReachedThroughItsGateway(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	token, authority := filepath.Join(folder, "token"), filepath.Join(folder, "ca.crt")
	harness.Must(t, os.WriteFile(token, []byte("the-gateways-token\n"), 0o600))
	var peers []*harness.Process
	var addresses []string
	for range 2 {
		peer := startAlertmanager(t)
		target, _ := url.Parse(peer.URL)
		gateway := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Scope-OrgID") != "shop" || r.Header.Get("Authorization") != "Bearer the-gateways-token" {
				http.Error(w, "no org id beside "+r.Header.Get("Authorization"), http.StatusUnauthorized)
				return
			}
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}))
		defer gateway.Close()
		harness.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw}), 0o600))
		peers, addresses = append(peers, peer), append(addresses, gateway.URL+"/")
	}
	test := func(flags ...string) outcome {
		return podline(t, append([]string{"notify-test", "--notify-alertmanager", strings.Join(addresses, ", ")}, flags...)...)
	}
	harness.Must(t, test().check(1, "--notify-ca"))
	refused := test("--notify-ca", authority, "--notify-alertmanager-token", "the-gateways-token")
	harness.Must(t, refused.check(1, "alertmanager-2: it answered 401 Unauthorized: “no org id beside …”"))
	harness.Must(t, test("--notify-alertmanager-header", "shop").check(1, "a name, a colon and a value"))
	harness.Must(t, test("--notify-ca", authority, "--notify-alertmanager-token-file", token, "--notify-alertmanager-header", "X-Scope-OrgID: shop").
		check(0, "alertmanager: delivered", "alertmanager-2: delivered"))
	for _, peer := range peers {
		harness.Must(t, holds(string(peer.Get("/api/v2/alerts")), "A test from Podline"))
	}
}

func TestALabelThatCannotBeCopiedIsRefused(t *testing.T) {
	t.Parallel()
	harness.Must(t, podline(t, "serve", "--demo", "--notify-label", "severity").check(1, "my_severity=severity"))
	harness.Must(t, podline(t, "serve", "--demo", "--notify-label", "the team").check(1, "not the key of a label"))
}
