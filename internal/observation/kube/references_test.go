package kube

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestHostsInValues(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"DATABASE_URL", "postgresql://app:s3cret@db.data:5432/orders?sslmode=off", "db.data"},
		{"DSN", "jdbc:postgresql://db/orders", "db.shop"},
		{"DSN", "app:s3cret@tcp(mysql:3306)/orders", "mysql.shop"},
		{"DSN", "host=db user=postgres dbname=orders", "db.shop"},
		{"MONGO", "mongodb://mongo-0.mongo:27017,mongo-1.mongo.data.svc.cluster.local:27017/x", "mongo.shop mongo.data"},
		{"PGHOST", "DB", "db.shop"},
		{"CACHE", "redis.data.svc.cluster.local.", "redis.data"},
		{"CACHE", "redis-2.data.svc", "redis-2.data"},
		{"", "until pg_isready -h db -U postgres; do sleep 1; done", "db.shop"},
		{"", "--upstream=http://api:8080 --listen=:9090", "api.shop"},
		{"app.yaml", "cache:\n  host: \"redis\"\n  name: orders\n", "redis.shop"},
		{"nginx.conf", "upstream x { server api.core:8080; } server { listen 8080; }", "api.core"},
		{"PAYMENTS", "https://api.example.com/v1", "api.example.com"},

		{"POSTGRES_USER", "postgres", ""},
		{"SERVICE_NAME", "web", ""},
		{"IMAGE", "postgres:15", ""},
		{"LISTEN_ADDR", "0.0.0.0:8080", ""},
		{"SELF", "http://localhost:8080", ""},
		{"SOCKET_ADDR", "/run/app.sock", ""},
		{"URL", "http://$(HOST):80", ""},
		{"NO_PROXY", "db.data.svc,.svc", ""},
	} {
		var found hosts
		found.search(c.name, c.value)
		for i, host := range found {
			found[i] = qualified(host, "shop")
		}
		if got := strings.Join(found, " "); got != c.want {
			t.Errorf("%s=%q names %q, want %q", c.name, c.value, got, c.want)
		}
	}
}

func TestAReferenceMatchesOnlyItsService(t *testing.T) {
	key := NewKey()
	hostOf := func(namespace string) string {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "redis"}}
		key.Fingerprint(service)
		return ServiceOf(service).Host
	}
	client := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "cart"}}
	client.Spec.Template.Spec.Containers = []corev1.Container{{Env: []corev1.EnvVar{{Name: "URL", Value: "redis://redis.data"}}}}
	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}, Data: map[string]string{"CACHE_HOST": "redis"}}
	key.Fingerprint(client)
	key.Fingerprint(config)

	if _, workload := WorkloadOf(client); !slices.Equal(workload.Hosts, []string{hostOf("data")}) {
		t.Errorf("the Deployment names %v, want %s", workload.Hosts, hostOf("data"))
	}
	if _, state := StateOf(config); !slices.Equal(state.Hosts, []string{hostOf("shop")}) || hostOf("shop") == hostOf("data") {
		t.Errorf("the ConfigMap names %v, want %s alone", state.Hosts, hostOf("shop"))
	}
}

func BenchmarkHostsInAConfigMap(b *testing.B) {
	value := strings.Repeat(`{"expr": "rate(http_requests_total[5m])", "legend": "requests"},`+"\n", 1000)
	b.SetBytes(int64(len(value)))
	for b.Loop() {
		new(hosts).search("dashboard.json", value)
	}
}
