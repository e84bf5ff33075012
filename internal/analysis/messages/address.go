package messages

import (
	"regexp"
	"strings"
)

// addressForms name a host, a port or both. The first that matches stands, so a
// name that was looked up comes before the address of the DNS server that was asked.
var addressForms = compileAddressForms(
	`lookup HOST(?: on |:)`,
	`(?:ENOTFOUND|EAI_AGAIN|UnknownHostException:|(?i:could not resolve host:|unknown host:?)) HOST`,
	`(?i:host not found in(?: upstream)?|translate host name|failed to resolve|bad address|server host) ["']HOST(?::PORT)?`,
	`(?:host=|server (?:at|on) )["']?HOST["']?(?: \([^)]*\))?, port[= ]PORT`,
	`(?i:connect to) HOST port PORT`,
	`MySQL server on 'HOST(?::PORT)?'`,
	`remote host \(HOST\)`,
	`Connect call failed \('HOST', PORT`,
	`(?:dial (?:tcp|udp)[46]?|ECONNREFUSED|ETIMEDOUT|EHOSTUNREACH) (?:HOST)?:PORT`,
	`://(?:[^\s/@]*@)?HOST(?::PORT)?`,
	`(?:^|[\s"'(=\[])HOST(?:/[\d.]+)?:PORT\b`,
	`/HOST:PORT\b`,
	`(?i:port) PORT\b`,
)

func compileAddressForms(forms ...string) []*regexp.Regexp {
	parts := strings.NewReplacer(
		"HOST", `(?P<host>\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-fA-F:]+\]|[a-zA-Z](?:[\w.-]*[a-zA-Z0-9])?)`,
		"PORT", `(?P<port>\d{2,5})`,
	)
	var patterns []*regexp.Regexp
	for _, form := range forms {
		// A form may have HOST inside a word, as in EHOSTUNREACH.
		form = regexp.MustCompile(`\b(?:HOST|PORT)\b`).ReplaceAllStringFunc(form, parts.Replace)
		patterns = append(patterns, regexp.MustCompile(form))
	}
	return patterns
}

// sourceFile tells "main.go:12" from a host and its port.
var sourceFile = regexp.MustCompile(`\.(?:go|java|kt|scala|py|[cm]?js|ts|rb|rs|cs|cc|cpp|c|php|conf|ya?ml|json)$`)

// AddressIn returns the host:port, host or :port that a message says could not be
// reached, or "". For an HTTP or TCP probe, that is the pod's own address.
func AddressIn(message string) string {
	const searched = 4 << 10 // bytes
	message = message[:min(len(message), searched)]
	for _, form := range addressForms {
		for _, match := range form.FindAllStringSubmatch(message, -1) {
			host, port := group(form, match, "host"), group(form, match, "port")
			switch {
			case sourceFile.MatchString(host):
			case port == "":
				return host
			default:
				return host + ":" + port
			}
		}
	}
	return ""
}

func group(form *regexp.Regexp, match []string, name string) string {
	if i := form.SubexpIndex(name); i >= 0 {
		return match[i]
	}
	return ""
}
