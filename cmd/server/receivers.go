package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"podline/internal/notify"
)

// receiverFlags say where notifications go.
type receiverFlags struct {
	slack, alertmanager, webhook        []string
	alertmanagerHeaders, webhookHeaders []string
	token, tokenFile, secret, caFile    string
}

func (f *receiverFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.slack, "notify-slack", nil, "notify the Slack incoming webhook at this `URL`; may be repeated; better given as PODLINE_NOTIFY_SLACK")
	flags.StringArrayVar(&f.alertmanager, "notify-alertmanager", nil, "send alerts to the Alertmanager at this `URL`; repeat it for each peer")
	flags.StringArrayVar(&f.alertmanagerHeaders, "notify-alertmanager-header", nil, "send them with this `header`, such as 'X-Scope-OrgID: shop'; may be repeated")
	flags.StringVar(&f.token, "notify-alertmanager-token", "", "and with this bearer `token`; better given as PODLINE_NOTIFY_ALERTMANAGER_TOKEN")
	flags.StringVar(&f.tokenFile, "notify-alertmanager-token-file", "", "or with the one in this `file`, which may be rotated")
	flags.StringArrayVar(&f.webhook, "notify-webhook", nil, "post each notification as JSON to this `URL`; may be repeated")
	flags.StringArrayVar(&f.webhookHeaders, "notify-webhook-header", nil, "post them with this `header`; may be repeated")
	flags.StringVar(&f.secret, "notify-webhook-secret", "", "sign them with this `secret`: whsec_…; better given as PODLINE_NOTIFY_WEBHOOK_SECRET")
	flags.StringVar(&f.caFile, "notify-ca", "", "`file` of an authority that signs receivers' certificates, besides the system's")
}

func (f *receiverFlags) receivers() ([]notify.Receiver, error) {
	if f.secret != "" && len(addressesIn(f.webhook)) == 0 {
		return nil, errors.New("--notify-webhook-secret needs --notify-webhook")
	}
	if f.token != "" && f.tokenFile != "" {
		return nil, errors.New("give --notify-alertmanager-token or --notify-alertmanager-token-file, and not both")
	}
	if f.tokenFile != "" && !exists(f.tokenFile) {
		return nil, fmt.Errorf("--notify-alertmanager-token-file: there is no %s", f.tokenFile)
	}
	authorities, err := authoritiesWith(f.caFile)
	if err != nil {
		return nil, fmt.Errorf("--notify-ca: %w", err)
	}
	alertmanagerHeaders := f.alertmanagerHeaders
	if f.token != "" {
		alertmanagerHeaders = append(alertmanagerHeaders, "Authorization: Bearer "+strings.TrimSpace(f.token))
	}
	webhook := func(address string, connection ...notify.Connection) (notify.Receiver, error) {
		return notify.Webhook(address, f.secret, connection...)
	}

	var receivers []notify.Receiver
	for _, kind := range []struct {
		flag, tokenFile    string
		addresses, headers []string
		receiver           func(string, ...notify.Connection) (notify.Receiver, error)
	}{
		{"--notify-slack", "", f.slack, nil, notify.Slack},
		{"--notify-alertmanager", f.tokenFile, f.alertmanager, alertmanagerHeaders, notify.Alertmanager},
		{"--notify-webhook", "", f.webhook, f.webhookHeaders, webhook},
	} {
		header, err := parseHeaders(kind.headers)
		if err != nil {
			return nil, fmt.Errorf("%s-header: %w", kind.flag, err)
		}
		for i, address := range addressesIn(kind.addresses) {
			receiver, err := kind.receiver(address, notify.Connection{Header: header, TokenFile: kind.tokenFile, Authorities: authorities, Peer: i})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", kind.flag, err)
			}
			receivers = append(receivers, receiver)
		}
	}
	return receivers, nil
}

// nextAddress is where one URL in a list ends. A comma elsewhere may be part of a password.
var nextAddress = regexp.MustCompile(`[,\s]+(https?://)`)

// addressesIn returns each URL in some lists, once.
func addressesIn(lists []string) (addresses []string) {
	for line := range strings.Lines(nextAddress.ReplaceAllString(strings.Join(lists, "\n"), "\n$1")) {
		if address := strings.TrimSpace(line); address != "" && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// parseHeaders quotes none of them in its error, since they hold secrets.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) || value == "" {
			return nil, errors.New("it takes a name, a colon and a value, such as 'X-Scope-OrgID: shop'")
		}
		header.Add(name, value)
	}
	return header, nil
}

// authoritiesWith returns the system's and those in a file, or nil for the system's alone.
func authoritiesWith(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err == nil && !pool.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return pool, err
}
