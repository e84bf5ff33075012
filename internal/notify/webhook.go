package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

type webhook struct {
	endpoint
	key []byte
}

// Webhook returns a receiver of each message as JSON. With a secret, it is signed as Standard Webhooks describes.
func Webhook(address, secret string, connection ...Connection) (Receiver, error) {
	target, err := newEndpoint("webhook", address, connection)
	if err != nil {
		return nil, err
	}
	const shortest = 24
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if secret != "" && (err != nil || len(key) < shortest) {
		return nil, errors.New("its secret is whsec_ and at least 24 bytes in base64, as from: echo whsec_$(openssl rand -base64 32)")
	}
	return &webhook{target, key}, nil
}

func (*webhook) take(int, time.Time) (int, time.Duration) { return 1, 0 }

func (w *webhook) send(ctx context.Context, messages []Message, now time.Time) *failure {
	id, timestamp, body := messages[0].ID, strconv.FormatInt(now.Unix(), 10), encode(messages[0])
	header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}}
	if len(w.key) > 0 {
		mac := hmac.New(sha256.New, w.key)
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return w.post(ctx, body, header)
}
